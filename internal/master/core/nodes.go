package core

import (
	"fmt"
	"time"

	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/wire"
)

// NodeState is where a node stands with the master.
type NodeState string

// The states.
const (
	Expected NodeState = "expected" // named in a journal, and not yet heard from
	Active   NodeState = "active"
	Draining NodeState = "draining" // takes no more work
	Left     NodeState = "left"
	Lost     NodeState = "lost"
)

type node struct {
	wire.Node
	state     NodeState
	reason    string
	connected bool
	deadline  time.Duration
	idleSince time.Duration
	listed    bool // in Core.free
	runs      map[wire.Ref]*run
	busy      int // slots
}

func (n *node) present() bool { return n.state != Left && n.state != Lost }

func (n *node) hasRoom() bool { return n.state == Active && n.connected && n.busy < n.Slots }

func (c *Core) expect(id string) *node {
	n := c.nodes[id]
	if n == nil {
		n = &node{Node: wire.Node{ID: id}, runs: map[wire.Ref]*run{}}
		c.nodes[id], c.all = n, append(c.all, n)
	}
	if n.state == "" || !n.present() {
		n.state, n.reason, n.deadline = Expected, "", c.uptime+rejoinLimit
	}
	return n
}

// Join says that a node has connected, for the first time or again. Whatever it runs that the master
// has given up on is cancelled, so a node that was thought lost commits nothing.
func (c *Core) Join(hello *wire.Hello) {
	n := c.expect(hello.Node.ID)
	n.Node, n.connected, n.deadline, n.idleSince = hello.Node, true, c.uptime+silenceLimit, c.uptime
	if n.state == Expected {
		n.state = Active
	}
	has := map[wire.Ref]bool{}
	for _, ref := range hello.Attempts {
		has[ref] = true
		if n.runs[ref] == nil {
			c.send(n, wire.Order{Cancel: &ref})
		}
	}
	for _, r := range sortRuns(n.runs) {
		if !has[r.ref()] {
			c.cancel(r, "the node never got it")
		}
	}
	for _, id := range hello.Jobs {
		if c.job(id) == nil {
			c.send(n, wire.Order{Forget: id})
		}
	}
	for _, j := range c.jobs {
		c.repeatSaves(j, n)
	}
	if hello.Draining != "" || n.state == Draining {
		c.drain(n, hello.Draining)
	}
	c.offer(n)
}

// Disconnect says that a node's connection has closed.
func (c *Core) Disconnect(id string) {
	if n := c.nodes[id]; n != nil && n.connected {
		n.connected, n.deadline = false, min(n.deadline, c.uptime+reconnectLimit)
	}
}

// Report takes a message from a node. It returns false if the node must connect again, having been
// given up in the meantime.
func (c *Core) Report(id string, report *wire.Report) bool {
	n := c.nodes[id]
	if n == nil || !n.connected {
		return n != nil && n.state == Left
	}
	n.deadline = c.uptime + silenceLimit
	for _, progress := range report.Progress {
		if r := n.runs[progress.Ref]; r != nil {
			r.fraction, r.gathering, r.status = progress.Fraction, progress.Gathering, progress.Status
		} else {
			c.send(n, wire.Order{Cancel: &progress.Ref})
		}
	}
	if report.Draining != "" {
		c.drain(n, report.Draining)
	}
	if report.Freed != nil && n.runs[*report.Freed] != nil {
		c.freeSlot(n.runs[*report.Freed])
	}
	if done := report.Done; done != nil {
		if r := n.runs[done.Ref]; r != nil {
			c.finish(r, done)
		}
		c.sendAfter(done.Ref.Job, n, wire.Order{Ack: &done.Ref})
	}
	if report.Saved != nil {
		c.saved(n, report.Saved)
	}
	c.dismissIfDrained(n)
	return true
}

func (c *Core) drain(n *node, reason string) {
	n.state = Draining
	if reason != "" {
		n.reason = reason
	}
	for _, j := range c.jobs {
		c.saveHeld(j, n)
	}
	c.dismissIfDrained(n)
}

func (c *Core) dismissIfDrained(n *node) {
	if n.state != Draining || len(n.runs) > 0 {
		return
	}
	for _, j := range c.jobs {
		for index := range j.saving {
			if j.holder(index) == n.ID {
				return
			}
		}
	}
	c.send(n, wire.Order{Leave: n.reason})
	c.remove(n, Left, n.reason)
}

// remove gives up on a node, with its attempts and its map output.
func (c *Core) remove(n *node, state NodeState, reason string) {
	n.state, n.reason, n.connected = state, reason, false
	for _, r := range sortRuns(n.runs) {
		failure := &job.Failure{Cause: job.NodeLost, Message: fmt.Sprintf("the node on %s was lost: %s", r.Host, reason)}
		c.finish(r, &wire.Done{Result: job.Result{Failure: failure}})
	}
	for _, j := range c.jobs {
		c.dropHeld(j, n.ID)
	}
}

// releaseIdle lets long-idle nodes go while the rest have a slot for every task that is yet to run.
func (c *Core) releaseIdle() {
	if !c.config.ReleaseIdle || len(c.jobs) == 0 {
		return
	}
	spare, active := 0, 0
	for _, j := range c.jobs {
		spare -= j.unfinished(job.Reduce)
		if j.counts[job.Reduce][waiting] > 0 || j.spec.Reducers == 0 {
			spare -= max(j.unfinished(job.Map)-j.unfinished(job.Reduce), 0)
		}
	}
	useful := func(n *node) bool { return n.state == Active && !c.jobs[0].excluded[n.ID] }
	for _, n := range c.all {
		if useful(n) {
			spare, active = spare+n.Slots, active+1
		}
	}
	for _, n := range c.all {
		idle := len(n.runs) == 0 && c.uptime-n.idleSince > tailIdleLimit
		if useful(n) && idle && n.ID != c.config.Self && spare >= n.Slots && active > 1 {
			spare, active = spare-n.Slots, active-1
			c.drain(n, "it had nothing left to do")
		}
	}
}

func (c *Core) exclude(j *jobState, n *node, reason string) {
	if j.excluded[n.ID] {
		return
	}
	j.excluded[n.ID] = true
	j.lastFault, j.lastExcluded = fmt.Sprintf("on %s: %s", n.Host, reason), c.uptime
	j.warn(fmt.Sprintf("left out a node on %s: %s", n.Host, reason))
	c.requireGoodNode(j)
}

// requireGoodNode fails a job for which every node has proved bad.
func (c *Core) requireGoodNode(j *jobState) {
	if len(j.excluded) == 0 || len(j.runs) > 0 {
		return
	}
	bad := 0
	for _, n := range c.all {
		switch {
		case !n.present():
		case !j.excluded[n.ID]:
			j.lastExcluded = c.uptime
			return
		default:
			bad++
		}
	}
	if bad >= c.config.Nodes || bad > 0 && c.uptime-j.lastExcluded > goodNodeWait {
		c.fail(j, "no node can run this job; "+j.lastFault)
	}
}
