package core

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/wire"
)

// These tests pin down policies. The promises are checked by the simulation.

// A stage plays the nodes of a core.
type stage struct {
	*testing.T
	core    *Core
	now     time.Time
	alive   map[string]bool
	running map[wire.Ref]string // the node of each
	ended   map[string]job.Status
}

func newStage(t *testing.T, config Config) *stage {
	now := time.Unix(0, 0)
	return &stage{T: t, core: New(config, now), now: now, alive: map[string]bool{}, running: map[wire.Ref]string{}, ended: map[string]job.Status{}}
}

func (s *stage) add(id string, tasks int, properties job.Properties) {
	state, err := NewTasks(&job.Plan{Spec: job.Spec{ID: id, Maps: tasks, Properties: properties}, Splits: make([]job.Split, tasks)})
	if err != nil {
		s.Fatal(err)
	}
	s.core.Add(state, 1)
	s.obey()
}

func (s *stage) join(name string, slots int) {
	s.alive[name] = true
	s.core.Join(&wire.Hello{Node: wire.Node{ID: name, Host: name, Slots: slots}})
	s.obey()
}

func (s *stage) obey() {
	decisions := s.core.Ready()
	for _, send := range decisions.Sends {
		switch order := send.Order; {
		case order.Run != nil:
			s.running[order.Run.Ref] = send.Node
		case order.Cancel != nil:
			delete(s.running, *order.Cancel)
		case order.Save != nil:
			s.core.Report(send.Node, &wire.Report{Saved: &wire.Saved{Ref: *order.Save}})
			defer s.obey()
		case order.Leave != "":
			delete(s.alive, send.Node)
		}
	}
	for _, end := range decisions.Ends {
		s.ended[end.Job] = end.Outcome.Status
	}
}

