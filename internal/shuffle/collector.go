package shuffle

import (
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/order"
	"github.com/hrun/hrun/internal/record"
)

// A collector sorts any number of records in fixed memory, spilling sorted runs to scratch.
type collector struct {
	config     *Config
	partitions int
	// lazy says that a partition can be left as byKey.
	lazy bool
	// refine, if set, combines or folds each sorted run, and last of all their merger.
	refine func(sorted source, last bool) (source, error)
	fold   *accumulator

	buffer buffer
	grouper
	output      []byte // for writing runs
	makeSortKey order.SortKey
	compare     func(a, b []byte) int // set if there is no sort key for the order
	sortKey     []byte

	scratch scratchFile
	runs    []Segment
	merger  *merger
	spilled int64
}

func newCollector(c *Config, mem space, partitions int) *collector {
	col := &collector{config: c, partitions: partitions, makeSortKey: c.Order.SortKey()}
	col.lazy = partitions == 1 || c.Order.PartitionsByKey()
	col.output = mem.take(outputSize(len(mem)))
	col.buffer = buffer{mem: mem, keyed: c.Order.Compare != nil}
	if col.makeSortKey == nil {
		col.compare = c.Order.Compare
	}
	col.empty()
	return col
}

// empty makes the buffer ready for records. They are grouped only if nothing can sort between two equal ones.
func (c *collector) empty() {
	c.buffer.reset(c.partitions)
	c.grouping, c.saved = !c.buffer.keyed, 0
}

// reset forgets all records, and removes their files.
func (c *collector) reset() {
	if c.merger != nil {
		c.merger.close()
	}
	c.scratch.remove()
	c.merger, c.runs, c.table, c.queued = nil, nil, table{}, 0
	c.empty()
}

// Write adds a record to the partition that the job's order gives it.
func (c *collector) Write(r *record.Record) error {
	if c.lazy {
		return c.add(byKey, r)
	}
	partition := c.config.Order.PartitionOf(r.Key, r.Value, c.partitions)
	if err := checkPartition(partition, c.partitions); err != nil {
		return err
	}
	return c.add(partition, r)
}

func checkPartition(partition, partitions int) error {
	if partition < 0 || partition >= partitions {
		return failure(job.ProgramError, "the partitioner chose partition %d; with %d reducers it must be from 0 to %d",
			partition, partitions, partitions-1)
	}
	return nil
}

func (c *collector) add(partition int, r *record.Record) error {
	switch size := len(r.Key) + len(r.Value); {
	case size > c.config.MaxRecord:
		return failure(job.ProgramError, "a record of %d bytes is over the limit of %d; the property %s raises it",
			size, c.config.MaxRecord, job.PropMaxRecord)
	case r.Form > record.Bare:
		return failure(job.ProgramError, "a line of input cannot be sorted before it is cut into key and value")
	case c.grouping:
		return c.group(partition, r)
	}
	return c.store(partition, r)
}

func (c *collector) resolve(partition int, r *record.Record) int {
	if partition == byKey {
		return c.config.Order.PartitionOf(r.Key, nil, c.partitions)
	}
	return partition
}

// store adds a record that the table does not know of.
func (c *collector) store(partition int, r *record.Record) error {
	partition = c.resolve(partition, r)
	sortKey := r.Key
	if c.buffer.keyed {
		if c.makeSortKey != nil {
			c.sortKey = c.makeSortKey(c.sortKey[:0], r.Key)
		}
		sortKey = c.sortKey
	}
	if size := c.buffer.sizeOf(sortKey, r); !c.buffer.fits(size) {
		if err := c.spill(); err != nil {
			return err
		}
		if !c.buffer.fits(size) {
			return c.writeRun(&single{&item{r.Key, r.Value, r.Form, partition, 1}})
		}
	}
	c.buffer.add(partition, sortKey, r)
	return nil
}

// single is the source of one item.
type single struct{ item *item }

func (s *single) next() (*item, error) {
	it := s.item
	s.item = nil
	return it, nil
}

func (c *collector) refined(sorted source, last bool) (source, error) {
	if c.refine == nil {
		return sorted, nil
	}
	return c.refine(sorted, last)
}

func (c *collector) sortBuffer(last bool) (source, error) {
	c.settle(&c.buffer)
	return c.refined(c.buffer.sorted(c.compare), last)
}

func (c *collector) spill() error {
	if c.buffer.entries == 0 {
		c.table = table{}
		c.empty()
		return nil
	}
	sorted, err := c.sortBuffer(false)
	if err == nil {
		err = c.writeRun(sorted)
	}
	c.empty()
	return err
}

func (c *collector) writeRun(sorted source) error {
	run, records, err := c.scratch.writeRun(c.config, sorted, c.output)
	c.runs = append(c.runs, run)
	c.spilled += int64(records)
	return err
}

// sorted returns all records. The collector must be reset before it takes more.
func (c *collector) sorted() (source, error) {
	if err := c.flush(); err != nil {
		return nil, err
	}
	if len(c.runs) == 0 {
		return c.sortBuffer(true)
	}
	err := c.spill()
	if err == nil {
		c.merger, err = newMerger(c.config, c.runs, c.buffer.mem, c.output)
	}
	if err != nil {
		return nil, err
	}
	return c.refined(c.merger, true)
}
