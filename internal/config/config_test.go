package config

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

type sources struct {
	site, user, profile string
	env                 map[string]string
}

func (s sources) load(t *testing.T) (Settings, error) {
	dir := t.TempDir()
	for name, content := range map[string]string{"site.toml": s.site, "user.toml": s.user} {
		if content == "" {
			continue
		}
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return load(filepath.Join(dir, "site.toml"), filepath.Join(dir, "user.toml"), s.profile, func(name string) string { return s.env[name] })
}

func TestLoad(t *testing.T) {
	const site = "queue = 'site'\npe = 'site'\nscratch = 'site'\ninterface = 'site'\nremote_dir = 'site'\n[profile.p]\nscratch = 'site p'\ninterface = 'site p'\nremote_dir = 'site p'\n"
	const user = "pe = 'user'\nscratch = 'user'\n[profile.p]\ninterface = 'user p'\nremote_dir = 'user p'\n[profile.q]\nslots = 2\n"
	const caps = "max_wait = '1h'\nmax_local_slots = 8\n"
	for name, test := range map[string]struct {
		sources
		want Settings
	}{
		"no files": {},
		"later layers win": {
			sources{site, user, "p", map[string]string{"HRUN_REMOTE_DIR": "variable", "HRUN_PROFILE": "q"}},
			Settings{Queue: "site", PE: "user", Scratch: "site p", Interface: "user p", RemoteDir: "variable"},
		},
		"profile from the environment":   {sources{user: user, env: map[string]string{"HRUN_PROFILE": "q"}}, Settings{PE: "user", Scratch: "user", Slots: 2}},
		"an empty profile exists":        {sources{user: "[profile.p]", profile: "p"}, Settings{}},
		"empty values clear":             {sources{site: "queue = 'a'\nscheduler_args = ['-V']\nwait = 60", user: "queue = ''\nscheduler_args = []\nwait = 0"}, Settings{}},
		"jobtracker replaces cluster":    {sources{user: "cluster = 3", env: map[string]string{"HRUN_JOBTRACKER": "a:1"}}, Settings{Jobtracker: "a:1"}},
		"hosts replace hostfile":         {sources{site: "hostfile = '/hosts'", user: "hosts = 'a, b[1,3] c'"}, Settings{Hosts: []string{"a", "b[1,3]", "c"}}},
		"a user cannot raise caps":       {sources{site: caps, user: "max_wait = '2h'", env: map[string]string{"HRUN_MAX_LOCAL_SLOTS": "9"}}, Settings{MaxWait: time.Hour, MaxLocalSlots: 8}},
		"nor in a profile":               {sources{site: caps, user: "[profile.p]\nmax_wait = '2h'", profile: "p"}, Settings{MaxWait: time.Hour, MaxLocalSlots: 8}},
		"a user can lower caps":          {sources{site: caps, user: "max_wait = 60\nmax_local_slots = 2"}, Settings{MaxWait: time.Minute, MaxLocalSlots: 2}},
		"the site's profile can raise":   {sources{site: caps + "[profile.p]\nmax_wait = '2h'", profile: "p"}, Settings{MaxWait: 2 * time.Hour, MaxLocalSlots: 8}},
		"arguments split as in a shell":  {sources{env: map[string]string{"HRUN_SCHEDULER_ARGS": `-l 'a=b c' -q *.q "x y" '$z'`}}, Settings{SchedulerArgs: []string{"-l", "a=b c", "-q", "*.q", "x y", "$z"}}},
		"a prologue as a list of lines":  {sources{user: "prologue = ['a b', 'c']"}, Settings{Prologue: "a b\nc"}},
		"one port":                       {sources{user: "ports = 5000"}, Settings{Ports: PortRange{5000, 5000}}},
		"as a Windows editor would save": {sources{user: "\ufeffprologue = '''\r\na\r\nb'''\r\n\r\nmem = '2G'"}, Settings{Prologue: "a\nb", Mem: 2 << 30}},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := test.load(t)
			if diff := cmp.Diff(test.want, got); err != nil || diff != "" {
				t.Errorf("error %v, settings (-want +got):\n%s", err, diff)
			}
		})
	}
}

func TestMistakesAreLocated(t *testing.T) {
	for user, want := range map[string]string{
		"\n# note\nqeue = 'a'":                         `user.toml:3: unknown key "qeue"; did you mean "queue"?`,
		"Memory-Resource = 'a'":                        `did you mean "memory_resource"?`,
		"partition = 'a'":                              `did you mean "queue"?`,
		"colour = 'a'":                                 `user.toml:1: unknown key "colour"; the keys are scheduler, queue`,
		"mem = '1G'\n[profile.a]\n\nmem = 'x'":         `user.toml:4: mem: "x" is not a size`,
		"[profile.a]\nslots=1\n[profile.b]\nslots=-1":  `user.toml:4: slots: "-1" is not a count`,
		"\nprofile.a = { slot = 1 }":                   `user.toml:2: unknown key "slot"; did you mean "slots"?`,
		"pe = 'a'\r\n[profiles.a]\r\npe = 'b'":         `user.toml:2: unknown table "profiles"`,
		"[profile]\nqueue = 'a'":                       `user.toml:2: the profile needs a name`,
		"profile = 'a'":                                `user.toml:1: a profile is a table`,
		"[[profile]]\nqueue = 'a'":                     `user.toml:1: a profile is a table`,
		"pe = 'a'\nmem = 2G":                           `user.toml:2: cannot read "mem = 2G"`,
		"pe = 'a'\npe = 'b'":                           `user.toml:2: cannot read "pe = 'b'"`,
		"pe = '''a\n":                                  `user.toml:`,
		"mem = 512":                                    `user.toml:1: mem: "512" is only 512 bytes`,
		"time = 1.5":                                   `user.toml:1: time: 1.5 is not`,
		"queue = ['a']":                                `user.toml:1: queue: [a] is not`,
		"scheduler = 'slrum'":                          `did you mean "slurm"?`,
		"shuffle = 'nfs'":                              `user.toml:1: shuffle: "nfs" is not one of local, shared`,
		"ports = '9-3'":                                `user.toml:1: ports: "9-3" is not a range`,
		"ports = '1-70000'":                            `is not a range`,
		"max_wait = 0":                                 `a cap must be more than 0`,
		`scheduler_args = "-l 'a"`:                     `is not a list of words`,
		`scheduler_args = "-P $GROUP"`:                 `$GROUP is not expanded`,
		"\xff\xfep\x00e\x00":                           `UTF-16`,
		"#" + strings.Repeat("long", maxFileSize/4+10): `limited to 1 MiB`,
	} {
		if _, err := (sources{user: user}).load(t); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: error %v, want %s", user, err, want)
		}
	}
}

