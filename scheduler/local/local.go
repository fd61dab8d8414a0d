// Package local starts nodes as processes on this machine.
package local

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"

	"github.com/hrun/hrun/internal/batch"
	"github.com/hrun/hrun/scheduler"
)

// New returns a Scheduler whose nodes outlive the process that submits them. It reserves nothing and
// enforces no limit.
func New() scheduler.Scheduler { return backend{grace: 5 * time.Second} }

type backend struct {
	grace time.Duration // from SIGTERM to SIGKILL
}

func (backend) PollInterval() time.Duration { return 500 * time.Millisecond }

func (backend) Describe(_ context.Context, r scheduler.Request) (string, error) {
	return fmt.Sprintf("%d processes on this machine, each running\n%s\n", r.Nodes, batch.Quote(r.Program, "node", r.Ticket)), nil
}

func (backend) Submit(ctx context.Context, r scheduler.Request) (scheduler.Submission, error) {
	submission := scheduler.Submission{Name: r.Name, Dir: r.Dir}
	for n := 1; n <= r.Nodes; n++ {
		p, err := start(ctx, r, n)
		if err != nil {
			return batch.Settle(r, submission, fmt.Errorf("starting a node on this machine: %w", err))
		}
		submission.IDs = append(submission.IDs, p.String())
		submission.Nodes++
	}
	return submission, nil
}

func start(ctx context.Context, r scheduler.Request, n int) (process, error) {
	if err := ctx.Err(); err != nil {
		return process{}, err
	}
	log, err := os.OpenFile(batch.LogPath(r, n), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return process{}, err
	}
	defer log.Close()
	environ := append(batch.Environ(func(string) bool { return false }), scheduler.EnvNode+"="+batch.Label(r.Name, n))
	if r.Time > 0 {
		environ = append(environ, scheduler.EnvWalltime+"="+strconv.Itoa(batch.Seconds(r.Time)))
	}
	for try := 1; ; try++ {
		cmd := exec.Command(r.Program, "node", r.Ticket)
		cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = r.Dir, environ, log, log
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		err := cmd.Start()
		// A concurrent fork can hold a freshly written program open for a moment.
		if errors.Is(err, syscall.ETXTBSY) && try < 100 {
			time.Sleep(10 * time.Millisecond)
			continue
		}
		if err != nil {
			return process{}, err
		}
		// Until it is reaped the pid cannot be reused, so identify it first.
		p, err := identify(cmd.Process.Pid)
		if err != nil {
			_ = cmd.Process.Kill()
		}
		go func() { _ = cmd.Wait() }()
		return p, err
	}
}

func (backend) Query(_ context.Context, submissions []scheduler.Submission) ([]scheduler.Node, error) {
	var nodes []scheduler.Node
	err := eachLive(submissions, func(label string, p process) {
		nodes = append(nodes, scheduler.Node{Label: label, State: scheduler.Running, Host: p.host})
	})
	if err != nil {
		return nil, err
	}
	return nodes, nil
}

// Cancel returns when the nodes have exited.
func (b backend) Cancel(ctx context.Context, submissions []scheduler.Submission) error {
	err := eachLive(submissions, func(_ string, p process) {
		p.signal(syscall.SIGTERM)
		p.signal(syscall.SIGCONT)
	})
	if err != nil {
		return err
	}
	for begun := time.Now(); ; time.Sleep(5 * time.Millisecond) {
		waited, survivor := time.Since(begun), ""
		err := eachLive(submissions, func(label string, p process) {
			survivor = label
			if waited > b.grace || ctx.Err() != nil {
				p.signal(syscall.SIGKILL)
			}
		})
		switch {
		case err != nil || survivor == "":
			return err
		case ctx.Err() != nil:
			return ctx.Err()
		case waited > b.grace+time.Minute:
			return fmt.Errorf("node %s was killed but has not exited; it may be waiting for a filesystem", survivor)
		}
	}
}

// eachLive visits every node that is known to be running, even when it cannot tell for others.
func eachLive(submissions []scheduler.Submission, visit func(label string, p process)) (unknown error) {
	for _, submission := range submissions {
		for i, id := range submission.IDs {
			p, alive, err := find(id)
			if err != nil {
				unknown = err
			} else if alive {
				visit(batch.Label(submission.Name, i+1), p)
			}
		}
	}
	return unknown
}
