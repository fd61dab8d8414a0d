package perljob

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strconv"
	"unicode/utf8"

	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/record"
)

const (
	// UTF-8 never holds this byte, so Perl cuts a whole batch apart with split.
	endOfString = 0xFF
	// maxRepeated bounds the bytes that a batch's repeats stand for, so that Perl does not wait for a long run to end.
	maxRepeated = 4 * batchSize
)

// A feeder sends a script its input in batches. A mapper's is keys and values in turn. In a reducer's, each string
// has a count: 0 for a key, and for a value how often it comes in a row. That spares Perl a string for each repeat.
type feeder struct {
	w io.Writer
	// sameGroup is nil for a mapper, whose records are not grouped.
	sameGroup func(a, b []byte) bool
	// lenient replaces what is not UTF-8 instead of failing.
	lenient bool

	text     []byte
	counts   []uint32
	last     []byte // the last string of text
	repeated int
	frame    []byte
	key      []byte // of the current group
	records  int64
}

// A repeater passes over up to limit copies of its last record, and returns their number.
type repeater interface {
	SkipRepeats(limit int) int
}

func (f *feeder) feed(settings []string, in record.Reader) error {
	if err := f.send(settingsFrame, appendFields(make([]byte, headerSize), settings...)); err != nil {
		return err
	}
	repeats, _ := in.(repeater)
	for {
		r, err := in.Next()
		if err != nil {
			if errors.Is(err, io.EOF) {
				return f.finish()
			}
			return err
		}
		if f.sameGroup == nil {
			err = f.addPair(r)
		} else if err = f.addValue(r); err == nil && repeats != nil {
			n := repeats.SkipRepeats(maxRepeated / (len(r.Value) + 1))
			f.repeat(n)
			f.records += int64(n)
		}
		if f.records++; err == nil && (len(f.text) >= batchSize || f.repeated >= maxRepeated) {
			err = f.flush()
		}
		if err != nil {
			return err
		}
	}
}

func (f *feeder) addPair(r *record.Record) error {
	if r.Form == record.Line {
		f.text = append(strconv.AppendInt(f.text, r.Offset, 10), endOfString)
	} else if err := f.addString(r, r.Key); err != nil {
		return err
	}
	return f.addString(r, r.Value)
}

func (f *feeder) addValue(r *record.Record) error {
	if f.records == 0 || !bytes.Equal(f.key, r.Key) && !f.sameGroup(f.key, r.Key) {
		f.key, f.counts = append(f.key[:0], r.Key...), append(f.counts, 0)
		if err := f.addString(r, r.Key); err != nil {
			return err
		}
	} else if len(f.counts) > 0 && bytes.Equal(f.last, r.Value) {
		f.repeat(1)
		return nil
	}
	f.counts = append(f.counts, 1)
	return f.addString(r, r.Value)
}

// repeat adds the last value n more times.
func (f *feeder) repeat(n int) {
	f.counts[len(f.counts)-1] += uint32(n)
	f.repeated += n * (len(f.last) + 1)
}

func (f *feeder) addString(r *record.Record, text []byte) error {
	if !utf8.Valid(text) {
		if !f.lenient {
			return f.notText(r, text)
		}
		text = bytes.ToValidUTF8(text, []byte(string(utf8.RuneError)))
	}
	start := len(f.text)
	f.text = append(append(f.text, text...), endOfString)
	f.last = f.text[start : start+len(text)]
	return nil
}

func (f *feeder) notText(r *record.Record, text []byte) error {
	place := fmt.Sprintf("the task's record %d", f.records+1)
	if r.Form == record.Line {
		place = fmt.Sprintf("the line at byte %d", r.Offset)
	}
	return &job.Failure{Cause: job.BadInput, Message: fmt.Sprintf(
		"%s is not UTF-8, which a Perl job needs: %.60q; convert the input, with iconv for example, "+
			"or have such bytes replaced with -D %s=true", place, text, propReplaceInvalid)}
}

func (f *feeder) flush() error {
	frame := binary.BigEndian.AppendUint32(f.frame[:headerSize], uint32(4*len(f.counts)))
	for _, count := range f.counts {
		frame = binary.BigEndian.AppendUint32(frame, count)
	}
	frame = append(frame, f.text...)
	f.text, f.counts, f.repeated = f.text[:0], f.counts[:0], 0
	return f.send(batchFrame, frame)
}

// send keeps the frame's memory for the next one.
func (f *feeder) send(kind byte, frame []byte) error {
	f.frame = frame
	_, err := f.w.Write(seal(kind, frame))
	return err
}

func (f *feeder) finish() error {
	if len(f.text) > 0 {
		if err := f.flush(); err != nil {
			return err
		}
	}
	return f.send(endFrame, f.frame[:headerSize])
}
