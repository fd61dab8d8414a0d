package attempt

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/hrun/hrun/internal/job"
)

// plenty is more than the pipes and buffers on the way to a program hold.
var plenty = strings.Repeat("a line of input\n", 100_000)

func TestCommandsThatSucceed(t *testing.T) {
	t.Parallel()
	const first = "a line of input\n"
	for _, c := range []struct{ input, command, want string }{
		{"\ufeffa\r\nb\t\rc\t\xff\x00\n\nd", "cat", "a\nb\t\nc\t\xff\x00\n\nd\n"},
		{"", `printf 'a\r\nb\rc'`, "a\r\nb\rc\n"},
		{"", "wc -l | tr -d ' '", "0\n"},
		{plenty, "cat", plenty},
		{plenty, "head -n 1", first},
		{plenty, "true", ""},
		{plenty, "cat | cat | head -n 1", first},
		{plenty, "cat |\n  head -n 1 # the first", first},
		{plenty, "(cat; cat) |& head -n 1", first},
		{plenty, "{ cat | head -n 1; } | cat", first},
		{plenty, `x=$(cat | head -n 1) && echo "$x"`, first},
		{plenty, "set -e; yes | head -n 1; echo on", "y\non\n"},
		{plenty, `while read -r x; do echo "$x"; done | head -n 1`, first},
		{plenty, `(while read -r x; do echo "$x"; done) | head -n 1`, first},
		{plenty, "cat - | cat", plenty},
		{plenty, "exec <&-; echo closed", "closed\n"},
		{"", "cat <<END | tr a b\naa\nEND", "bb\n"},
		{"", "! false | true", ""},
		{"", "false | true || echo caught", "caught\n"},
		{"a\nb\n", `while read -r x; do echo "<$x>"; done | tail -n 1`, "<b>\n"},
		{"a\n", "tee >(sleep 0.05; tr a b) >/dev/null", "b\n"},
		{"a\n", `awk '{ print $1 "|" }'`, "a|\n"},
		{"1\n", "sed s/1/\xe9/", "\xe9\n"},
		{"\xe9\n", "tr '\xe9' '\xe8' | cat", "\xe8\n"},
		{"", "X=1 printenv X", "1\n"},
		{"", "umask", "0022\n"},
	} {
		t.Run(c.command, func(t *testing.T) {
			t.Parallel()
			newTrial(t, c.input, c.command).succeed(c.want)
		})
	}
}

func TestCommandsThatFail(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		command string
		cause   job.Cause
		message string
	}{
		{"sh -c 'head -n 9; exit 3' | cat", job.ProgramError, "status 3"},
		{"(yes; exit 3) | cat | head -n 1", job.ProgramError, "status 3"},
		{"set -e; { false; echo on; } | cat", job.ProgramError, "status 1"},
		{"cat | sh -c 'exit 4' | cat", job.ProgramError, "status 4"},
		{"sh -c 'printf half; kill -SEGV $$'", job.ProgramError, "SIGSEGV"},
		{"sh -c 'kill -KILL $$' | cat", job.OutOfMemory, "--mem"},
		{"echo MemoryError >&2; exit 1", job.OutOfMemory, "--mem"},
		{"no-such-program | cat", job.BadNode, "no-such-program is neither on PATH"},
		{"true; no-such-program", job.ProgramError, "status 127"},
		{`echo >"$HADOOP_WORK_OUTPUT_PATH/part-00007"`, job.ProgramError, "name of its own output"},
	} {
		t.Run(c.command, func(t *testing.T) {
			t.Parallel()
			newTrial(t, plenty, c.command).fail(c.cause, c.message)
		})
	}
}

func TestAChainEndsWithAnyOfItsMappers(t *testing.T) {
	t.Parallel()
	newTrial(t, plenty, "cat", "head -n 1", "tr a b").succeed("b line of input\n")
	newTrial(t, plenty, "sleep 600", "exit 3").fail(job.ProgramError, "status 3")
	newTrial(t, plenty, "head -n 1; exit 3", "cat").fail(job.ProgramError, "status 3")
}

func TestAFailureQuotesTheEndOfStderr(t *testing.T) {
	t.Parallel()
	tr := newTrial(t, "", "seq 100000 >&2; exit 1")
	lines := strings.Split(tr.fail(job.ProgramError, "status 1"), "\n")
	if len(lines) != shownLines || lines[shownLines-1] != "100000" {
		t.Errorf("the failure quotes %q", lines)
	}
	log := string(tr.monitor.TakeLog())
	if !strings.HasPrefix(log, "1\n2\n") || !strings.HasSuffix(log, "\n100000\n") || !strings.Contains(log, "left out") || len(log) > logHead+logTail+100 {
		t.Errorf("the log has %d bytes, and should have the start, a marker and the end", len(log))
	}
}

