package perljob

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/program"
	"github.com/hrun/hrun/internal/record"
)

// Perl ends a field with U+110000, U+110001 or U+110002, which are beyond Unicode. Their encodings are
// markPrefix and one of these bytes.
const (
	markPrefix    = "\xF4\x90\x80"
	keyMark       = 0x80
	valueMark     = 0x81
	partitionMark = 0x82
)

var errBeyondUnicode = &job.Failure{
	Cause: job.ProgramError, Message: "the script wrote a character beyond U+10FFFF, which cannot be stored as UTF-8",
}

// A drainer takes what a script writes and counts.
type drainer struct {
	task      program.Task
	out       record.Writer
	maxRecord int

	record   record.Record
	finished bool // the script said that it is done
}

// drain leaves it to the exit status to explain an output that stops short.
func (d *drainer) drain(stdout io.Reader) error {
	err := d.readFrames(bufio.NewReader(stdout))
	if errors.Is(err, errCutShort) {
		return nil
	}
	return err
}

var errCutShort = errors.New("cut short")

func (d *drainer) readFrames(r io.Reader) error {
	var header [headerSize]byte
	var body []byte
	for !d.finished {
		if _, err := io.ReadFull(r, header[:]); err != nil {
			return errCutShort
		}
		size := int(binary.BigEndian.Uint32(header[1:]))
		if size > d.maxRecord+2*batchSize {
			return d.tooLarge()
		}
		body = slices.Grow(body[:0], size)[:size]
		if _, err := io.ReadFull(r, body); err != nil {
			return errCutShort
		}
		d.task.Progress()
		if err := d.handle(header[0], body); err != nil {
			return err
		}
	}
	return nil
}

func (d *drainer) handle(kind byte, body []byte) error {
	switch kind {
	case pairsFrame:
		return d.writePairs(body)
	case counterFrame:
		return d.count(body)
	case endFrame:
		d.finished = true
		return nil
	}
	return errGarbled
}

func (d *drainer) writePairs(batch []byte) error {
	for len(batch) > 0 {
		var partition, key, value []byte
		var mark, last byte
		if key, mark, batch = cutField(batch); mark == partitionMark {
			partition = key
			key, mark, batch = cutField(batch)
		}
		if value, last, batch = cutField(batch); mark != keyMark || last != valueMark {
			return errBeyondUnicode
		}
		if len(key)+len(value) > d.maxRecord {
			return d.tooLarge()
		}
		d.record = record.Record{Key: key, Value: value}
		if err := d.write(partition); err != nil {
			return err
		}
	}
	return nil
}

func (d *drainer) write(partition []byte) error {
	if partition == nil {
		return d.out.Write(&d.record)
	}
	out, ok := d.out.(record.PartitionWriter)
	number, err := strconv.Atoi(string(partition))
	if !ok || err != nil {
		return errBeyondUnicode
	}
	return out.WritePartition(number, &d.record)
}

// cutField returns the first field and its mark, which is zero if there is none.
func cutField(batch []byte) (field []byte, mark byte, rest []byte) {
	for end := 0; ; end++ {
		skip := bytes.IndexByte(batch[end:], markPrefix[0])
		if end += skip; skip < 0 || end+len(markPrefix) >= len(batch) {
			return nil, 0, nil
		}
		if string(batch[end:end+len(markPrefix)]) == markPrefix {
			return batch[:end], batch[end+len(markPrefix)], batch[end+len(markPrefix)+1:]
		}
	}
}

func (d *drainer) count(body []byte) error {
	fields, err := parseFields(body)
	if err != nil || len(fields) != 3 {
		return errGarbled
	}
	amount, err := strconv.ParseInt(fields[2], 10, 64)
	if err != nil {
		return &job.Failure{Cause: job.ProgramError, Message: fmt.Sprintf(
			"the counter %q was increased by %s, which does not fit in 64 bits", fields[1], fields[2])}
	}
	return d.task.Count(fields[0], fields[1], amount)
}

func (d *drainer) tooLarge() error {
	return &job.Failure{Cause: job.ProgramError, Message: fmt.Sprintf(
		"the script wrote a record of more than %d bytes; raise the limit with -D %s", d.maxRecord, job.PropMaxRecord)}
}
