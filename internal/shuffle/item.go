package shuffle

import (
	"cmp"
	"io"

	"github.com/hrun/hrun/internal/record"
)

// An item is a record that occurs count times in a row.
type item struct {
	key, value []byte
	form       record.Form
	partition  int
	count      uint64
}

// A source yields items by partition, then key, and nil at the end. An item is valid until the next call.
type source interface {
	next() (*item, error)
}

// An expander turns items back into records.
type expander struct {
	source source
	item   *item
	left   uint64 // repeats of item still to give
	record record.Record
}

// peek returns the item of the next record, or nil.
func (e *expander) peek() (*item, error) {
	if e.left == 0 {
		it, err := e.source.next()
		if it == nil {
			return nil, err
		}
		e.item, e.left = it, it.count
	}
	return e.item, nil
}

// skipRepeats passes over up to limit repeats of the last record.
func (e *expander) skipRepeats(limit int) int {
	n := min(e.left, uint64(limit))
	e.left -= n
	return int(n)
}

func (e *expander) Next() (*record.Record, error) {
	if e.left == 0 {
		it, err := e.source.next()
		if it == nil {
			return nil, cmp.Or(err, io.EOF)
		}
		e.item, e.left = it, it.count
	}
	e.left--
	// Clipped, so that a program that appends to them cannot overwrite their neighbours.
	it, r := e.item, &e.record
	r.Key, r.Value, r.Form = it.key[:len(it.key):len(it.key)], it.value[:len(it.value):len(it.value)], it.form
	return r, nil
}
