package format

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/hrun/hrun/internal/job"
)

// bufferSize is large enough to make reads and writes cheap, and small enough to stay in a core's cache.
const bufferSize = 512 << 10

const byteOrderMark = "\xef\xbb\xbf"

var buffers = sync.Pool{New: func() any { return new([bufferSize]byte) }}

// A scanner cuts a stream into lines: at LF, CRLF and CR, or at the job's delimiter.
type scanner struct {
	*inputSettings
	file *source // for messages
	in   io.Reader

	pooled *[bufferSize]byte
	buf    []byte // what has been read; a spare byte of capacity is kept for a last LF
	base   int64  // the offset of buf[0]
	next   int    // where the next line starts
	cr     int    // the first CR from next on, or len(buf); stale when below next
	eof    bool
	// skipping says that the start of the current line was dropped, as it had reached skipLength.
	skipping bool
}

// newScanner reads lines from in, which starts with a line at the given offset.
func newScanner(s *inputSettings, file *source, in io.Reader, offset int64) *scanner {
	pooled := buffers.Get().(*[bufferSize]byte)
	return &scanner{inputSettings: s, file: file, in: in, base: offset, pooled: pooled, buf: pooled[:0]}
}

func (s *scanner) release() {
	buffers.Put(s.pooled)
	s.pooled, s.buf = nil, nil
}

// offset is where the next line starts.
func (s *scanner) offset() int64 { return s.base + int64(s.next) }

// line returns the next line without its end, and its offset.
func (s *scanner) line() ([]byte, int64, error) {
	for {
		length, ending := s.measure()
		if length < 0 {
			if err := s.fill(); err != nil {
				return nil, 0, err
			}
			continue
		}
		line, offset := s.buf[s.next:s.next+length], s.offset()
		s.next += length + ending
		if s.skipLength > 0 && (s.skipping || length+ending >= s.skipLength) {
			s.skipping = false
			continue
		}
		if offset == 0 {
			if line = bytes.TrimPrefix(line, []byte(byteOrderMark)); len(line)+ending == 0 {
				continue
			}
		}
		if len(line) > s.maxRecord {
			return nil, 0, s.tooLong(offset)
		}
		return line, offset, nil
	}
}

// measure returns the lengths of the next line and of its end, or -1 if the buffer does not hold all of it.
func (s *scanner) measure() (length, ending int) {
	if s.delimiter != nil {
		if i := bytes.Index(s.buf[s.next:], s.delimiter); i >= 0 {
			return i, len(s.delimiter)
		}
	} else {
		if s.cr < s.next {
			s.findCR()
		}
		if i := bytes.IndexByte(s.buf[s.next:s.cr], '\n'); i >= 0 {
			return i, 1
		}
		if after := s.cr + 1; after < len(s.buf) && s.buf[after] == '\n' {
			return s.cr - s.next, 2
		} else if after < len(s.buf) || after == len(s.buf) && s.eof {
			return s.cr - s.next, 1
		}
	}
	if s.eof && s.next < len(s.buf) {
		return len(s.buf) - s.next, 0
	}
	return -1, 0
}

func (s *scanner) findCR() {
	s.cr = len(s.buf)
	if i := bytes.IndexByte(s.buf[s.next:], '\r'); i >= 0 {
		s.cr = s.next + i
	}
}

// block returns the next lines, each ended by LF. It does not serve a delimiter or a skipLength.
func (s *scanner) block() ([]byte, error) {
	first, _, err := s.line()
	if err != nil {
		return nil, err
	}
	// The block grows in place: it never overtakes the lines that are still to be read.
	block := append(first, '\n')
	rest := s.buf[s.next:]
	if s.cr == len(s.buf) && len(rest) <= s.maxRecord {
		n := bytes.LastIndexByte(rest, '\n') + 1
		s.next += n
		return block[:len(block)+n], nil
	}
	for {
		length, ending := s.measure()
		if length < 0 || length > s.maxRecord {
			return block, nil
		}
		block = append(append(block, s.buf[s.next:s.next+length]...), '\n')
		s.next += length + ending
	}
}

// fill keeps the unfinished line and reads until the buffer is full, so that a long line is searched only a few times.
func (s *scanner) fill() error {
	if s.eof {
		return io.EOF
	}
	partialEnd := max(len(s.delimiter), 1)
	if pending := len(s.buf) - s.next; s.skipLength > 0 && pending >= max(s.skipLength, partialEnd) {
		s.skipping, s.next = true, len(s.buf)-partialEnd
	}
	pending, room := s.buf[s.next:], s.buf[:0]
	overhead := len(byteOrderMark) + partialEnd
	if len(pending)-overhead > s.maxRecord {
		return s.tooLong(s.offset())
	}
	if len(pending) > cap(room)/2 && cap(room)-overhead-2 < s.maxRecord {
		room = make([]byte, 0, min(2*cap(room), s.maxRecord)+overhead+2)
	}
	s.base, s.next, s.cr = s.offset(), 0, -1
	s.buf = append(room, pending...)
	for full := cap(s.buf) - 1; len(s.buf) < full && !s.eof; {
		n, err := s.in.Read(s.buf[len(s.buf):full])
		s.buf = s.buf[:len(s.buf)+n]
		if s.eof = errors.Is(err, io.EOF); err != nil && !s.eof {
			return err
		}
	}
	if s.base == 0 {
		if err := s.checkText(s.buf); err != nil {
			return s.file.bad(0, err)
		}
	}
	return nil
}

func (s *scanner) tooLong(offset int64) error {
	return s.file.bad(offset, fmt.Errorf("a line is longer than the limit of %d bytes; raise it with -D %s=BYTES",
		s.maxRecord, job.PropMaxRecord))
}
