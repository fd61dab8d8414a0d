// Package wire is how hrun's processes talk: checksummed frames over mutual TLS. A connection opens
// with one Request and one Reply; what follows depends on the request.
package wire

import (
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/shuffle"
)

// Version changes whenever an older process would misunderstand a newer one, or a newer job.
const Version = 1

// A Request opens a connection. One field besides Version is set.
type Request struct {
	Version int

	// To a master.
	Join   *Hello  `cbor:",omitempty"` // then Reports and Orders
	Watch  string  `cbor:",omitempty"` // a job in the inbox; then its job.Status until it ends
	Nudge  bool    `cbor:",omitempty"` // look at the cluster directory now
	Read   *Read   `cbor:",omitempty"` // then the file's size, and a block of bytes for each Range
	Files  string  `cbor:",omitempty"` // a job; then its shipped files as a tree
	Upload *Upload `cbor:",omitempty"` // then a tree, or a map's output, and a Receipt

	// To a worker.
	Fetch *Fetch `cbor:",omitempty"` // then the stream of shuffle.Send
}

// A Reply accepts a Request, or says why not.
type Reply struct {
	Error string
}

// A Ref names an attempt among those of all jobs.
type Ref struct {
	_       struct{} `cbor:",toarray"`
	Job     string
	Attempt job.AttemptID
}

// A Node is a worker. Its ID is new each time one starts.
type Node struct {
	ID    string
	Label string // the scheduler's name for it
	Host  string
	Addrs []string
	Slots int
}

// Hello introduces a worker, with what it has from earlier connections.
type Hello struct {
	Node     Node
	Jobs     []string
	Attempts []Ref // running, or ended and not yet acknowledged
	Draining string
}

// A Report goes from worker to master. An empty one is a heartbeat.
type Report struct {
	Progress []Progress `cbor:",omitempty"`
	// Freed is an attempt that needs its slot no more, while its output is made durable.
	Freed *Ref   `cbor:",omitempty"`
	Done  *Done  `cbor:",omitempty"`
	Saved *Saved `cbor:",omitempty"`
	// Draining says why the worker takes no more work.
	Draining string `cbor:",omitempty"`
}

// Progress is news of a running attempt.
type Progress struct {
	Ref       Ref
	Fraction  float64
	Gathering bool   `cbor:",omitempty"`
	Status    string `cbor:",omitempty"`
	Log       []byte `cbor:",omitempty"`
}

// Done ends an attempt. It is repeated on each new connection until it is acknowledged.
type Done struct {
	Ref    Ref
	Result job.Result
	Shared bool   `cbor:",omitempty"` // the map's output is on the shared filesystem
	Fresh  bool   `cbor:",omitempty"` // the attempt had nearly all of the node's walltime
	Log    []byte `cbor:",omitempty"`
}

// Saved answers Order.Save.
type Saved struct {
	Ref   Ref
	Error string `cbor:",omitempty"`
}

// An Order goes from master to worker. An empty one is a heartbeat.
type Order struct {
	Run    *Assignment `cbor:",omitempty"`
	Cancel *Ref        `cbor:",omitempty"`
	Ack    *Ref        `cbor:",omitempty"`
	// Save copies a map's output to the shared filesystem.
	Save *Ref `cbor:",omitempty"`
	// Forget ends a job's attempts and removes its scratch files.
	Forget string `cbor:",omitempty"`
	// Leave says why the worker should end.
	Leave string `cbor:",omitempty"`
}

// An Assignment is an attempt to run. Spec and Table are left out while they are the same as the last
// sent for the job on this connection.
type Assignment struct {
	Ref   Ref
	Spec  *job.Spec `cbor:",omitempty"`
	Split job.Split
	Table *Table `cbor:",omitempty"`
}

// A Table tells reducers where the output of every map is. It never changes once made.
type Table struct {
	Holders    []Node
	Maps       []Location
	Boundaries [][]byte // for --total-order
}

// A Location is an attempt's map output.
type Location struct {
	_         struct{} `cbor:",toarray"`
	Holder    int      // an index of Table.Holders, or one of the constants below
	Term, Try int
}

// The places of map output other than a node.
const (
	InStaging = -1
	Nowhere   = -2 // the map was given up under --max-failures
)

// Attempt names the attempt that made the output of a map.
func (t *Table) Attempt(index int) job.AttemptID {
	at := t.Maps[index]
	return job.AttemptID{Task: job.TaskID{Phase: job.Map, Index: index}, Term: at.Term, Try: at.Try}
}

// Fetch asks a worker for one reducer's share of several maps.
type Fetch struct {
	Job       string
	Node      string // who is meant, since a later node may have the same address
	Selection shuffle.Selection
	Attempts  []job.AttemptID
}

// Read asks for one of a job's input files or saved map outputs.
type Read struct {
	Job, Path string
}

// MaxBlock is the longest Range.
const MaxBlock = 4 << 20

// A Range is part of the file of a Read.
type Range struct {
	Offset int64
	Length int
}

// A Block answers a Range. Data is short at the end of the file.
type Block struct {
	Data  []byte
	Error string `cbor:",omitempty"`
}

// Upload carries an attempt's output to the staging directory.
type Upload struct {
	Ref Ref
}

// A Receipt ends an Upload.
type Receipt struct {
	Manifest []job.Entry
	Error    string
}
