package builtin

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/record"
)

// each calls f for every record of in.
func each(in record.Reader, f func(*record.Record) error) error {
	for {
		r, err := in.Next()
		if err != nil {
			return ignoreEOF(err)
		}
		if err := f(r); err != nil {
			return err
		}
	}
}

func ignoreEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// A group takes the records of one key, one at a time, so that they need not fit in memory.
type group interface {
	add(r *record.Record) error
	// finish writes the result and readies the group for another key.
	finish(key []byte) error
}

// reduce gives g each run of records whose keys are the same, and finishes it with the first of those keys.
func reduce(in record.Reader, same func(a, b []byte) bool, g group) error {
	var key []byte
	started := false
	err := each(in, func(r *record.Record) error {
		if started && same(key, r.Key) {
			return g.add(r)
		}
		if started {
			if err := g.finish(key); err != nil {
				return err
			}
		}
		key, started = append(key[:0], r.Key...), true
		return g.add(r)
	})
	if err != nil || !started {
		return err
	}
	return g.finish(key)
}

// cutAtTab makes a record of a line, as if a command had printed it.
func cutAtTab(line []byte) record.Record {
	if tab := bytes.IndexByte(line, '\t'); tab >= 0 {
		return record.Record{Key: line[:tab], Value: line[tab+1:]}
	}
	return record.Record{Key: line, Form: record.Bare}
}

// appendText adds a record as one line, without its end.
func appendText(text []byte, r *record.Record, separator string) []byte {
	text = append(text, r.Key...)
	if r.Form == record.Pair {
		text = append(text, separator...)
	}
	return append(text, r.Value...)
}

// rejoined undoes cutAtTab, so that a mapper that follows a command sees the command's lines whole.
type rejoined struct {
	in   record.Reader
	line record.Record
}

func (j *rejoined) Next() (*record.Record, error) {
	r, err := j.in.Next()
	if err != nil {
		return nil, err
	}
	j.line = record.Record{Value: appendText(j.line.Value[:0], r, "\t"), Form: record.Line}
	return &j.line, nil
}

// input returns what a mapper that works on lines should read.
func (r request) input(in record.Reader) record.Reader {
	if r.followsCommand() {
		return &rejoined{in: in}
	}
	return in
}

// A valueError says what is wrong with a record.
type valueError string

func (e valueError) Error() string { return string(e) }

// badRecord adds the record at fault to a valueError, and leaves any other error as it is.
func badRecord(name string, r *record.Record, problem error) error {
	if _, ok := errors.AsType[valueError](problem); !ok {
		return problem
	}
	if errors.Is(problem, errNoValue) && bytes.ContainsRune(r.Key, '\t') {
		problem = errors.New("all of it is the key; the number must come after the fields that are sorted or partitioned by")
	}
	shown := record.Record{Key: abridge(r.Key), Value: abridge(r.Value), Form: r.Form}
	message := fmt.Sprintf("%s cannot use the record %q: %v", name, appendText(nil, &shown, "\t"), problem)
	if len(r.Key)+len(r.Value) == 0 {
		message = name + " cannot use a blank line; drop those with one more mapper, --mapper 'awk NF'"
	}
	return &job.Failure{Cause: job.ProgramError, Message: message}
}

func abridge(text []byte) []byte {
	const most = 100
	if len(text) > most {
		return append(text[:most:most], "..."...)
	}
	return text
}
