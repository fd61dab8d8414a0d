package node

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hrun/hrun/internal/cluster"
	"github.com/hrun/hrun/internal/master"
	"github.com/hrun/hrun/internal/worker"
)

const (
	// staleLimit is how long a master's heartbeat must stand still before a worker that cannot reach it
	// takes over.
	staleLimit = 8 * time.Second
	// orphanLimit is how long a worker outlives the last master that it could reach.
	orphanLimit = 5 * time.Minute
	// launcherLimit is the same for a master in the launcher, which nobody can succeed.
	launcherLimit = 30 * time.Second
	// longestRound is the most that one round of searching counts for, in case the node was suspended.
	longestRound = 6 * time.Second
)

// A search is a worker's state while it has no master. It times everything on this node's clock.
type search struct {
	orphaned time.Duration
	epoch    int
	count    int
	stale    time.Duration
}

// work serves one master after another.
func (n *Node) work(ctx context.Context) error {
	limit := orphanLimit
	if n.launcher != nil {
		limit = launcherLimit
	}
	var s search
	for pause := time.Duration(0); ; pause = min(2*pause+5*time.Millisecond, 500*time.Millisecond) {
		started := time.Now()
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
		joined, err := n.seek(ctx, &s)
		if dismissed := new(*worker.Dismissed); errors.As(err, dismissed) {
			return err
		}
		if joined {
			n.log.Warn("lost the master", "error", err)
			s, pause = search{}, 20*time.Millisecond
			continue
		}
		round := min(time.Since(started), longestRound)
		if s.orphaned/(10*time.Second) != (s.orphaned+round)/(10*time.Second) {
			n.log.Warn("no master", "error", err)
		}
		s.stale += round
		if s.orphaned += round; s.orphaned > limit {
			return fmt.Errorf("no master for %s: %w; if a firewall stands between the nodes, try --master here", limit, err)
		}
	}
}

// seek tries once to join the master, and if that works serves it for as long as the connection lasts.
func (n *Node) seek(ctx context.Context, s *search) (joined bool, err error) {
	addrs := n.launcher
	if addrs == nil {
		if reason, stopped := n.dir.Stopped(); stopped {
			return false, &worker.Dismissed{Reason: reason}
		}
		current, err := n.elect(ctx, s)
		if err != nil {
			return false, err
		}
		addrs = current.Addrs
	}
	conn, err := n.worker.Join(ctx, addrs)
	if err != nil {
		return false, err
	}
	return true, n.worker.Serve(conn)
}

// elect returns the master, having competed for the next epoch if there is none or it has gone quiet.
func (n *Node) elect(ctx context.Context, s *search) (*cluster.Master, error) {
	current, err := n.dir.Master()
	if err != nil {
		return nil, err
	}
	epoch := 0
	if current != nil {
		epoch = current.Epoch
		beat, err := n.dir.Beat(epoch)
		if err != nil {
			return current, nil // An unreadable heartbeat is not a stopped one.
		}
		if s.epoch != epoch || s.count != beat.Count {
			s.epoch, s.count, s.stale = epoch, beat.Count, 0
		}
		if !beat.Resigned && s.stale < staleLimit {
			return current, nil
		}
	}
	self := &cluster.Master{Epoch: epoch + 1, Node: n.worker.Node.ID, Name: n.listener.Name, Addrs: n.listener.Addrs}
	if current, err = n.dir.Claim(self); err != nil || current.Node != self.Node {
		return current, err
	}
	m := master.New(n.dir, self, n.log)
	n.mu.Lock()
	n.master = m
	n.mu.Unlock()
	n.masters.Go(func() {
		n.log.Info("no longer master", "reason", m.Run(ctx))
	})
	return current, nil
}
