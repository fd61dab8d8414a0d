package format

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"

	"github.com/hrun/hrun/internal/format/compression"
	"github.com/hrun/hrun/internal/format/sequencefile"
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/record"
)

// PartName is the name of a task's output file.
func PartName(spec *job.Spec, task int) string {
	name := fmt.Sprintf("part-%05d", task)
	if s, err := readOutputSettings(spec); err == nil && s.codec != nil {
		name += s.codec.Extension()
	}
	return name
}

// An Output writes a part file. Its errors are of type *job.Failure, and the first one sticks.
type Output struct {
	settings *outputSettings
	w        io.Writer
	encoder  compression.Encoder  // is w, for compressed text
	sequence *sequencefile.Writer // takes the records instead, for a SequenceFile
	pooled   *[bufferSize]byte
	buf      []byte
	records  int64
	err      error
}

// NewOutput starts a part file on w, which needs no buffer of its own.
func NewOutput(spec *job.Spec, w io.Writer) (*Output, error) {
	s, err := readOutputSettings(spec)
	if err != nil {
		return nil, err
	}
	o := &Output{settings: s, w: w, pooled: buffers.Get().(*[bufferSize]byte)}
	o.buf = o.pooled[:0]
	if s.sequence != nil {
		o.sequence = sequencefile.NewWriter(w, *s.sequence, s.blockSize)
	} else if s.codec != nil {
		o.encoder = s.codec.NewEncoder()
		o.encoder.Reset(w)
		o.w = o.encoder
	}
	return o, nil
}

// Write adds a record.
func (o *Output) Write(r *record.Record) error {
	o.records++
	if o.sequence != nil {
		if o.err == nil {
			o.fail(o.sequence.Write(r))
		}
		return o.err
	}
	separator := o.settings.separator
	if r.Form == record.Bare && !o.settings.padBare || o.settings.omitEmpty && (len(r.Key) == 0 || len(r.Value) == 0) {
		separator = ""
	}
	if len(r.Key)+len(separator)+len(r.Value) < cap(o.buf)-len(o.buf) {
		o.buf = append(append(append(append(o.buf, r.Key...), separator...), r.Value...), '\n')
		return o.err
	}
	o.put(r.Key)
	o.put([]byte(separator))
	o.put(r.Value)
	o.put([]byte{'\n'})
	return o.err
}

// TakesLines says whether WriteLines may be used: whether a line that is cut at a tab, if it has one, and
// given to Write comes out as it was.
func (o *Output) TakesLines() bool {
	return o.sequence == nil && o.settings.separator == "\t" && !o.settings.padBare
}

// WriteLines adds text as it is. Every LF counts as a record, and the caller must end the last line.
func (o *Output) WriteLines(text []byte) error {
	o.records += int64(bytes.Count(text, []byte{'\n'}))
	o.put(text)
	return o.err
}

// Records is the number of records written so far.
func (o *Output) Records() int64 { return o.records }

// put writes whole buffers only, so that compressed bytes do not depend on how the text arrived.
func (o *Output) put(data []byte) {
	for len(data) > 0 && o.err == nil {
		n := min(len(data), cap(o.buf)-len(o.buf))
		o.buf, data = append(o.buf, data[:n]...), data[n:]
		if len(o.buf) == cap(o.buf) {
			o.flush()
		}
	}
}

func (o *Output) flush() {
	if o.err == nil && len(o.buf) > 0 {
		_, err := o.w.Write(o.buf)
		o.fail(err)
	}
	o.buf = o.buf[:0]
}

func (o *Output) fail(err error) {
	if err != nil && o.err == nil {
		o.err = failure(job.StorageError, fmt.Errorf("cannot write the output: %w", err))
	}
}

// Close finishes the file, and leaves the writer open.
func (o *Output) Close() error {
	if o.pooled == nil {
		return nil
	}
	o.flush()
	if o.encoder != nil && o.err == nil {
		o.fail(o.encoder.Close())
	}
	if o.sequence != nil && o.err == nil {
		o.fail(o.sequence.Close())
	}
	buffers.Put(o.pooled)
	err := o.err
	o.pooled, o.buf = nil, nil
	o.fail(fs.ErrClosed)
	return err
}
