package core

import (
	"fmt"
	"slices"

	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/journal"
	"github.com/hrun/hrun/internal/wire"
)

func (r *run) ref() wire.Ref { return wire.Ref{Job: r.job.spec.ID, Attempt: r.Attempt} }

// assign fills free slots, each from the job that has the fewest attempts running.
func (c *Core) assign() {
	if len(c.free) == 0 {
		return
	}
	jobs := slices.Clone(c.jobs)
	for len(jobs) > 0 {
		neediest := 0
		for i, j := range jobs {
			if len(j.runs) < len(jobs[neediest].runs) {
				neediest = i
			}
		}
		if !c.startNext(jobs[neediest]) {
			jobs = slices.Delete(jobs, neediest, neediest+1)
		}
	}
}

func (c *Core) startNext(j *jobState) bool {
	phase, ok := c.runnable(j)
	if !ok {
		return false
	}
	queue := &j.queue[phase]
	for {
		id := job.TaskID{Phase: phase, Index: int((*queue)[len(*queue)-1])}
		task := j.task(id)
		if task.state == waiting {
			n := c.pickNode(j, id)
			if n != nil {
				c.start(j, id, n)
			}
			return n != nil
		}
		task.queued, *queue = false, (*queue)[:len(*queue)-1]
	}
}

// runnable says which phase has a task that can start. Reducers wait for all maps, so they never hold a
// slot that a map needs; and lost map output is made again only when a reducer turns out to need it.
func (c *Core) runnable(j *jobState) (job.Phase, bool) {
	switch {
	case j.verdict != "" || j.spec.Reducers > 0 && j.counts[job.Reduce][waiting] == 0:
		return 0, false
	case j.unfinished(job.Map) > 0 || j.spec.Reducers == 0:
		return job.Map, j.counts[job.Map][waiting] > 0
	default:
		return job.Reduce, j.counts[job.Map][abandoned] <= j.spec.MaxFailures && c.refreshTable(j)
	}
}

func (c *Core) offer(n *node) {
	if n.hasRoom() && !n.listed {
		n.listed, c.free = true, append(c.free, n)
	}
}

// pickNode takes a node with a free slot, if possible not on a host where the task went wrong, and never
// the node that is running it already.
func (c *Core) pickNode(j *jobState, id job.TaskID) *node {
	task, choice := j.task(id), -1
	for i := 0; i < len(c.free); i++ {
		n := c.free[i]
		switch {
		case !n.hasRoom():
			c.take(i)
			i--
		case j.excluded[n.ID] || len(task.runs) > 0 && task.runs[0].Node == n.ID:
		case !task.troubledOn(n.Host):
			return c.take(i)
		case choice < 0:
			choice = i
		}
	}
	if choice < 0 || c.awaitsAnotherHost(j, id) {
		return nil
	}
	return c.take(choice)
}

// awaitsAnotherHost keeps a task's last attempt for a host that has not failed it. A broken host is
// always the first to have a free slot, and would otherwise use up every attempt.
func (c *Core) awaitsAnotherHost(j *jobState, id job.TaskID) bool {
	task := j.task(id)
	return task.woes.failures >= max(j.policy.attempts[id.Phase]-1, 1) && slices.ContainsFunc(c.all, func(n *node) bool {
		return n.state == Active && !j.excluded[n.ID] && !task.troubledOn(n.Host)
	})
}

func (c *Core) take(i int) *node {
	n := c.free[i]
	copy(c.free[1:], c.free[:i]) // The choice is nearly always at the front.
	n.listed, c.free = false, c.free[1:]
	return n
}

func (c *Core) start(j *jobState, id job.TaskID, n *node) {
	task := j.task(id)
	start := &journal.Start{
		Attempt: job.AttemptID{Task: id, Term: j.term, Try: int(task.tries)},
		Node:    n.ID, Host: n.Host, Time: c.wall, Twin: len(task.runs) > 0,
	}
	task.tries++
	assignment := &wire.Assignment{Ref: wire.Ref{Job: j.spec.ID, Attempt: start.Attempt}, Spec: j.spec}
	if id.Phase == job.Map {
		assignment.Split = j.splits[id.Index]
	} else {
		assignment.Table, start.Digest = j.table, j.digest
	}
	c.decide(j, journal.Entry{Start: start})
	r := j.runs[start.Attempt]
	r.tableVersion = j.tableVersion
	c.attach(j, r, n)
	c.offer(n)

	// Forgetting a start only costs the attempt, so it need not wait for the disk until a node has been
	// lost. Then it does: a task that kills the master's node must leave a trace each time.
	after := ""
	if task.woes != nil && task.woes.losses > 0 || c.config.Successor {
		after = j.spec.ID
	}
	c.sendAfter(after, n, wire.Order{Run: assignment})
}

