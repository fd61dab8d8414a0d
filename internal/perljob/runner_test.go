package perljob

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/hrun/hrun/internal/job"
)

// launch prepares a script whose jobs go to a shell script in place of hrun. That gets the description as $3.
func launch(t *testing.T, standIn, source string, args ...string) *exec.Cmd {
	hrun := filepath.Join(t.TempDir(), "hrun")
	// A file that this process had open for writing could be busy for a child of a parallel test.
	if err := exec.Command("sh", "-c", `printf '#!/bin/sh\n%s\n' "$1" >"$0" && chmod +x "$0"`, hrun, standIn).Run(); err != nil {
		t.Fatal(err)
	}
	argv, variable := Command(hrun, writeScript(t, source), args)
	cmd := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
	cmd.Dir = t.TempDir()
	cmd.Env = append(os.Environ(), variable, "TMPDIR="+cmd.Dir, "PWD="+cmd.Dir)
	return cmd
}

func describe(t *testing.T, spec *job.Spec, source string, args ...string) error {
	file := filepath.Join(t.TempDir(), "job")
	cmd := launch(t, `cp "$3" "`+file+`"`, `sub P::map {} sub P::reduce {} sub P::getPartition {} $p = bless {}, 'P';`+source, args...)
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	if left, _ := os.ReadDir(cmd.Dir); len(left) > 0 {
		t.Errorf("%v was left behind", left)
	}
	spec.Dir = cmd.Dir
	return Describe(file, spec)
}

const everyAttribute = `shift; Hadoop::Runner->new({mapper => $p, reducer => $p, combiner => $p, partitioner => $p,
	input_format => 'SequenceFileInputFormat', output_format => 'SequenceFileOutputFormat', output_compression => 1,
	hadoop_prefix => '/opt/hadoop', copy_environment => ['A', 'B']})->run`

func TestDescribeTakesEveryAttribute(t *testing.T) {
	var spec job.Spec
	if err := describe(t, &spec, everyAttribute, "own", "caf\xe9", ""); err != nil {
		t.Fatal(err)
	}
	script := job.Program{Kind: job.Perl, Text: spec.Mappers[0].Text}
	checkEqual(t, []job.Program{spec.Mappers[0], spec.Combiner, spec.Reducer}, []job.Program{script, script, script})
	checkEqual(t, []any{spec.Name, spec.OwnPartitioner, spec.CopyEnv, spec.Script.Args, spec.Script.Dir},
		[]any{"it's a job.pl", true, []string{"A", "B"}, []string{"own", "caf\xe9", ""}, ""})
	for name, want := range map[string]string{
		job.PropInputFormat: "SequenceFileInputFormat", job.PropOutputFormat: "SequenceFileOutputFormat",
		job.PropCompress: "true", PropHadoopPrefix: "/opt/hadoop",
	} {
		checkEqual(t, spec.Properties[name], want)
	}

	var resumed, changed job.Spec
	if err := describe(t, &resumed, everyAttribute, "own", "--resume"); err != nil {
		t.Fatal(err)
	}
	checkEqual(t, resumed.Properties, spec.Properties)
	if err := describe(t, &changed, `$p->{n} = 1;`+everyAttribute); err != nil || changed.Properties[propFingerprint] == spec.Properties[propFingerprint] {
		t.Errorf("other data has the same fingerprint (%v)", err)
	}
}

func TestFlagsWinOverAttributes(t *testing.T) {
	sum := job.Program{Kind: job.Builtin, Text: "@sum"}
	spec := job.Spec{Reducer: sum, Properties: job.Properties{job.PropInputFormat: "nline", job.PropCompress: "false", job.PropTotalOrder: "true"}}
	if err := describe(t, &spec, everyAttribute); err != nil {
		t.Fatal(err)
	}
	checkEqual(t, []any{spec.Reducer, spec.Properties[job.PropInputFormat], spec.Properties[job.PropCompress], spec.OwnPartitioner},
		[]any{sum, "nline", "false", false})
}

func TestRunDiesWithHrunsStatus(t *testing.T) {
	for standIn, want := range map[string]int{"exit 0": 0, "exit 1": 1, "exit 3": 3, "exit 130": 130, "kill -9 $$": 137} {
		cmd := launch(t, standIn, `$SIG{CHLD} = 'IGNORE'; `+script("")+` print 'returned'`)
		output, _ := cmd.CombinedOutput()
		if cmd.ProcessState.ExitCode() != want || (string(output) == "returned") != (want == 0) {
			t.Errorf("after %q: %v, %s", standIn, cmd.ProcessState, output)
		}
	}
}

func TestScriptThatRunsNoJobIsWarnedOf(t *testing.T) {
	for source, want := range map[string]int{"": 1, "fork ? wait : exit": 1, "exit 2": 0, script(""): 0} {
		output, _ := launch(t, "exit 0", source).CombinedOutput()
		if strings.Count(string(output), "no job has run") != want {
			t.Errorf("%q printed %q", source, output)
		}
	}
}

