//go:build cluster

// Package schedulers tests the batch back ends on the test cluster's Grid Engine and Slurm.
package schedulers

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hrun/hrun/internal/schedulertest"
	"github.com/hrun/hrun/scheduler"
)

// rootVariable names a directory that all hosts see. It is set once the tests run on the login host.
const rootVariable = "SCHEDULERS_TEST_ROOT"

func TestMain(m *testing.M) {
	if os.Getenv(rootVariable) != "" {
		os.Exit(m.Run())
	}
	if err := runOnLogin(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// runOnLogin runs a copy of this test binary on the login host, as the cluster's user.
func runOnLogin() error {
	made, err := exec.Command("../testcluster", "run", "mktemp", "-d", "/home/hpc/schedulers.XXXXXX").Output()
	if err != nil {
		return fmt.Errorf("is the test cluster up? %w", err)
	}
	root := strings.TrimSpace(string(made))
	defer os.RemoveAll(root)
	self, err := os.Executable()
	if err != nil {
		return err
	}
	binary := filepath.Join(root, "test")
	if err := exec.Command("install", self, binary).Run(); err != nil {
		return err
	}
	// The race detector's own reservations would not fit under an address-space limit.
	if text, err := exec.Command("go", "build", "-race=false", "-buildvcs=false", "-o", root, "./testdata/allocate").CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, text)
	}
	args := []string{"run", "env", rootVariable + "=" + root, binary}
	for _, arg := range os.Args[1:] {
		if !strings.HasPrefix(arg, "-test.testlogfile") { // It is in a /tmp that the host cannot see.
			args = append(args, arg)
		}
	}
	cmd := exec.Command("../testcluster", args...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	return cmd.Run()
}

func backend(s scheduler.Scheduler) schedulertest.Backend {
	return schedulertest.Backend{New: func(*testing.T) scheduler.Scheduler { return s }, Root: os.Getenv(rootVariable)}
}

// report runs one node of the request and returns its log. The ticket must end by printing "done".
func report(t *testing.T, b schedulertest.Backend, request scheduler.Request) string {
	t.Helper()
	b.Submit(t, request)
	return schedulertest.AwaitLog(t, request, 1, "done\n")
}

func wantValues(t *testing.T, log string, want map[string]string) {
	t.Helper()
	for name, value := range want {
		if got := schedulertest.Value(log, name); got != value {
			t.Errorf("%s = %q, want %q, in the log:\n%s", name, got, value, log)
		}
	}
}

func wantRefusal(t *testing.T, b schedulertest.Backend, request scheduler.Request, words string) {
	t.Helper()
	submission, err := b.New(t).Submit(t.Context(), request)
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("Submit = %v, want an error with %q", err, words)
	}
	if err := b.New(t).Cancel(t.Context(), []scheduler.Submission{submission}); err != nil {
		t.Errorf("cancelling what was refused: %v", err)
	}
}

func awaitReason(t *testing.T, b schedulertest.Backend, submission scheduler.Submission, state scheduler.State, words string) {
	t.Helper()
	schedulertest.Await(t, func() error {
		nodes := b.Query(t, submission)
		if len(nodes) == 0 || nodes[0].State != state || !strings.Contains(nodes[0].Reason, words) {
			return fmt.Errorf("nodes = %+v, want them %s because of %q", nodes, state, words)
		}
		return nil
	})
}

// wrap puts a script in front of a real command, which the script can run as $real.
func wrap(t *testing.T, command, script string) {
	t.Helper()
	path, err := exec.LookPath(command)
	if err != nil {
		t.Fatal(err)
	}
	schedulertest.StandIn(t, command, "real="+path+"\n"+script)
}

func output(t *testing.T, command ...string) string {
	t.Helper()
	text, err := exec.Command(command[0], command[1:]...).CombinedOutput()
	if err != nil {
		t.Fatalf("%q: %v: %s", command, err, text)
	}
	return string(text)
}
