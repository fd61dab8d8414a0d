package attempt

import (
	"context"
	"io"

	"github.com/hrun/hrun/internal/record"
)

// A batch is handed on when it holds this many bytes or records.
const batchBytes, batchRecords = 64 << 10, 2048

type batch struct {
	bytes   []byte
	records []record.Record
}

// A link passes records from one mapper's goroutine to the next one's, in two batches that take turns.
type link struct {
	ctx       context.Context
	pulse     *pulse
	full      chan *batch
	abandoned chan struct{}

	filling, spare *batch          // the writer's
	unread         []record.Record // the reader's
}

func newLink(ctx context.Context, pulse *pulse) *link {
	return &link{ctx: ctx, pulse: pulse, full: make(chan *batch), abandoned: make(chan struct{}), filling: new(batch), spare: new(batch)}
}

func (l *link) Write(r *record.Record) error {
	b := l.filling
	start := len(b.bytes)
	b.bytes = append(append(b.bytes, r.Key...), r.Value...)
	middle, end := start+len(r.Key), len(b.bytes)
	b.records = append(b.records, record.Record{Key: b.bytes[start:middle:middle], Value: b.bytes[middle:end:end], Form: r.Form})
	if end >= batchBytes || len(b.records) == batchRecords {
		l.flush()
	}
	return l.pulse.beat()
}

// flush may refill the spare batch, as a reader that takes this one is done with that.
func (l *link) flush() {
	select {
	case l.full <- l.filling:
		l.filling, l.spare = l.spare, l.filling
	case <-l.abandoned:
	case <-l.ctx.Done():
	}
	l.filling.bytes, l.filling.records = l.filling.bytes[:0], l.filling.records[:0]
}

// close ends the records of a writer that has succeeded.
func (l *link) close() {
	l.flush()
	close(l.full)
}

func (l *link) Next() (*record.Record, error) {
	for len(l.unread) == 0 {
		select {
		case b, open := <-l.full:
			if !open {
				return nil, io.EOF
			}
			l.unread = b.records
		case <-l.ctx.Done():
			return nil, l.ctx.Err()
		}
	}
	r := &l.unread[0]
	l.unread = l.unread[1:]
	return r, l.pulse.beat()
}

// abandon lets the mapper that writes to in, if there is one, run to its end unread.
func abandon(in record.Reader) {
	if l, ok := in.(*link); ok {
		close(l.abandoned)
	}
}
