package doctor

import (
	"strings"
	"testing"

	"github.com/hrun/hrun/internal/config"
)

func healthy() *examination {
	host := func() map[string][]string {
		return map[string][]string{"pe": {"smp"}, "cores": {"2"}, "scratch": {"/tmp"}, "scratch-type": {"xfs"}, "scratch-free": {"9000000"}}
	}
	return &examination{
		facts: &facts{said: map[string]map[string][]string{"a": host(), "b": host()}, nodes: 2, fetchers: []string{"a", "b"}},
		used:  config.Settings{Scheduler: "sge", Cluster: 2}, cpus: 2, dirs: []string{"/home/me", "/data"},
	}
}

func TestEachFaultOfASiteGetsOneWarning(t *testing.T) {
	for want, harm := range map[string]func(*examination){
		"":                             func(*examination) {},
		"started 1 of 2":               func(e *examination) { e.nodes = 1 },
		"not the 2 asked for":          func(e *examination) { e.said["b"]["cores"] = []string{"1"} },
		"/data is not shared with b;":  func(e *examination) { e.said["b"]["unseen"] = []string{"1"} },
		"takes up memory on a;":        func(e *examination) { e.said["a"]["scratch-type"] = []string{"tmpfs"} },
		"network filesystem on b;":     func(e *examination) { e.said["b"]["scratch-type"] = []string{"nfs"} },
		"98 MiB free, which is little": func(e *examination) { e.said["b"]["scratch-free"] = []string{"100000"} },
		"a cannot fetch":               func(e *examination) { e.blocked = []string{"a cannot fetch"} },
	} {
		e := healthy()
		harm(e)
		diagnosis := e.diagnose()
		var warnings []string
		for _, finding := range diagnosis.Findings {
			if !finding.OK {
				warnings = append(warnings, finding.Detail)
			}
		}
		if len(warnings) != min(len(want), 1) || !strings.Contains(strings.Join(warnings, ""), want) {
			t.Errorf("want a warning with %q, got %q", want, warnings)
		}
		if !strings.Contains(diagnosis.Profile, "pe = 'smp'") || strings.Contains(diagnosis.Profile, "shuffle = 'shared'") != (e.blocked != nil) {
			t.Errorf("for %q the profile is:\n%s", want, diagnosis.Profile)
		}
	}
}
