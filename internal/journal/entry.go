package journal

import (
	"time"

	"github.com/hrun/hrun/internal/job"
)

// An Entry is one decision of a master. Exactly one field is set.
type Entry struct {
	Start *Start `cbor:",omitempty"`
	End   *End   `cbor:",omitempty"`
	// Saved says that this attempt's map output is now on the shared filesystem.
	Saved *job.AttemptID `cbor:",omitempty"`
	// Dropped says that this attempt's map output is gone.
	Dropped *job.AttemptID `cbor:",omitempty"`
}

// Start records that an attempt was given to a node.
type Start struct {
	Attempt job.AttemptID
	Node    string
	Host    string
	Time    time.Time
	Twin    bool `cbor:",omitempty"` // it races a straggler
	// Digest identifies the map output that a reducer reads.
	Digest uint64 `cbor:",omitempty"`
}

// End records how a started attempt ended.
type End struct {
	Attempt job.AttemptID
	Time    time.Time
	Result  job.Result
	Won     bool `cbor:",omitempty"` // it now stands for its task
	Shared  bool `cbor:",omitempty"` // its map output is on the shared filesystem
	Fresh   bool `cbor:",omitempty"` // it had nearly all of its node's walltime
}

// A Log is a piece of an attempt's standard error.
type Log struct {
	Attempt job.AttemptID
	Text    []byte
}
