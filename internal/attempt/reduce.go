package attempt

import (
	"cmp"
	"context"
	"io"

	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/order"
	"github.com/hrun/hrun/internal/program"
	"github.com/hrun/hrun/internal/record"
	"github.com/hrun/hrun/internal/shuffle"
)

func (a *attempt) runReduce(ctx context.Context) error {
	config, err := a.shuffleConfig(ctx)
	if err != nil {
		return err
	}
	reducer := casting{a.Spec.Reducer, program.Reducer}
	run, err := a.prepare(reducer, config.Order)
	if err != nil {
		return err
	}
	merger, err := shuffle.Merge(config, a.Selection, a.Segments)
	if err != nil {
		return err
	}
	defer merger.Close()
	defer a.monitor.follow(merger.Fraction)()

	in := &groupReader{attempt: a, merger: merger, order: config.Order}
	defer func() {
		a.add(job.ReduceInputRecords, in.records)
		a.add(job.ReduceInputGroups, in.groups)
	}()
	classes := mapOutputClasses(a.Spec)
	return a.writePart(job.ReduceOutputRecords, outputClasses(a.Spec, reducer, classes), func(out record.Writer) error {
		// Streaming starts a reducer that has no input, and heeds only its exit status.
		if a.Spec.Streaming && reducer.Kind == job.Command && in.isEmpty() {
			out = discard{}
			defer func() { a.result.Counters.User = nil }()
		}
		return cmp.Or(run(ctx, in, classes, out), ctx.Err())
	})
}

// A groupReader counts a reducer's records and their groups.
type groupReader struct {
	attempt         *attempt
	merger          *shuffle.Merger
	order           *order.Order
	ahead           *record.Record // read by isEmpty
	key             []byte         // of the current group
	records, groups int64
}

func (g *groupReader) isEmpty() bool {
	g.ahead, _ = g.Next()
	return g.ahead == nil
}

func (g *groupReader) Next() (*record.Record, error) {
	if r := g.ahead; r != nil {
		g.ahead = nil
		return r, nil
	}
	r, err := g.merger.Next()
	if err != nil {
		return nil, g.attempt.readFailed(err, job.BadNode)
	}
	if g.records++; g.groups == 0 || !g.order.SameGroup(g.key, r.Key) {
		g.groups++
		g.key = append(g.key[:0], r.Key...)
	}
	return r, g.attempt.pulse.beat()
}

func (g *groupReader) SkipRepeats(limit int) int {
	n := g.merger.SkipRepeats(limit)
	g.records += int64(n)
	return n
}

// readFailed fails the attempt, whatever the program makes of the error, unless the input has just ended.
func (a *attempt) readFailed(err error, fallback job.Cause) error {
	if err == io.EOF { //nolint:errorlint // a wrapped EOF is a failure
		return err
	}
	return a.fail(failureOf(err, fallback))
}

type discard struct{}

func (discard) Write(*record.Record) error { return nil }
