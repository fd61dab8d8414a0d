// Package attempt runs one try at one task: a split through the mappers into a sorted file or a part
// file, or a partition's segments through the reducer into a part file.
package attempt

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"

	"github.com/hrun/hrun/internal/format"
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/proc"
	"github.com/hrun/hrun/internal/program"
	"github.com/hrun/hrun/internal/shuffle"
)

// A Description is all that is needed to run an attempt, as plain data.
type Description struct {
	Spec  *job.Spec
	ID    job.AttemptID
	Split job.Split // of a map

	Selection shuffle.Selection // of a reducer
	Segments  []shuffle.Segment

	// Scratch is this attempt's own path on local disk. Run makes it if need be, and the caller removes it.
	Scratch string
	// OutputDir exists, and takes the part file and side files. It is empty for a map whose job has
	// reducers, which writes the file MapOutput.
	OutputDir, MapOutput string
	// Environ has all layers but the task's own variables.
	Environ []string
	// Shipped is the node's directory of the job's files, from Ship. If it is empty, tasks run in Spec.Dir.
	Shipped string
	// Memory is the slot's, in bytes.
	Memory int64
	// Relayed says that the submitter's paths do not exist here.
	Relayed bool
}

// A Node is what an attempt needs of the process that runs it.
type Node struct {
	Open      format.Opener
	Processes *proc.Supervisor
}

// Run runs an attempt. When it returns, all its processes are gone and its files are closed, but not synced.
func Run(ctx context.Context, d Description, node Node, m *Monitor) job.Result {
	a := newAttempt(d, node, m)
	if binary, ok := goBinary(d.Spec); ok {
		return a.run(ctx, func(ctx context.Context) error { return a.delegate(ctx, binary) })
	}
	return a.run(ctx, a.runPhase)
}

type attempt struct {
	Description
	node     Node
	monitor  *Monitor
	settings settings
	native   *Native // set in a Go job's own binary

	pulse     pulse
	cancel    context.CancelFunc
	workspace func() (*workspace, error)
	environ   func() []string

	mutex     sync.Mutex
	result    job.Result
	counters  int // distinct ones of the user
	children  []*child
	private   *workspace // if one was made
	completed bool
}

func newAttempt(d Description, node Node, m *Monitor) *attempt {
	a := &attempt{Description: d, node: node, monitor: m}
	a.workspace = sync.OnceValues(a.makeWorkspace)
	a.environ = sync.OnceValue(func() []string { return environment(d) })
	return a
}

func (a *attempt) run(outer context.Context, work func(context.Context) error) job.Result {
	defer a.monitor.end()
	// Whatever ends the attempt is recorded before anything is stopped, so that no echo can come first.
	ctx, cancel := context.WithCancel(context.WithoutCancel(outer))
	a.cancel = cancel
	defer cancel()
	cancelled := func() { _ = a.fail(&job.Failure{Cause: job.Cancelled, Message: "the attempt was cancelled"}) }
	defer context.AfterFunc(outer, cancelled)()

	var err error
	if a.settings, err = readSettings(a.Spec); outer.Err() != nil {
		cancelled()
	} else if err == nil {
		stop := a.watch()
		err = a.guard(func() error { return work(ctx) })
		stop()
		a.warnOfLeftFiles()
	}
	_ = a.fail(err)

	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.completed = true
	if a.result.Failure != nil {
		a.result.MapOutput = nil
	}
	return a.result
}

func (a *attempt) runPhase(ctx context.Context) error {
	if a.ID.Task.Phase == job.Map {
		return a.runMap(ctx)
	}
	return a.runReduce(ctx)
}

// fail stops the attempt, unless err is nil, and returns err. The first failure is the one reported.
func (a *attempt) fail(err error) error {
	if err == nil {
		return nil
	}
	a.mutex.Lock()
	if a.result.Failure == nil && !a.completed {
		a.result.Failure = failureOf(err, job.ProgramError)
	}
	a.mutex.Unlock()
	a.pulse.stop()
	a.cancel()
	return err
}

// failureOf keeps the cause that err has, and otherwise gives it the fallback.
func failureOf(err error, fallback job.Cause) *job.Failure {
	failure := job.Failure{Cause: fallback}
	if known, ok := errors.AsType[*job.Failure](err); ok {
		failure = *known
	}
	failure.Message = err.Error()
	return &failure
}

func failf(cause job.Cause, format string, args ...any) *job.Failure {
	return &job.Failure{Cause: cause, Message: fmt.Sprintf(format, args...)}
}

// guard turns a panic into an error, and logs where it happened.
func (a *attempt) guard(f func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			a.monitor.log(fmt.Appendf(nil, "panic: %v\n%s", value, debug.Stack()))
			err = failf(job.ProgramError, "panic at %s: %v", program.PanicSite(), value)
		}
	}()
	return f()
}

func (a *attempt) warn(format string, args ...any) {
	warning := fmt.Sprintf(format, args...)
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if !slices.Contains(a.result.Warnings, warning) {
		a.result.Warnings = append(a.result.Warnings, warning)
		a.monitor.log([]byte("hrun: warning: " + warning + "\n"))
	}
}

func (a *attempt) add(counter job.Counter, amount int64) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.result.Counters.Framework[counter] += amount
}
