package launch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/hrun/hrun/internal/cluster"
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/jobdir"
	"github.com/hrun/hrun/internal/vfs"
)

// defaultHistoryAge is how long ended jobs and clusters are remembered.
const defaultHistoryAge = 30 * 24 * time.Hour

// Clean removes what dead jobs left beside their outputs, and tells removed of each directory.
func Clean(ctx context.Context, home string, dryRun bool, removed func(path string)) error {
	ids, err := jobdir.IDs(vfs.OS{}, home)
	errs := []error{err}
	for _, id := range ids {
		j, err := OpenJob(home, id)
		if err != nil || !j.Staging().Remains() {
			continue
		}
		status, err := j.Status()
		if err != nil || status.State == job.Running && j.Cluster != nil && !j.Cluster.Dead(ctx) {
			continue
		}
		if !dryRun {
			if status.State == job.Running {
				j.orphaned(clusterEnded) // This publishes a job that had won.
			}
			if err := j.Staging().Remove(); err != nil {
				errs = append(errs, fmt.Errorf("job %s: %w", id, err))
				continue
			}
		}
		removed(j.Spec.Staging)
	}
	return errors.Join(errs...)
}

// Prune forgets the jobs and clusters that ended longer ago than age, and the binaries that they ran.
// A job that can be resumed stays until it is cleaned.
func Prune(ctx context.Context, home string, age time.Duration) error {
	age = cmp.Or(age, defaultHistoryAge)
	old := func(path string) bool {
		info, err := os.Lstat(path)
		return err == nil && time.Since(info.ModTime()) > age
	}
	var errs []error
	ids, _ := jobdir.IDs(vfs.OS{}, home)
	for _, id := range ids {
		if !old(jobdir.Path(home, id)) {
			continue
		}
		if j, err := OpenJob(home, id); err == nil && !j.Staging().Remains() {
			errs = append(errs, os.RemoveAll(j.Path))
		}
	}
	inUse := map[string]bool{}
	ids, _ = cluster.IDs(vfs.OS{}, home)
	for _, id := range ids {
		c, err := OpenCluster(home, id)
		if err != nil {
			continue
		}
		if _, stopped := c.Stopped(); old(c.Path) && c.Dead(ctx) {
			errs = append(errs, os.RemoveAll(c.Path))
		} else if !stopped {
			inUse[filepath.Dir(c.Program)] = true
		}
	}
	binaries, _ := vfs.Names(vfs.OS{}, cluster.BinariesPath(home))
	for _, name := range binaries {
		if path := filepath.Join(cluster.BinariesPath(home), name); old(path) && !inUse[path] {
			errs = append(errs, os.RemoveAll(path))
		}
	}
	return errors.Join(errs...)
}

// PruneDaily is Prune, at most once a day.
func PruneDaily(ctx context.Context, home string, age time.Duration) error {
	stamp := filepath.Join(home, "pruned")
	if info, err := os.Stat(stamp); err == nil && time.Since(info.ModTime()) < 24*time.Hour {
		return nil
	}
	return errors.Join(os.WriteFile(stamp, []byte("This file's time is when history was last pruned.\n"), 0o600), Prune(ctx, home, age))
}
