package core

import (
	"fmt"
	"slices"
	"time"

	"github.com/hrun/hrun/internal/commit"
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/journal"
	"github.com/hrun/hrun/internal/wire"
)

// A jobState adds to a job's Tasks what one master knows and need not journal.
type jobState struct {
	*Tasks
	term int

	table        *wire.Table
	tableVersion int
	// saving holds the maps whose output is being copied to staging.
	saving map[int]bool

	excluded     map[string]bool // nodes
	blame        map[string]int  // failures by node of tasks that then succeeded elsewhere
	damaged      map[string]int  // bad map outputs by node
	lastFault    string          // why the latest node was excluded
	lastExcluded time.Duration

	// Once verdict is set nothing more starts, and the job ends when saving is empty. Until syncBy it
	// also waits for attempts that have done their work and only wait for the disk.
	verdict job.State
	reason  string
	syncBy  time.Duration
}

// Add takes on a job under a term that no other master has had. Attempts that the journal shows running
// are expected to go on, until their nodes say otherwise or fail to show up.
func (c *Core) Add(tasks *Tasks, term int) {
	j := &jobState{
		Tasks: tasks, term: term, saving: map[int]bool{},
		excluded: map[string]bool{}, blame: map[string]int{}, damaged: map[string]int{},
	}
	c.jobs = append(c.jobs, j)
	for _, r := range j.sortedRuns() {
		c.attach(j, r, c.expect(r.Node))
	}
	for index := range j.tasks[job.Map] {
		if w := j.tasks[job.Map][index].winner; w != nil && !w.gone && w.holder != "" {
			c.expect(w.holder)
		}
	}
}

// Kill ends a job at once.
func (c *Core) Kill(id string, state job.State, reason string) {
	if j := c.job(id); j != nil {
		j.verdict, j.reason, j.syncBy = state, reason, 0
		clear(j.saving)
	}
}

// Interrupt kills a job, but first has its map output saved if that took long to make.
func (c *Core) Interrupt(id, reason string) {
	if j := c.job(id); j != nil && j.spent[job.Map].sum >= worthSaving.Seconds() {
		c.halt(j, job.Killed, reason)
	} else {
		c.Kill(id, job.Killed, reason)
	}
}

func (c *Core) fail(j *jobState, reason string) { c.halt(j, job.Failed, reason) }

// halt stops a job, but first has its finished work saved for --resume.
func (c *Core) halt(j *jobState, state job.State, reason string) {
	if j.verdict != "" {
		return
	}
	j.verdict, j.reason, j.syncBy = state, reason, c.uptime+syncLimit
	for _, r := range j.sortedRuns() {
		if !r.freed {
			c.cancel(r, "the job ended")
		}
	}
	for _, n := range c.all {
		c.saveHeld(j, n)
	}
}

// conclude ends a job that is over, and says whether it did.
func (c *Core) conclude(j *jobState) bool {
	finished := j.unfinished(j.spec.LastPhase()) == 0
	switch {
	case j.verdict != "":
	case len(j.failed) > j.spec.MaxFailures:
		// With --keep-going, reducers still never run on part of the maps' output.
		mapsFailed := j.counts[job.Map][abandoned] > j.spec.MaxFailures
		if !j.spec.KeepGoing || finished || mapsFailed && j.unfinished(job.Map) == 0 {
			c.fail(j, j.describeFailed())
		}
	case j.counters.User.Len() > job.MaxCounters:
		c.fail(j, fmt.Sprintf("the job has more than %d distinct counters, which is the limit; write such figures as output", job.MaxCounters))
	case finished:
		j.verdict = job.Succeeded
	}
	syncing := len(j.runs) > 0 && c.uptime < j.syncBy
	if j.verdict == "" || j.verdict != job.Succeeded && (len(j.saving) > 0 || syncing) {
		return false
	}
	for _, r := range j.sortedRuns() {
		c.cancel(r, "the job ended")
	}
	outcome := &commit.Outcome{Status: c.status(j)}
	outcome.Status.State, outcome.Status.Error, outcome.Status.Ended = j.verdict, j.reason, c.wall
	if j.verdict == job.Succeeded {
		outcome.Winners = j.winners()
	} else {
		outcome.Status.Resumable = len(j.Kept()) > 0
	}
	c.out.Ends = append(c.out.Ends, End{Job: j.spec.ID, Outcome: outcome})
	for _, n := range c.all {
		c.send(n, wire.Order{Forget: j.spec.ID})
	}
	return true
}

func (t *Tasks) describeFailed() string {
	first := t.task(t.failed[0]).woes.final
	if len(t.failed) == 1 {
		return fmt.Sprintf("%s failed: %s", t.failed[0], first.Failure.Message)
	}
	return fmt.Sprintf("%d tasks failed, first %s: %s", len(t.failed), t.failed[0], first.Failure.Message)
}

func (t *Tasks) winners() []commit.Winner {
	tasks := t.tasks[t.spec.LastPhase()]
	winners := make([]commit.Winner, 0, len(tasks))
	for _, task := range tasks {
		if task.winner != nil {
			winners = append(winners, commit.Winner{Attempt: task.winner.attempt, Manifest: task.winner.result.Manifest})
		}
	}
	return winners
}

// A KeptTask is a finished task that a later job can build on.
type KeptTask struct {
	Attempt job.AttemptID
	Result  *job.Result
	// Gone marks a map of which only the checksum is left.
	Gone bool
}

// Kept lists what outlives the job's nodes, maps first; nothing if that would save no work.
func (t *Tasks) Kept() []KeptTask {
	var kept []KeptTask
	for _, tasks := range t.tasks {
		for _, task := range tasks {
			if w := task.winner; w != nil {
				kept = append(kept, KeptTask{Attempt: w.attempt, Result: &w.result, Gone: w.gone || w.holder != ""})
			}
		}
	}
	if !slices.ContainsFunc(kept, func(k KeptTask) bool { return !k.Gone }) {
		return nil
	}
	return kept
}

// Adopt makes a task of an earlier job count as finished, and returns the entries that say so.
// Maps must come before reducers, and reducers only if every map that they read was adopted.
func (t *Tasks) Adopt(kept KeptTask, now time.Time) []journal.Entry {
	entries := []journal.Entry{
		{Start: &journal.Start{Attempt: kept.Attempt, Time: now, Digest: t.digest}},
		{End: &journal.End{Attempt: kept.Attempt, Time: now, Result: *kept.Result, Won: true, Shared: true}},
	}
	if kept.Gone {
		entries = append(entries, journal.Entry{Dropped: &kept.Attempt})
	}
	for _, entry := range entries {
		t.apply(entry)
	}
	return entries
}

// SameMapOutput says whether every map of t is known to make what the reducers of other have read.
func (t *Tasks) SameMapOutput(other *Tasks) bool {
	return t.digest == other.digest && !slices.ContainsFunc(t.tasks[job.Map], func(task task) bool { return task.winner == nil })
}
