package schedulertest

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hrun/hrun/scheduler"
)

// Linger is a ticket for a node that stays until it is cancelled.
const Linger = "echo lingering; exec sleep 300"

// program stands in for hrun. It reports how it was started, then runs its ticket as shell commands.
const program = `#!/bin/sh
echo "started $HRUN_NODE with $1 and $# arguments"
echo "walltime=$HRUN_NODE_WALLTIME"
echo "pid=$$"
. "$2"
`

// patience allows for a busy queue.
const patience = 2 * time.Minute

// NewRequest makes dir and a request for nodes that run the shell commands in ticket.
func NewRequest(t *testing.T, dir string, nodes int, ticket string) scheduler.Request {
	t.Helper()
	request := scheduler.Request{
		Name:    "test-" + strings.ToLower(rand.Text()[:10]),
		Nodes:   nodes,
		Dir:     dir,
		Program: filepath.Join(dir, "program"),
		Ticket:  filepath.Join(dir, "ticket"),
	}
	must(t, os.MkdirAll(dir, 0o700))
	must(t, os.WriteFile(request.Program, []byte(program), 0o700))
	must(t, os.WriteFile(request.Ticket, []byte(ticket+"\n"), 0o600))
	return request
}

// Request is NewRequest in a fresh directory.
func (b Backend) Request(t *testing.T, nodes int, ticket string) scheduler.Request {
	t.Helper()
	return NewRequest(t, b.tempDir(t), nodes, ticket)
}

func (b Backend) tempDir(t *testing.T) string {
	if b.Root == "" {
		return t.TempDir()
	}
	dir, err := os.MkdirTemp(b.Root, "suite")
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	return dir
}

// Submit submits the request, returns the submission as read back from storage, and cancels it when
// the test ends.
func (b Backend) Submit(t *testing.T, request scheduler.Request) (stored scheduler.Submission) {
	t.Helper()
	s := b.New(t)
	submission, err := s.Submit(t.Context(), request)
	t.Cleanup(func() {
		if err := s.Cancel(context.Background(), []scheduler.Submission{submission}); err != nil {
			t.Errorf("cleaning up: %v", err)
		}
	})
	must(t, err)
	data, err := json.Marshal(submission)
	must(t, err)
	must(t, json.Unmarshal(data, &stored))
	return stored
}

// Query lists the nodes in order of label.
func (b Backend) Query(t *testing.T, submissions ...scheduler.Submission) []scheduler.Node {
	t.Helper()
	nodes, err := b.New(t).Query(t.Context(), submissions)
	must(t, err)
	slices.SortFunc(nodes, func(a, b scheduler.Node) int { return strings.Compare(a.Label, b.Label) })
	return nodes
}

func (b Backend) cancel(t *testing.T, submissions ...scheduler.Submission) {
	t.Helper()
	must(t, b.New(t).Cancel(t.Context(), submissions))
}

// AwaitNodes waits until the submission has just so many nodes, all in that state.
func (b Backend) AwaitNodes(t *testing.T, submission scheduler.Submission, count int, state scheduler.State) (nodes []scheduler.Node) {
	t.Helper()
	Await(t, func() error {
		nodes = b.Query(t, submission)
		if len(nodes) != count || slices.ContainsFunc(nodes, func(n scheduler.Node) bool { return n.State != state }) {
			return fmt.Errorf("nodes = %+v, want %d %s", nodes, count, state)
		}
		return nil
	})
	return nodes
}

// AwaitEnd waits until the submission has no nodes.
func (b Backend) AwaitEnd(t *testing.T, submission scheduler.Submission) {
	t.Helper()
	b.AwaitNodes(t, submission, 0, "nodes")
}

// AwaitLog returns the log of node n once it holds text.
func AwaitLog(t *testing.T, request scheduler.Request, n int, text string) (log string) {
	t.Helper()
	Await(t, func() error {
		data, err := os.ReadFile(filepath.Join(request.Dir, Label(request, n)+".log"))
		if log = string(data); err == nil && !strings.Contains(log, text) {
			return fmt.Errorf("the log of node %d is %q, without %q", n, log, text)
		}
		return err
	})
	return log
}

// awaitExit relies on the test cluster's hosts sharing one table of processes.
func awaitExit(t *testing.T, pid string) {
	t.Helper()
	number, err := strconv.Atoi(pid)
	must(t, err)
	Await(t, func() error {
		stat, _ := os.ReadFile("/proc/" + pid + "/stat")
		if syscall.Kill(number, 0) == nil && !strings.Contains(string(stat), ") Z ") {
			return fmt.Errorf("process %d outlived its node", number)
		}
		return nil
	})
}

// Await polls until check succeeds, or fails the test with its last error.
func Await(t *testing.T, check func() error) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, 500*time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
		time.Sleep(pause)
	}
}

// Label is the label that node n of the request must have.
func Label(request scheduler.Request, n int) string {
	return request.Name + "." + strconv.Itoa(n)
}

// Value finds the line "name=value" in a log.
func Value(log, name string) string {
	_, rest, _ := strings.Cut("\n"+log, "\n"+name+"=")
	value, _, _ := strings.Cut(rest, "\n")
	return value
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
