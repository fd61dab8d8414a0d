// Package program is the contract between an attempt and what it runs: a command, a built-in, a Perl
// script or Go code.
package program

import (
	"context"
	"io"

	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/record"
)

// Role is the part that a program plays.
type Role string

// The roles.
const (
	Mapper   Role = "mapper"
	Combiner Role = "combiner"
	Reducer  Role = "reducer"
)

// A Func runs a program once over all of in. Combiners and reducers get their records in key order.
// The last mapper of a job with reducers gets a record.PartitionWriter. A Func may stop reading early,
// and must return the errors of in and out.
type Func func(ctx context.Context, task Task, in record.Reader, out record.Writer) error

// A Task is what a running program may ask of its attempt. It is safe for concurrent use.
type Task interface {
	Spec() *job.Spec
	Attempt() job.AttemptID
	Role() Role
	// SameGroup says whether two keys go to one call of a reducer.
	SameGroup(a, b []byte) bool
	// Getenv reads the environment that a command would see.
	Getenv(name string) string
	// Count changes a user's counter. It fails past job.MaxCounters.
	Count(group, name string, amount int64) error
	SetStatus(status string)
	// Progress holds off the time-out. Reading or writing a record does so too.
	Progress()
	// Exec runs a process in the task's directory and environment, logs its stderr and obeys its
	// reporter: lines. It returns when the process and all that it started are gone.
	Exec(ctx context.Context, process Process) error
}

// A Process is a child that exchanges data over its standard input and output.
type Process struct {
	Args []string
	Env  []string // added to the task's
	Name string   // for messages, such as "./map.py"
	// Feed writes the input and Drain reads the output, on goroutines of their own. A broken pipe
	// under Feed is no error: the exit status decides.
	Feed  func(stdin io.Writer) error
	Drain func(stdout io.Reader) error
}
