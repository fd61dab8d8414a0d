// Package scheduler is the interface to whatever starts hrun's nodes. A back end only starts, queries
// and cancels them.
package scheduler

import (
	"context"
	"time"
)

// The variables that a back end sets for a node.
const (
	// EnvNode is the Node's Label.
	EnvNode = "HRUN_NODE"
	// EnvSlots overrides the number of slots, for a host that has its own.
	EnvSlots = "HRUN_NODE_SLOTS"
	// EnvWalltime is the node's time limit in seconds from its start, where it has one.
	EnvWalltime = "HRUN_NODE_WALLTIME"
	// EnvTunnel is a host:port on the node that leads to Request.Tunnel.
	EnvTunnel = "HRUN_NODE_TUNNEL"
)

// A Scheduler starts nodes. Query and Cancel work in any later process of the same user.
type Scheduler interface {
	// Describe shows what Submit would do: the exact command and script, or the hosts. It changes
	// nothing, and works where the scheduler is not installed.
	Describe(ctx context.Context, request Request) (string, error)
	// Submit asks for the nodes once, even if the scheduler's reply is lost, and does not wait for a
	// queue. It may get fewer than asked for. An error carries the scheduler's own words, and
	// the Submission beside it can be given to Cancel, in case the nodes were queued after all.
	Submit(ctx context.Context, request Request) (Submission, error)
	// Query lists the nodes that have not ended. An error means unknown, never gone.
	Query(ctx context.Context, submissions []Submission) ([]Node, error)
	// Cancel ends every node, queued or running. Nodes that have ended already are no error.
	Cancel(ctx context.Context, submissions []Submission) error
	// PollInterval is the least time between routine queries.
	PollInterval() time.Duration
}

// A Request asks for nodes, each of which runs "Program node Ticket".
type Request struct {
	Name    string // unique to this request; letters, digits and hyphens, a letter first
	Nodes   int
	Dir     string // an existing private directory for scripts, state, and each node's output as LABEL.log
	Program string
	Ticket  string // a secret file

	// Unshared says that nodes cannot see Dir, so Ticket must be carried to them.
	Unshared bool
	// Tunnel is a host:port on this machine that nodes should reach even through a firewall.
	Tunnel string

	Slots      int   // tasks at once on a node; 0 is the back end's default
	CPUs, GPUs int   // per slot; 0 asks for nothing
	Memory     int64 // bytes per slot; 0 asks for nothing
	Time       time.Duration
	Queue      string
	Args       []string // passed on to the scheduler

	// Warn is told of what goes wrong without failing the request. It may be nil.
	Warn func(message string)
}

// A Submission identifies the nodes of one Request. It is stored in the cluster's directory.
type Submission struct {
	Name  string
	Dir   string
	IDs   []string // the scheduler's job ids
	Nodes int      // how many were granted
}

// State is where a node stands with its scheduler.
type State string

// The states.
const (
	Queued  State = "queued"
	Running State = "running" // suspended too
	// Stuck nodes will never start by themselves, as in Grid Engine's Eqw.
	Stuck State = "stuck"
	// Ending nodes have ended or been cancelled, and the scheduler is still cleaning up after them.
	Ending State = "ending"
)

// A Node is one array element or remote process.
type Node struct {
	Label  string // the Request's Name, a dot and the node's number from 1
	State  State
	Host   string
	Reason string // in the scheduler's words, why it is Queued or Stuck
}
