package sequencefile

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io"
	"math"

	"github.com/hrun/hrun/internal/format/compression"
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/record"
)

// syncInterval is Hadoop's distance between marks, outside blocks.
const syncInterval = 100 << 10

// A Writer makes a file. A record that does not fit its classes gives a *job.Failure.
type Writer struct {
	format    Format
	blockSize int
	w         io.Writer
	encoder   compression.Encoder
	mark      []byte // nil until the header is written

	block   [blockParts][]byte
	count   int64        // records in block
	packed  bytes.Buffer // what pack returned last
	pending []byte       // all that follows the last mark
}

// NewWriter starts a file on w, which needs no buffer. A block ends once it has blockSize bytes.
func NewWriter(w io.Writer, format Format, blockSize int) *Writer {
	writer := &Writer{format: format, blockSize: blockSize, w: w}
	if format.Codec != nil {
		writer.encoder = format.Codec.NewEncoder()
	}
	return writer
}

// Write adds a record.
func (w *Writer) Write(r *record.Record) error {
	if err := w.put(keyLengths, keys, r.Key, w.format.Key, "key"); err != nil {
		return err
	}
	if err := w.put(valueLengths, values, r.Value, w.format.Value, "value"); err != nil {
		return err
	}
	w.count++
	size := len(w.block[keys]) + len(w.block[values])
	if size > math.MaxInt32/2 { // half, as compression may make it grow
		return &job.Failure{Cause: job.ProgramError, Message: "a SequenceFile cannot hold a record or block of 1 GiB"}
	}
	if w.format.Blocks {
		if size >= w.blockSize || w.count >= int64(w.blockSize) {
			return w.writeBlock()
		}
		return nil
	}
	return w.writeAlone()
}

func (w *Writer) put(lengths, items int, text []byte, class *Class, role string) error {
	data, ok := class.encode(w.block[items], text)
	if !ok {
		return &job.Failure{Cause: job.ProgramError, Message: fmt.Sprintf(
			"the %s %.80q cannot be written as %s; mend the program, or name another class with -D mapreduce.job.output.%[1]s.class",
			role, text, class.shortName())}
	}
	w.block[lengths] = appendVLong(w.block[lengths], int64(len(data)-len(w.block[items])))
	w.block[items] = data
	return nil
}

func (w *Writer) emptyBlock() {
	for i := range w.block {
		w.block[i] = w.block[i][:0]
	}
	w.count = 0
}

func (w *Writer) pack(plain []byte) ([]byte, error) {
	if w.encoder == nil {
		return plain, nil
	}
	w.packed.Reset()
	w.encoder.Reset(&w.packed)
	if _, err := w.encoder.Write(plain); err != nil {
		return nil, err
	}
	err := w.encoder.Close()
	return w.packed.Bytes(), err
}

func (w *Writer) writeAlone() error {
	key := w.block[keys]
	value, err := w.pack(w.block[values])
	if err != nil {
		return err
	}
	w.pending = binary.BigEndian.AppendUint32(w.pending, uint32(len(key)+len(value)))
	w.pending = binary.BigEndian.AppendUint32(w.pending, uint32(len(key)))
	w.pending = append(append(w.pending, key...), value...)
	if w.emptyBlock(); len(w.pending) < syncInterval {
		return nil
	}
	return w.flush()
}

func (w *Writer) writeBlock() error {
	w.pending = appendVLong(w.pending, w.count)
	for _, plain := range w.block {
		packed, err := w.pack(plain)
		if err != nil {
			return err
		}
		w.pending = append(appendVLong(w.pending, int64(len(packed))), packed...)
	}
	w.emptyBlock()
	return w.flush()
}

// flush writes what is pending, after the header or a mark.
func (w *Writer) flush() error {
	before := w.mark
	if w.mark == nil {
		// Hadoop's mark is random. This one gives equal files for equal records, yet differs from that of
		// another file that is stored in a value.
		sum := sha256.Sum256(w.pending)
		w.mark = append([]byte(escape), sum[:syncSize]...)
		if before = w.format.appendHeader(nil, sum[:syncSize]); w.format.Blocks && len(w.pending) > 0 {
			before = append(before, w.mark...)
		}
	}
	_, err := w.w.Write(before)
	if err == nil {
		_, err = w.w.Write(w.pending)
	}
	w.pending = w.pending[:0]
	return err
}

// Close finishes the file, and leaves the writer open.
func (w *Writer) Close() error {
	switch {
	case w.count > 0:
		return w.writeBlock()
	case w.mark == nil || len(w.pending) > 0:
		return w.flush()
	}
	return nil
}
