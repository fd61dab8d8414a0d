package ssh

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/hrun/hrun/internal/sshclient"
	"github.com/hrun/hrun/scheduler"
)

// lostAfter is how long a host may be silent before its nodes count as gone. A node that is cut off
// from its master ends itself after as long.
const lostAfter = 5 * time.Minute

// Query asks each host for its nodes. One whose host does not answer is listed as running, with a
// Reason, until the host has been silent for five minutes. If no host answers, that is an error until then.
func (s *Scheduler) Query(ctx context.Context, submissions []scheduler.Submission) ([]scheduler.Node, error) {
	nodes, err := loadSubmissions(submissions)
	if err != nil {
		return nil, err
	}
	answered := s.ask(ctx, nodes, "survey")
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	var live []scheduler.Node
	for _, n := range nodes {
		if n.gone() {
			continue
		}
		listed := scheduler.Node{Label: n.Label, State: scheduler.Running, Host: n.Host.Host}
		if n.doubt != nil {
			if !answered {
				return nil, fmt.Errorf("no host answers; %s: %w", n.Host, n.doubt)
			}
			listed.Reason = fmt.Sprintf("its host does not answer: %v", n.doubt)
		}
		live = append(live, listed)
	}
	return live, nil
}

// Cancel sends each node TERM, then KILL ten seconds later, and returns once they have ended. It does
// all that it can before it reports the hosts that it could not reach.
func (s *Scheduler) Cancel(ctx context.Context, submissions []scheduler.Submission) error {
	nodes, err := loadSubmissions(submissions)
	return errors.Join(err, s.stop(ctx, nodes))
}

func (s *Scheduler) stop(ctx context.Context, nodes []*node) error {
	s.ask(ctx, nodes, "stop", strconv.Itoa(int(s.grace.Seconds())))
	var errs []error
	for _, n := range nodes {
		switch {
		case n.gone():
		case n.doubt != nil:
			errs = append(errs, fmt.Errorf("cannot stop process %d on %s: %w", n.PID, n.Host, n.doubt))
		default:
			errs = append(errs, fmt.Errorf("process %d on %s has not died of KILL; it may be waiting for a filesystem", n.PID, n.Host))
		}
	}
	return errors.Join(errs...)
}

func loadSubmissions(submissions []scheduler.Submission) (nodes []*node, problems error) {
	for _, submission := range submissions {
		some, err := loadNodes(submission.Dir, submission.Name+".")
		nodes, problems = append(nodes, some...), errors.Join(problems, err)
	}
	return nodes, problems
}

func (n *node) gone() bool {
	return n.Ended || !n.SilentSince.IsZero() && time.Since(n.SilentSince) > lostAfter
}

// ask calls survey or stop of remote.sh on the host of each node that has not ended, and notes the
// outcome in the node. It reports whether any host answered.
func (s *Scheduler) ask(ctx context.Context, nodes []*node, function string, args ...string) bool {
	byHost := map[*sshclient.Host][]*node{}
	var asked []*node
	for _, n := range nodes {
		if !n.Ended {
			remote := s.remote(n.Command, n.Host)
			byHost[remote] = append(byHost[remote], n)
			asked = append(asked, n)
		}
	}
	var all sync.WaitGroup
	for remote, nodes := range byHost {
		all.Go(func() {
			args := slices.Clone(args)
			for _, n := range nodes {
				args = append(args, strconv.Itoa(n.PID), n.Birth, n.Private)
			}
			reply, err := remote.Run(ctx, call(function, args...))
			states := strings.Fields(reply)
			if err == nil && len(states) != len(nodes) {
				err = fmt.Errorf("its shell answered %.200q", reply)
			}
			for i, n := range nodes {
				if n.doubt = err; err == nil || ctx.Err() == nil {
					s.update(ctx, n, err == nil && states[i] == "ended")
				}
			}
		})
	}
	all.Wait()
	return slices.ContainsFunc(asked, func(n *node) bool { return n.doubt == nil })
}

// update records an answer, or the lack of one. A host that refuses our login is not silent: its node
// may well be running.
func (s *Scheduler) update(ctx context.Context, n *node, ended bool) {
	silent := n.doubt != nil && !sshclient.IsRefusal(n.doubt)
	if !ended && silent == !n.SilentSince.IsZero() {
		return
	}
	n.Ended, n.SilentSince = ended, time.Time{}
	if silent {
		n.SilentSince = time.Now()
	}
	if ended {
		s.awaitLog(ctx, n.logPath())
	}
	// On a full disk the answer still stands, and the host is asked again next time.
	_ = n.save()
}
