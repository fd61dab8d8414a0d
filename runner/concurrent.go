package runner

import (
	"context"
	"errors"
	"io"
	"sync/atomic"
	"time"

	"github.com/hrun/hrun/internal/program"
	"github.com/hrun/hrun/internal/record"
	"github.com/hrun/hrun/task"
)

const (
	// A batch holds about batchTime of work, within bufferBytes: one record if records are slow, so that
	// every goroutine gets some, and many if they are quick, so that handing them over costs little.
	batchTime   = time.Millisecond
	bufferBytes = 64 << 10
	// lookAhead is how many batches per goroutine may wait for an earlier one to finish.
	lookAhead = 8
	// heldBuffers is how much output a batch may hold before it waits for its turn to be written.
	heldBuffers = 4
)

// A pool maps batches of records on several goroutines, and writes their output in input order.
type pool struct {
	c            *taskContext
	mapper       task.Mapper
	todo         chan *batch
	inOrder      chan *batch
	batchRecords atomic.Int64
}

func mapConcurrently(c *taskContext, mapper task.Mapper, in record.Reader, goroutines int) error {
	p := &pool{c: c, mapper: mapper, todo: make(chan *batch), inOrder: make(chan *batch, lookAhead*goroutines)}
	p.batchRecords.Store(1)
	for range goroutines {
		go p.work()
	}
	go func() {
		defer close(p.inOrder)
		defer close(p.todo)
		p.guard(func() error { return p.read(in) })
	}()
	// This loop ends only when the reader has let go of in. After a failure it does not wait for calls
	// of Map, which may be long, and which touch nothing but their own batch.
	for b := range p.inOrder {
		p.guard(func() error { return b.writeTo(c.out) })
	}
	return context.Cause(c)
}

// guard makes an error or a panic of f the failure of the whole pool.
func (p *pool) guard(f func() error) {
	err := errors.New("the mapper ended its goroutine with runtime.Goexit")
	defer func() {
		if err != nil {
			p.c.fail(err)
		}
	}()
	defer catchPanic(program.Mapper, &err)
	err = f()
}

func (p *pool) read(in record.Reader) error {
	for ended := false; !ended; {
		b := &batch{ctx: p.c, output: make(chan *buffer, heldBuffers)}
		for len(b.input.records) < int(p.batchRecords.Load()) && !b.input.full() && !ended {
			switch r, err := in.Next(); {
			case errors.Is(err, io.EOF):
				ended = true
			case err != nil:
				return err
			default:
				b.input.add(r)
			}
		}
		if err := send(p.c, p.inOrder, b); err != nil {
			return err
		}
		if err := send(p.c, p.todo, b); err != nil {
			return err
		}
	}
	return nil
}

func (p *pool) work() {
	for b := range p.todo {
		p.guard(func() error {
			started := time.Now()
			if err := mapAll(p.c.writingTo(b), p.mapper, &b.input); err != nil {
				return err
			}
			done := int64(len(b.input.records))
			fitting := done * int64(batchTime) / max(1, int64(time.Since(started)))
			p.batchRecords.Store(max(1, min(fitting, 2*done)))
			return b.finish()
		})
	}
}

// A batch is consecutive records, and the record.Writer for what they map to.
type batch struct {
	ctx     context.Context
	input   buffer
	filling *buffer
	output  chan *buffer
}

func (b *batch) Write(r *record.Record) error {
	if b.filling == nil {
		b.filling = &buffer{}
	}
	if b.filling.add(r); b.filling.full() {
		return b.flush()
	}
	return nil
}

func (b *batch) flush() error {
	filled := b.filling
	if b.filling = nil; filled == nil {
		return nil
	}
	return send(b.ctx, b.output, filled)
}

func (b *batch) finish() error {
	defer close(b.output)
	return b.flush()
}

func (b *batch) writeTo(out record.Writer) error {
	for b.ctx.Err() == nil {
		select {
		case filled, ok := <-b.output:
			if !ok {
				return nil
			}
			for r, end := filled.Next(); end == nil; r, end = filled.Next() {
				if err := out.Write(r); err != nil {
					return err
				}
			}
		case <-b.ctx.Done():
		}
	}
	return context.Cause(b.ctx)
}

func send[T any](ctx context.Context, to chan<- T, value T) error {
	select {
	case to <- value:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// A buffer holds copies of records, and is the record.Reader of them.
type buffer struct {
	bytes   []byte
	records []bufferedRecord
	read    int
	start   int // of the next record's bytes
	current record.Record
}

type bufferedRecord struct {
	keyEnd, valueEnd int
	offset           int64
	form             record.Form
}

func (b *buffer) add(r *record.Record) {
	b.bytes = append(append(b.bytes, r.Key...), r.Value...)
	b.records = append(b.records, bufferedRecord{len(b.bytes) - len(r.Value), len(b.bytes), r.Offset, r.Form})
}

func (b *buffer) full() bool {
	const recordBytes = 32
	return len(b.bytes)+recordBytes*len(b.records) >= bufferBytes
}

func (b *buffer) Next() (*record.Record, error) {
	if b.read == len(b.records) {
		return nil, io.EOF
	}
	r := b.records[b.read]
	b.current = record.Record{Key: b.bytes[b.start:r.keyEnd], Value: b.bytes[r.keyEnd:r.valueEnd], Form: r.form, Offset: r.offset}
	b.read, b.start = b.read+1, r.valueEnd
	return &b.current, nil
}
