// Package task defines the parts of a MapReduce job that is written in Go. Package runner makes a
// program of them.
//
// Keys and values are bytes, and may hold tabs, newlines and NULs. The slices that hrun passes in are
// reused: do not change them, and copy what you want to keep. A nil value belongs to a record that is
// only a key, and is written without a tab; an empty value keeps its tab.
//
// Every attempt at a task is a new process. An error or a panic fails that attempt, which is then
// tried again.
package task

import (
	"context"
	"iter"
)

// A Mapper turns each input record into any number of records. For text and N-line input the value is
// a line without its end, and the key is that line's byte offset in decimal.
type Mapper interface {
	Map(c Context, key, value []byte) error
}

// A Reducer is called once for each group of keys, in sorted order, with the first key of the group.
//
// The values are in the order of their keys and, for equal keys, of the input. They are read from disk
// as the loop runs, so each is valid until the next and they can be read only once, during the call.
// Those left unread are skipped.
type Reducer interface {
	Reduce(c Context, key []byte, values iter.Seq[[]byte]) error
}

// A Partitioner chooses the reducer of a mapper's record, from 0 to reducers-1.
type Partitioner interface {
	Partition(key, value []byte, reducers int) int
}

// A SetupHook is a Mapper or Reducer that prepares itself. Setup is called before the first record,
// even if there is none.
type SetupHook interface {
	Setup(c Context) error
}

// A CleanupHook is a Mapper or Reducer with something left to do, such as emitting totals or closing
// a side file. Cleanup is called after the last record, unless the attempt has failed.
type CleanupHook interface {
	Cleanup(c Context) error
}

// A Context connects a Mapper or Reducer to its attempt. It is done once the attempt has failed or
// been stopped.
//
// Emit belongs to the call that was given the Context: one goroutine at a time, until that call
// returns. The other methods may be used from anywhere.
//
// Later releases may add methods, so a stand-in for tests must embed this interface.
type Context interface {
	context.Context

	// Emit writes a record and keeps neither slice. If it fails, so does the attempt, whether or not
	// the error is passed on.
	Emit(key, value []byte) error

	// Property returns a -D property by its old or its current name, or "" if it is not set. The task's
	// own, such as mapreduce.map.input.file and mapreduce.task.attempt.id, are among them.
	Property(name string) string

	// Getenv reads the task's environment, such as HADOOP_TASK_ID, HADOOP_WORK_OUTPUT_PATH and
	// HRUN_INPUT_INDEX.
	Getenv(name string) string

	// Count adds to a counter. The job's counters are the sums over the attempts that succeeded.
	Count(group, name string, amount int64)

	// SetStatus sets the line that "hrun status" shows for the task.
	SetStatus(status string)

	// Progress holds off the task's time-out during long work that reads and emits nothing.
	Progress()

	private()
}

// MapFunc makes a Mapper of a function.
type MapFunc func(c Context, key, value []byte) error

// Map calls f.
func (f MapFunc) Map(c Context, key, value []byte) error { return f(c, key, value) }

// ReduceFunc makes a Reducer of a function.
type ReduceFunc func(c Context, key []byte, values iter.Seq[[]byte]) error

// Reduce calls f.
func (f ReduceFunc) Reduce(c Context, key []byte, values iter.Seq[[]byte]) error {
	return f(c, key, values)
}

// PartitionFunc makes a Partitioner of a function.
type PartitionFunc func(key, value []byte, reducers int) int

// Partition calls f.
func (f PartitionFunc) Partition(key, value []byte, reducers int) int { return f(key, value, reducers) }
