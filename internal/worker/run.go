package worker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hrun/hrun/env"
	"github.com/hrun/hrun/internal/attempt"
	"github.com/hrun/hrun/internal/format"
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/vfs"
	"github.com/hrun/hrun/internal/wire"
)

// running is an attempt from its assignment until its result is ready.
type running struct {
	ref       wire.Ref
	job       *localJob
	split     job.Split
	table     *wire.Table
	cancel    context.CancelCauseFunc
	monitor   *attempt.Monitor
	gathering atomic.Bool
}

func (w *Worker) start(assignment *wire.Assignment) error {
	ref, j := assignment.Ref, w.jobs[assignment.Ref.Job]
	if j == nil {
		if assignment.Spec == nil || !filepath.IsLocal(assignment.Spec.ID) {
			return fmt.Errorf("the master assigned %s without its job", ref.Attempt)
		}
		j = w.newJob(assignment.Spec)
		w.jobs[ref.Job] = j
	}
	if assignment.Table != nil {
		j.table = assignment.Table
	}
	ctx, cancel := context.WithCancelCause(j.ctx)
	if w.ending != nil {
		cancel(w.ending)
	}
	r := &running{ref: ref, job: j, split: assignment.Split, table: j.table, cancel: cancel, monitor: attempt.NewMonitor()}
	w.running[ref] = r
	w.use(j, func() {
		defer cancel(nil)
		done := &wire.Done{Ref: ref, Fresh: time.Now().Before(w.Fresh)}
		if err := w.run(ctx, r, done); err != nil {
			done.Result.Failure = classify(ctx, err)
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		done.Log = r.monitor.TakeLog()
		delete(w.running, ref)
		w.unacked[ref] = done
		w.report(wire.Report{Done: done})
	})
	return nil
}

// classify prefers the reason for which an attempt was stopped to the errors that stopping it caused.
func classify(ctx context.Context, err error) *job.Failure {
	var failure *job.Failure
	if errors.As(context.Cause(ctx), &failure) || errors.As(err, &failure) {
		return failure
	}
	return &job.Failure{Cause: job.StorageError, Message: err.Error()}
}

func (w *Worker) run(ctx context.Context, r *running, done *wire.Done) (err error) {
	// The master counts a cancelled attempt's slot as free before its processes are gone.
	slot := <-w.slots
	release := sync.OnceFunc(func() { w.slots <- slot })
	defer release()

	d, s, err := w.describe(r, slot)
	if err != nil {
		return &job.Failure{Cause: job.BadNode, Message: err.Error()}
	}
	defer func() { _ = vfs.OS{}.RemoveAll(d.Scratch) }()
	if d.ID.Task.Phase == d.Spec.LastPhase() {
		if d.OutputDir, err = w.Storage.OutputDir(d.Spec, d.ID, r.job.scratch); err != nil {
			return err
		}
	} else {
		d.MapOutput = r.job.mapOutput(d.ID)
	}
	defer func() {
		if err != nil {
			_ = vfs.OS{}.RemoveAll(d.OutputDir + d.MapOutput) // Staging and scratch are removed in the end anyway.
		}
	}()
	if done.Result, err = w.execute(ctx, r, d, s); err != nil {
		return err
	}
	if d.MapOutput != "" && !d.Spec.SharedShuffle {
		return nil
	}

	w.sealing <- struct{}{}
	defer func() { <-w.sealing }()
	release()
	w.mu.Lock()
	w.report(wire.Report{Freed: &r.ref})
	w.mu.Unlock()
	if d.MapOutput != "" {
		defer os.Remove(d.MapOutput)
		done.Shared = true
		return w.Storage.Save(ctx, d.Spec, d.ID, d.MapOutput)
	}
	done.Result.Manifest, err = w.Storage.Deliver(ctx, d.Spec, d.ID, d.OutputDir)
	return err
}

func (w *Worker) describe(r *running, slot int) (attempt.Description, *setting, error) {
	s, err := r.job.setting()
	if err != nil {
		return attempt.Description{}, nil, err
	}
	spec := r.job.spec
	d := attempt.Description{
		Spec: spec, ID: r.ref.Attempt, Split: r.split, Scratch: filepath.Join(r.job.scratch, r.ref.Attempt.String()),
		Environ: s.environ, Shipped: s.shipped, Memory: w.Memory, Relayed: w.Storage.Relayed(),
	}
	if spec.GPUs > 0 {
		devices, err := devicesOf(slot, w.Node.Slots, w.Devices, spec.GPUs)
		if err != nil {
			return d, nil, err
		}
		d.Environ = env.Build(d.Environ, d.Environ, append([]string{"CUDA_VISIBLE_DEVICES=" + strings.Join(devices, ",")}, spec.Env...))
	}
	return d, s, nil
}

// devicesOf gives a slot GPUs that no other slot gets.
func devicesOf(slot, slots int, devices []string, wanted int) ([]string, error) {
	share := len(devices) / slots
	if len(devices) == 0 {
		return nil, errors.New("it was given no GPUs in CUDA_VISIBLE_DEVICES or SGE_HGR_gpu; ask the site how jobs learn their devices, or leave --gpus out")
	}
	if share < wanted {
		return nil, fmt.Errorf("its %d GPUs in CUDA_VISIBLE_DEVICES are too few for %d slots of --gpus %d; lower --slots", len(devices), slots, wanted)
	}
	return slices.Clone(devices[slot*share:][:wanted]), nil
}

func (w *Worker) execute(ctx context.Context, r *running, d attempt.Description, s *setting) (job.Result, error) {
	var gathered job.Counters
	if d.ID.Task.Phase == job.Reduce {
		r.gathering.Store(true)
		input, err := w.gather(ctx, r, &d, s.shuffle)
		r.gathering.Store(false)
		if err != nil {
			return job.Result{}, err
		}
		defer input.Close()
		gathered.Framework[job.ReduceShuffleBytes] = input.Bytes()
		gathered.Framework[job.RemoteShuffleBytes] = input.remoteBytes.Load()
	}
	open := func(path string) (format.File, int64, error) { return w.Storage.Open(ctx, d.Spec, path) }
	result := attempt.Run(ctx, d, attempt.Node{Open: open, Processes: w.processes}, r.monitor)
	result.Counters.Add(&gathered, 1)
	if result.Failure != nil {
		return result, result.Failure
	}
	if d.Relayed {
		return result, nil
	}
	return result, recheckInput(d.Split, &result)
}

// recheckInput notices a file that changed while a map read it. A new time alone may be a backup's doing.
func recheckInput(split job.Split, result *job.Result) error {
	for _, chunk := range split.Chunks {
		switch info, err := os.Stat(chunk.Path); {
		case err != nil:
		case info.Size() != chunk.FileSize:
			return &job.Failure{Cause: job.BadInput, Message: fmt.Sprintf("the input %s changed its size while the job ran; run the job again once it is complete", chunk.Path)}
		case info.ModTime().UnixNano() != chunk.ModTime:
			result.Warnings = append(result.Warnings, fmt.Sprintf("the input %s was written or touched while the job ran, so the output may mix old and new content", chunk.Path))
			return nil
		}
	}
	return nil
}