func TestARecordHasALimit(t *testing.T) {
	t.Parallel()
	tr := newTrial(t, "", "cat /dev/zero")
	tr.spec.Properties[job.PropMaxRecord] = "1000"
	tr.fail(job.ProgramError, job.PropMaxRecord)
}

func TestReporterLines(t *testing.T) {
	t.Parallel()
	tr := newTrial(t, strings.Join([]string{
		"reporter:counter:G,c,5", "reporter:counter:G,c,-2,", "reporter:counter:G,c,+1  ", "reporter:counter:a b,c d,1",
		"reporter:counter:G,c, 1", "reporter:counter:G,c,1.5", "reporter:counter:G,c,d,1", "reporter:other",
		"plain reporter:counter:G,c,100", "reporter:status:  half way ",
	}, "\n"), `cat >&2; printf 'reporter:counter:G,crlf,1\r\nreporter:coun' >&2; printf ter:G,last,1 >&2`)
	want := job.Groups{"G": {"c": 4, "crlf": 1, "last": 1}, "a b": {"c d": 1}}
	if diff := cmp.Diff(want, tr.succeed("").Counters.User); diff != "" {
		t.Error(diff)
	}
	if status := tr.monitor.Status(); status != "half way" {
		t.Errorf("the status is %q", status)
	}
	if log := string(tr.monitor.TakeLog()); strings.Count(log, "\n") != 5 || strings.Count(log, "warning: ignored") != 4 {
		t.Errorf("want four warnings and the plain line in the log:\n%s", log)
	}
	newTrial(t, "", "seq -f reporter:counter:G,%g,1 10001 >&2").fail(job.ProgramError, "limit of 10000")
}

func TestTimeOut(t *testing.T) {
	t.Parallel()
	tr := newTrial(t, plenty, "sleep 600 | cat")
	tr.spec.Properties[job.PropTimeout] = "50"
	tr.fail(job.TimedOut, "--task-timeout")

	for _, c := range []struct {
		properties job.Properties
		want       time.Duration
	}{
		{job.Properties{}, 10 * time.Minute},
		{job.Properties{job.PropTimeout: "0"}, 0},
		{job.Properties{job.PropInputFormat: "nline"}, 0},
		{job.Properties{job.PropInputFormat: "nline", job.PropTimeout: "1500"}, 1500 * time.Millisecond},
	} {
		if s, err := readSettings(&job.Spec{Properties: c.properties}); err != nil || s.timeout != c.want {
			t.Errorf("%v: the time-out is %v (%v), want %v", c.properties, s.timeout, err, c.want)
		}
	}
}

func TestAnyLineOfStderrIsProgress(t *testing.T) {
	t.Parallel()
	a := newAttempt(Description{}, Node{}, NewMonitor())
	a.settings.reporterPrefix = "reporter:"
	if a.pulse.look(); a.pulse.look() {
		t.Fatal("there is progress without a cause")
	}
	if newStderrLog(a).readAll(strings.NewReader(".")); !a.pulse.look() {
		t.Error("stderr does not hold off the time-out")
	}
}

func TestCancellingStopsTheProgram(t *testing.T) {
	t.Parallel()
	tr := newTrial(t, plenty, "echo reporter:status:started >&2; sleep 600")
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		for tr.monitor.Status() == "" && ctx.Err() == nil {
			time.Sleep(time.Millisecond)
		}
	}()
	if failure := tr.run(ctx).Failure; failure == nil || failure.Cause != job.Cancelled {
		t.Errorf("the attempt ended with %#v", failure)
	}
}

func TestABackgroundProcessDoesNotHoldTheTask(t *testing.T) {
	t.Parallel()
	result := newTrial(t, "", "sleep 600 & echo done").succeed("done\n")
	if len(result.Warnings) != 1 || !strings.Contains(result.Warnings[0], "left processes running") {
		t.Errorf("the warnings are %q", result.Warnings)
	}
}

func TestVariables(t *testing.T) {
	t.Parallel()
	tr := newTrial(t, "line\n", `printenv HADOOP_TASK_ID HRUN_INPUT_INDEX map_input_length mapreduce_task_ismap a_b_c given OMP_NUM_THREADS ODD; `+
		`echo "${mapreduce_map_input_file#"$PWD"} ${mapreduce_task_attempt_id#attempt_*_}"; echo side >"$HADOOP_WORK_OUTPUT_PATH/side"`)
	tr.spec.Environ = append(tr.spec.Environ, "HADOOP_TASK_ID=99", "OMP_NUM_THREADS=64", "ODD=a,\n\xff=b", "PWD="+tr.spec.Dir)
	tr.spec.Env = []string{"given=by --env", "HRUN_INPUT_INDEX=99"}
	tr.spec.Properties = job.Properties{"a.b-c": "${given}!", "given": "by -D", "huge": strings.Repeat("x", maxVariable)}
	tr.spec.CPUs = 2
	tr.succeed("7\n0\n5\ntrue\nby -D!\nby --env\n2\na,\n\xff=b\n/in 0001_m_000007_0\n")
	_, err := os.Stat(filepath.Join(tr.output, "side"))
	must(t, err)
}

