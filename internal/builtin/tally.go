package builtin

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/program"
	"github.com/hrun/hrun/internal/record"
	"github.com/hrun/hrun/internal/shuffle"
)

const (
	// tallyMemory is for a tally's table, and as much again for its sort.
	tallyMemory = 16 << 20
	// entryOverhead is about what a table entry costs beyond its bytes.
	entryOverhead = 64
)

// A tally adds up a count for each distinct value. Values that outgrow memory are sorted on disk.
type tally struct {
	ctx    context.Context
	task   program.Task
	memory int

	counts map[string]int64
	size   int

	config shuffle.Config
	sorter *shuffle.Sorter // of the values that the table had no room for
	row    record.Record
}

func newTally(ctx context.Context, task program.Task) *tally {
	return &tally{ctx: ctx, task: task, memory: tallyMemory, counts: map[string]int64{}}
}

// held is a lower bound on the number of distinct values.
func (t *tally) held() int { return len(t.counts) }

func (t *tally) add(value []byte, count int64) error {
	sum, known := t.counts[string(value)]
	if !known {
		if t.size >= t.memory {
			return t.spill(value, count)
		}
		t.size += len(value) + entryOverhead
	}
	if !known || count != 0 {
		t.counts[string(value)] = sum + count
	}
	return nil
}

func (t *tally) spill(value []byte, count int64) error {
	if t.sorter == nil {
		// The job's own key class and comparator say nothing about values.
		limit := job.Properties{job.PropMaxRecord: t.task.Spec().Properties[job.PropMaxRecord]}
		config, err := shuffle.Configure(&job.Spec{Maps: 1, Reducers: 1, Properties: limit})
		if err != nil {
			return err
		}
		config.Scratch, err = os.MkdirTemp(cmp.Or(t.task.Getenv("TMPDIR"), os.TempDir()), "hrun-aggregate-")
		if err != nil {
			return &job.Failure{Cause: job.BadNode, Message: fmt.Sprintf("@aggregate has no room for the values of a key: %v", err)}
		}
		config.Memory, config.Progress, config.Err = tallyMemory, t.task.Progress, t.ctx.Err
		t.config, t.sorter = config, shuffle.NewSorter(config)
	}
	t.row.Key, t.row.Value = value, binary.AppendVarint(t.row.Value[:0], count)
	return t.sorter.Write(&t.row)
}

// drain visits each distinct value once, in an order that the values alone decide, and empties the tally.
func (t *tally) drain(visit func(value []byte, count int64) error) error {
	defer t.reset()
	for _, value := range slices.Sorted(maps.Keys(t.counts)) {
		if err := visit([]byte(value), t.counts[value]); err != nil {
			return err
		}
	}
	if t.sorter == nil {
		return nil
	}
	file := shuffle.MapFile{Path: filepath.Join(t.config.Scratch, "values")}
	if _, err := t.sorter.Finish(file.Path); err != nil {
		return err
	}
	all := shuffle.Select(t.config, 0, nil)
	gatherer := shuffle.NewGatherer(t.config, all)
	defer gatherer.Close()
	if err := gatherer.AddLocal(file); err != nil {
		return err
	}
	segments, err := gatherer.Segments()
	if err != nil {
		return err
	}
	sorted, err := shuffle.Merge(t.config, all, segments)
	if err != nil {
		return err
	}
	defer sorted.Close()
	return reduce(sorted, bytes.Equal, &spilledCount{visit: visit})
}

func (t *tally) reset() {
	// A fresh table, because clearing a large one would cost every later key its full size.
	t.counts, t.size = map[string]int64{}, 0
	if t.sorter != nil {
		t.sorter.Close()
		os.RemoveAll(t.config.Scratch)
		t.sorter = nil
	}
}

type spilledCount struct {
	visit func(value []byte, count int64) error
	sum   int64
}

func (s *spilledCount) add(r *record.Record) error {
	count, _ := binary.Varint(r.Value)
	s.sum += count
	return nil
}

func (s *spilledCount) finish(value []byte) error {
	sum := s.sum
	s.sum = 0
	return s.visit(value, sum)
}
