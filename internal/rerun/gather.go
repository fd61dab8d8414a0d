package rerun

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/hrun/hrun/internal/attempt"
	"github.com/hrun/hrun/internal/format"
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/journal"
	"github.com/hrun/hrun/internal/launch"
	"github.com/hrun/hrun/internal/shuffle"
)

// gather fills in a reducer's input. It takes the map output that the job kept for --resume, and makes the
// rest again. Of each map, only the reducer's share stays on disk.
func (s *standIn) gather(ctx context.Context, d *attempt.Description) (*shuffle.Gatherer, error) {
	maps, err := s.finishedMaps(d.ID.Task)
	if err != nil {
		return nil, err
	}
	var boundaries [][]byte
	if s.shuffle.TotalOrder {
		var samples []job.Sample
		for _, end := range maps {
			samples = append(samples, end.Result.MapOutput.Samples...)
		}
		boundaries = shuffle.Boundaries(s.shuffle, samples)
	}
	d.Selection = shuffle.Select(s.shuffle, d.ID.Task.Index, boundaries)
	input := shuffle.NewGatherer(s.shuffle, d.Selection)

	missing := slices.DeleteFunc(maps, func(end *journal.End) bool {
		return copyShare(input, end.Attempt, s.job.Staging().AttemptPath(end.Attempt)) == nil
	})
	if err = s.remake(ctx, input, missing); err == nil {
		d.Segments, err = input.Segments()
	}
	if err != nil {
		input.Close()
		return nil, err
	}
	return input, nil
}

// finishedMaps returns the attempts whose output the job's reducers read.
func (s *standIn) finishedMaps(reducer job.TaskID) ([]*journal.End, error) {
	var maps []*journal.End
	for index := range s.job.Spec.Maps {
		task := job.TaskID{Phase: job.Map, Index: index}
		if end := s.winners[task]; end != nil && end.Result.MapOutput != nil {
			maps = append(maps, end)
		} else if _, started := s.latest[reducer]; !started { // One that started did without the map, by --max-failures.
			return nil, launch.Wrong("%s has no input, as %s has not finished; try `hrun rerun %s %[2]s`", reducer, task, s.job.Spec.ID)
		}
	}
	return maps, nil
}

func (s *standIn) remake(ctx context.Context, input *shuffle.Gatherer, maps []*journal.End) error {
	if len(maps) == 0 {
		return nil
	}
	s.Note(fmt.Sprintf("making the task's input again, from %d of the job's %d maps", len(maps), s.job.Spec.Maps))
	var differs sync.Once
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(s.slots())
	for _, end := range maps {
		group.Go(func() error {
			d := s.describe(end.Attempt)
			defer os.RemoveAll(d.Scratch)
			defer os.Remove(d.MapOutput)
			result := attempt.Run(ctx, d, s.node, attempt.NewMonitor())
			if result.Failure != nil {
				return fmt.Errorf("%s, which makes part of the input, failed: %w; try `hrun rerun %s %[1]s`", d.ID.Task, result.Failure, d.Spec.ID)
			}
			if result.MapOutput.Checksum != end.Result.MapOutput.Checksum {
				differs.Do(func() {
					s.Note(fmt.Sprintf("warning: %s gave other records than in the job, so the input is not the same", d.ID.Task))
				})
			}
			return copyShare(input, d.ID, d.MapOutput)
		})
	}
	return group.Wait()
}

// slots heeds the site's cap, since this is often a login host.
func (s *standIn) slots() int {
	slots := max(runtime.GOMAXPROCS(0)/max(s.job.Spec.CPUs, 1), 1)
	if c := s.job.Cluster; c != nil && c.Settings.MaxLocalSlots > 0 {
		return min(slots, c.Settings.MaxLocalSlots)
	}
	return slots
}

func copyShare(input *shuffle.Gatherer, id job.AttemptID, path string) error {
	file, size, err := format.OpenLocal(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return input.AddCopy(id.Task.Index, file, size)
}
