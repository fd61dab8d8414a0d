package builtin

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/hrun/hrun/internal/program"
	"github.com/hrun/hrun/internal/record"
	"github.com/hrun/hrun/internal/shuffle"
)

const (
	propMaxUnique    = "mapreduce.aggregate.max.num.unique.values"
	propOldMaxUnique = "aggregate.max.num.unique.values"
)

// An aggregator summarises the values of one key. Its add reports a bad value as a valueError.
type aggregator interface {
	add(value []byte) error
	// report emits the summary, or for a combiner the values that stand for those added, and starts afresh.
	report() error
}

type emitter func(value []byte) error

func newAggregate(req request) (Builtin, error) {
	combining := req.role == program.Combiner
	if !combining && strings.HasSuffix(req.name, "Combiner") {
		return Builtin{}, fmt.Errorf("it leaves its sums unfinished; use @aggregate as the %s", req.role)
	}
	maxUnique := req.props.Int(propMaxUnique, req.props.Int(propOldMaxUnique, math.MaxInt64, 1), 1)
	// A Folder would take the combiner's place, and it handles only one type.
	var fold shuffle.Folder
	if !combining {
		fold = aggregateFolder{}
	}
	return Builtin{Fold: fold, Run: func(ctx context.Context, task program.Task, in record.Reader, out record.Writer) error {
		a := &aggregation{combining: combining}
		emit := func(value []byte) error {
			a.result.Value = value
			return out.Write(&a.result)
		}
		values := newTally(ctx, task)
		defer values.reset()
		a.types = map[string]aggregator{
			"LongValueSum":   &longSum{emit: emit},
			"DoubleValueSum": &doubleSum{emit: emit},
			"LongValueMax":   &longExtreme{emit: emit, sign: +1},
			"LongValueMin":   &longExtreme{emit: emit, sign: -1},
			"StringValueMax": &stringExtreme{emit: emit, sign: +1},
			"StringValueMin": &stringExtreme{emit: emit, sign: -1},
			"UniqValueCount": &uniqueCount{emit: emit, values: values, combining: combining, most: maxUnique},
			"ValueHistogram": &histogram{emit: emit, values: values, combining: combining},
		}
		if !combining {
			return reduce(in, task.SameGroup, a)
		}
		// Streaming's one word sets the combiner too, so nobody has asked to round partial sums.
		if strings.EqualFold(req.name, streamingAggregate) {
			a.types["DoubleValueSum"] = uncombined(emit)
		}
		return reduce(in, bytes.Equal, a)
	}}, nil
}

// An aggregation gives the values of each key "Type:id" to the aggregator of that type.
type aggregation struct {
	types     map[string]aggregator
	combining bool
	current   aggregator
	result    record.Record
}

func (a *aggregation) add(r *record.Record) error {
	if a.current == nil {
		kind, id, found := bytes.Cut(r.Key, []byte(":"))
		if a.current = a.types[string(kind)]; a.current == nil || !found {
			types := strings.Join(slices.Sorted(maps.Keys(a.types)), ", ")
			return badRecord("@aggregate", r, valueError("its key must be Type:id, and the types are "+types))
		}
		if a.combining {
			id = r.Key
		}
		a.result.Key = append(a.result.Key[:0], id...)
	}
	if err := a.current.add(r.Value); err != nil {
		return badRecord("@aggregate", r, err)
	}
	return nil
}

func (a *aggregation) finish([]byte) error {
	finished := a.current
	a.current = nil
	return finished.report()
}

type uncombined emitter

func (u uncombined) add(value []byte) error { return u(value) }
func (uncombined) report() error            { return nil }

// aggregateFolder folds the sums of integers, which are most of what jobs aggregate.
type aggregateFolder struct{}

func (aggregateFolder) Fold(state []byte, r *record.Record) ([]byte, error) {
	if !bytes.HasPrefix(r.Key, []byte("LongValueSum:")) {
		return state, shuffle.ErrNoFold
	}
	state, err := addIntegers(state, r.Value)
	if err != nil {
		return nil, badRecord("@aggregate", r, err)
	}
	return state, nil
}
