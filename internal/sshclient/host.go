package sshclient

import (
	"context"
	"io"
	"sync/atomic"
)

// A Host is one destination. It connects when needed, and again after a connection is lost.
type Host struct {
	transport transport
	life      context.Context
	to        Destination
	refusal   atomic.Pointer[error]
	noSFTP    atomic.Bool

	turn  gate // guards shell
	shell *shell
}

// A ScriptError is what a script printed before it failed. After any other error, the script may or
// may not have run.
type ScriptError struct{ Output string }

func (e *ScriptError) Error() string { return e.Output }

// Run runs a script under /bin/sh, whatever the login shell, and returns its stdout and stderr.
// Scripts take turns in one session, so the user's start-up files run once.
func (h *Host) Run(ctx context.Context, script string) (string, error) {
	if err := h.turn.enter(ctx); err != nil {
		return "", err
	}
	defer h.turn.leave()
	return h.run(ctx, script)
}

// RunAndFollow is Run for a script that leaves a process behind. It also returns what that process
// writes to the descriptor 9 that it inherits.
func (h *Host) RunAndFollow(ctx context.Context, script string) (string, io.ReadCloser, error) {
	if err := h.turn.enter(ctx); err != nil {
		return "", nil, err
	}
	defer h.turn.leave()
	output, err := h.run(ctx, script)
	if err != nil {
		return "", nil, err
	}
	followed := h.shell
	h.shell = nil
	return output, followed.follow(), nil
}

func (h *Host) run(ctx context.Context, script string) (string, error) {
	if h.shell != nil && h.shell.hasEnded() {
		h.dropShell()
	}
	if h.shell == nil {
		var greeted *shell
		_, err := h.open(ctx, "/bin/sh", func(s *stream) error {
			greeted = newShell(s)
			return greeted.skipStartupOutput()
		})
		if err != nil {
			return "", err
		}
		h.shell = greeted
	}
	sh := h.shell
	var r reply
	err := await(ctx, replyTimeout, func() (err error) {
		r, err = sh.run(script)
		return err
	})
	if err != nil {
		h.dropShell()
		return "", err
	}
	return r.result()
}

func (h *Host) dropShell() {
	h.shell.close()
	h.shell = nil
}

func (h *Host) open(ctx context.Context, command string, greet func(*stream) error) (*stream, error) {
	if refusal := h.refusal.Load(); refusal != nil {
		return nil, *refusal
	}
	s, err := h.transport.open(ctx, h.to, command, greet)
	if IsRefusal(err) {
		h.refusal.Store(&err)
	}
	return s, err
}
