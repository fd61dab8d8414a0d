// Package rerun runs one task of a job again, in this process, and publishes nothing.
package rerun

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"

	"github.com/hrun/hrun/internal/attempt"
	"github.com/hrun/hrun/internal/config"
	"github.com/hrun/hrun/internal/format"
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/jobdir"
	"github.com/hrun/hrun/internal/journal"
	"github.com/hrun/hrun/internal/launch"
	"github.com/hrun/hrun/internal/proc"
	"github.com/hrun/hrun/internal/shuffle"
	"github.com/hrun/hrun/internal/worker"
)

// Streams take what a task makes.
type Streams struct {
	Output, Stderr io.Writer
	// Note is told what is done besides running the task. It may be called from any goroutine.
	Note func(message string)
}

// A standIn is this machine, set up as one of the job's nodes.
type standIn struct {
	Streams
	job     *launch.Job
	scratch string
	node    attempt.Node
	shared  attempt.Description // by all attempts
	shuffle shuffle.Config
	// latest and winners are by task, from the journal.
	latest  map[job.TaskID]job.AttemptID
	winners map[job.TaskID]*journal.End
}

// Run runs a task as its latest attempt ran. That the task fails is no error, but part of the result.
func Run(ctx context.Context, j *launch.Job, task job.TaskID, streams Streams) (job.Result, error) {
	scratch, err := os.MkdirTemp("", "hrun-rerun-")
	if err != nil {
		return job.Result{}, fmt.Errorf("no scratch space: %w; name a directory in TMPDIR", err)
	}
	defer os.RemoveAll(scratch)
	processes, err := proc.NewSupervisor(scratch)
	if err != nil {
		return job.Result{}, err
	}
	defer processes.Close()
	s := &standIn{Streams: streams, job: j, scratch: scratch, node: attempt.Node{Open: format.OpenLocal, Processes: processes}}
	if err := errors.Join(j.LoadSplits(), s.readJournal(), s.prepare(ctx)); err != nil {
		return job.Result{}, err
	}

	d := s.describe(cmp.Or(s.latest[task], job.AttemptID{Task: task, Term: 1}))
	if task.Phase == job.Reduce {
		input, err := s.gather(ctx, &d)
		if err != nil {
			return job.Result{}, cmp.Or(ctx.Err(), err)
		}
		defer input.Close()
	}
	if d.OutputDir != "" {
		if err := os.Mkdir(d.OutputDir, 0o700); err != nil {
			return job.Result{}, err
		}
	}
	result := attempt.Run(ctx, d, s.node, attempt.NewForwardingMonitor(s.Stderr))
	switch {
	case result.Failure != nil:
		return result, ctx.Err()
	case d.MapOutput != "":
		return result, s.printMapOutput(d)
	}
	return result, s.printPart(d)
}

func (s *standIn) readJournal() error {
	s.latest, s.winners = map[job.TaskID]job.AttemptID{}, map[job.TaskID]*journal.End{}
	_, err := journal.Read(s.job.FS, s.job.Path, func(entry journal.Entry) {
		if start := entry.Start; start != nil {
			s.latest[start.Attempt.Task] = start.Attempt
		}
		if end := entry.End; end != nil && end.Won {
			s.winners[end.Attempt.Task] = end
		}
	})
	return err
}

func (s *standIn) prepare(ctx context.Context) (err error) {
	spec := &s.job.Spec
	s.shared = attempt.Description{Spec: spec, Memory: config.DefaultMem}
	if s.job.Cluster != nil {
		s.shared.Memory = cmp.Or(s.job.Cluster.Settings.Mem, config.DefaultMem)
	}
	if len(spec.Files) > 0 {
		if err := s.ship(); err != nil {
			return err
		}
	}
	if s.shared.Environ, err = worker.Environment(ctx, spec, os.Environ()); err != nil {
		return err
	}
	s.shuffle, err = shuffle.Configure(spec)
	s.shuffle.Scratch, s.shuffle.Memory, s.shuffle.Err = filepath.Join(s.scratch, "shuffle"), s.shared.Memory/2, ctx.Err
	return err
}

// ship takes files as they are now, so that a repair can be tried. For one that is gone, the job's copy serves.
func (s *standIn) ship() error {
	links := filepath.Join(s.scratch, "files")
	if err := os.Mkdir(links, 0o700); err != nil {
		return err
	}
	for i, file := range s.job.Spec.Files {
		source, name := file.Path, strconv.Itoa(i)
		if _, err := os.Stat(source); err != nil {
			source = filepath.Join(jobdir.FilesPath(s.job.Home(), s.job.Spec.ID), name)
		}
		if err := os.Symlink(source, filepath.Join(links, name)); err != nil {
			return err
		}
	}
	s.shared.Shipped = filepath.Join(s.scratch, "shipped")
	return attempt.Ship(&s.job.Spec, links, s.shared.Shipped)
}

func (s *standIn) describe(id job.AttemptID) attempt.Description {
	d := s.shared
	d.ID, d.Scratch = id, filepath.Join(s.scratch, id.String())
	if id.Task.Phase == job.Map {
		d.Split = s.job.Splits[id.Task.Index]
	}
	if id.Task.Phase == d.Spec.LastPhase() {
		d.OutputDir = d.Scratch + ".out"
	} else {
		d.MapOutput = d.Scratch + ".out"
	}
	return d
}
