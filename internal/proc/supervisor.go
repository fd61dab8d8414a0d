// Package proc starts the processes of tasks and sees to it that none outlives its task or its worker.
//
// Each process leads a group of its own and carries a marker in its environment, by which the
// descendants that leave the group are found on Linux.
package proc

import (
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
)

// The watchdog is a shell because Grid Engine adds up the address space of a job's processes, and a
// second Go runtime would reserve a gigabyte.
//
//go:embed watchdog.sh
var watchdogScript string

// A Supervisor owns processes. It is safe for concurrent use.
type Supervisor struct {
	marker   string // the name of a variable that only its processes have
	watchdog *exec.Cmd
	paths    pathCache

	mutex    sync.Mutex
	lifeline io.WriteCloser // the watchdog's input
	running  map[int]*Process
	started  int
	closed   bool
}

// NewSupervisor starts a watchdog that kills the supervisor's processes and removes scratch, unless
// that is empty, if this process dies without calling Close.
func NewSupervisor(scratch string) (*Supervisor, error) {
	s := Nested()
	var err error
	if scratch != "" {
		if scratch, err = filepath.Abs(scratch); err != nil {
			return nil, err
		}
	}
	s.watchdog = exec.Command("/bin/sh", "-c", watchdogScript, "hrun-watchdog", s.marker, scratch)
	s.watchdog.Dir = "/"
	s.watchdog.Env = []string{"PATH=/usr/bin:/bin:/run/current-system/sw/bin", "LC_ALL=C"}
	s.watchdog.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if s.lifeline, err = s.watchdog.StdinPipe(); err == nil {
		err = s.watchdog.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("cannot start the watchdog of task processes: %w", err)
	}
	return s, nil
}

// Nested returns a supervisor without a watchdog, for a process that is itself supervised.
func Nested() *Supervisor {
	return &Supervisor{marker: "HRUN_PROCESS_" + rand.Text()[:12], running: map[int]*Process{}}
}

// Close kills the processes that still run and dismisses the watchdog. It leaves scratch to the caller.
func (s *Supervisor) Close() error {
	s.mutex.Lock()
	wasClosed := s.closed
	s.closed = true
	running := slices.Collect(maps.Values(s.running))
	s.mutex.Unlock()
	if wasClosed {
		return nil
	}
	for _, p := range running {
		p.Kill()
		p.Sweep()
	}
	if s.watchdog == nil {
		return nil
	}
	s.tell(".\n")
	return errors.Join(s.lifeline.Close(), s.watchdog.Wait())
}

// tell ignores errors: tasks can run on if somebody has killed the watchdog.
func (s *Supervisor) tell(line string) {
	if s.lifeline != nil {
		_, _ = io.WriteString(s.lifeline, line)
	}
}

func (s *Supervisor) nextMarker() string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.started++
	return fmt.Sprintf("%s=%d", s.marker, s.started)
}

// adopt reports false if the supervisor was closed.
func (s *Supervisor) adopt(p *Process) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if !s.closed {
		s.running[p.pid] = p
		s.tell(fmt.Sprintf("+%d\n", p.pid))
	}
	return !s.closed
}

func (s *Supervisor) forget(p *Process) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.running[p.pid] == p {
		delete(s.running, p.pid)
		s.tell(fmt.Sprintf("-%d\n", p.pid))
	}
}

func (s *Supervisor) leads(group int) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.running[group] != nil
}
