package shuffle

import (
	"errors"
	"io"

	"github.com/hrun/hrun/internal/record"
)

// A combiner runs Config.Combine over what one collector has sorted, and sorts the result again in another.
//
// Starting the program may be costly, so where a group cannot span partitions the records are left unpartitioned
// until the last run, and each spill takes one. Otherwise each partition takes its own.
type combiner struct {
	config  *Config
	in, out *collector
	// pinned says that a partition does not follow from the key, so output stays in the partition of its input.
	pinned bool
}

func newCombiner(c *Config, mem space) *combiner {
	cb := &combiner{config: c, pinned: !c.Order.PartitionsByKey()}
	partitions := c.filePartitions()
	if !cb.pinned && c.Order.Compare == nil && c.Order.Group == nil {
		partitions = 1
	}
	cb.in = newCollector(c, mem.take(len(mem)/2&^(cacheLine-1)), partitions)
	cb.out = newCollector(c, mem, partitions)
	cb.in.refine = cb.combine
	return cb
}

// pin prepares for records whose partition the program chooses. Those that came before get theirs now.
func (cb *combiner) pin() error {
	cb.pinned = true
	if cb.in.partitions == cb.config.filePartitions() {
		return nil
	}
	cb.in.refine = nil
	earlier, err := cb.in.sorted()
	if err != nil {
		return err
	}
	cb.in, cb.out = cb.out, cb.in
	cb.in.partitions = cb.config.filePartitions()
	cb.in.reset()
	// The combiner cannot run meanwhile, since its output would go where these records still are.
	defer func() { cb.in.refine = cb.combine }()
	for records := (expander{source: earlier}); ; {
		r, err := records.Next()
		if err == nil {
			err = cb.in.Write(r)
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

func (cb *combiner) combine(sorted source, last bool) (source, error) {
	cb.out.partitions = cb.in.partitions
	if last {
		cb.out.partitions = cb.config.filePartitions()
	}
	cb.out.reset()
	for records := (&expander{source: sorted}); ; {
		first, err := records.peek()
		if err != nil {
			return nil, err
		}
		if first == nil {
			return cb.out.sorted()
		}
		if err := cb.run(&partitionReader{records: records, partition: first.partition}); err != nil {
			return nil, err
		}
	}
}

func (cb *combiner) run(in *partitionReader) error {
	out := &combinerOutput{collector: cb.out, partition: byKey}
	if cb.pinned {
		out.partition = in.partition
	}
	err := cb.config.Combine(in, out)
	for err == nil && in.err == nil {
		_, _ = in.Next() // what the program left unread; in keeps the error
	}
	switch {
	case out.err != nil:
		return out.err
	case in.err != nil && !errors.Is(in.err, io.EOF):
		return in.err
	}
	return err
}

// A partitionReader reads to the end of one partition.
type partitionReader struct {
	records   *expander
	partition int
	err       error
}

func (p *partitionReader) Next() (*record.Record, error) {
	if p.err != nil {
		return nil, p.err
	}
	switch it, err := p.records.peek(); {
	case err != nil:
		p.err = err
	case it == nil || it.partition != p.partition:
		p.err = io.EOF
	default:
		return p.records.Next()
	}
	return nil, p.err
}

type combinerOutput struct {
	collector *collector
	partition int
	err       error
}

func (o *combinerOutput) Write(r *record.Record) error {
	if o.err == nil {
		o.err = o.collector.add(o.partition, r)
	}
	return o.err
}
