package shuffle

import (
	"bytes"
	"errors"
	"math"
	"math/bits"

	"github.com/hrun/hrun/internal/record"
)

const (
	// queueLength is how many short records are looked up together, so that their cache misses overlap.
	queueLength = 128
	// The table is given up if it saves too little. It is judged whenever the records stored have doubled, from
	// firstReview on, and must save more and more until at fullReview it saves every second record.
	firstReview = 4 << 10
	fullReview  = 64 << 10
)

var one = []byte("1")

// grouper is the part of a collector that counts repeated records and folds values in place.
type grouper struct {
	table
	grouping bool
	saved    int // records not stored since the last spill
	queued   int
	queue    [queueLength]slot

	unpacked       record.Record
	unpackedMemory [20]byte
}

func (c *collector) group(partition int, r *record.Record) error {
	query := &c.queue[c.queued]
	query.partition, query.value = int32(partition), packValue(r.Value, r.Form)
	query.low, query.high = packKey(r.Key)
	query.entry = query.hash()
	if query.high != longKey && query.value != longValue {
		if c.queued++; c.queued < queueLength {
			return nil
		}
		return c.flush()
	}
	c.prefetch(query.entry, 0)
	if err := c.flush(); err != nil {
		return err
	}
	return c.lookUp(query, r)
}

// tally queues a "1" for each of the leading keys that allow it, and returns the others.
func (c *collector) tally(keys [][]byte) ([][]byte, error) {
	value := packValue(one, record.Pair)
	for c.grouping && len(keys) > 0 {
		free := c.queue[c.queued:]
		batch := keys[:min(len(keys), len(free))]
		for i, key := range batch {
			if len(key) > shortKey || cap(key) < 16 {
				c.queued += i
				return keys[i:], nil
			}
			query := &free[i]
			query.low, query.high = packWide(key)
			query.partition, query.value = byKey, value
			query.entry = query.hash()
		}
		keys = keys[len(batch):]
		if c.queued += len(batch); c.queued == queueLength {
			if err := c.flush(); err != nil {
				return nil, err
			}
		}
	}
	return keys, nil
}

// flush empties the queue.
func (c *collector) flush() error {
	queue := c.queue[:c.queued]
	c.queued = 0
	if len(queue) == 0 {
		return nil
	}
	c.prefetchHomes(queue)
	for _, i := range c.countRepeats(queue, make([]uint8, 0, queueLength)) {
		queue[i].unpack(&c.unpackedMemory, &c.unpacked)
		if err := c.lookUp(&queue[i], &c.unpacked); err != nil {
			return err
		}
	}
	return nil
}

// countRepeats counts the queries that repeat a record in their home line, and appends the others' indexes to rest.
func (g *grouper) countRepeats(queue []slot, rest []uint8) []uint8 {
	t := g.table
	for i := range queue {
		query := &queue[i]
		if at := t.home(query.entry); at < len(t.slots) {
			_, second := bits.Sub64(0, t.slots[at].differs(query), 0)
			if s := &t.slots[at+int(second)]; s.differs(query) != 0 {
				t.prefetch(query.entry, cacheLine/2)
			} else if s.repeats(query) {
				s.count++
				continue
			} else if s.value != foldedValue {
				s.value = longValue // so that later records of this key wait their turn
			}
		}
		rest = append(rest, uint8(i))
	}
	g.saved += len(queue) - len(rest)
	return rest
}

func (s *slot) repeats(query *slot) bool { return s.value == query.value && s.count < math.MaxUint32 }

// lookUp counts, folds or stores a record.
func (c *collector) lookUp(query *slot, r *record.Record) error {
	size := c.buffer.sizeOf(r.Key, r)
	hasRoom := func() bool { return c.buffer.fits(size) && (!c.full() || c.grow(&c.buffer, size)) }
	if !c.grouping {
		return c.store(int(query.partition), r)
	}
	if !hasRoom() {
		if err := c.spill(); err != nil {
			return err
		}
		if !hasRoom() {
			return c.store(int(query.partition), r)
		}
	}
	s := c.find(query, r.Key, &c.buffer)
	if s.count == 0 {
		c.used++
	} else if merged, err := c.mergeInto(s, query, r); merged || err != nil {
		c.saved++
		return err
	} else {
		c.buffer.entry(int(s.entry)).count = s.count
	}
	*s = *query
	s.count, s.entry = 1, uint32(c.buffer.entries)
	c.buffer.add(c.resolve(int(query.partition), r), r.Key, r)
	c.review()
	return nil
}

// mergeInto adds r to the record that a slot stands for, if it repeats it or can be folded into it.
func (c *collector) mergeInto(s, query *slot, r *record.Record) (bool, error) {
	if s.repeats(query) && s.value != longValue {
		s.count++
		return true, nil
	}
	e := c.buffer.entry(int(s.entry))
	stored := item{count: uint64(s.count)}
	c.buffer.load(e.offset, &stored)
	if s.value != foldedValue && s.count < math.MaxUint32 && stored.form == r.Form && bytes.Equal(stored.value, r.Value) {
		s.count++
		s.value = query.value
		return true, nil
	}
	if c.fold == nil {
		return false, nil
	}
	var err error
	if s.value == foldedValue {
		c.fold.state = append(c.fold.state[:0], stored.value...)
	} else {
		c.fold.state = c.fold.state[:0]
		err = c.fold.addItem(&stored)
	}
	if err == nil {
		err = c.fold.add(r)
	}
	switch state := c.fold.state; {
	case errors.Is(err, ErrNoFold):
		return false, nil
	case err != nil:
		return false, err
	case len(state) == len(stored.value) && stored.form == record.Pair:
		copy(stored.value, state)
	case c.buffer.fits(recordHeader + len(r.Key) + len(state)):
		e.offset = c.buffer.put(r.Key, state, record.Pair)
	default:
		return false, nil
	}
	s.value, s.count = foldedValue, 1
	return true, nil
}

// review gives up the table until the next spill if keys seldom repeat. Folding always pays in the end.
func (c *collector) review() {
	stored := c.buffer.entries
	if stored >= firstReview && stored&(stored-1) == 0 && c.fold == nil &&
		c.saved < stored/max(1, fullReview/stored) {
		c.settle(&c.buffer)
		c.grouping = false
	}
}
