package attempt

import (
	"cmp"
	"context"
	"io"
	"path/filepath"
	"strings"
	"sync"

	"github.com/hrun/hrun/internal/builtin"
	"github.com/hrun/hrun/internal/command"
	"github.com/hrun/hrun/internal/format"
	"github.com/hrun/hrun/internal/format/sequencefile"
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/order"
	"github.com/hrun/hrun/internal/program"
	"github.com/hrun/hrun/internal/record"
	"github.com/hrun/hrun/internal/shuffle"
)

// mappers is never empty: a job that names none has the identity.
func mappers(spec *job.Spec) []casting {
	if len(spec.Mappers) == 0 {
		return []casting{{role: program.Mapper}}
	}
	return castings(spec)[:len(spec.Mappers)]
}

// mapOutputClasses are those of the records that the last mapper writes.
func mapOutputClasses(spec *job.Spec) (classes command.Classes) {
	for _, c := range mappers(spec) {
		classes = outputClasses(spec, c, classes)
	}
	return classes
}

func (a *attempt) shuffleConfig(ctx context.Context) (shuffle.Config, error) {
	config, err := shuffle.Configure(a.Spec)
	if err != nil {
		return config, err
	}
	if a.native != nil {
		config.Order = config.Order.With(a.native.Order)
	}
	// The other half of the memory is the programs'.
	config.Memory, config.Scratch = a.Memory/2, filepath.Join(a.Scratch, "sort")
	config.Progress, config.Err = a.Progress, ctx.Err
	return config, nil
}

func (a *attempt) runMap(ctx context.Context) error {
	config, err := a.shuffleConfig(ctx)
	if err != nil {
		return err
	}
	input, err := format.OpenSplit(a.Spec, a.Split, a.node.Open)
	if err != nil {
		return failureOf(err, job.StorageError)
	}
	defer func() {
		a.add(job.MapInputRecords, input.Records())
		a.add(job.BytesRead, input.BytesRead())
		input.Close()
	}()
	size := float64(max(a.Split.Size(), 1))
	defer a.monitor.follow(func() float64 { return float64(input.BytesRead()) / size })()

	classes, err := a.inputClasses()
	if err != nil {
		return err
	}
	run := func(out record.Writer) error {
		return a.runChain(ctx, config.Order, splitReader{a, input}, classes, out)
	}
	if a.Spec.Reducers == 0 {
		return a.writePart(job.MapOutputRecords, mapOutputClasses(a.Spec), run)
	}
	return a.writeSorted(ctx, config, run)
}

// inputClasses are those of a SequenceFile that a Streaming command reads in a binary framing. All else is text.
func (a *attempt) inputClasses() (classes command.Classes, err error) {
	name := strings.ToLower(a.Spec.Properties[job.PropInputFormat])
	if !a.Spec.Streaming || !strings.Contains(name, "sequencefile") || strings.Contains(name, "astext") ||
		mappers(a.Spec)[0].Kind != job.Command || len(a.Split.Chunks) == 0 {
		return classes, nil
	}
	protocol, err := command.NewProtocol(a.Spec, program.Mapper)
	if err != nil || !protocol.ReadsFrames() {
		return classes, err
	}
	file, size, err := a.node.Open(a.Split.Chunks[0].Path)
	if err != nil {
		return classes, failureOf(err, job.StorageError)
	}
	defer file.Close()
	header, err := sequencefile.ReadHeader(io.NewSectionReader(file, 0, size))
	if err != nil {
		return classes, failureOf(err, job.StorageError)
	}
	if classes.Key, err = protocol.ClassOf(header.Key.Name); err == nil {
		classes.Value, err = protocol.ClassOf(header.Value.Name)
	}
	if err != nil {
		return classes, failureOf(err, job.BadInput)
	}
	return classes, nil
}

// runChain runs all mappers at once, each reading what the one before it writes.
func (a *attempt) runChain(ctx context.Context, order *order.Order, in record.Reader, classes command.Classes, out record.Writer) error {
	var earlier sync.WaitGroup
	defer earlier.Wait()
	chain := mappers(a.Spec)
	for i, c := range chain {
		run, err := a.prepare(c, order)
		if err != nil {
			return a.fail(err)
		}
		source, read := in, classes
		if i == len(chain)-1 {
			_ = run(ctx, source, read, out)
			abandon(source)
			break
		}
		next := newLink(ctx, &a.pulse)
		earlier.Go(func() {
			if run(ctx, source, read, next) == nil {
				next.close()
			}
			abandon(source)
		})
		in, classes = next, outputClasses(a.Spec, c, classes)
	}
	earlier.Wait()
	return ctx.Err() // a stage that fails has stopped the attempt
}

func (a *attempt) writeSorted(ctx context.Context, config shuffle.Config, run func(record.Writer) error) error {
	if err := a.chooseCombiner(ctx, &config); err != nil {
		return err
	}
	sorter := shuffle.NewSorter(config)
	defer sorter.Close()
	out := &sortWriter{attempt: a, sorter: sorter}
	err := run(out)
	a.add(job.MapOutputRecords, out.records)
	a.add(job.MapOutputBytes, out.serializedBytes())
	if err != nil {
		return err
	}
	spilledEarly := sorter.Spilled()
	output, err := sorter.Finish(a.MapOutput)
	if err != nil {
		return err
	}
	a.add(job.SpilledRecords, sorter.Spilled())
	a.add(job.MapOutputMaterializedBytes, output.Size)
	if config.Fold != nil && config.Order.Compare == nil {
		a.add(job.CombineInputRecords, out.records)
		a.add(job.CombineOutputRecords, min(sorter.Spilled()-spilledEarly, out.records))
	}
	a.result.MapOutput = &output
	return nil
}

// chooseCombiner also lets an exact built-in reducer combine unasked.
func (a *attempt) chooseCombiner(ctx context.Context, config *shuffle.Config) error {
	combiner := casting{a.Spec.Combiner, program.Combiner}
	exact := combiner
	if combiner.Kind == job.Absent {
		exact = casting{a.Spec.Reducer, program.Reducer}
	}
	if exact.Kind == job.Builtin {
		found, err := builtin.Lookup(a.Spec, exact.role, exact.Text)
		if err != nil {
			return err
		}
		config.Fold = found.Fold
	}
	if combiner.Kind == job.Absent {
		return nil
	}
	run, err := a.prepare(combiner, config.Order)
	classes := mapOutputClasses(a.Spec)
	config.Combine = func(in record.Reader, out record.Writer) error {
		reader, writer := &countedReader{attempt: a, in: in}, &countedWriter{attempt: a, out: out}
		err := run(ctx, reader, classes, writer)
		a.add(job.CombineInputRecords, reader.records)
		a.add(job.CombineOutputRecords, writer.records)
		return cmp.Or(err, ctx.Err())
	}
	return err
}
