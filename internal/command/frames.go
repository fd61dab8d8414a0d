package command

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/hrun/hrun/internal/record"
)

// A Class says what the bytes of a key or a value are.
type Class uint8

// The classes.
const (
	Text  Class = iota
	Raw         // Hadoop's BytesWritable
	Typed       // one typed-bytes item, with its type code
	fixed       // plus a type code: a number or a boolean, as text. Alone, a NullWritable
)

// Classes are those of a stream of records.
type Classes struct{ Key, Value Class }

// Classes are those of the records that a command writes.
func (p *Protocol) Classes() Classes {
	switch p.out {
	case rawBytes:
		return Classes{Raw, Raw}
	case typedBytes:
		return Classes{Typed, Typed}
	}
	return Classes{}
}

func (p *Protocol) appendFrames(buffer []byte, r *record.Record, classes Classes) []byte {
	switch {
	case r.Form != record.Line:
		buffer = p.appendFrame(buffer, r.Key, classes.Key)
	case p.in == typedBytes:
		buffer = binary.BigEndian.AppendUint64(append(buffer, codeLong), uint64(r.Offset))
	default:
		buffer = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint32(buffer, 8), uint64(r.Offset))
	}
	return p.appendFrame(buffer, r.Value, classes.Value)
}

func (p *Protocol) appendFrame(buffer, data []byte, class Class) []byte {
	var prefix []byte
	switch code := byte(class - fixed); {
	case class >= fixed && p.in == typedBytes:
		return appendFixed(append(buffer, code), data, code)
	case class >= fixed:
		return appendFixed(binary.BigEndian.AppendUint32(buffer, uint32(fixedSizes[code])), data, code)
	case p.in == typedBytes && class == Typed:
		return append(buffer, data...)
	case p.in == typedBytes && class == Raw:
		buffer = append(buffer, codeBytes)
	case p.in == typedBytes:
		buffer = append(buffer, codeString)
	case class == Text:
		prefix = textLength(len(data)) // rawbytes carries Text as Hadoop serializes it
	}
	buffer = binary.BigEndian.AppendUint32(buffer, uint32(len(prefix)+len(data)))
	return append(append(buffer, prefix...), data...)
}

// textLength is Hadoop's variable-length form of a length.
func textLength(n int) []byte {
	if n <= 127 {
		return []byte{byte(n)}
	}
	digits := bytes.TrimLeft(binary.BigEndian.AppendUint32(nil, uint32(n)), "\x00")
	return append([]byte{byte(-112 - len(digits))}, digits...)
}

func (p *Protocol) drainFrames(stdout io.Reader, out record.Writer) error {
	in := &frameReader{Protocol: p, source: bufio.NewReaderSize(stdout, bufferSize)}
	var r record.Record
	for {
		if _, err := in.source.Peek(1); err != nil {
			return endOK(err)
		}
		in.held.Reset()
		err := in.next()
		keyLength := in.held.Len()
		if err == nil {
			err = in.next()
		}
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return errors.New("its output ends in the middle of a binary record")
		}
		if err != nil {
			return err
		}
		r.Key, r.Value = in.held.Bytes()[:keyLength], in.held.Bytes()[keyLength:]
		if err := out.Write(&r); err != nil {
			return err
		}
	}
}

// A frameReader collects a record's bytes as they come, so that a false length allocates nothing.
type frameReader struct {
	*Protocol
	source *bufio.Reader
	held   bytes.Buffer
}

func (f *frameReader) next() error {
	if f.out == typedBytes {
		_, err := f.item(0)
		return err
	}
	var length [4]byte
	if _, err := io.ReadFull(f.source, length[:]); err != nil {
		return err
	}
	_, err := f.take(int(binary.BigEndian.Uint32(length[:])))
	return err
}

func (f *frameReader) take(n int) ([]byte, error) {
	if f.held.Len()+n > f.maxRecord {
		return nil, f.tooLong()
	}
	if _, err := io.CopyN(&f.held, f.source, int64(n)); err != nil {
		return nil, err
	}
	return f.held.Bytes()[f.held.Len()-n:], nil
}

// item takes one typed-bytes item, and says whether it was the end of a list.
func (f *frameReader) item(depth int) (end bool, err error) {
	head, err := f.take(1)
	if err != nil {
		return false, err
	}
	code := head[0]
	switch {
	case depth > maxNesting:
		return false, errors.New("its typed bytes nest more than " + strconv.Itoa(maxNesting) + " deep")
	case code == codeEnd && depth > 0:
		return true, nil
	case fixedSizes[code] > 0:
		_, err = f.take(fixedSizes[code])
		return false, err
	case code == codeList:
		for !end && err == nil {
			end, err = f.item(depth + 1)
		}
		return false, err
	case code != codeVector && code != codeMap && !isBytes(code):
		return false, fmt.Errorf("it wrote the type code %d, which typed bytes do not have; does it print text?", code)
	}
	length, err := f.take(4)
	if err != nil {
		return false, err
	}
	n := int(binary.BigEndian.Uint32(length))
	if isBytes(code) {
		_, err = f.take(n)
		return false, err
	}
	if code == codeMap {
		n *= 2
	}
	for ; n > 0 && err == nil; n-- {
		if end, err = f.item(depth + 1); end {
			err = errors.New("it ended a list inside a vector or a map")
		}
	}
	return false, err
}
