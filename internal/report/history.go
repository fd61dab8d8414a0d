package report

import (
	"cmp"
	"time"

	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/jobdir"
	"github.com/hrun/hrun/internal/journal"
)

// A history is what a job's journal adds to its status.
type history struct {
	phases [2]phaseHistory
	// failures holds each task's failed attempts, oldest first.
	failures map[job.TaskID][]failedAttempt
	// slots is the most attempts that ran at once.
	slots   int
	nodes   map[string]bool
	running map[job.AttemptID]*journal.Start
}

type phaseHistory struct {
	began, ended time.Time
	winners      map[int]winner // by task
}

type winner struct {
	began, ended    time.Time
	records, groups int64 // of a reducer's input
	// reused marks the work of an earlier job, which --resume kept.
	reused bool
}

type failedAttempt struct {
	id      job.AttemptID
	host    string
	ended   time.Time
	failure job.Failure
}

func newHistory() *history {
	return &history{
		phases:   [2]phaseHistory{{winners: map[int]winner{}}, {winners: map[int]winner{}}},
		failures: map[job.TaskID][]failedAttempt{}, nodes: map[string]bool{}, running: map[job.AttemptID]*journal.Start{},
	}
}

func readHistory(dir *jobdir.Dir) *history {
	h := newHistory()
	_, _ = journal.Read(dir.FS, dir.Path, h.add) // A report does with the part that can be read.
	return h
}

func (h *history) add(entry journal.Entry) {
	if start := entry.Start; start != nil {
		h.running[start.Attempt] = start
		h.slots = max(h.slots, len(h.running))
		if phase := &h.phases[start.Attempt.Task.Phase]; start.Node != "" {
			h.nodes[start.Node], phase.began = true, cmp.Or(phase.began, start.Time)
		}
	}
	end := entry.End
	if end == nil || h.running[end.Attempt] == nil {
		return
	}
	start, task, counters := h.running[end.Attempt], end.Attempt.Task, &end.Result.Counters.Framework
	delete(h.running, end.Attempt)
	if failure := end.Result.Failure; failure != nil && failure.Cause != job.Cancelled {
		h.failures[task] = append(h.failures[task], failedAttempt{end.Attempt, start.Host, end.Time, *failure})
	}
	if phase := &h.phases[task.Phase]; end.Won {
		phase.ended = end.Time
		phase.winners[task.Index] = winner{start.Time, end.Time, counters[job.ReduceInputRecords], counters[job.ReduceInputGroups], start.Node == ""}
	}
}

// causes counts the failed attempts.
func (h *history) causes() map[job.Cause]int {
	causes := map[job.Cause]int{}
	for _, attempts := range h.failures {
		for _, attempt := range attempts {
			causes[attempt.failure.Cause]++
		}
	}
	return causes
}

func (p *phaseHistory) reused() int {
	n := 0
	for _, w := range p.winners {
		if w.reused {
			n++
		}
	}
	return n
}
