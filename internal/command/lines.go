package command

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/record"
)

// A LineWriter is a record.Writer that may take blocks of whole lines instead of the records that they
// would give when cut at a tab.
type LineWriter interface {
	TakesLines() bool
	WriteLines(block []byte) error
}

// A shortLineWriter cuts the leading short lines of a block at their first tab, and returns the other lines.
type shortLineWriter interface {
	WriteShortLines(block []byte, tabless record.Form) (rest []byte, err error)
}

func (p *Protocol) appendLine(buffer []byte, r *record.Record) []byte {
	switch {
	case r.Form == record.Line && p.dropOffsets, p.dropKeys:
		return append(append(buffer, r.Value...), '\n')
	case r.Form == record.Line:
		buffer = strconv.AppendInt(buffer, r.Offset, 10)
	default:
		buffer = append(buffer, r.Key...)
	}
	switch {
	case p.in == keyOnlyText, r.Form == record.Bare && !p.streaming:
		return append(buffer, '\n')
	case len(p.inSeparator) == 1:
		buffer = append(buffer, p.inSeparator[0])
	default:
		buffer = append(buffer, p.inSeparator...)
	}
	return append(append(buffer, r.Value...), '\n')
}

func (p *Protocol) drainLines(stdout io.Reader, out record.Writer) error {
	pooled := buffers.Get().(*[bufferSize]byte)
	defer buffers.Put(pooled)
	write := p.blockWriter(out)
	// Between reads, buffer holds the start of a line.
	for buffer := pooled[:0]; ; {
		if len(buffer) == cap(buffer) {
			buffer = slices.Grow(buffer, min(len(buffer), p.maxRecord-len(buffer))+bufferSize)
		}
		n, err := stdout.Read(buffer[len(buffer):cap(buffer)])
		held := len(buffer)
		buffer = buffer[:held+n]
		if end := bytes.LastIndexByte(buffer[held:], '\n'); end >= 0 {
			if err := write(buffer[:held+end+1]); err != nil {
				return err
			}
			buffer = append(buffer[:0], buffer[held+end+1:]...)
		}
		if len(buffer) > p.maxRecord {
			return p.tooLong()
		}
		if err != nil {
			if err = endOK(err); err == nil && len(buffer) > 0 {
				err = write(append(buffer, '\n'))
			}
			return err
		}
	}
}

func (p *Protocol) tooLong() error {
	return fmt.Errorf("it wrote a record of more than %d bytes; to allow that, raise %s", p.maxRecord, job.PropMaxRecord)
}

// blockWriter returns a function that writes blocks of whole lines to out.
func (p *Protocol) blockWriter(out record.Writer) func(block []byte) error {
	if lines, ok := out.(LineWriter); ok && lines.TakesLines() && string(p.outSeparator) == "\t" && !p.streaming {
		return lines.WriteLines
	}
	short, _ := out.(shortLineWriter)
	if p.out != text || p.keyFields != 1 || string(p.outSeparator) != "\t" {
		short = nil
	}
	var r, tabless record.Record
	p.cut(nil, &tabless)
	return func(block []byte) (err error) {
		for end := 0; len(block) > 0; block = block[end+1:] {
			// After a long line, another is likely.
			if short != nil && end < 128 {
				if block, err = short.WriteShortLines(block, tabless.Form); err != nil || len(block) == 0 {
					return err
				}
			}
			if end = bytes.IndexByte(block, '\n'); end > p.maxRecord {
				return p.tooLong()
			}
			p.cut(block[:end], &r)
			if err := out.Write(&r); err != nil {
				return err
			}
		}
		return nil
	}
}

// cut divides a line at the separator that ends its key. A line with too few is all key.
func (p *Protocol) cut(line []byte, r *record.Record) {
	end := -1
	switch {
	case p.out == keyOnlyText:
	case p.keyFields == 1 && len(p.outSeparator) == 1:
		end = bytes.IndexByte(line, p.outSeparator[0])
	default:
		end = nthIndex(line, p.outSeparator, p.keyFields)
	}
	switch {
	case end >= 0:
		r.Key, r.Value, r.Form = line[:end], line[end+len(p.outSeparator):], record.Pair
	case p.streaming && p.out != keyOnlyText:
		r.Key, r.Value, r.Form = line, nil, record.Pair
	default:
		r.Key, r.Value, r.Form = line, nil, record.Bare
	}
}

func nthIndex(line, separator []byte, n int) int {
	rest, found := line, true
	for ; n > 0 && found; n-- {
		_, rest, found = bytes.Cut(rest, separator)
	}
	if !found {
		return -1
	}
	return len(line) - len(rest) - len(separator)
}

// carriageReturns turns CRLF and a lone CR into LF.
type carriageReturns struct {
	io.Reader
	afterCR bool
}

func (c *carriageReturns) Read(data []byte) (int, error) {
	n, err := c.Reader.Read(data)
	if !c.afterCR && bytes.IndexByte(data[:n], '\r') < 0 {
		return n, err
	}
	kept := data[:0]
	for _, b := range data[:n] {
		if b == '\r' {
			kept = append(kept, '\n')
		} else if b != '\n' || !c.afterCR {
			kept = append(kept, b)
		}
		c.afterCR = b == '\r'
	}
	return len(kept), err
}
