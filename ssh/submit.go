package ssh

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/hrun/hrun/internal/batch"
	"github.com/hrun/hrun/scheduler"
)

// cleanupTimeout bounds what is still done for a host after the caller has given up.
const cleanupTimeout = 5 * time.Second

// Submit starts a node on each of request.Nodes hosts, or on all if that is 0, and returns once they run.
func (s *Scheduler) Submit(ctx context.Context, request scheduler.Request) (scheduler.Submission, error) {
	s.requesting.Lock()
	defer s.requesting.Unlock()
	defer clear(s.unusable) // a later request gives them another chance

	l, err := s.newLaunch(request)
	if err != nil {
		return scheduler.Submission{}, err
	}
	defer l.installer.file.Close()
	_, err = s.fill(ctx, request, func(seat int, c *candidate) error { return l.start(ctx, seat, c) })
	submission := scheduler.Submission{Name: request.Name, Dir: l.request.Dir}
	var started []*node
	for _, n := range l.nodes {
		if n != nil {
			started = append(started, n)
			submission.IDs = append(submission.IDs, fmt.Sprintf("%s/%d", n.Host, n.PID))
		}
	}
	if err != nil {
		return scheduler.Submission{}, errors.Join(err, s.stop(context.WithoutCancel(ctx), started))
	}
	for _, warning := range l.warnings {
		batch.Warn(request, warning)
	}
	if submission.Nodes = len(started); submission.Nodes < request.Nodes {
		batch.Warn(request, fmt.Sprintf("running on %d of the %d machines asked for, as there are no more usable hosts", submission.Nodes, request.Nodes))
	}
	return submission, nil
}

// A launch is one Submit in progress.
type launch struct {
	*Scheduler
	request   scheduler.Request
	installer *installer
	ticket    []byte
	nodes     []*node // by seat

	noting   sync.Mutex
	warnings []string
}

func (s *Scheduler) newLaunch(request scheduler.Request) (l *launch, err error) {
	l = &launch{Scheduler: s, request: request, nodes: make([]*node, s.seats(request))}
	// A host's shell starts in another directory.
	for _, path := range []*string{&l.request.Dir, &l.request.Ticket} {
		if *path, err = filepath.Abs(*path); err != nil {
			return nil, err
		}
	}
	if request.Unshared {
		if l.ticket, err = os.ReadFile(request.Ticket); err != nil {
			return nil, err
		}
	}
	l.installer, err = newInstaller(request.Program, s.remoteDir)
	return l, err
}

func (l *launch) note(format string, args ...any) {
	l.noting.Lock()
	defer l.noting.Unlock()
	l.warnings = append(l.warnings, fmt.Sprintf(format, args...))
}

func (l *launch) start(ctx context.Context, seat int, c *candidate) error {
	if !l.request.Unshared && !l.seeing[c.Destination] {
		unseen, err := l.shared.firstUnseen(ctx, c.remote)
		if err != nil {
			return err
		}
		if unseen != "" {
			return fmt.Errorf("it does not share %s with this machine, as the other hosts do", unseen)
		}
	}
	n := &node{Label: batch.Label(l.request.Name, seat+1), Host: c.Destination, Command: l.command, dir: l.request.Dir}
	site, err := l.installer.prepare(ctx, c.remote, n.Label)
	if err != nil {
		return err
	}
	n.Private = site.private
	if err := l.run(ctx, c, site, n); err != nil {
		if !errors.Is(err, errMayHaveStarted) {
			site.remove(ctx, c.remote)
		}
		return err
	}
	if err := n.save(); err != nil {
		return errors.Join(err, l.stop(context.WithoutCancel(ctx), []*node{n}))
	}
	if l.remoteDir != "" && site.passedOver != nil {
		l.note("%s: using %q, since %v", c.Destination, path.Dir(path.Dir(site.private)), site.passedOver)
	}
	l.nodes[seat] = n
	return nil
}

// run starts the node's process, and fills in its PID and Birth.
func (l *launch) run(ctx context.Context, c *candidate, site site, n *node) error {
	ticket, log := l.request.Ticket, n.logPath()
	if l.request.Unshared {
		ticket, log = path.Join(site.private, "ticket"), path.Join(site.private, "log")
		if err := c.remote.Upload(ctx, ticket, io.NewSectionReader(bytes.NewReader(l.ticket), 0, int64(len(l.ticket)))); err != nil {
			return fmt.Errorf("cannot copy the cluster's keys: %w", err)
		}
	}
	script := call("start", append([]string{site.private, site.program(), ticket, log}, l.variables(ctx, c, n.Label)...)...)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	// Once the order is sent, only its reply lets an interrupted caller stop the node.
	ctx = context.WithoutCancel(ctx)
	var reply string
	var err error
	if l.request.Unshared {
		var last io.ReadCloser
		if reply, last, err = c.remote.RunAndFollow(ctx, script); err == nil {
			l.collectLog(n.logPath(), last)
		}
	} else {
		reply, err = c.remote.Run(ctx, script)
	}
	if scriptFailed(err) {
		return err
	}
	if err == nil {
		var pid string
		pid, n.Birth, _ = strings.Cut(reply, " ")
		n.PID, err = strconv.Atoi(pid)
	}
	if err != nil {
		return fmt.Errorf("%w; %w", err, errMayHaveStarted)
	}
	return nil
}

func (l *launch) variables(ctx context.Context, c *candidate, label string) []string {
	variables := []string{scheduler.EnvNode + "=" + label}
	if c.Slots > 0 {
		variables = append(variables, fmt.Sprintf("%s=%d", scheduler.EnvSlots, c.Slots))
	}
	if l.request.Time > 0 {
		variables = append(variables, fmt.Sprintf("%s=%d", scheduler.EnvWalltime, batch.Seconds(l.request.Time)))
	}
	if l.request.Tunnel != "" {
		if address, err := c.remote.Forward(ctx, l.request.Tunnel); err != nil {
			l.note("%s: no tunnel (%v), so it must reach this machine directly", c.Destination, err)
		} else {
			variables = append(variables, scheduler.EnvTunnel+"="+address)
		}
	}
	return variables
}
