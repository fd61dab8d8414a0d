package attempt

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hrun/hrun/internal/job"
)

// A pulse carries progress from the record loops to the watch, and a stop the other way. A beat costs
// one plain load, except for the first after each look.
type pulse struct{ state atomic.Int32 }

const (
	beaten int32 = iota
	awaited
	stopped
)

// beat notes progress, and fails once the attempt has.
func (p *pulse) beat() error {
	if p.state.Load() == beaten {
		return nil
	}
	return p.answer()
}

func (p *pulse) answer() error {
	if !p.state.CompareAndSwap(awaited, beaten) && p.state.Load() == stopped {
		return context.Canceled
	}
	return nil
}

// look says whether there was a beat since the last look.
func (p *pulse) look() bool { return p.state.CompareAndSwap(beaten, awaited) }

func (p *pulse) stop() { p.state.Store(stopped) }

const (
	firstLook   = 100 * time.Millisecond
	longestLook = time.Second
)

// lookInterval is the longest time between two looks at the pulse.
func (s settings) lookInterval() time.Duration {
	if s.timeout == 0 {
		return longestLook
	}
	return min(s.timeout/4, longestLook)
}

// watch enforces the time-out and samples memory until stop is called. It adds up the intervals that it
// meant to sleep and reads no clock, so the time that a worker spends suspended does not count.
func (a *attempt) watch() (stop func()) {
	if a.native != nil {
		return func() {} // the worker watches a Go job's binary
	}
	var (
		mutex    sync.Mutex
		timer    *time.Timer
		idle     time.Duration
		interval = min(firstLook, a.settings.lookInterval())
	)
	mutex.Lock()
	defer mutex.Unlock()
	timer = time.AfterFunc(interval, func() {
		mutex.Lock()
		defer mutex.Unlock()
		if timer == nil {
			return
		}
		lastLines := a.lookAtChildren()
		if idle += interval; a.pulse.look() {
			idle = 0
		}
		if limit := a.settings.timeout; limit > 0 && idle >= limit {
			setting := "--task-timeout"
			if a.Spec.Streaming {
				setting = "-D " + job.PropTimeout + " (milliseconds)"
			}
			failure := failf(job.TimedOut, "the task read, wrote and reported nothing for %v; if it needs longer, raise %s", limit, setting)
			failure.Stderr = lastLines
			_ = a.fail(failure)
			return
		}
		interval = min(2*interval, a.settings.lookInterval())
		timer.Reset(interval)
	})
	return func() {
		mutex.Lock()
		defer mutex.Unlock()
		timer.Stop()
		timer = nil
	}
}

// lookAtChildren samples the running processes, and returns the last lines of stderr of one of them.
func (a *attempt) lookAtChildren() (lastLines string) {
	a.mutex.Lock()
	children := slices.Clone(a.children)
	for _, c := range children {
		// A slow program may live for long on the input that waits in its pipe.
		if unread := c.stdin.Unread(); unread != c.unread {
			c.unread = unread
			a.Progress()
		}
	}
	a.mutex.Unlock()
	for _, c := range children {
		c.process.SampleMemory()
		if lastLines == "" {
			lastLines = c.log.lastLines()
		}
	}
	return lastLines
}