func (c *Core) attach(j *jobState, r *run, n *node) {
	r.job, r.since = j, c.uptime
	n.runs[r.ref()] = r
	n.busy++
}

func (c *Core) freeSlot(r *run) {
	if n := c.nodes[r.Node]; !r.freed {
		r.freed = true
		n.busy--
		n.idleSince = c.uptime
		c.offer(n)
	}
}

func (c *Core) cancel(r *run, reason string) {
	ref := r.ref()
	c.send(c.nodes[r.Node], wire.Order{Cancel: &ref})
	c.finish(r, &wire.Done{Result: job.Result{Failure: &job.Failure{Cause: job.Cancelled, Message: reason}}})
}

// finish ends an attempt, and draws the consequences.
func (c *Core) finish(r *run, report *wire.Done) {
	j, n, id := r.job, c.nodes[r.Node], r.Attempt.Task
	if j.runs[r.Attempt] == nil {
		return
	}
	c.freeSlot(r)
	delete(n.runs, r.ref())

	task, failure, digest := j.task(id), report.Result.Failure, j.digest
	current := id.Phase == job.Map || r.Digest == j.digest
	end := &journal.End{Attempt: r.Attempt, Time: c.wall, Result: report.Result, Shared: report.Shared, Fresh: report.Fresh}
	end.Won = failure == nil && task.state == running && current
	c.decide(j, journal.Entry{End: end})

	if task.state != running {
		for _, twin := range slices.Clone(task.runs) {
			c.cancel(twin, "its twin ended first")
		}
	}
	if j.digest != digest && j.counts[job.Reduce][running] > 0 {
		for _, other := range j.sortedRuns() {
			if other.Attempt.Task.Phase == job.Reduce {
				c.cancel(other, "a map was made again with other output")
			}
		}
	}
	switch {
	case end.Won:
		c.blameNodes(j, task, n)
		if n.state == Draining {
			c.saveHeld(j, n)
		}
	case failure == nil:
	case failure.Cause == job.BadNode:
		c.exclude(j, n, failure.Message)
		c.requireGoodNode(j)
	case failure.Cause == job.Unreachable || failure.Cause == job.Corrupt:
		c.recoverMap(r, failure)
	}
}

// blameNodes leaves out a node that keeps failing tasks which then succeed on another host, and that
// has had no success of its own in between.
func (c *Core) blameNodes(j *jobState, task *task, winner *node) {
	delete(j.blame, winner.ID)
	if task.woes == nil {
		return
	}
	for _, id := range slices.Compact(task.woes.failedOn) {
		if n := c.nodes[id]; n != nil && n.Host != winner.Host {
			if j.blame[id]++; j.blame[id] >= j.policy.nodeFailures {
				c.exclude(j, n, fmt.Sprintf("%d tasks in a row failed there and succeeded elsewhere", j.blame[id]))
			}
		}
	}
	task.woes.failedOn = nil
}

// speculate starts twins of stragglers in slots that nothing else wants.
func (c *Core) speculate(j *jobState) {
	if _, busy := c.runnable(j); busy || j.verdict != "" || len(c.free) == 0 {
		return
	}
	runs := j.sortedRuns()
	policy := j.policy
	allowed := max(policy.minimumTwins, int(policy.twinsOfRunning*float64(len(runs))),
		int(policy.twinsOfTotal*float64(len(j.splits)+j.spec.Reducers)))
	for _, r := range runs {
		if r.Twin {
			allowed--
		}
	}
	for _, r := range runs {
		id := r.Attempt.Task
		task := j.task(id)
		slow := j.spent[id.Phase].overdue(c.uptime-r.since, r.fraction, policy.slowThreshold)
		if allowed <= 0 || !slow || !policy.twins[id.Phase] || len(task.runs) > 1 || r.Twin || r.twinned {
			continue
		}
		if id.Phase == job.Reduce && (j.unfinished(job.Map) > 0 || !c.refreshTable(j)) {
			continue
		}
		if n := c.pickNode(j, id); n != nil {
			r.twinned = true
			c.start(j, id, n)
			allowed--
		}
	}
}