func TestSignalToTheScriptReachesHrun(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		cmd := launch(t, `exec perl -e '$SIG{INT} = $SIG{TERM} = sub { exit 130 }; $| = 1; print "ready\n"; sleep 1 for 1 .. 60'`,
			`$SIG{INT} = 'DEFAULT';`+script(""))
		stdout, err := cmd.StdoutPipe()
		if err != nil || cmd.Start() != nil {
			t.Fatal("cannot start perl")
		}
		bufio.NewScanner(stdout).Scan()
		if err := cmd.Process.Signal(signal); err != nil {
			t.Fatal(err)
		}
		if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 130 {
			t.Errorf("after %v: %v", signal, err)
		}
	}
}

func TestMistakesInTheScriptStartNothing(t *testing.T) {
	for arguments, want := range map[string]string{
		`new()`:                            "mapper is required",
		`new($p)`:                          "pairs of a name and a value",
		`new(mapper => 'P')`:               "must be an object with the method map",
		`new(mapper => $p, reducer => $p)`: "reducer must be an object with the method reduce",
		`new(mapper => $p, reduser => $p)`: "no attribute 'reduser'",
		`new(mapper => $p, input_format => 'Text')`:         "one of TextInputFormat",
		`new(mapper => $p, output_compression => 'false')`:  "0 or 1",
		`new(mapper => $p, copy_environment => 'PATH')`:     "list of names",
		`new(mapper => $p)->mapper($p)`:                     "read-only",
		`new(mapper => $p, (fork() ? (wait, exit 1) : ()))`: "forked process",
	} {
		output, err := launch(t, "echo started", `sub P::map {} $p = bless {}, 'P'; Hadoop::Runner->`+arguments+"->run").CombinedOutput()
		if err == nil || strings.Contains(string(output), "started") {
			t.Errorf("%s was accepted", arguments)
		}
		checkContains(t, string(output), want, "job.pl line 1.")
	}
}

func TestEntryPointsReadAndPrintText(t *testing.T) {
	const methods = `sub map { print 'noise'; $_[3]->write($_[1], uc $_[2]); $_[3]->counter('g', 'lines', 1) }
		sub reduce { my $all = ''; $all .= $_[2]->value while $_[2]->next; $_[3]->write($_[1], $all) }
		sub getPartition { 1 }`
	keyValue := strings.Replace(script(methods), "mapper =>", "input_format => 'KeyValueTextInputFormat', mapper =>", 1)
	for _, c := range []struct{ source, args, input, want, log string }{
		{script(methods), "--map 2", "\uFEFFa\tb\r\né\rc\n\nd", "0\tA\tB\n8\tÉ\n11\tC\n13\t\n14\tD\n", "g: lines = 5"},
		{script(methods), "--map 0", "a\n\n", "0\tA\n2\n", "noise"},
		{keyValue, "own --map 1", "k\ta\tb\nbare\n", "k\tA\tB\nbare\t\n", ""},
		{script(methods), "--reduce", "\tx\n\ty\na\t1\na\t2\nb\n", "xy\na\t12\nb\n", ""},
		{script(methods), "--combine", "a\t1\na\t2\nb\t\n", "a\t12\nb\t\n", ""},
		{script(methods), "--reduce", "a\ncaf\xe9\n", "", "line 2 is not UTF-8"},
		{script(""), "--reduce", "", "", "this job has no reducer"},
	} {
		cmd := launch(t, "exit 1", c.source, strings.Fields(c.args)...)
		var log strings.Builder
		cmd.Stdin, cmd.Stderr = strings.NewReader(c.input), &log
		output, err := cmd.Output()
		if (err != nil) != (c.want == "") {
			t.Errorf("%s on %q: %v\n%s", c.args, c.input, err, &log)
		}
		checkEqual(t, string(output), c.want)
		checkContains(t, log.String(), c.log)
	}
}

func TestUnpackedLibraryLeadsToTheLatestHrun(t *testing.T) {
	home := t.TempDir()
	var unpacking sync.WaitGroup
	for range 8 {
		unpacking.Go(func() {
			if _, err := Unpack(home, "/no/such/hrun"); err != nil {
				t.Error(err)
			}
		})
	}
	unpacking.Wait()
	echo, err := exec.LookPath("echo")
	if err != nil {
		t.Fatal(err)
	}
	dir, err := Unpack(home, echo)
	if err != nil {
		t.Fatal(err)
	}
	output, _ := exec.Command("perl", "-I", dir, writeScript(t, script("")), "in", "out").CombinedOutput()
	checkContains(t, string(output), "run --perl-job ", " in out\n")
	versions, _ := os.ReadDir(filepath.Dir(dir))
	checkEqual(t, len(versions), 1)
}
