package runner_test

import (
	"bytes"
	"fmt"
	"iter"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/jobtest"
	"github.com/hrun/hrun/runner"
	"github.com/hrun/hrun/task"
)

func TestMain(m *testing.M) {
	main := func(j runner.Job) func() { return func() { runner.Main(j) } }
	jobtest.Main(m, map[string]func(){
		"count":         Example,
		"sort":          Example_sort,
		"digest":        Example_goroutines,
		"obey":          main(runner.Job{Mapper: task.MapFunc(obey), Properties: map[string]string{"colour": "grey", "size": "small"}}),
		"hooks":         main(runner.Job{Mapper: &tally{}, Reducer: &tally{}}),
		"binary":        main(runner.Job{Mapper: task.MapFunc(emitOddBytes), Reducer: task.ReduceFunc(quoteGroup)}),
		"groups":        main(runner.Job{Reducer: task.ReduceFunc(quoteGroup), Group: func(a, b []byte) bool { return a[0] == b[0] }}),
		"longest first": main(runner.Job{Compare: func(a, b []byte) int { return len(b) - len(a) }}),
		"by value":      main(runner.Job{Mapper: pointerHook{}}),
		"bad hook":      main(runner.Job{Reducer: &bareHook{}}),
		"bad order":     main(runner.Job{Compare: func(_, _ []byte) int { panic("no order") }}),
		"bad partition": main(runner.Job{Partitioner: task.PartitionFunc(func(key, _ []byte, _ int) int { return 100 / len(key) })}),
	})
}

// obey does what its line says.
func obey(c task.Context, _, line []byte) error {
	verb, name, _ := strings.Cut(string(line), " ")
	switch verb {
	case "property":
		return c.Emit([]byte(name), []byte(c.Property(name)))
	case "getenv":
		return c.Emit([]byte(name), []byte(c.Getenv(name)))
	case "read":
		text, err := os.ReadFile(name)
		if err != nil {
			return err
		}
		return c.Emit(text, nil)
	case "print":
		fmt.Println(name)
	case "count":
		c.Count("orders", name, 1)
	case "announce":
		c.SetStatus(name)
		return awaitStatus(c, name)
	case "panic-once":
		c.Count("orders", verb, 1)
		if os.Mkdir(name, 0o777) == nil {
			panic("the first time")
		}
	case "panic":
		panic(name)
	case "crash":
		go panic(name)
		<-c.Done()
	case "exit":
		os.Exit(0)
	case "hang":
		time.Sleep(time.Hour)
	default:
		return fmt.Errorf("cannot %s", verb)
	}
	return nil
}

// awaitStatus returns once this program's status command shows the text, or the task has timed out.
func awaitStatus(c task.Context, text string) error {
	for ; ; time.Sleep(50 * time.Millisecond) {
		shown, err := exec.CommandContext(c, os.Args[0], "status").Output()
		if err != nil || strings.Contains(string(shown), text) {
			return err
		}
	}
}

// A tally reports how often it was called, and as a reducer leaves a side file.
type tally struct{ calls int }

func (t *tally) Setup(task.Context) error               { t.calls = 100; return nil }
func (t *tally) Map(task.Context, []byte, []byte) error { t.calls++; return nil }

func (t *tally) Reduce(c task.Context, key []byte, _ iter.Seq[[]byte]) error {
	t.calls++
	return os.WriteFile(filepath.Join(c.Getenv("HADOOP_WORK_OUTPUT_PATH"), "side"), key, 0o666)
}

func (t *tally) Cleanup(c task.Context) error { return c.Emit(fmt.Append(nil, t.calls), nil) }

type pointerHook struct{ task.MapFunc }

func (*pointerHook) Cleanup(task.Context) error { return nil }

type bareHook struct{ task.ReduceFunc }

func (*bareHook) Setup() {}

func emitOddBytes(c task.Context, offset, _ []byte) error {
	return c.Emit([]byte("a\tb\n\x00\xff"), append(offset, '\r', '\n'))
}

func quoteGroup(c task.Context, key []byte, values iter.Seq[[]byte]) error {
	text := fmt.Appendf(nil, "%q", key)
	for value := range values {
		text = fmt.Appendf(text, " %q", value)
	}
	return c.Emit(text, nil)
}

func equal(t *testing.T, got, want any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%.2000s", diff)
	}
}

