package shuffle

import (
	"cmp"
	"io"
	"slices"

	"github.com/hrun/hrun/internal/record"
)

const (
	// readAhead is what a cursor buffers beyond one block, if memory allows. More would only crowd the cache.
	readAhead = 56 << 10
	// cursorOverhead is about what a cursor takes besides its buffers.
	cursorOverhead = 320
)

// A Merger reads a reducer's records in order. It is a record.Reader, whose bytes must not be changed.
type Merger struct {
	records expander
	merger  *merger
	slab    *slab
	err     error
}

// Merge merges the segments that a Gatherer collected for a selection. The Merger must be closed.
func Merge(config Config, sel Selection, segments []Segment) (*Merger, error) {
	c := config.withDefaults()
	slab, err := takeSlab(c.Memory)
	if err != nil {
		return nil, err
	}
	segments = slices.Clone(segments)
	slices.SortStableFunc(segments, func(a, b Segment) int { return cmp.Compare(a.Map, b.Map) })
	mem := space(slab.mem)
	output := mem.take(outputSize(len(mem)))
	merged, err := newMerger(c, segments, mem, output)
	if err != nil {
		slab.release()
		return nil, err
	}
	m := &Merger{records: expander{source: &merged.loserTree}, merger: merged, slab: slab}
	if sel.HasFrom || sel.HasTo {
		m.records.source = &selected{source: merged, config: c, rest: sel}
	}
	return m, nil
}

// Next returns the next record, or io.EOF.
func (m *Merger) Next() (*record.Record, error) {
	if m.err != nil {
		return nil, m.err
	}
	r, err := m.records.Next()
	if err != nil {
		m.err = err
	}
	return r, err
}

// SkipRepeats passes over up to limit copies of the last record that would come next, and returns their number.
func (m *Merger) SkipRepeats(limit int) int { return m.records.skipRepeats(limit) }

// Fraction says how much has been read, from 0 to 1. Any goroutine may call it.
func (m *Merger) Fraction() float64 {
	if m.merger.total == 0 {
		return 1
	}
	return float64(m.merger.consumed.Load()) / float64(m.merger.total)
}

// Close gives up the files and the memory, that of the last record included. Nothing may be reading.
func (m *Merger) Close() {
	if m.slab != nil {
		m.merger.close()
		m.slab.release()
		m.slab, m.err = nil, io.ErrClosedPipe
	}
}

// A merger is a loserTree over any number of segments. If a block of each does not fit in memory,
// it first merges neighbours into scratch files.
type merger struct {
	loserTree
	passes []*scratchFile
}

func newMerger(c *Config, segments []Segment, mem space, output []byte) (_ *merger, err error) {
	m := &merger{}
	m.config, m.files = c, openFiles{}
	if m.makeSortKey = c.Order.SortKey(); m.makeSortKey == nil {
		m.compare = c.Order.Compare
	}
	for err == nil && len(segments) > 2 && totalNeed(c, segments) > int64(len(mem)) {
		segments, err = m.pass(segments, mem, output)
	}
	if err == nil {
		err = m.open(segments, mem)
	}
	if err != nil {
		m.close()
		return nil, err
	}
	return m, nil
}

// pass merges groups of neighbours, from the first on, until the rest fits or none is left.
func (m *merger) pass(segments []Segment, mem space, output []byte) ([]Segment, error) {
	file := &scratchFile{}
	m.passes = append(m.passes, file)
	var merged []Segment
	budget := int64(len(mem))
	excess := totalNeed(m.config, segments) - budget
	for excess > 0 && len(segments) > 1 && len(merged)+len(segments) > 2 {
		n, size := 2, totalNeed(m.config, segments[:2])
		for n < len(segments) && size-need(m.config, segments[0]) < excess && size+need(m.config, segments[n]) <= budget {
			size += need(m.config, segments[n])
			n++
		}
		if err := m.open(segments[:n], mem); err != nil {
			return nil, err
		}
		run, _, err := file.writeRun(m.config, m, output)
		if err != nil {
			return nil, err
		}
		merged, segments = append(merged, run), segments[n:]
		excess -= size - need(m.config, run)
	}
	merged = append(merged, segments...)
	m.files.close()
	for _, earlier := range m.passes {
		if earlier.file != nil && !slices.ContainsFunc(merged, func(s Segment) bool { return s.Path == earlier.file.Name() }) {
			earlier.remove()
		}
	}
	return merged, nil
}

func (m *merger) close() {
	m.files.close()
	for _, file := range m.passes {
		file.remove()
	}
}

// need is the least memory with which a segment can be read.
func need(c *Config, s Segment) int64 {
	size := cursorOverhead + min(s.Length, s.Largest)
	if c.Compress {
		size += min(s.Largest, largestPacked)
	}
	return size
}

func totalNeed(c *Config, segments []Segment) (size int64) {
	for _, s := range segments {
		size += need(c, s)
	}
	return size
}
