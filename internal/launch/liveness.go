package launch

import (
	"context"
	"errors"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/hrun/hrun/internal/cluster"
	"github.com/hrun/hrun/scheduler"
)

// longSilence is when a process that cannot be asked is taken for dead. It outweighs skewed clocks.
const longSilence = 10 * time.Minute

// Nodes asks the scheduler for the cluster's nodes that have not ended.
func (c *Cluster) Nodes(ctx context.Context) ([]scheduler.Node, error) {
	submissions, next, err := c.Submissions()
	if err != nil {
		return nil, err
	}
	if since, pending := c.PendingSince(next - 1); pending && time.Since(since) < longSilence {
		return nil, errors.New("a submission is under way")
	}
	backEnd, err := c.scheduler()
	if err != nil || len(submissions) == 0 {
		return nil, err
	}
	nodes, err := backEnd.Query(ctx, submissions)
	return slices.DeleteFunc(nodes, func(n scheduler.Node) bool { return n.State == scheduler.Ending }), err
}

// Dead says whether the cluster has ended for certain. One that cannot be asked has not. One whose
// nodes can never start is shut down on the way.
func (c *Cluster) Dead(ctx context.Context) bool {
	if _, stopped := c.Stopped(); stopped {
		return true
	}
	if c.Launcher != nil {
		return c.launcherDead(ctx)
	}
	if c.Nudge(ctx) == nil || c.HasKeeper() {
		return false
	}
	nodes, err := c.Nodes(ctx)
	if err != nil || slices.ContainsFunc(nodes, func(n scheduler.Node) bool { return n.State != scheduler.Stuck }) {
		return false
	}
	if len(nodes) > 0 {
		_ = c.Shutdown(ctx, "the scheduler cannot start the nodes: "+nodes[0].Reason) // They would stay listed for ever.
	}
	return !c.HasKeeper() // One may have begun while the scheduler was asked.
}

func (c *Cluster) launcherDead(ctx context.Context) bool {
	if host, _ := os.Hostname(); host == c.Launcher.Host {
		if syscall.Kill(c.Launcher.PID, 0) != nil {
			return true
		}
		// The number may have gone to another process. A stopped launcher's port still accepts connections.
		epoch, _ := c.Epoch()
		return epoch > 0 && errors.Is(c.Nudge(ctx), syscall.ECONNREFUSED)
	}
	beat, err := c.Beat(1)
	return err == nil && time.Since(beat.Time) > longSilence && time.Since(c.Created) > longSilence
}

// BuryIfDead is Dead, but also marks a dead cluster as stopped, which removes its handle and spares later
// callers the question. One that has jobs is left for a launcher to renew.
func (c *Cluster) BuryIfDead(ctx context.Context) bool {
	if !c.Dead(ctx) {
		return false
	}
	if inbox, err := c.Inbox(); err == nil && len(inbox[cluster.Run]) == 0 {
		_ = c.Stop("its nodes ended") // It is only a note.
	}
	return true
}
