package worker

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/hrun/hrun/env"
	"github.com/hrun/hrun/internal/attempt"
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/shuffle"
	"github.com/hrun/hrun/internal/vfs"
	"github.com/hrun/hrun/internal/wire"
)

// prologueLimit keeps `module load` on a stale mount from holding a node until its walltime.
const prologueLimit = 5 * time.Minute

// A localJob is what a node keeps of a job between its attempts.
type localJob struct {
	spec    *job.Spec
	table   *wire.Table // the latest; belongs to Worker.mu
	scratch string
	ctx     context.Context
	cancel  context.CancelCauseFunc
	users   sync.WaitGroup
	setting func() (*setting, error)
}

// A setting is what all of a job's attempts on a node share.
type setting struct {
	environ []string
	shipped string
	shuffle shuffle.Config
}

func (w *Worker) newJob(spec *job.Spec) *localJob {
	j := &localJob{spec: spec, scratch: filepath.Join(w.Scratch, spec.ID)}
	j.ctx, j.cancel = context.WithCancelCause(context.Background())
	j.setting = sync.OnceValues(func() (*setting, error) { return w.prepare(j) })
	return j
}

func (w *Worker) prepare(j *localJob) (*setting, error) {
	spec, s := j.spec, &setting{}
	if err := os.MkdirAll(j.scratch, 0o700); err != nil {
		return nil, fmt.Errorf("no scratch space: %w", err)
	}
	files, err := w.Storage.Prepare(j.ctx, spec, j.scratch)
	if err != nil {
		return nil, err
	}
	if len(spec.Files) > 0 || w.Storage.Relayed() {
		s.shipped = filepath.Join(j.scratch, "shipped")
		if err := attempt.Ship(spec, files, s.shipped); err != nil {
			return nil, err
		}
	}
	if s.environ, err = Environment(j.ctx, spec, w.Environ); err != nil {
		return nil, err
	}
	s.shuffle, err = shuffle.Configure(spec)
	return s, err
}

// Environment lays a job's environment, the site's prologue and a node's own over each other.
func Environment(ctx context.Context, spec *job.Spec, node []string) (environ []string, err error) {
	environ = spec.Environ
	if spec.Prologue != "" {
		ctx, cancel := context.WithTimeoutCause(ctx, prologueLimit, fmt.Errorf("the site's prologue did not end within %s", prologueLimit))
		defer cancel()
		if environ, err = env.AfterPrologue(ctx, env.Build(environ, node, nil), spec.Prologue); err != nil {
			return nil, cmp.Or(context.Cause(ctx), err)
		}
	}
	return env.Build(environ, node, spec.Env), nil
}

func (j *localJob) mapOutput(id job.AttemptID) string {
	return filepath.Join(j.scratch, id.String()+".out")
}

// use runs f beside the job's other work, and keeps its scratch files until f returns.
func (w *Worker) use(j *localJob, f func()) {
	j.users.Add(1)
	w.tasks.Go(func() {
		defer j.users.Done()
		f()
	})
}

func (w *Worker) forget(id string) {
	j := w.jobs[id]
	if j == nil {
		return
	}
	delete(w.jobs, id)
	j.cancel(errCancelled)
	w.tasks.Go(func() {
		j.users.Wait()
		_ = vfs.OS{}.RemoveAll(j.scratch) // What stays goes with the node's own scratch directory.
	})
}

func (w *Worker) save(ref wire.Ref) {
	j := w.jobs[ref.Job]
	if j == nil {
		w.report(wire.Report{Saved: &wire.Saved{Ref: ref, Error: "the node no longer has it"}})
		return
	}
	w.use(j, func() {
		w.saving <- struct{}{}
		defer func() { <-w.saving }()
		saved := &wire.Saved{Ref: ref}
		if err := w.Storage.Save(j.ctx, j.spec, ref.Attempt, j.mapOutput(ref.Attempt)); err != nil {
			saved.Error = err.Error()
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		w.report(wire.Report{Saved: saved})
	})
}