// on lists a node's attempts, or with no name those of all nodes, by job and task.
func (s *stage) on(node string) []wire.Ref {
	refs := slices.DeleteFunc(slices.Collect(maps.Keys(s.running)), func(ref wire.Ref) bool { return node != "" && s.running[ref] != node })
	slices.SortFunc(refs, func(a, b wire.Ref) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
	return refs
}

func (s *stage) end(ref wire.Ref, failure *job.Failure) {
	node := s.running[ref]
	delete(s.running, ref)
	s.core.Report(node, &wire.Report{Done: &wire.Done{Ref: ref, Result: job.Result{Failure: failure}}})
	s.obey()
}

func (s *stage) pass(d time.Duration) {
	for range d / time.Second {
		s.now = s.now.Add(time.Second)
		s.core.SetTime(s.now)
		for node := range s.alive {
			s.core.Report(node, &wire.Report{})
		}
		s.core.Tick(time.Second)
		s.obey()
	}
}

func (s *stage) crash(node string) {
	delete(s.alive, node)
	maps.DeleteFunc(s.running, func(_ wire.Ref, on string) bool { return on == node })
	s.pass(silenceLimit + time.Second)
}

func TestALaterJobGetsItsShareOfTheSlots(t *testing.T) {
	s := newStage(t, Config{Nodes: 1})
	s.join("node", 4)
	s.add("early", 100, nil)
	s.add("late", 100, nil)
	for range 4 {
		s.end(s.on("node")[0], nil)
	}
	shares := map[string]int{}
	for ref := range s.running {
		shares[ref.Job]++
	}
	if !maps.Equal(shares, map[string]int{"early": 2, "late": 2}) {
		t.Errorf("the slots are divided %v", shares)
	}
}

func TestLossesUseNoAttemptsButATaskThatKeepsKillingItsNodeEndsTheJob(t *testing.T) {
	s := newStage(t, Config{Nodes: 1})
	s.add("job", 1, job.Properties{job.PropMapAttempts: "1"})
	for i := range maxLosses {
		node := fmt.Sprint("node", i)
		if s.join(node, 1); len(s.on(node)) != 1 {
			t.Fatalf("the task was given up after %d losses", i)
		}
		s.crash(node)
	}
	if status := s.ended["job"]; status.State != job.Failed || !strings.Contains(status.Error, "--mem") {
		t.Errorf("the job is %q: %s", status.State, status.Error)
	}
}

func TestIdleNodesLeaveInAJobsTailUnlessTheClusterIsKept(t *testing.T) {
	for release, want := range map[bool][]string{true: {"busy", "master"}, false: {"busy", "idle", "master"}} {
		s := newStage(t, Config{Nodes: 3, Self: "master", ReleaseIdle: release})
		s.join("busy", 1)
		s.add("job", 1, nil)
		s.join("master", 1)
		s.join("idle", 1)
		if s.pass(tailIdleLimit); len(s.alive) != 3 {
			t.Errorf("a node left early: %v", s.alive)
		}
		s.pass(time.Second)
		if got := slices.Sorted(maps.Keys(s.alive)); !slices.Equal(got, want) {
			t.Errorf("releasing %v leaves %v, want %v", release, got, want)
		}
	}
}

func TestAStragglerGetsOneTwinUnlessItIsPartOfASweep(t *testing.T) {
	for name, test := range map[string]struct {
		properties job.Properties
		attempts   int
	}{
		"by default":     {nil, 2},
		"when forbidden": {job.Properties{propMapTwins: "false"}, 1},
		"in a sweep":     {job.Properties{job.PropInputFormat: "nline"}, 1},
		"when asked for": {job.Properties{job.PropInputFormat: "nline", propMapTwins: "true"}, 2},
	} {
		s := newStage(t, Config{Nodes: 2})
		s.join("slow", 1)
		s.add("job", 2, test.properties)
		s.join("quick", 2)
		s.pass(time.Second)
		s.end(s.on("quick")[0], nil)
		if s.pass(time.Minute); len(s.running) != test.attempts {
			t.Fatalf("%s: %d attempts run, want %d", name, len(s.running), test.attempts)
		}
		if s.end(s.on("")[test.attempts-1], nil); len(s.running) > 0 || s.ended["job"].State != job.Succeeded {
			t.Errorf("%s: the job is %q, and %v still run", name, s.ended["job"].State, s.running)
		}
	}
}

func TestATwinsFailureCostsItsTaskNothing(t *testing.T) {
	s := newStage(t, Config{Nodes: 2})
	s.join("slow", 1)
	s.add("job", 2, job.Properties{job.PropMapAttempts: "1"})
	s.join("quick", 1)
	s.end(s.on("quick")[0], nil)
	s.pass(time.Minute)
	s.end(s.on("quick")[0], &job.Failure{Cause: job.ProgramError, Message: "the lock is taken"})
	if s.end(s.on("slow")[0], nil); s.ended["job"].State != job.Succeeded {
		t.Errorf("the job is %q: %s", s.ended["job"].State, s.ended["job"].Error)
	}
}

func TestAKillSavesMapOutputThatTookLongToMake(t *testing.T) {
	for spent, resumable := range map[time.Duration]bool{time.Second: false, worthSaving: true} {
		s := newStage(t, Config{Nodes: 1})
		s.join("node", 1)
		tasks, _ := NewTasks(&job.Plan{Spec: job.Spec{ID: "job", Maps: 2, Reducers: 1}, Splits: make([]job.Split, 2)})
		s.core.Add(tasks, 1)
		s.obey()
		s.pass(spent)
		s.core.Report("node", &wire.Report{Done: &wire.Done{Ref: s.on("node")[0], Result: job.Result{MapOutput: &job.MapOutput{}}}})
		s.core.Interrupt("job", "Ctrl-C")
		s.obey()
		if status := s.ended["job"]; status.State != job.Killed || status.Resumable != resumable {
			t.Errorf("after %s the job is %q, resumable %v", spent, status.State, status.Resumable)
		}
	}
}

func TestAFailedJobKeepsAnAttemptThatOnlyWaitsForTheDisk(t *testing.T) {
	for wait, kept := range map[time.Duration]bool{syncLimit - time.Second: true, syncLimit: false} {
		s := newStage(t, Config{Nodes: 1})
		s.join("node", 2)
		s.add("job", 2, job.Properties{job.PropMapAttempts: "1"})
		refs := s.on("node")
		s.core.Report("node", &wire.Report{Freed: &refs[0]})
		s.end(refs[1], &job.Failure{Cause: job.ProgramError, Message: "bad input"})
		if s.pass(wait); kept {
			s.end(refs[0], nil)
		}
		if status := s.ended["job"]; status.State != job.Failed || status.Resumable != kept {
			t.Errorf("after %s the job is %q, resumable %v", wait, status.State, status.Resumable)
		}
	}
}

func TestANodeThatFailsEverythingAtOnceIsLeftOutAndCostsNoTask(t *testing.T) {
	s := newStage(t, Config{Nodes: 2})
	s.join("good", 1)
	s.join("bad", 1)
	s.add("job", 20, nil)
	for len(s.running) > 0 {
		for len(s.on("bad")) > 0 {
			s.end(s.on("bad")[0], &job.Failure{Cause: job.ProgramError, Message: "no such library"})
		}
		for _, ref := range s.on("good") {
			s.end(ref, nil)
		}
	}
	status := s.ended["job"]
	if status.State != job.Succeeded || status.Retries > 12 || !strings.Contains(fmt.Sprint(status.Warnings), "left out a node on bad") {
		t.Errorf("the job is %q after %d retries: %s %q", status.State, status.Retries, status.Error, status.Warnings)
	}
}
