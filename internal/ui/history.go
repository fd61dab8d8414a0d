package ui

import (
	"cmp"
	"os"
	"time"

	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/jobdir"
	"github.com/hrun/hrun/internal/journal"
)

// restFactor keeps the reading of a growing journal to a fraction of one core.
const restFactor = 4

// An outcome is how an attempt ended, or that it has not.
type outcome string

const (
	underWay  outcome = "running"
	succeeded outcome = "succeeded"
	failed    outcome = "failed"
	lost      outcome = "lost"      // through no fault of the task
	cancelled outcome = "cancelled" // or overtaken by its twin
	kept      outcome = "kept"      // from the job that this one resumes
)

// An attempt is what the page needs of a journal's Start and End. There may be millions.
type attempt struct {
	id         job.AttemptID
	node       *node
	start, end int64 // end is 0 until the journal has one
	outcome    outcome
	twin       bool
	failure    *job.Failure
	peakMemory int64

	recordsIn, recordsOut, bytesIn int64
}

type node struct {
	host  string
	index int // in the order of first use
}

// A history is a job's attempts, in the order in which they started.
type history struct {
	dir      *jobdir.Dir
	status   *job.Status
	attempts []*attempt
	nodes    []*node
	// now is where attempts without an end stop, and last where the latest attempt does.
	now, last int64

	size      int64 // of the job's files when the journal was read
	restUntil time.Time

	logSeen  map[int]int64
	logSizes map[job.AttemptID]int
}

func newHistory(dir *jobdir.Dir) *history {
	return &history{dir: dir, logSeen: map[int]int64{}, logSizes: map[job.AttemptID]int{}}
}

// refresh reads the journal again if it may have grown. It is read from the start, because a new master
// can void the end of its predecessor's.
func (h *history) refresh() error {
	status, err := h.dir.Status()
	if err != nil {
		return err
	}
	resting := status.State == job.Running && time.Now().Before(h.restUntil)
	if size := directorySize(h.dir.Path); size != h.size && !resting {
		started := time.Now()
		if err := h.read(); err != nil {
			return err
		}
		h.size, h.restUntil = size, time.Now().Add(restFactor*time.Since(started))
	}
	h.status, h.now = status, max(cmp.Or(millis(status.Ended), millis(time.Now())), h.last)
	return nil
}

func directorySize(path string) (size int64) {
	entries, _ := os.ReadDir(path) // Reading the journal reports what is wrong.
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			size += info.Size()
		}
	}
	return size
}

func (h *history) read() error {
	h.attempts, h.nodes, h.last = nil, nil, 0
	nodes, open := map[string]*node{}, map[job.AttemptID]*attempt{}
	_, err := journal.Read(h.dir.FS, h.dir.Path, func(entry journal.Entry) {
		if start := entry.Start; start != nil {
			if nodes[start.Node] == nil && start.Node != "" {
				nodes[start.Node] = &node{host: start.Host, index: len(h.nodes)}
				h.nodes = append(h.nodes, nodes[start.Node])
			}
			a := &attempt{id: start.Attempt, node: nodes[start.Node], start: millis(start.Time), outcome: underWay, twin: start.Twin}
			h.attempts, open[a.id], h.last = append(h.attempts, a), a, max(h.last, a.start)
		} else if end := entry.End; end != nil && open[end.Attempt] != nil {
			a := open[end.Attempt]
			delete(open, a.id)
			a.finish(end)
			h.last = max(h.last, a.end)
		}
	})
	return err
}

func (a *attempt) finish(end *journal.End) {
	// A new master's clock may be behind that of the one that started the attempt.
	a.end, a.failure, a.peakMemory = max(millis(end.Time), a.start), end.Result.Failure, end.Result.PeakMemory
	counted := &end.Result.Counters.Framework
	if a.id.Task.Phase == job.Map {
		a.recordsIn, a.recordsOut, a.bytesIn = counted[job.MapInputRecords], counted[job.MapOutputRecords], counted[job.BytesRead]
	} else {
		a.recordsIn, a.recordsOut, a.bytesIn = counted[job.ReduceInputRecords], counted[job.ReduceOutputRecords], counted[job.ReduceShuffleBytes]
	}
	switch {
	case a.node == nil:
		a.outcome = kept
	case end.Won:
		a.outcome = succeeded
	case a.failure == nil || a.failure.Cause == job.Cancelled:
		a.outcome = cancelled
	case a.failure.Cause.OwnFault():
		a.outcome = failed
	default:
		a.outcome = lost
	}
}

// settled returns an attempt's outcome and end. One that the journal leaves open ended with its job.
func (h *history) settled(a *attempt) (outcome, int64) {
	switch {
	case a.outcome != underWay:
		return a.outcome, a.end
	case h.status.State == job.Running:
		return underWay, h.now
	}
	return cancelled, h.now
}
