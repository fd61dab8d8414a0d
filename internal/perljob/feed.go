package perljob

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"unicode/utf8"

	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/record"
)

// UTF-8 holds neither byte, so Perl cuts a whole batch apart with split.
const (
	fieldSeparator = 0xFF
	groupSeparator = 0xFE
)

// A feeder sends a script its input in batches.
type feeder struct {
	w io.Writer
	// sameGroup is nil for a mapper, whose records are not grouped.
	sameGroup func(a, b []byte) bool
	// lenient replaces what is not UTF-8 instead of failing.
	lenient bool

	frame   []byte
	kind    byte
	key     []byte // of the current group
	records int64
}

func (f *feeder) feed(settings []string, in record.Reader) error {
	f.frame, f.kind = appendFields(make([]byte, headerSize, 2*batchSize), settings...), settingsFrame
	if err := f.flush(); err != nil {
		return err
	}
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
		} else {
			err = f.addValue(r)
		}
		if err == nil && len(f.frame) >= batchSize {
			err = f.flush()
		}
		if err != nil {
			return err
		}
		f.records++
	}
}

func (f *feeder) addPair(r *record.Record) error {
	f.separate(fieldSeparator)
	if r.Form == record.Line {
		f.frame = strconv.AppendInt(f.frame, r.Offset, 10)
	} else if err := f.addText(r, r.Key); err != nil {
		return err
	}
	f.frame = append(f.frame, fieldSeparator)
	return f.addText(r, r.Value)
}

func (f *feeder) addValue(r *record.Record) error {
	if f.records == 0 || !bytes.Equal(f.key, r.Key) && !f.sameGroup(f.key, r.Key) {
		f.key = append(f.key[:0], r.Key...)
		f.separate(groupSeparator)
		if err := f.addText(r, r.Key); err != nil {
			return err
		}
	} else if len(f.frame) == headerSize {
		f.kind = continuedFrame
	}
	f.frame = append(f.frame, fieldSeparator)
	return f.addText(r, r.Value)
}

func (f *feeder) separate(separator byte) {
	if len(f.frame) > headerSize {
		f.frame = append(f.frame, separator)
	}
}

func (f *feeder) addText(r *record.Record, text []byte) error {
	if !utf8.Valid(text) {
		if !f.lenient {
			return f.notText(r, text)
		}
		text = bytes.ToValidUTF8(text, []byte(string(utf8.RuneError)))
	}
	f.frame = append(f.frame, text...)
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
	_, err := f.w.Write(seal(f.kind, f.frame))
	f.frame, f.kind = f.frame[:headerSize], batchFrame
	return err
}

func (f *feeder) finish() error {
	if len(f.frame) > headerSize {
		if err := f.flush(); err != nil {
			return err
		}
	}
	f.kind = endFrame
	return f.flush()
}
