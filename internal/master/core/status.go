package core

import (
	"slices"

	"github.com/hrun/hrun/internal/job"
)

// maxListed bounds the running attempts in a status, and the failed tasks that come with their stderr.
const maxListed = 1000

// Status reports on a job, if it is still the core's.
func (c *Core) Status(id string) (job.Status, bool) {
	j := c.job(id)
	if j == nil {
		return job.Status{}, false
	}
	return c.status(j), true
}

func (c *Core) status(j *jobState) job.Status {
	status := j.Status()
	status.Error = j.reason
	for _, n := range c.all {
		if n.state == Active || n.state == Draining {
			status.Nodes++
		}
	}
	return status
}

// Status reports on the job as a running one.
func (t *Tasks) Status() job.Status {
	status := job.Status{State: job.Running, Retries: t.retries, PeakMemory: t.peakMemory, Warnings: slices.Clone(t.warnings)}
	status.Counters.Add(&t.counters, 1)
	for phase, counts := range t.counts {
		status.Phases[phase] = job.Progress{Total: len(t.tasks[phase]), Running: counts[running], Done: counts[done], Failed: counts[abandoned]}
	}
	if t.spec.Reducers > 0 && t.counts[job.Reduce][waiting] == 0 {
		status.Phases[job.Map].Done += t.counts[job.Map][waiting] // Their output is gone, but nobody needs it.
	}
	for _, r := range t.sortedRuns() {
		progress := &status.Phases[r.Attempt.Task.Phase]
		if t.task(r.Attempt.Task).runs[0] == r {
			progress.Partial += r.fraction
			if r.gathering {
				progress.Gathering++
			}
		}
		if len(status.Attempts) < maxListed {
			status.Attempts = append(status.Attempts, job.LiveAttempt{ID: r.Attempt, Host: r.Host, Started: r.Time, Fraction: r.fraction, Status: r.status})
		}
	}
	for i, id := range t.failed {
		failure := *t.task(id).woes.final
		if i >= maxListed {
			failure.Failure.Stderr = ""
		}
		status.FailedTasks = append(status.FailedTasks, failure)
	}
	return status
}

// A NodeStatus reports on a node.
type NodeStatus struct {
	ID, Label, Host string
	State           NodeState
	Reason          string
	Slots, Busy     int
}

// Nodes reports on every node that has connected.
func (c *Core) Nodes() []NodeStatus {
	var nodes []NodeStatus
	for _, n := range c.all {
		if n.Host != "" {
			nodes = append(nodes, NodeStatus{ID: n.ID, Label: n.Label, Host: n.Host, State: n.state, Reason: n.reason, Slots: n.Slots, Busy: n.busy})
		}
	}
	return nodes
}
