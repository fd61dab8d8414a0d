package attempt

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/hrun/hrun/internal/format"
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/proc"
)

// A trial is a map-only job of one task.
type trial struct {
	t       *testing.T
	spec    *job.Spec
	monitor *Monitor
	output  string
}

func newTrial(t *testing.T, input string, mappers ...string) *trial {
	t.Helper()
	dir := t.TempDir()
	tr := &trial{t: t, monitor: NewMonitor(), output: t.TempDir(), spec: &job.Spec{
		ID: "1", Dir: dir, Inputs: []string{dir + "/in"}, Output: dir + "/out", Maps: 1, Umask: 0o022,
		Properties: job.Properties{}, Environ: []string{"PATH=" + os.Getenv("PATH")},
	}}
	for _, text := range mappers {
		tr.spec.Mappers = append(tr.spec.Mappers, job.Program{Kind: job.Command, Text: text})
	}
	tr.write("in", input, 0o644)
	return tr
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (tr *trial) write(name, text string, mode os.FileMode) string {
	path := filepath.Join(tr.spec.Dir, name)
	must(tr.t, os.WriteFile(path, []byte(text), mode))
	return path
}

func (tr *trial) run(ctx context.Context) job.Result {
	t := tr.t
	layout, err := format.Plan(tr.spec)
	must(t, err)
	processes, err := proc.NewSupervisor("")
	must(t, err)
	defer processes.Close()
	d := Description{
		Spec: tr.spec, ID: job.AttemptID{Task: job.TaskID{Index: 7}, Term: 1}, Split: layout.Splits[0], Memory: 64 << 20,
		Scratch: t.TempDir(), OutputDir: tr.output, Environ: with(tr.spec.Environ, tr.spec.Env),
	}
	if len(tr.spec.Files) > 0 {
		from := t.TempDir()
		for i, file := range tr.spec.Files {
			must(t, os.Symlink(file.Path, filepath.Join(from, strconv.Itoa(i))))
		}
		d.Shipped = filepath.Join(t.TempDir(), "shipped")
		must(t, Ship(tr.spec, from, d.Shipped))
	}
	return Run(ctx, d, Node{Open: format.OpenLocal, Processes: processes}, tr.monitor)
}

// succeed runs the task, which must print want.
func (tr *trial) succeed(want string) job.Result {
	tr.t.Helper()
	result := tr.run(tr.t.Context())
	if result.Failure != nil {
		tr.t.Fatalf("%v failed: %+v", tr.spec.Mappers, *result.Failure)
	}
	got, err := os.ReadFile(filepath.Join(tr.output, "part-00007"))
	if must(tr.t, err); string(got) != want {
		tr.t.Errorf("%v printed %.200q, want %.200q", tr.spec.Mappers, got, want)
	}
	return result
}

// fail runs the task, which must fail for that cause.
func (tr *trial) fail(cause job.Cause, message string) (stderr string) {
	tr.t.Helper()
	failure := tr.run(tr.t.Context()).Failure
	if failure == nil || failure.Cause != cause || !strings.Contains(failure.Message, message) {
		tr.t.Fatalf("%v ended with %#v, want a %s that says %q", tr.spec.Mappers, failure, cause, message)
	}
	return failure.Stderr
}
