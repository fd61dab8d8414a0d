package shuffle

import (
	"bytes"
	"errors"
	"strconv"

	"github.com/hrun/hrun/internal/record"
)

// A Folder merges the values of one key into a state, which is itself a valid value. It must be exact:
// the result cannot depend on which runs of values were folded first.
type Folder interface {
	// Fold returns the state after r, and may reuse its memory. The state is empty at first.
	Fold(state []byte, r *record.Record) ([]byte, error)
}

// A Summer is a Folder for which n values "1" are the same as the one value n.
type Summer interface {
	Folder
	Sums()
}

// ErrNoFold is how a Folder, judging by the record alone and leaving the state as it is, lets a record pass unfolded.
var ErrNoFold = errors.New("the record cannot be folded")

// An accumulator holds the state of one key.
type accumulator struct {
	folder Folder
	state  []byte
	record record.Record
	digits [20]byte
}

func (a *accumulator) add(r *record.Record) error {
	state, err := a.folder.Fold(a.state, r)
	if err == nil {
		a.state = append(a.state[:0], state...) // it may be r's own value
	}
	return err
}

func (a *accumulator) addItem(it *item) error {
	a.record.Key, a.record.Value, a.record.Form = it.key, it.value, it.form
	times := it.count
	if _, sums := a.folder.(Summer); sums && bytes.Equal(it.value, one) {
		a.record.Value, times = strconv.AppendUint(a.digits[:0], times, 10), 1
	}
	for range times {
		if err := a.add(&a.record); err != nil {
			return err
		}
	}
	return nil
}

// foldedSource gives, for each key, the records that cannot be folded and then the state of the others.
// That is the same however much was folded before.
type foldedSource struct {
	accumulator
	source source
	ahead  *item // read, and not yet used
	folded item
	open   bool // folded has a state that is not yet given
}

func (f *foldedSource) next() (*item, error) {
	for {
		it := f.ahead
		f.ahead = nil
		if it == nil {
			var err error
			if it, err = f.source.next(); err != nil {
				return nil, err
			}
		}
		if f.open && (it == nil || it.partition != f.folded.partition || !bytes.Equal(it.key, f.folded.key)) {
			f.ahead, f.open = it, false
			f.folded.value, f.folded.count = f.state, 1
			return &f.folded, nil
		}
		if it == nil {
			return nil, nil
		}
		if !f.open {
			f.state = f.state[:0]
		}
		switch err := f.addItem(it); {
		case err == nil && !f.open:
			f.folded.key, f.folded.partition, f.open = append(f.folded.key[:0], it.key...), it.partition, true
		case errors.Is(err, ErrNoFold):
			return it, nil
		case err != nil:
			return nil, err
		}
	}
}