func TestJobsRunFromTheirOwnCommandLine(t *testing.T) {
	for name, c := range map[string]struct {
		program, flags, input string
		parts                 []string
	}{
		"two reducers":      {"count", "-r 2 --split-size 4", "b a\r\n\nc b", []string{"a\t1\nc\t1\n", "b\t2\n"}},
		"on a cluster":      {"count", "-c 2 --scheduler local -r 2", "b a\nc b\n", []string{"a\t1\nc\t1\n", "b\t2\n"}},
		"map-only":          {"count", "-r 0", "b a\n", []string{"b\t1\na\t1\n"}},
		"empty input":       {"count", "", "", []string{""}},
		"own order":         {"sort", "-r 3 --split-size 6", "ccc\nb\tx\naaaa\nbb\na\n", []string{"", "a\nb\tx\n", "bb\nccc\naaaa\n"}},
		"order alone":       {"longest first", "--mapper uniq --reducer cat", "a\tx\nbbb\nbbb\ncc\t\n", []string{"bbb\ncc\t\na\tx\n"}},
		"order and a sum":   {"longest first", "--mapper @tokencount --reducer @sum", "a bb a\n", []string{"bb\t1\na\t2\n"}},
		"own groups":        {"groups", "", "ay\t1\nb\t2\nax\t3\n", []string{`"ax" "3" "1"` + "\n" + `"b" "2"` + "\n"}},
		"any bytes":         {"binary", "--split-size 2", "x\ny\nz\n", []string{`"a\tb\n\x00\xff" "0\r\n" "2\r\n" "4\r\n"` + "\n"}},
		"built-in reducer":  {"obey", "--reducer @sum -D n=2", "property n\nproperty n\n", []string{"n\t4\n"}},
		"command reducer":   {"obey", "--reducer uniq", "property size\nproperty size\n", []string{"size\tsmall\n"}},
		"command mapper":    {"groups", "--mapper uniq", "x\t1\nx\t1\n", []string{`"x" "1"` + "\n"}},
		"status":            {"obey", "--task-timeout 1m --attempts 1", "announce half way there\n", []string{""}},
		"prints":            {"obey", "", "print noise\n", []string{""}},
		"default or flag":   {"obey", "-D colour=red", "property colour\nproperty size\nproperty unset\n", []string{"colour\tred\nsize\tsmall\nunset\t\n"}},
		"old property name": {"obey", "--name sums", "property mapred.job.name\n", []string{"mapred.job.name\tsums\n"}},
		"task number":       {"obey", "--input-format nline --env A=b", "getenv A\ngetenv HADOOP_TASK_ID\n", []string{"A\tb\n", "HADOOP_TASK_ID\t1\n"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			equal(t, jobtest.Succeed(t, c.program, append(strings.Fields(c.flags), jobtest.Input(t, c.input))...).Parts, c.parts)
		})
	}
}

func TestCombinerShrinksTheShuffle(t *testing.T) {
	t.Parallel()
	counters := jobtest.Succeed(t, "count", jobtest.Input(t, "a b a\na b\n")).Counters[job.TaskGroup]
	equal(t, []int64{counters["MAP_OUTPUT_RECORDS"], counters["REDUCE_INPUT_RECORDS"], counters["REDUCE_OUTPUT_RECORDS"]}, []int64{5, 2, 2})
}

func TestHooksAndSideFiles(t *testing.T) {
	t.Parallel()
	equal(t, jobtest.Succeed(t, "hooks", jobtest.Input(t, "a\nb\nc\n")).Files, map[string]string{"_SUCCESS": "", "part-00000": "101\n", "side": "103"})
}

func TestTaskKnowsItsInputAndFindsShippedFiles(t *testing.T) {
	t.Parallel()
	input := jobtest.Input(t, "read model\nproperty map.input.file\nproperty mapred.task.id\n")
	lines := strings.Split(jobtest.Succeed(t, "obey", "--file", jobtest.Input(t, "weights")+"#model", input).Parts[0], "\n")
	equal(t, []any{lines[0], strings.HasSuffix(lines[1], input), strings.HasSuffix(lines[2], "_m_000000_0")}, []any{"weights", true, true})
}

func TestGoroutinesKeepInputOrder(t *testing.T) {
	t.Parallel()
	const lines = 20_000
	part := jobtest.Succeed(t, "digest", jobtest.Input(t, strings.Repeat("abc\n", lines))).Parts[0]
	var want bytes.Buffer
	for i := range lines {
		fmt.Fprintf(&want, "%d\tba7816bf\n", 4*i)
	}
	equal(t, part, want.String())
}

func TestPanicFailsOnlyItsAttempt(t *testing.T) {
	t.Parallel()
	result := jobtest.Succeed(t, "obey", jobtest.Input(t, "count a\npanic-once "+filepath.Join(t.TempDir(), "done")+"\ncount a\n"))
	equal(t, result.Counters["orders"], map[string]int64{"a": 2, "panic-once": 1})
}

func TestFailuresNameTheirCause(t *testing.T) {
	for message, c := range map[string]struct {
		status         int
		program, input string
		flags          []string
	}{
		`the mapper failed on the line "fly": cannot fly`: {1, "obey", "fly\n", nil},
		"the mapper panicked at ":                         {1, "obey", "panic now\n", nil},
		"panic: elsewhere":                                {1, "obey", "crash elsewhere\n", nil},
		"exited before the task was done":                 {1, "obey", "exit\n", nil},
		"raise --task-timeout":                            {1, "obey", "hang\n", []string{"--task-timeout", "1s"}},
		"/jobs_test.go:":                                  {1, "bad order", "a\nb\n", nil},
		"no order":                                        {1, "bad order", "a\nb\n", nil},
		"divide by zero":                                  {1, "bad partition", "\n", []string{"-r", "2"}},
		"0 to 1":                                          {1, "bad partition", "a\n", []string{"-r", "2"}},
		"has its own Mapper; leave out --mapper":          {2, "count", "a\n", []string{"--mapper", "cat"}},
		"has its own Compare; leave out --sort-by":        {2, "sort", "a\n", []string{"--sort-by", "-n"}},
		"pointerHook's Cleanup would never be called":     {2, "by value", "a\n", nil},
		"bareHook's Setup would never be called":          {2, "bad hook", "a\n", nil},
		"--total-order":                                   {2, "sort", "a\n", []string{"-r", "2", "--total-order"}},
	} {
		t.Run(message, func(t *testing.T) {
			t.Parallel()
			jobtest.Fail(t, c.status, message, c.program, slices.Concat(c.flags, []string{"--attempts", "1", jobtest.Input(t, c.input)})...)
		})
	}
}
