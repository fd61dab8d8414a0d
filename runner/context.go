package runner

import (
	"context"
	"fmt"
	"os"
	"runtime/debug"
	"strings"

	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/program"
	"github.com/hrun/hrun/internal/record"
	"github.com/hrun/hrun/task"
)

// sealed lends taskContext the unexported method of task.Context. It lies a level deeper than the
// context.Context beside it, whose methods therefore win.
type sealed struct{ task.Context }

// A taskContext is the task.Context of one goroutine. The first error of any of them ends them all,
// and is the cause of their shared context.
type taskContext struct {
	sealed
	context.Context
	fail    context.CancelCauseFunc
	attempt program.Task
	out     record.Writer
	emitted record.Record
}

func (c *taskContext) Emit(key, value []byte) error {
	if c.Err() != nil {
		return context.Cause(c)
	}
	c.emitted = record.Record{Key: key, Value: value}
	if value == nil {
		c.emitted.Form = record.Bare
	}
	err := c.out.Write(&c.emitted)
	if err != nil {
		c.fail(err)
	}
	return err
}

func (c *taskContext) Property(name string) string {
	current := job.CurrentName(name)
	if value, ok := c.attempt.Spec().Properties[current]; ok {
		return value
	}
	// The task's own properties exist only as Streaming's variables.
	if strings.HasPrefix(current, "mapreduce.") {
		return c.attempt.Getenv(strings.ReplaceAll(current, ".", "_"))
	}
	return ""
}

func (c *taskContext) Count(group, name string, amount int64) {
	if err := c.attempt.Count(group, name, amount); err != nil {
		c.fail(err)
	}
}

func (c *taskContext) Getenv(name string) string { return c.attempt.Getenv(name) }
func (c *taskContext) SetStatus(status string)   { c.attempt.SetStatus(status) }
func (c *taskContext) Progress()                 { c.attempt.Progress() }

// writingTo returns a context for another goroutine of the same attempt.
func (c *taskContext) writingTo(out record.Writer) *taskContext {
	return &taskContext{Context: c.Context, fail: c.fail, attempt: c.attempt, out: out}
}

// outcome is what a call of the user's code comes to. A failure that the code ignored still counts,
// and comes before the error that it returned.
func (c *taskContext) outcome(err error, where string) error {
	if c.Err() != nil {
		return context.Cause(c)
	}
	if err != nil {
		return fmt.Errorf("the %s failed %s: %w", c.attempt.Role(), where, err)
	}
	return nil
}

// outcomeOn is the outcome of a call for one line or key, which an error quotes.
func (c *taskContext) outcomeOn(err error, what string, subject []byte) error {
	if err == nil {
		return c.outcome(nil, "")
	}
	return c.outcome(err, fmt.Sprintf("on the %s %.100q", what, subject))
}

// withHooks makes a program of a loop over the records, between the set-up and clean-up of code.
func withHooks(code any, loop func(c *taskContext, in record.Reader) error) program.Func {
	return func(ctx context.Context, attempt program.Task, in record.Reader, out record.Writer) (err error) {
		c := &taskContext{attempt: attempt, out: out}
		c.Context, c.fail = context.WithCancelCause(ctx)
		defer c.fail(nil)
		defer catchPanic(attempt.Role(), &err)

		if hook, ok := code.(task.SetupHook); ok {
			if err := c.outcome(hook.Setup(c), "in Setup"); err != nil {
				return err
			}
		}
		if err := loop(c, in); err != nil {
			return err
		}
		if hook, ok := code.(task.CleanupHook); ok {
			err = hook.Cleanup(c)
		}
		return c.outcome(err, "in Cleanup")
	}
}

// catchPanic, when deferred, turns a panic into a one-line error and puts the stack in the task's log.
func catchPanic(role program.Role, err *error) {
	value := recover()
	if value == nil {
		return
	}
	fmt.Fprintf(os.Stderr, "panic: %v\n\n%s", value, debug.Stack())
	*err = fmt.Errorf("the %s panicked at %s: %v", role, program.PanicSite(), value)
}

// valueOf is a record's value as package task promises it: nil only if the record has none.
func valueOf(r *record.Record) []byte {
	switch {
	case r.Form == record.Bare:
		return nil
	case r.Value == nil:
		return []byte{}
	}
	return clip(r.Value)
}

// clip keeps an append in the user's code from overwriting the record that follows.
func clip(b []byte) []byte { return b[:len(b):len(b)] }