func TestAnExportedFunctionIsACommand(t *testing.T) {
	t.Parallel()
	tr := newTrial(t, "a\n", "shout")
	tr.spec.Environ = append(tr.spec.Environ, "BASH_FUNC_shout%%=() { tr a A\n}")
	must(t, Check(tr.spec))
	tr.succeed("A\n")
}

func TestShippedFilesGiveAPrivateDirectory(t *testing.T) {
	t.Parallel()
	tr := newTrial(t, "", "map.sh | cat")
	tr.write("map.sh", "#!/bin/sh\ncat sub/list; test -e unnamed || echo private; echo >left\n", 0o755)
	tr.write("unnamed", "", 0o644)
	tr.spec.Files = []job.File{{Path: tr.write("words", "heron\n", 0o644), Name: "sub/list"}}
	must(t, Check(tr.spec))
	if warnings := tr.succeed("heron\nprivate\n").Warnings; len(warnings) != 1 || !strings.Contains(warnings[0], "HADOOP_WORK_OUTPUT_PATH") {
		t.Errorf("the warnings are %q", warnings)
	}
}

func TestCheckNamesWhyAProgramCannotRun(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		command, script string
		mode            os.FileMode
		want            string
	}{
		{"./map", "#!/bin/sh\r\ncat\r\n", 0o755, "CRLF"},
		{"cat | ./map", "#!/usr/bin/env sh\r\ncat\r\n", 0o755, "CRLF"},
		{"./map", "\ufeff#!/bin/sh\ncat\n", 0o755, "byte-order mark"},
		{"./map", "\xff\xfe#\x00!\x00/\x00", 0o755, "UTF-16"},
		{"./map", "\n#!/bin/sh\ncat\n", 0o755, "no #! line"},
		{"./map", "", 0o755, "no #! line"},
		{"map", "#!/bin/sh\n", 0o644, "chmod +x"},
		{"./map", "#!/no/python\n", 0o755, "interpreter /no/python"},
		{"./map", "#!/usr/bin/env no-python\n", 0o755, "interpreter no-python"},
		{"./absent", "", 0o755, "does not exist"},
		{"absent x", "", 0o755, "neither on PATH"},
		{"perl absent.pl", "", 0o755, "script absent.pl does not exist"},
		{"cat | /usr/bin/perl 'no dir/map' x", "", 0o755, "script no dir/map does not exist"},
		{"sh ~/absent", "", 0o755, "/absent does not exist"},
		{"~/map x", "#!/bin/sh\n", 0o644, "chmod +x"},
		{"my map", "", 0o755, "quotes of its own"},
		{"./", "", 0o755, "directory"},
		{"awk '{print", "", 0o755, "the shell cannot read it"},
		{"# nothing", "", 0o755, "empty"},
	} {
		tr := newTrial(t, "", c.command)
		tr.write("map", c.script, c.mode)
		tr.write("my map", c.script, c.mode)
		tr.spec.Environ = append(tr.spec.Environ, "HOME="+tr.spec.Dir)
		if err := Check(tr.spec); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s of %q: got %v, want %q", c.command, c.script, err, c.want)
		}
	}
}

func TestCheckLetsThroughWhatMayRun(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"perl map", "perl alias", "perl -ne print", "sh ~/map", `sh "$X"`, "cd sub && perl absent", "sh +e map", "cat absent"} {
		tr := newTrial(t, "", command)
		tr.spec.Files = []job.File{{Path: tr.write("map", "", 0o644), Name: "alias"}}
		tr.spec.Environ = append(tr.spec.Environ, "HOME="+tr.spec.Dir)
		if err := Check(tr.spec); err != nil {
			t.Errorf("%s: %v", command, err)
		}
	}
}

func TestCheckRefusesFilesThatClash(t *testing.T) {
	t.Parallel()
	for _, names := range [][2]string{{"a", "a"}, {"a/b", "a"}, {"a", "../b"}, {"a", "."}} {
		tr := newTrial(t, "", "cat")
		tr.spec.Files = []job.File{{Path: tr.write("1", "", 0o644), Name: names[0]}, {Path: tr.write("2", "", 0o644), Name: names[1]}}
		if Check(tr.spec) == nil {
			t.Errorf("files may be shipped as %q", names)
		}
	}
}
