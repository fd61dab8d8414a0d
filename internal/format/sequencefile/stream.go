package sequencefile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
)

// A stream reads the fields of a file. Its first error sticks, and the fields after it are empty.
type stream struct {
	in     *bufio.Reader
	offset int64
	err    error

	large bytes.Buffer
}

func (s *stream) fail(err error) {
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	if s.err == nil {
		s.err = err
	}
}

// bytes returns the next n bytes, which are valid until the next field. It allocates only as data arrives.
func (s *stream) bytes(n int) []byte {
	if s.err != nil {
		return nil
	}
	var data []byte
	var err error
	if n <= s.in.Size() {
		data, err = s.in.Peek(n)
		_, _ = s.in.Discard(len(data))
	} else {
		s.large.Reset()
		_, err = io.CopyN(&s.large, s.in, int64(n))
		data = s.large.Bytes()
	}
	if s.offset += int64(n); err != nil {
		s.fail(err)
		return nil
	}
	return data
}

func (s *stream) skip(n int64) {
	if s.err == nil {
		_, err := s.in.Discard(int(n))
		s.offset += n
		s.fail(err)
	}
}

func (s *stream) fixed(size int) int64 { return int64(bigEndian(s.bytes(size))) }

// vlong reads a count or a length.
func (s *stream) vlong() int64 {
	first, err := s.in.Peek(1)
	if s.fail(err); s.err != nil {
		return 0
	}
	n, _ := vlong(s.bytes(vlongSize(first[0])))
	if n < 0 {
		s.fail(fmt.Errorf("a length is %d; the file is damaged", n))
		return 0
	}
	return n
}

func (s *stream) name() string {
	length := s.vlong()
	if length > maxName {
		s.fail(fmt.Errorf("its header is damaged: a name has %d bytes", length))
	}
	return string(s.bytes(int(length)))
}
