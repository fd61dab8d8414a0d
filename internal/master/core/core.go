// Package core is the master's state machine. Events go in as method calls and decisions come out of
// Ready; there are no sockets, files, goroutines or clocks inside, so a simulation can drive it.
package core

import (
	"slices"
	"time"

	"github.com/hrun/hrun/internal/commit"
	"github.com/hrun/hrun/internal/journal"
	"github.com/hrun/hrun/internal/wire"
)

const (
	// silenceLimit is how long a connected node may say nothing. It is longer than a takeover takes,
	// so that a master which is cut off is deposed before it gives up on everybody's work.
	silenceLimit = 20 * time.Second
	// reconnectLimit is how long a node has to come back after its connection closed.
	reconnectLimit = 5 * time.Second
	// rejoinLimit is how long the nodes named in the journal have to find a new master.
	rejoinLimit = 10 * time.Second
	// longestStep is the most that time passes between two ticks. A master that was suspended must not
	// hold its own silence against its workers.
	longestStep = 2 * time.Second
	// tailIdleLimit is how long a node may idle in a job's tail before it gives its allocation back.
	tailIdleLimit = time.Minute
	// goodNodeWait is how long a job that all nodes have failed waits for queued ones.
	goodNodeWait = time.Minute
	// syncLimit is how long a job that has failed waits for finished attempts to reach the disk.
	syncLimit = time.Minute
	// worthSaving is how long a job's maps must have run, in all, for a kill to wait for their output.
	worthSaving = 30 * time.Second
)

// Config describes the cluster.
type Config struct {
	// Nodes is how many were asked for.
	Nodes int
	// Self is the id of the node on which the master runs, if any.
	Self string
	// Successor says that an earlier master has been lost.
	Successor bool
	// ReleaseIdle lets nodes go that have nothing left to do.
	ReleaseIdle bool
}

// Core is the state of one master.
type Core struct {
	config Config
	wall   time.Time     // for the record
	uptime time.Duration // for deadlines

	jobs  []*jobState // oldest first
	nodes map[string]*node
	all   []*node // in the order they became known, so that decisions do not depend on map order
	free  []*node // may have a free slot; the longest without new work first

	out Decisions
}

// Decisions are what the caller must carry out: first Records, then Sends, then Ends.
type Decisions struct {
	Records []Record
	Sends   []Send
	Ends    []End
}

// A Record goes to a job's journal.
type Record struct {
	Job   string
	Entry journal.Entry
}

// A Send is an order to a node. If After names a job, it must wait until that job's records are durable.
type Send struct {
	Node  string
	Order wire.Order
	After string
}

// An End proposes a job's outcome. The core has forgotten the job.
type End struct {
	Job     string
	Outcome *commit.Outcome
}

// New returns a master with no nodes and no jobs.
func New(config Config, now time.Time) *Core {
	return &Core{config: config, wall: now, nodes: map[string]*node{}}
}

// SetTime sets the time that is recorded with the next events.
func (c *Core) SetTime(now time.Time) { c.wall = now }

// Tick says that some time has passed. It should come about once a second.
func (c *Core) Tick(elapsed time.Duration) {
	c.uptime += min(elapsed, longestStep)
	for _, n := range c.all {
		if n.present() && c.uptime > n.deadline {
			c.remove(n, Lost, "it stopped answering")
		}
	}
	for _, j := range c.jobs {
		c.requireGoodNode(j)
		c.speculate(j)
	}
	c.releaseIdle()
}

// Ready decides what follows from the events since the last call.
func (c *Core) Ready() Decisions {
	c.jobs = slices.DeleteFunc(c.jobs, c.conclude)
	c.assign()
	out := c.out
	c.out = Decisions{}
	return out
}

func (c *Core) job(id string) *jobState {
	for _, j := range c.jobs {
		if j.spec.ID == id {
			return j
		}
	}
	return nil
}

func (c *Core) send(n *node, order wire.Order) { c.sendAfter("", n, order) }

func (c *Core) sendAfter(jobID string, n *node, order wire.Order) {
	if n.connected {
		c.out.Sends = append(c.out.Sends, Send{Node: n.ID, Order: order, After: jobID})
	}
}

// decide records an entry and applies it. Replaying the journal applies the same entries, so a new
// master arrives at the same state.
func (c *Core) decide(j *jobState, entry journal.Entry) {
	c.out.Records = append(c.out.Records, Record{Job: j.spec.ID, Entry: entry})
	j.apply(entry)
}
