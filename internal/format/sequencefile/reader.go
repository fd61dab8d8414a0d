package sequencefile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/hrun/hrun/internal/format/compression"
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/record"
)

const (
	readSize = 128 << 10
	// leastBlockLimit keeps a low record limit from refusing ordinary blocks.
	leastBlockLimit = 16 << 20
)

var (
	errMark  = errors.New("a sync mark is wrong; the file is damaged")
	errBlock = errors.New("the lengths in a block do not add up; the file is damaged")
)

// A block is four buffers, each compressed alone.
const (
	keyLengths = iota
	keys
	valueLengths
	values
	blockParts
)

// A Reader yields the records of a part of a file.
type Reader struct {
	header *Header
	stream stream
	limit  int
	start  int64 // of the current record or block

	decoder compression.Decoder
	packed  bytes.Reader
	bounded io.LimitedReader
	block   [blockParts]bytes.Buffer
	left    int64 // records in block

	record record.Record
}

// NewReader reads from in, which must start and end with the header's end, a mark or the file's end.
// It starts at offset in the file. Records of more than limit bytes are refused.
func NewReader(h *Header, in io.Reader, offset int64, limit int) *Reader {
	r := &Reader{header: h, stream: stream{in: bufio.NewReaderSize(in, readSize), offset: offset}, limit: limit}
	if h.Codec != nil {
		r.decoder = h.Codec.NewDecoder(limit)
	}
	return r
}

// Offset is where the record or block that was read last starts.
func (r *Reader) Offset() int64 { return r.start }

// Next returns the next record, or io.EOF.
func (r *Reader) Next() (*record.Record, error) {
	var key, value []byte
	if r.header.Blocks {
		key, value = r.nextOfBlock()
	} else {
		key, value = r.nextAlone()
	}
	r.withinLimit(int64(len(key)+len(value)), r.limit)
	r.record.Key = r.asText(r.record.Key, key, r.header.Key, "key")
	r.record.Value = r.asText(r.record.Value, value, r.header.Value, "value")
	if r.stream.err != nil {
		return nil, r.stream.err
	}
	return &r.record, nil
}

func (r *Reader) asText(space, data []byte, class *Class, role string) []byte {
	if r.stream.err != nil {
		return nil
	}
	text, ok := class.decode(space[:0], data)
	if !ok {
		r.stream.fail(fmt.Errorf("a %s is no valid %s; the file is damaged", role, class.shortName()))
	}
	return text
}

// skipMarks goes to the next record or block, and says whether a mark stood before it.
func (r *Reader) skipMarks() (marked bool) {
	for s := &r.stream; s.err == nil; marked = true {
		r.start = s.offset
		next, err := s.in.Peek(len(escape))
		if len(next) == 0 {
			s.err = err // the only place where io.EOF is right
		}
		if string(next) != escape {
			break
		}
		if !bytes.Equal(s.bytes(len(r.header.Mark)), r.header.Mark) {
			s.fail(errMark)
		}
	}
	return marked
}

func (r *Reader) withinLimit(length int64, limit int) int {
	if length > int64(limit) {
		r.stream.fail(fmt.Errorf("a record or block is longer than the limit of %d bytes; "+
			"unless the file is damaged, raise it with -D %s=BYTES", limit, job.PropMaxRecord))
	}
	return int(length)
}

func (r *Reader) nextAlone() (key, value []byte) {
	r.skipMarks()
	length, keyLength := r.stream.fixed(4), r.stream.fixed(4)
	if keyLength > length {
		r.stream.fail(errors.New("a key is longer than its record; the file is damaged"))
	}
	data := r.stream.bytes(r.withinLimit(length, r.limit))
	if r.stream.err != nil {
		return nil, nil
	}
	if r.decoder == nil {
		return data[:keyLength], data[keyLength:]
	}
	r.expand(&r.block[values], data[keyLength:], r.limit)
	return data[:keyLength], r.block[values].Bytes()
}

func (r *Reader) nextOfBlock() (key, value []byte) {
	for r.left == 0 && r.stream.err == nil {
		r.readBlock()
	}
	r.left--
	return r.take(keyLengths, keys), r.take(valueLengths, values)
}

func (r *Reader) take(lengths, items int) []byte {
	length, size := vlong(r.block[lengths].Bytes())
	if size == 0 || length < 0 || length > int64(r.block[items].Len()) {
		r.stream.fail(errBlock)
		return nil
	}
	r.block[lengths].Next(size)
	return r.block[items].Next(int(length))
}

func (r *Reader) readBlock() {
	for i := range r.block {
		if r.block[i].Len() > 0 {
			r.stream.fail(errBlock)
		}
	}
	if !r.skipMarks() {
		r.stream.fail(errMark)
	} else if errors.Is(r.stream.err, io.EOF) {
		r.stream.err = io.ErrUnexpectedEOF // a mark is written only with its block
	}
	r.left = r.stream.vlong()
	limit := max(r.limit, leastBlockLimit)
	for i := range r.block {
		r.expand(&r.block[i], r.stream.bytes(r.withinLimit(r.stream.vlong(), limit)), limit)
	}
}

func (r *Reader) expand(plain *bytes.Buffer, packed []byte, limit int) {
	if r.stream.err != nil {
		return
	}
	plain.Reset()
	r.packed.Reset(packed)
	err := r.decoder.Reset(&r.packed)
	if err == nil {
		r.bounded = io.LimitedReader{R: r.decoder, N: max(int64(limit), int64(limit)+1)} // the sum may overflow
		_, err = plain.ReadFrom(&r.bounded)
	}
	if err != nil {
		r.stream.fail(fmt.Errorf("damaged %s data: %w", r.header.Codec.Name, err))
	}
	r.withinLimit(int64(plain.Len()), limit)
}
