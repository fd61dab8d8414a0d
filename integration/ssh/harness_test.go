//go:build cluster

package ssh_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hrun/hrun/internal/schedulertest"
	"github.com/hrun/hrun/scheduler"
	"github.com/hrun/hrun/ssh"
)

// A client is one of the two transports.
type client struct{ command string }

func withBothClients(t *testing.T, test func(*testing.T, client)) {
	t.Run("built-in", func(t *testing.T) { test(t, client{}) })
	t.Run("system", func(t *testing.T) { test(t, client{"ssh"}) })
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func sharedDir(t *testing.T) string {
	dir, err := os.MkdirTemp(os.Getenv(envRoot), "d")
	must(t, err)
	return dir
}

func write(t *testing.T, path, text string) {
	t.Helper()
	must(t, os.WriteFile(path, []byte(text+"\n"), 0o700))
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

func run(t *testing.T, argv ...string) string {
	t.Helper()
	output, err := exec.Command(argv[0], argv[1:]...).CombinedOutput()
	if err != nil {
		t.Fatalf("%q: %v: %s", argv, err, output)
	}
	return string(output)
}

// on returns a scheduler that keeps the program out of the user's real cache.
func (c client) on(t *testing.T, hosts ...string) *ssh.Scheduler {
	return newScheduler(t, ssh.Options{Hosts: hosts, Command: c.command, RemoteDir: filepath.Join(os.Getenv(envRoot), "programs")})
}

func newScheduler(t *testing.T, options ssh.Options) *ssh.Scheduler {
	t.Helper()
	s, err := ssh.New(options)
	must(t, err)
	t.Cleanup(s.Close)
	return s
}

// A request collects its warnings.
type request struct {
	scheduler.Request
	warnings []string
}

func newRequest(t *testing.T, dir string, nodes int, ticket string) *request {
	r := &request{Request: schedulertest.NewRequest(t, dir, nodes, ticket)}
	r.Warn = func(message string) { r.warnings = append(r.warnings, message) }
	return r
}

func (r *request) submit(t *testing.T, s *ssh.Scheduler) scheduler.Submission {
	t.Helper()
	submission, err := s.Submit(t.Context(), r.Request)
	must(t, err)
	t.Cleanup(func() { must(t, s.Cancel(context.Background(), []scheduler.Submission{submission})) })
	return submission
}

// runNode runs a ticket on one host, carrying everything there, and returns the node's output.
func runNode(t *testing.T, s *ssh.Scheduler, ticket string) string {
	t.Helper()
	r := newRequest(t, t.TempDir(), 1, ticket+"\necho finished")
	r.Unshared = true
	r.submit(t, s)
	wantWarnings(t, r)
	return schedulertest.AwaitLog(t, r.Request, 1, "finished\n")
}

func wantRefusal(t *testing.T, s *ssh.Scheduler, phrases ...string) {
	t.Helper()
	_, err := s.Submit(t.Context(), newRequest(t, sharedDir(t), 1, "").Request)
	for _, phrase := range phrases {
		if err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("error = %v, want %q in it", err, phrase)
		}
	}
}

func wantWarnings(t *testing.T, r *request, phrases ...string) {
	t.Helper()
	if len(r.warnings) != len(phrases) {
		t.Fatalf("warnings = %q, want one with each of %q", r.warnings, phrases)
	}
	for i, phrase := range phrases {
		if !strings.Contains(r.warnings[i], phrase) {
			t.Errorf("warning = %q, want %q in it", r.warnings[i], phrase)
		}
	}
}
