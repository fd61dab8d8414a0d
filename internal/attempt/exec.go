package attempt

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/proc"
	"github.com/hrun/hrun/internal/program"
)

// lingering is how long background processes may keep a finished program's stdout or stderr open.
const lingering = time.Second

// A launch is a process with what only this package asks for.
type launch struct {
	program.Process
	title string // such as "the mapper ./map.py"
	// programs are those to look into when the process ends as if one were missing. By default, Args[0].
	programs []string
	// anyStatus lets the program exit with an error of its own.
	anyStatus bool
	// control gives Feed and Drain the descriptors 3 and 4, and sends stdout to the log.
	control bool
}

// A child is a running launch.
type child struct {
	launch
	attempt               *attempt
	process               *proc.Process
	stdin, stdout, stderr *proc.Pipe
	log                   *stderrLog
	unread                int // in stdin, at the last look

	endOutput func()        // closes outputEnded
	judged    chan struct{} // closed once failed is known
	failed    bool

	outputEnded, logEnded chan struct{}

	mutex   sync.Mutex
	pipeErr error // the first of Feed and Drain that is no echo of the process's end
}

func (a *attempt) exec(ctx context.Context, l launch) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	c := &child{launch: l, attempt: a, log: newStderrLog(a),
		judged: make(chan struct{}), outputEnded: make(chan struct{}), logEnded: make(chan struct{})}
	c.endOutput = sync.OnceFunc(func() { close(c.outputEnded) })
	defer c.closePipes()
	if err := c.start(); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, c.process.Kill)()
	defer a.track(c)()

	var streams sync.WaitGroup
	streams.Go(c.feed)
	streams.Go(c.drain)
	go func() {
		defer close(c.logEnded)
		c.log.readAll(c.stderr)
	}()

	exit, err := c.finish()
	a.notePeak(exit.PeakMemory)
	if err == nil && !exit.Killed {
		err = c.judge(exit)
	}
	c.failed = err != nil || exit.Killed
	close(c.judged)
	if err != nil && len(a.Spec.Mappers) > 1 {
		_ = a.fail(cmp.Or(c.streamFailure(), err)) // Feed may be waiting for an earlier mapper
	}
	streams.Wait()
	if err = cmp.Or(ctx.Err(), c.streamFailure(), err); err == nil && exit.Killed {
		err = failf(job.Cancelled, "%s was killed, as the worker is stopping", c.title)
	}
	return err
}

// finish waits for the process, ends all that it started and reads the rest of stderr.
func (c *child) finish() (proc.Exit, error) {
	exit, err := c.process.Wait()
	succeeded := err == nil && exit.Signal == 0 && (exit.Status == 0 || c.anyStatus)
	if succeeded {
		patience, cancel := context.WithTimeout(context.Background(), lingering)
		for _, ended := range []chan struct{}{c.logEnded, c.outputEnded} {
			select {
			case <-ended:
			case <-patience.Done():
			}
		}
		cancel()
	}
	if c.process.Sweep() && succeeded && !exit.Killed {
		c.attempt.warn("%s left processes running, which were killed; if their work matters, wait for them", c.title)
	}
	c.stdin.Release()
	c.stdout.Release()
	c.stderr.Release()
	<-c.logEnded
	return exit, err
}

func (c *child) feed() {
	// On an error the process is killed first, lest it take its input for complete.
	defer c.stdin.CloseOurs()
	if c.Feed == nil {
		return
	}
	stdin := &stdinWriter{child: c}
	if err := c.attempt.guard(func() error { return c.Feed(stdin) }); err != nil && !stdin.broken {
		c.abort(err)
	}
}

func (c *child) drain() {
	defer c.endOutput()
	stdout := &stdoutReader{child: c}
	var err error
	if c.Drain != nil {
		err = c.attempt.guard(func() error { return c.Drain(stdout) })
	}
	if err == nil && !stdout.ended {
		_, err = io.Copy(io.Discard, stdout)
	}
	if err != nil && (!stdout.ended || !c.failed) {
		c.abort(err)
	}
}

func (c *child) abort(err error) {
	c.mutex.Lock()
	c.pipeErr = cmp.Or(c.pipeErr, err)
	c.mutex.Unlock()
	c.process.Kill()
}

func (c *child) streamFailure() error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if _, known := errors.AsType[*job.Failure](c.pipeErr); known || c.pipeErr == nil {
		return c.pipeErr
	}
	failure := failf(job.ProgramError, "%s failed: %v", c.title, c.pipeErr)
	failure.Stderr = c.log.lastLines()
	return failure
}

func (c *child) closePipes() {
	for _, pipe := range []*proc.Pipe{c.stdin, c.stdout, c.stderr} {
		if pipe != nil {
			pipe.Close()
		}
	}
}

// track shows a child to the watch until untrack is called.
func (a *attempt) track(c *child) (untrack func()) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.children = append(a.children, c)
	return func() {
		a.mutex.Lock()
		defer a.mutex.Unlock()
		a.children = slices.DeleteFunc(a.children, func(other *child) bool { return other == c })
	}
}

func (a *attempt) notePeak(memory int64) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.result.PeakMemory = max(a.result.PeakMemory, memory)
}

type stdinWriter struct {
	*child
	broken bool
}

// Write goes in steps, as a write of more than the pipe holds would hide a slow reader's progress.
func (w *stdinWriter) Write(data []byte) (written int, err error) {
	for step := range slices.Chunk(data, proc.PipeSize/2) {
		n, err := w.stdin.Write(step)
		if written += n; err != nil {
			w.broken = true
			return written, err
		}
		w.attempt.Progress()
	}
	return written, nil
}

var errCutShort = errors.New("the program failed")

type stdoutReader struct {
	*child
	ended bool
}

// Read ends only when the process has succeeded, so that the half line of a crash is never a record.
func (r *stdoutReader) Read(data []byte) (int, error) {
	n, err := r.stdout.Read(data)
	if errors.Is(err, io.EOF) {
		r.endOutput()
		<-r.judged
		if r.ended = true; r.failed {
			err = errCutShort
		}
	}
	r.attempt.Progress()
	return n, err
}
