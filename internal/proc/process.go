package proc

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	// busyRetries bounds the wait for a program file that was just written: a concurrent fork holds
	// the writer's descriptor until its own exec.
	busyRetries = 10
	// sweepPatience bounds the wait for killed processes, which a hung mount can keep for ever.
	sweepPatience = 5 * time.Second
)

// A Command says how to start a process.
type Command struct {
	Path  string // relative to Dir
	Args  []string
	Env   []string
	Dir   string
	Umask int
	Files []uintptr // its descriptors, from 0
}

// A Process is a child and all that it starts. Its owner calls Wait and then Sweep.
type Process struct {
	supervisor *Supervisor
	pid        int
	handle     int // a pidfd, or -1
	marker     string
	born       time.Time
	peak       atomic.Int64

	mutex         sync.Mutex
	killed, swept bool
}

// An Exit is how a process ended.
type Exit struct {
	Status int            // if Signal is 0
	Signal syscall.Signal // that ended it
	Killed bool           // Kill was called first
	// PeakMemory is the largest resident size known, in bytes. It is 0 for a small process that was
	// never sampled.
	PeakMemory int64
}

// Start starts a process in a group of its own. An error of the system is a syscall.Errno.
func (s *Supervisor) Start(c Command) (*Process, error) {
	p := &Process{supervisor: s, handle: -1, marker: s.nextMarker(), born: time.Now()}
	attributes := &syscall.ProcAttr{Dir: c.Dir, Env: append(slices.Clip(c.Env), p.marker), Files: c.Files, Sys: p.attributes()}
	for try := 0; ; try++ {
		err := WithUmask(c.Umask, func() (err error) {
			p.pid, err = syscall.ForkExec(c.Path, c.Args, attributes)
			return err
		})
		if err == nil {
			break
		}
		if !errors.Is(err, syscall.ETXTBSY) || try == busyRetries {
			return nil, err
		}
		time.Sleep(time.Millisecond << try)
	}
	if !s.adopt(p) {
		p.Kill()
		_, _ = p.Wait()
		p.Sweep()
		return nil, errors.New("the worker is stopping")
	}
	return p, nil
}

// Wait waits for the process itself, not for those that it started.
func (p *Process) Wait() (Exit, error) {
	p.awaitExit()
	var status syscall.WaitStatus
	var usage syscall.Rusage
	_, err := syscall.Wait4(p.pid, &status, 0, &usage)
	for errors.Is(err, syscall.EINTR) {
		_, err = syscall.Wait4(p.pid, &status, 0, &usage)
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	exit := Exit{Status: status.ExitStatus(), Killed: p.killed, PeakMemory: max(p.peak.Load(), peakMemory(&usage))}
	if status.Signaled() {
		exit.Signal = status.Signal()
	}
	return exit, err
}

// Kill sends SIGKILL to the process's group. It may be called at any time.
func (p *Process) Kill() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if !p.swept {
		p.killed = true
		_ = syscall.Kill(-p.pid, syscall.SIGKILL)
	}
}

// Sweep kills whatever the process started, waits until it is gone, and reports whether there was any.
func (p *Process) Sweep() (found bool) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.swept {
		return false
	}
	deadline := time.Now().Add(sweepPatience)
	for pause := time.Millisecond; p.killSurvivors() && time.Now().Before(deadline); pause += pause / 2 {
		found = true
		time.Sleep(pause)
	}
	p.swept = true
	p.supervisor.forget(p)
	return found
}
