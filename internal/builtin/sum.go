package builtin

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/hrun/hrun/internal/program"
	"github.com/hrun/hrun/internal/record"
)

func newSum(req request) (Builtin, error) {
	run := func(_ context.Context, task program.Task, in record.Reader, out record.Writer) error {
		same := task.SameGroup
		if req.role == program.Combiner {
			same = bytes.Equal
		}
		return reduce(in, same, &sum{out: out})
	}
	return Builtin{Run: run, Fold: sumFolder{}}, nil
}

type sum struct {
	out    record.Writer
	total  total
	result record.Record
}

func (s *sum) add(r *record.Record) error {
	if err := s.total.add(r.Value); err != nil {
		return badSummand(r, err)
	}
	return nil
}

func (s *sum) finish(key []byte) error {
	s.result.Key, s.result.Value = key, s.total.appendTo(s.result.Value[:0])
	s.total = total{}
	return s.out.Write(&s.result)
}

func badSummand(r *record.Record, err error) error {
	if _, isNumber := record.ParseFloat(r.Value, 64); isNumber && errors.Is(err, errNotInteger) {
		err = fmt.Errorf("%w; @aggregate's DoubleValueSum adds fractions", err)
	}
	return badRecord("@sum", r, err)
}

type sumFolder struct{}

// Sums makes it a shuffle.Summer.
func (sumFolder) Sums() {}

func (sumFolder) Fold(state []byte, r *record.Record) ([]byte, error) {
	state, err := addIntegers(state, r.Value)
	if err != nil {
		return nil, badSummand(r, err)
	}
	return state, nil
}
