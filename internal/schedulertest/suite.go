// Package schedulertest is the conformance suite that every scheduler back end passes.
package schedulertest

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hrun/hrun/scheduler"
)

// A Backend is what the suite tests. It must be able to run three nodes at once.
type Backend struct {
	// New makes a Scheduler that shares no memory with earlier ones, as a later process would.
	New func(t *testing.T) scheduler.Scheduler
	// Root is a directory that the nodes can see. If empty, it is the test's temporary directory.
	Root string
}

// Run runs the suite.
func Run(t *testing.T, b Backend) {
	t.Run("nodes run the program once and end with it", b.nodesRunOnce)
	t.Run("a later process queries and cancels", b.laterProcessCancels)
	t.Run("submissions are kept apart", b.submissionsAreKeptApart)
	t.Run("cancelling at once leaves nothing", b.cancelAtOnce)
	t.Run("a failed node is not restarted", b.failedNodeEnds)
	t.Run("paths stay text", b.pathsStayText)
	t.Run("nodes know their walltime", b.nodesKnowWalltime)
	t.Run("describing changes nothing", b.describeChangesNothing)
	t.Run("no submissions are no nodes", b.noSubmissions)
}

func (b Backend) nodesRunOnce(t *testing.T) {
	t.Setenv(scheduler.EnvNode, "outer.7")
	t.Setenv(scheduler.EnvWalltime, "77")
	request := b.Request(t, 3, "echo to-stderr >&2")
	submission := b.Submit(t, request)
	if submission.Name != request.Name || submission.Dir != request.Dir || submission.Nodes != 3 {
		t.Errorf("submission = %+v, want 3 nodes of %s in %s", submission, request.Name, request.Dir)
	}
	b.AwaitEnd(t, submission)
	for n := 1; n <= 3; n++ {
		log := AwaitLog(t, request, n, "to-stderr\n")
		if want := "started " + Label(request, n) + " with node and 2 arguments\n"; strings.Count(log, want) != 1 {
			t.Errorf("log %q should hold %q once", log, want)
		}
		if Value(log, "walltime") == "77" {
			t.Error("the node inherited the launcher's walltime")
		}
	}
	if err := b.New(t).Cancel(t.Context(), []scheduler.Submission{submission}); err != nil {
		t.Errorf("cancelling ended nodes: %v", err)
	}
}

func (b Backend) laterProcessCancels(t *testing.T) {
	request := b.Request(t, 2, Linger)
	submission := b.Submit(t, request)
	nodes := b.AwaitNodes(t, submission, 2, scheduler.Running)
	for i, node := range nodes {
		if node.Label != Label(request, i+1) || node.Host == "" {
			t.Errorf("node = %+v, want %s and a host", node, Label(request, i+1))
		}
		AwaitLog(t, request, i+1, "lingering\n")
	}
	b.cancel(t, submission)
	b.AwaitEnd(t, submission)
	for n := 1; n <= 2; n++ {
		awaitExit(t, Value(AwaitLog(t, request, n, "lingering\n"), "pid"))
	}
	b.cancel(t, submission)
}

func (b Backend) submissionsAreKeptApart(t *testing.T) {
	request := b.Request(t, 1, Linger)
	longer := request
	longer.Name += "0"
	first, second := b.Submit(t, request), b.Submit(t, longer)
	b.AwaitNodes(t, first, 1, scheduler.Running)
	b.AwaitNodes(t, second, 1, scheduler.Running)
	if nodes := b.Query(t, first, second); len(nodes) != 2 {
		t.Errorf("both submissions have the nodes %+v, want two", nodes)
	}
	b.cancel(t, first)
	b.AwaitEnd(t, first)
	if nodes := b.Query(t, first, second); len(nodes) != 1 || nodes[0].Label != Label(longer, 1) {
		t.Errorf("nodes = %+v, want %s alone", nodes, Label(longer, 1))
	}
	b.cancel(t, first, second)
	b.AwaitEnd(t, second)
}

func (b Backend) cancelAtOnce(t *testing.T) {
	submission := b.Submit(t, b.Request(t, 3, Linger))
	if nodes := b.Query(t, submission); len(nodes) != 3 {
		t.Errorf("just after submitting, nodes = %+v, want three", nodes)
	}
	b.cancel(t, submission)
	b.AwaitEnd(t, submission)
}

func (b Backend) failedNodeEnds(t *testing.T) {
	request := b.Request(t, 1, "echo failing; exit 1")
	b.AwaitEnd(t, b.Submit(t, request))
	if log := AwaitLog(t, request, 1, "failing\n"); strings.Count(log, "failing\n") != 1 {
		t.Errorf("the node ran more than once: %q", log)
	}
}

func (b Backend) pathsStayText(t *testing.T) {
	names := []string{`a b,c:d 'e' "f" é %j 100%`, "$HOME $TASK_ID `false` $(false) *", `back\slash %a`, "line\n#$ -h\n#SBATCH -H"}
	var requests []scheduler.Request
	for _, name := range names {
		requests = append(requests, NewRequest(t, filepath.Join(b.tempDir(t), name), 1, "echo done"))
		b.Submit(t, requests[len(requests)-1])
	}
	for _, request := range requests {
		AwaitLog(t, request, 1, "done\n")
	}
}

func (b Backend) nodesKnowWalltime(t *testing.T) {
	request := b.Request(t, 1, "echo done")
	request.Time = 26 * time.Hour
	b.Submit(t, request)
	walltime := Value(AwaitLog(t, request, 1, "done\n"), "walltime")
	if seconds, _ := strconv.Atoi(walltime); seconds > 26*3600 || seconds < 26*3600-60 {
		t.Errorf("walltime = %q, want 26 hours in seconds", walltime)
	}
}

func (b Backend) describeChangesNothing(t *testing.T) {
	request := b.Request(t, 2, Linger)
	before := list(t, request.Dir)
	text, err := b.New(t).Describe(t.Context(), request)
	if err != nil || text == "" {
		t.Errorf("Describe = %q, %v", text, err)
	}
	if strings.Contains(text, Linger) {
		t.Errorf("the description shows the ticket's contents: %s", text)
	}
	if after := list(t, request.Dir); !slices.Equal(before, after) {
		t.Errorf("the directory held %q and now holds %q", before, after)
	}
}

func (b Backend) noSubmissions(t *testing.T) {
	bystander := b.Submit(t, b.Request(t, 1, Linger))
	b.cancel(t)
	if nodes := b.Query(t); len(nodes) != 0 {
		t.Errorf("nodes = %+v, want none", nodes)
	}
	b.AwaitNodes(t, bystander, 1, scheduler.Running)
	if interval := b.New(t).PollInterval(); interval <= 0 {
		t.Errorf("PollInterval = %v", interval)
	}
}

func list(t *testing.T, dir string) (names []string) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}
