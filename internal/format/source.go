package format

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync/atomic"

	"github.com/hrun/hrun/internal/format/compression"
	"github.com/hrun/hrun/internal/job"
)

// A File is an open input. It may be remote, so it is read in large blocks.
type File interface {
	io.ReaderAt
	io.Closer
}

// An Opener opens an input and tells its size.
type Opener func(path string) (File, int64, error)

// OpenLocal is the Opener for this machine's files.
func OpenLocal(path string) (File, int64, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, 0, err
	}
	info, err := f.Stat()
	if err != nil {
		f.Close()
		return nil, 0, err
	}
	return f, info.Size(), nil
}

// failure gives err a cause, unless it has one.
func failure(cause job.Cause, err error) error {
	if known, ok := errors.AsType[*job.Failure](err); ok {
		return known
	}
	return &job.Failure{Cause: cause, Message: err.Error()}
}

// A source is an input file that is still as it was planned. Its errors are failures.
type source struct {
	file File
	path string
	size int64
	read *atomic.Int64 // bytes, for progress
	// broken is the file's first error, which a decoder might hide or take for damage.
	broken error
}

func openSource(chunk job.Chunk, open Opener, read *atomic.Int64) (*source, error) {
	file, size, err := open(chunk.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, failure(job.BadNode, fmt.Errorf("input %s does not exist on this node", chunk.Path))
	} else if err != nil {
		return nil, failure(job.StorageError, unreadable(chunk.Path, err))
	}
	if size != chunk.FileSize {
		file.Close()
		return nil, failure(job.BadInput, fmt.Errorf(
			"input %s has changed since the job was planned: it had %d bytes and now has %d", chunk.Path, chunk.FileSize, size))
	}
	return &source{file: file, path: chunk.Path, size: size, read: read}, nil
}

// ReadAt fills p, which must lie within the file.
func (s *source) ReadAt(p []byte, offset int64) (int, error) {
	n, err := s.file.ReadAt(p, offset)
	switch {
	case n == len(p):
		return n, nil
	case errors.Is(err, io.EOF):
		s.broken = s.bad(offset+int64(n), errors.New("the file has shrunk while being read"))
	default:
		s.broken = failure(job.StorageError, unreadable(s.path, err))
	}
	return n, s.broken
}

// head returns the bytes that tell what kind of file it is.
func (s *source) head() ([]byte, error) {
	head := make([]byte, min(headSize, s.size))
	_, err := s.ReadAt(head, 0)
	return head, err
}

// uncounted returns the same file, for reads that are no progress.
func (s *source) uncounted() *source {
	same := *s
	same.read = new(atomic.Int64)
	return &same
}

// bad reports what is wrong with the data at offset.
func (s *source) bad(offset int64, err error) error {
	if s.broken != nil {
		return s.broken
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("the data ends too early; the file is truncated or damaged")
	}
	return failure(job.BadInput, fmt.Errorf("input %s, at offset %d: %w", s.path, offset, err))
}

// A section reads a range of a source and counts it as progress.
type section struct {
	*source
	offset, end int64
}

func (s *section) Read(p []byte) (int, error) {
	if s.offset >= s.end {
		return 0, io.EOF
	}
	n, err := s.ReadAt(p[:min(int64(len(p)), s.end-s.offset)], s.offset)
	s.offset += int64(n)
	s.read.Add(int64(n))
	return n, err
}

// A decompressed reads a whole compressed source.
type decompressed struct {
	raw     section
	buffer  *bufio.Reader
	codec   *compression.Codec
	decoder compression.Decoder
}

func (s *source) decompress(codec *compression.Codec, limit, readSize int) (io.Reader, error) {
	d := &decompressed{raw: section{source: s, end: s.size}, codec: codec, decoder: codec.NewDecoder(limit)}
	d.buffer = bufio.NewReaderSize(&d.raw, int(min(s.size, int64(readSize))))
	return d, d.explain(d.decoder.Reset(d.buffer))
}

func (d *decompressed) Read(p []byte) (int, error) {
	n, err := d.decoder.Read(p)
	return n, d.explain(err)
}

func (d *decompressed) explain(err error) error {
	if err == nil || errors.Is(err, io.EOF) && d.raw.broken == nil {
		return err
	}
	return d.raw.bad(d.raw.offset-int64(d.buffer.Buffered()), fmt.Errorf("damaged %s data: %w", d.codec.Name, err))
}
