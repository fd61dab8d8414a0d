package launch

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hrun/hrun/internal/cluster"
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/vfs"
	"github.com/hrun/hrun/internal/wire"
)

// FindCluster returns the user's cluster with the given id, handle or master's host:port. Any address
// that a master of the cluster has had will do, so that a script's -jt survives a takeover.
func FindCluster(home, name string) (*Cluster, error) {
	ids, err := cluster.IDs(vfs.OS{}, home)
	if err != nil {
		return nil, ClusterError{err}
	}
	for _, id := range ids {
		if name == id || name == "c"+id || strings.HasSuffix(name, ".c"+id) {
			c, err := OpenCluster(home, id)
			if err != nil {
				return nil, ClusterError{err}
			}
			return c, nil
		}
	}
	var found *Cluster
	for _, id := range ids {
		dir := &cluster.Dir{FS: vfs.OS{}, Path: cluster.Path(home, id)}
		if !slices.ContainsFunc(dir.Masters(), func(m *cluster.Master) bool { return m.Name == name || slices.Contains(m.Addrs, name) }) {
			continue
		}
		c, err := OpenCluster(home, id)
		if err != nil {
			return nil, ClusterError{err}
		}
		if found == nil || c.Created.After(found.Created) {
			found = c
		}
	}
	if found == nil {
		return nil, unreachable("%s is not one of your clusters under %s, and only its owner can use a cluster; see `hrun cluster list`", name, home)
	}
	return found, nil
}

func findRunning(ctx context.Context, home, name string) (*Cluster, error) {
	c, err := FindCluster(home, name)
	if err != nil {
		return nil, err
	}
	if reason, stopped := c.Stopped(); stopped {
		return nil, unreachable("the cluster at %s has stopped (%s); start another with -c N -w SECS", name, reason)
	}
	switch {
	case !c.Kept():
		return nil, unreachable("the cluster at %s ends with its own job; start one with -c N -w SECS", name)
	case c.Protocol != wire.Version:
		return nil, unreachable("the master at %s speaks protocol %d and this hrun %d; use %s, or start a new cluster", name, c.Protocol, wire.Version, c.Program)
	}
	epoch, err := c.Epoch()
	if err != nil {
		return nil, ClusterError{err}
	}
	before, _ := c.Beat(epoch)
	silence := c.Nudge(ctx)
	// Behind a firewall the cluster's directory serves instead, for as long as the master shows life there.
	if silence == nil || epoch == 0 && !c.Dead(ctx) || epoch > 0 && before != nil && c.beatsAfter(ctx, epoch, before) {
		return c, nil
	}
	return nil, unreachable("the master at %s does not answer (%v); see `hrun cluster list`, or start another with -c N -w SECS", name, silence)
}

func (c *Cluster) beatsAfter(ctx context.Context, epoch int, before *cluster.Beat) bool {
	for range 30 {
		if beat, err := c.Beat(epoch); err == nil && !beat.Time.Equal(before.Time) {
			return true
		}
		if !sleep(ctx, 100*time.Millisecond) {
			break
		}
	}
	return false
}

// admits checks that a running cluster's slots are large enough for a job's tasks.
func (c *Cluster) admits(spec *job.Spec) error {
	if spec.CPUs > max(c.CPUs, 1) || spec.GPUs > c.GPUs {
		return fmt.Errorf("the cluster's slots have --cpus %d and --gpus %d; start one with larger slots for this job", max(c.CPUs, 1), c.GPUs)
	}
	if spec.GPUs == 0 {
		spec.GPUs = c.GPUs
	}
	if spec.CPUs == 0 {
		spec.CPUs = c.CPUs
	}
	return nil
}
