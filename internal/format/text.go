package format

import (
	"bytes"
	"errors"
	"io"

	"github.com/hrun/hrun/internal/format/compression"
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/record"
)

// A textReader yields the lines of one chunk.
type textReader struct {
	lines  *scanner
	header []byte // the file's first line and an LF, while it is still owed to a chunk that lacks it
	record record.Record
}

// newTextReader starts on a chunk. With --header, only a split's first chunk yields the header.
func newTextReader(s *inputSettings, file *source, chunk job.Chunk, firstOfSplit bool) (*textReader, error) {
	r := &textReader{}
	var err error
	if s.header && chunk.Start > 0 && firstOfSplit {
		if r.header, err = s.readHeader(file); err != nil {
			return nil, err
		}
	}
	if r.lines, err = s.scanChunk(file, chunk); err != nil {
		return nil, err
	}
	if s.header && chunk.Start == 0 && !firstOfSplit {
		if _, _, err := r.lines.line(); err != nil && !errors.Is(err, io.EOF) {
			r.release()
			return nil, err
		}
	}
	return r, nil
}

func (s *inputSettings) scanChunk(file *source, chunk job.Chunk) (*scanner, error) {
	if codec := compression.ByExtension(file.path); codec != nil {
		in, err := file.decompress(codec, s.maxRecord, bufferSize)
		if err != nil {
			return nil, err
		}
		return newScanner(s, file, in, 0), nil
	}
	start, end, err := s.lineRange(file, chunk)
	if err != nil {
		return nil, err
	}
	return newScanner(s, file, &section{file, start, end}, start), nil
}

// readHeader returns the file's first line and an LF, or nil if it has no lines.
func (s *inputSettings) readHeader(file *source) ([]byte, error) {
	loose := *s
	loose.kind, loose.recordLines = textKind, 1
	lines, err := loose.scanChunk(file.uncounted(), job.Chunk{})
	if err != nil {
		return nil, err
	}
	defer lines.release()
	line, _, err := lines.line()
	if errors.Is(err, io.EOF) {
		return nil, nil
	}
	return append(bytes.Clone(line), '\n'), err
}

func (r *textReader) Next() (*record.Record, error) {
	var line []byte
	var err error
	if r.header != nil {
		line, r.header = r.header[:len(r.header)-1], nil
	} else if line, r.record.Offset, err = r.lines.line(); err != nil {
		return nil, err
	}
	if r.lines.kind != keyValueKind {
		r.record.Key, r.record.Value, r.record.Form = nil, line, record.Line
	} else if i := bytes.IndexByte(line, r.lines.separator); i >= 0 {
		r.record.Key, r.record.Value, r.record.Form = line[:i], line[i+1:], record.Pair
	} else {
		r.record.Key, r.record.Value, r.record.Form = line, nil, record.Bare
	}
	return &r.record, nil
}

func (r *textReader) nextBlock() ([]byte, error) {
	if header := r.header; header != nil {
		r.header = nil
		return header, nil
	}
	return r.lines.block()
}

func (r *textReader) release() { r.lines.release() }