func TestBadProfileOrVariable(t *testing.T) {
	for want, s := range map[string]sources{
		`unknown profile "c": the profiles are a, b`: {site: "[profile.b]", user: "[profile.a]\n[profile.b]", profile: "c"},
		`unknown profile "c": none is defined`:       {env: map[string]string{"HRUN_PROFILE": "c"}},
		`HRUN_TIME: "soon" is not a duration`:        {env: map[string]string{"HRUN_TIME": "soon"}},
	} {
		if _, err := s.load(t); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error %v, want %s", err, want)
		}
	}
}

func TestNothingComesFromCurrentDirectory(t *testing.T) {
	for _, test := range []struct{ xdg, home, want string }{
		{"/x", "/h", "/x/hrun/config.toml"},
		{"", "/h", "/h/.config/hrun/config.toml"},
		{"relative", "/h", "/h/.config/hrun/config.toml"},
		{"", "", ""},
	} {
		env := map[string]string{"XDG_CONFIG_HOME": test.xdg, "HOME": test.home}
		if got := UserFile(func(name string) string { return env[name] }); got != test.want {
			t.Errorf("UserFile(%v) = %q, want %q", env, got, test.want)
		}
	}
	t.Setenv("HOME", "/h")
	f := file{path: "/etc/hrun/config.toml"}
	for path, want := range map[string]string{"hosts": "/etc/hrun/hosts", "~/hosts": "/h/hosts", "/hosts": "/hosts"} {
		if got := f.resolve(path); got != want {
			t.Errorf("resolve(%q) = %q, want %q", path, got, want)
		}
	}
}

func TestProfileReadsBack(t *testing.T) {
	want := Settings{
		Scheduler: "sge", Queue: `a "b" 'c' \`, PE: "smp", MemoryResource: "mem_free", GPUResource: "ngpus",
		SchedulerArgs: []string{"-P", "é $x"}, Prologue: "module load a\n'''\n", Scratch: "/s", Interface: "ib0",
		Ports: PortRange{5, 9}, Hosts: []string{"a[1,2]"}, Hostfile: "/h", SSHCommand: "ssh -K", RemoteDir: "r",
		Cluster: 3, Wait: 90 * time.Second, Jobtracker: "a:1", Slots: 4, Mem: 1536 << 20, Time: 26 * time.Hour,
		Master: "here", Shuffle: "shared", HDFSRoot: "/d", HistoryAge: 1500 * time.Millisecond,
		MaxWait: time.Hour, MaxLocalSlots: 2,
	}
	for field, value := range reflect.ValueOf(want).Fields() {
		if value.IsZero() {
			t.Errorf("the test leaves out %s", field.Name)
		}
	}
	const name = "my site.2"
	saved := Settings{Slots: 1}.Profile("other") + want.Profile(name)
	got, err := sources{user: saved, profile: name}.load(t)
	want.MaxWait, want.MaxLocalSlots = 0, 0
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%s\nerror %v, settings (-want +got):\n%s", saved, err, diff)
	}
}

func TestParseSize(t *testing.T) {
	for text, want := range map[string]int64{"0": 0, "100": 100, "100B": 100, "4k": 4096, "512M": 512 << 20, "32MiB": 32 << 20, "2 GB": 2 << 30, "1.5g": 3 << 29, "1Ti": 1 << 40} {
		if got, err := ParseSize(text); got != want || err != nil {
			t.Errorf("ParseSize(%q) = %d, %v, want %d", text, got, err, want)
		}
	}
	for _, text := range []string{"", "G", "-1G", "1,5G", "1e3", "2X", "1iB", "9P", strings.Repeat("9", 400)} {
		if got, err := ParseSize(text); err == nil {
			t.Errorf("ParseSize(%q) = %d, want an error", text, got)
		}
	}
}

func TestParseDuration(t *testing.T) {
	for text, seconds := range map[string]float64{
		"0": 0, "600": 600, "0.5": 0.5, "10m": 600, "2h30m": 9000, "2h 30m": 9000, "1.5H": 5400, "2d": 172800, "1d1s": 86401,
		"250ms": 0.25, "1:02:03": 3723, "100:00:00": 360000, "1-00:00:01": 86401,
	} {
		if got, err := ParseDuration(text); got.Seconds() != seconds || err != nil {
			t.Errorf("ParseDuration(%q) = %v, %v, want %v s", text, got, err, seconds)
		}
	}
	for _, text := range []string{"", " ", ".", "m", "-5", "10:00", "2h30", "1:60:00", "1m2h", "99999999d", strings.Repeat("9", 400)} {
		if got, err := ParseDuration(text); err == nil {
			t.Errorf("ParseDuration(%q) = %v, want an error", text, got)
		}
	}
}
