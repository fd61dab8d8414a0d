package format

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"math"
	"sync/atomic"

	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/record"
)

// A chunkReader yields the records of one chunk.
type chunkReader interface {
	record.Reader
	release()
}

// An Input yields the records of a split: record.Line for text and N-line input, else record.Pair or record.Bare.
// Its errors, but for io.EOF, are of type *job.Failure.
type Input struct {
	settings *inputSettings
	open     Opener
	chunks   []job.Chunk
	next     int // the chunk to open after the current one

	file   *source
	reader chunkReader
	err    error

	records, limit int64
	beforeChunk    int64 // records of earlier chunks, and the header
	bytesRead      atomic.Int64
}

// OpenSplit starts reading a split that Plan made for spec.
func OpenSplit(spec *job.Spec, split job.Split, open Opener) (*Input, error) {
	settings, err := readInputSettings(spec)
	if err != nil {
		return nil, err
	}
	in := &Input{settings: settings, open: open, chunks: split.Chunks, limit: cmp.Or(split.Limit, math.MaxInt64)}
	if in.advance(io.EOF); in.err != nil && !errors.Is(in.err, io.EOF) {
		return nil, in.err
	}
	return in, nil
}

// advance goes on to the next chunk if the current one ended with io.EOF, and otherwise stops for good.
func (in *Input) advance(err error) {
	if errors.Is(err, io.EOF) && in.file != nil {
		err = cmp.Or(in.settings.checkWholeRecords(in.file, in.records-in.beforeChunk), err)
	}
	in.closeChunk()
	if errors.Is(err, io.EOF) && in.next < len(in.chunks) {
		err = in.openChunk(in.chunks[in.next])
		in.next++
	}
	in.err = err
}

func (in *Input) openChunk(chunk job.Chunk) error {
	file, err := openSource(chunk, in.open, &in.bytesRead)
	if err != nil {
		return err
	}
	var reader chunkReader
	if in.settings.kind == sequenceKind {
		reader, err = newSequenceReader(in.settings, file, chunk)
	} else {
		reader, err = newTextReader(in.settings, file, chunk, in.next == 0)
	}
	if err != nil {
		file.file.Close()
		return err
	}
	in.file, in.reader, in.beforeChunk = file, reader, in.records
	if in.settings.header && in.next == 0 {
		in.beforeChunk++
	}
	return nil
}

func (in *Input) closeChunk() {
	if in.reader != nil {
		in.reader.release()
		in.file.file.Close()
		in.file, in.reader = nil, nil
	}
}

// Next returns the next record, or io.EOF.
func (in *Input) Next() (*record.Record, error) {
	if in.records == in.limit {
		return nil, io.EOF
	}
	for in.err == nil {
		r, err := in.reader.Next()
		if err == nil {
			in.records++
			return r, nil
		}
		in.advance(err)
	}
	return nil, in.err
}

// LineBlocks yields blocks of whole lines, each line ended by LF, then io.EOF. A block is valid until the next call.
type LineBlocks interface {
	NextBlock() ([]byte, error)
}

// Lines offers a faster way than Next to read the same lines, if the input is of ordinary lines.
func (in *Input) Lines() (LineBlocks, bool) {
	s := in.settings
	if s.kind != textKind && s.kind != nLineKind || s.delimiter != nil || s.skipLength > 0 || in.limit < math.MaxInt64 {
		return nil, false
	}
	return lineBlocks{in}, true
}

type lineBlocks struct{ in *Input }

func (l lineBlocks) NextBlock() ([]byte, error) {
	for l.in.err == nil {
		block, err := l.in.reader.(*textReader).nextBlock()
		if err == nil {
			l.in.records += int64(bytes.Count(block, []byte{'\n'}))
			return block, nil
		}
		l.in.advance(err)
	}
	return nil, l.in.err
}

// Records is the number of records yielded so far.
func (in *Input) Records() int64 { return in.records }

// BytesRead is how much of the files has been read, which comes close to the split's size. Any goroutine may ask.
func (in *Input) BytesRead() int64 { return in.bytesRead.Load() }

// Close releases the file and the buffer that records point into. It must not run during a read.
func (in *Input) Close() error {
	in.advance(fs.ErrClosed)
	return nil
}
