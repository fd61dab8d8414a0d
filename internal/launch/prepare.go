package launch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hrun/hrun/env"
	"github.com/hrun/hrun/internal/attempt"
	"github.com/hrun/hrun/internal/builtin"
	"github.com/hrun/hrun/internal/cluster"
	"github.com/hrun/hrun/internal/commit"
	"github.com/hrun/hrun/internal/format"
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/jobdir"
	"github.com/hrun/hrun/internal/master/core"
	"github.com/hrun/hrun/internal/node"
	"github.com/hrun/hrun/internal/order"
	"github.com/hrun/hrun/internal/vfs"
)

// Prepared is a job that has passed every check. Nothing has been written or started for it.
type Prepared struct {
	Plan   job.Plan
	Layout format.Layout
	// Cluster is the one to start, or the running one of -jt.
	Cluster *Cluster

	request  Request
	home     string
	warnings []string // until there is a Layout to hold them
	// earlier are the jobs that left a staging directory for the same output, oldest first, and live is
	// one of them that still runs.
	earlier []*jobdir.Dir
	live    *jobdir.Dir
}

// Prepare checks a request and plans its tasks.
func Prepare(ctx context.Context, request Request) (*Prepared, error) {
	p := &Prepared{Plan: job.Plan{Spec: request.Spec, Submitted: time.Now()}, request: request}
	return p, wrongUnlessClassified(p.prepare(ctx))
}

func (p *Prepared) prepare(ctx context.Context) (err error) {
	spec := &p.Plan.Spec
	if p.home, err = cluster.HomePath(); err != nil {
		return err
	}
	settings := p.request.Settings
	if err := checkSettings(&settings, p.request.Detach); err != nil {
		return err
	}
	if err := complete(spec, p.Plan.Submitted); err != nil {
		return err
	}
	spec.SharedShuffle = settings.Shuffle == "shared"
	if spec.Reducers == 0 && !spec.Streaming && (spec.Reducer.Kind != job.Absent || spec.Combiner.Kind != job.Absent) {
		p.warnings = append(p.warnings, "with no reducers the job is map-only, and runs no reducer or combiner; give -r 1 or more to use them")
	}
	if err := p.checkOutput(ctx); err != nil {
		return err
	}
	if p.Layout, err = format.Plan(spec); err != nil {
		return InputError{err}
	}
	p.Plan.Splits, spec.Maps = p.Layout.Splits, len(p.Layout.Splits)
	p.Layout.KeepClasses(spec)
	p.Layout.Warnings = slices.Concat(p.Layout.Warnings, p.warnings, order.Warnings(spec), misspeltProperties(spec.Properties))
	if spec.Maps+spec.Reducers > job.MaxTasks {
		return fmt.Errorf("the job has %d tasks, and the limit is %d; raise --split-size or lower -r", spec.Maps+spec.Reducers, job.MaxTasks)
	}
	if class := builtin.KeyClass(spec, p.Layout.KeyClass); class != "" {
		spec.Properties[job.PropKeyClass] = class
	}
	if spec.OwnOrder && spec.Properties.Read().Bool(job.PropTotalOrder, false) {
		return errors.New("--total-order cannot use a Go job's own comparators; give the job a range partitioner instead")
	}
	if _, err := core.ReadPolicy(spec); err != nil {
		return err
	}
	if settings.Jobtracker != "" {
		if p.Cluster, err = findRunning(ctx, p.home, settings.Jobtracker); err != nil {
			return err
		}
		if err := p.Cluster.admits(spec); err != nil {
			return err
		}
		spec.Environ, spec.Prologue = withCopies(p.Cluster.Environ, spec.CopyEnv), p.Cluster.Settings.Prologue
		return attempt.Check(spec)
	}
	spec.Environ, spec.Prologue = env.Capture(), settings.Prologue
	if err := attempt.Check(spec); err != nil {
		return err
	}
	if settings.Scheduler == "" && spec.GPUs > 0 {
		if err := node.CheckDevices(&settings, spec.GPUs); err != nil {
			return err
		}
	}
	p.Cluster, err = newCluster(p.home, spec.Name, spec.Dir, settings, spec.CPUs, spec.GPUs)
	return err
}

// An InputError is a fault in the job's inputs or formats, which Hadoop gives an exit code of its own.
type InputError struct{ error }

func (e InputError) Unwrap() error { return e.error }

func withCopies(environ, names []string) []string {
	environ = slices.Clone(environ)
	for _, name := range names {
		environ = slices.DeleteFunc(environ, func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
		if value, set := os.LookupEnv(name); set {
			environ = append(environ, name+"="+value)
		}
	}
	return environ
}

func (p *Prepared) checkOutput(ctx context.Context) error {
	spec := &p.Plan.Spec
	if err := commit.CheckOutput(vfs.OS{}, spec.Output, spec.Overwrite); err != nil {
		return err
	}
	parent := filepath.Dir(spec.Output)
	var above, at unix.Stat_t
	for errors.Is(unix.Stat(parent, &above), fs.ErrNotExist) && parent != "/" {
		parent = filepath.Dir(parent)
	}
	if err := unix.Access(parent, unix.W_OK|unix.X_OK); err != nil {
		return fmt.Errorf("the output %s cannot be written, as %s is closed to you (%w); choose another place", spec.Output, parent, err)
	}
	if unix.Stat(spec.Output, &at) == nil && at.Dev != above.Dev || spec.Output == spec.Dir {
		return fmt.Errorf("the output %s is a mount point or the current directory, which cannot be replaced; name a new directory inside it", spec.Output)
	}
	return p.findEarlier(ctx)
}
