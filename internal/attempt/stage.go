package attempt

import (
	"cmp"
	"context"

	"github.com/hrun/hrun/internal/command"
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/order"
	"github.com/hrun/hrun/internal/program"
	"github.com/hrun/hrun/internal/record"
)

// A Stage is the programs of one role, for another engine that splits and shuffles by itself.
type Stage struct {
	Role  program.Role
	Order *order.Order
	In    record.Reader
	// Out is nil for the job's last stage, which writes a part file.
	Out record.Writer
}

// RunStage is Run for a Stage. It needs no split, segments or memory.
func RunStage(ctx context.Context, d Description, s Stage, node Node, m *Monitor) job.Result {
	a := newAttempt(d, node, m)
	return a.run(ctx, func(ctx context.Context) error {
		in, classes := &countedReader{attempt: a, in: s.In}, mapOutputClasses(a.Spec)
		counter, run := job.MapOutputRecords, func(out record.Writer) error { return a.runChain(ctx, s.Order, in, command.Classes{}, out) }
		if s.Role != program.Mapper {
			c := casting{a.Spec.Reducer, s.Role}
			if s.Role == program.Combiner {
				c.Program = a.Spec.Combiner
			}
			stage, err := a.prepare(c, s.Order)
			if err != nil {
				return err
			}
			var read command.Classes
			read, classes = classes, outputClasses(a.Spec, c, classes)
			counter, run = job.ReduceOutputRecords, func(out record.Writer) error { return cmp.Or(stage(ctx, in, read, out), ctx.Err()) }
		}
		if s.Out == nil {
			return a.writePart(counter, classes, run)
		}
		return run(stageWriter{a, s.Out})
	})
}

// A stageWriter passes on a partition if the writer takes one.
type stageWriter struct {
	attempt *attempt
	out     record.Writer
}

func (w stageWriter) Write(r *record.Record) error { return w.attempt.wrote(w.out.Write(r)) }

func (w stageWriter) WritePartition(partition int, r *record.Record) error {
	if out, ok := w.out.(record.PartitionWriter); ok {
		return w.attempt.wrote(out.WritePartition(partition, r))
	}
	return w.Write(r)
}
