package shuffle

import (
	"errors"

	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/record"
)

var errFinished = errors.New("the map's output is already finished")

// A Tallier takes many keys at once, each with the value "1". It is quickest if their capacity is not clipped.
type Tallier interface {
	Tally(keys [][]byte) error
}

// A Sorter turns the records of one map into its file. It is a record.PartitionWriter and a Tallier.
// After an error, every call returns that error.
type Sorter struct {
	config   *Config
	slab     *slab
	records  *collector
	combiner *combiner     // nil without one
	chosen   bool          // the program has chosen a partition
	own      record.Record // for what does not come as a record
	err      error
}

// NewSorter returns a Sorter, which must be closed.
func NewSorter(config Config) *Sorter {
	c := config.withDefaults()
	s := &Sorter{config: c}
	if s.slab, s.err = takeSlab(c.Memory); s.err != nil {
		return s
	}
	switch {
	case c.Fold != nil && c.Order.Compare == nil:
		s.records = newCollector(c, s.slab.mem, c.filePartitions())
		s.records.fold = &accumulator{folder: c.Fold}
		s.records.refine = func(sorted source, _ bool) (source, error) {
			return &foldedSource{source: sorted, accumulator: accumulator{folder: c.Fold}}, nil
		}
	case c.Combine != nil:
		s.combiner = newCombiner(c, s.slab.mem)
		s.records = s.combiner.in
	default:
		s.records = newCollector(c, s.slab.mem, c.filePartitions())
	}
	return s
}

// Write adds a record to the partition that the job's order gives it.
func (s *Sorter) Write(r *record.Record) error {
	if s.err == nil {
		s.err = s.records.Write(r)
	}
	return s.err
}

// WritePartition adds a record to the given partition.
func (s *Sorter) WritePartition(partition int, r *record.Record) error {
	if s.err == nil {
		s.err = checkPartition(partition, s.config.Partitions)
	}
	if s.err == nil && !s.chosen {
		s.err = s.startChoosing()
	}
	if s.err == nil {
		s.err = s.records.add(partition, r)
	}
	return s.err
}

func (s *Sorter) startChoosing() error {
	if s.config.TotalOrder && s.config.Partitions > 1 {
		return failure(job.ProgramError, "a program cannot choose partitions in a job with --total-order")
	}
	s.chosen = true
	if s.combiner != nil {
		if err := s.combiner.pin(); err != nil {
			return err
		}
		s.records = s.combiner.in
	}
	s.records.lazy = false
	return nil
}

// Tally writes each key with the value "1".
func (s *Sorter) Tally(keys [][]byte) error {
	for s.err == nil && len(keys) > 0 {
		if s.records.lazy && s.config.MaxRecord > shortKey {
			keys, s.err = s.records.tally(keys)
		}
		if len(keys) > 0 {
			s.own.Key, s.own.Value, s.own.Form, keys = keys[0], one, record.Pair, keys[1:]
			s.err = s.Write(&s.own)
		}
	}
	return s.err
}

// Finish writes the map's file, without syncing it.
func (s *Sorter) Finish(path string) (job.MapOutput, error) {
	if s.err != nil {
		return job.MapOutput{}, s.err
	}
	s.err = errFinished
	sorted, err := s.records.sorted()
	if err != nil {
		return job.MapOutput{}, err
	}
	output, records, err := writeMapFile(s.config, path, sorted, s.records.output)
	s.records.spilled += int64(records)
	return output, err
}

// Spilled counts the records written to disk, those of the finished file included.
func (s *Sorter) Spilled() int64 {
	switch {
	case s.combiner != nil:
		return s.combiner.in.spilled + s.combiner.out.spilled
	case s.records != nil:
		return s.records.spilled
	}
	return 0
}

// Close removes the spills and gives up the memory. Nothing may be using the Sorter.
func (s *Sorter) Close() {
	if s.slab == nil {
		return
	}
	s.records.reset()
	if s.combiner != nil {
		s.combiner.out.reset()
	}
	s.slab.release()
	s.slab, s.err = nil, errFinished
}
