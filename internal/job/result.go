package job

import "io/fs"

// A Result is how an attempt ended.
type Result struct {
	Failure  *Failure `cbor:",omitempty"` // nil on success
	Counters Counters
	// PeakMemory is the largest resident size of the attempt's programs, in bytes.
	PeakMemory int64 `cbor:",omitempty"`
	// Warnings are for the user, and are in the attempt's log too. Many attempts may give the same one.
	Warnings []string `cbor:",omitempty"`
	// MapOutput is set by a map whose job has reducers, and Manifest by every other task.
	MapOutput *MapOutput `cbor:",omitempty"`
	Manifest  []Entry    `cbor:",omitempty"`
}

// MapOutput describes a map's sorted file.
type MapOutput struct {
	Size int64
	// Checksum is equal for two attempts that made the same records.
	Checksum uint64
	Samples  []Sample `cbor:",omitempty"` // only with --total-order
}

// A Sample is a key that stands for Weight bytes of map output.
type Sample struct {
	_      struct{} `cbor:",toarray"`
	Key    []byte
	Weight int64
}

// An Entry is a file, link or directory that an attempt made. A directory comes before what it holds.
type Entry struct {
	_    struct{} `cbor:",toarray"`
	Path string   // relative to the attempt's directory
	Mode fs.FileMode
	Size int64
}

// Cause is why an attempt did not succeed. It decides whether and where the task is tried again.
type Cause string

// These causes use up one of the task's attempts.
const (
	ProgramError Cause = "program error"
	TimedOut     Cause = "time-out"
	OutOfMemory  Cause = "memory kill"
	StorageError Cause = "filesystem error" // of the shared filesystem
)

// BadInput is a damaged or changed input file, which no further attempt would read better.
const BadInput Cause = "bad input"

// These causes are not the task's fault.
const (
	BadNode     Cause = "bad node" // full scratch, or a missing mount, program or interpreter
	NodeLost    Cause = "lost node"
	Expired     Cause = "walltime"
	Unreachable Cause = "unreachable map output"
	Corrupt     Cause = "damaged map output"
	Cancelled   Cause = "cancelled"
)

// OwnFault says whether the cause lies with the task, its input or its output, and not with a node.
func (c Cause) OwnFault() bool {
	return c == ProgramError || c == TimedOut || c == OutOfMemory || c == StorageError || c == BadInput
}

// A Failure is an error with its Cause.
type Failure struct {
	Cause   Cause
	Message string // one line, such as "the mapper ./map.py exited with status 3"
	Stderr  string `cbor:",omitempty"` // the program's last lines
	Map     int    `cbor:",omitempty"` // whose output was Unreachable or Corrupt
}

func (f *Failure) Error() string { return f.Message }
