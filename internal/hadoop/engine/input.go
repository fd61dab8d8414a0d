package engine

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/hrun/hrun/internal/hadoop"
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/record"
)

// An inputReader reads a map's input in Streaming's rawbytes, which alone leaves every byte as it was.
type inputReader struct {
	in        *bufio.Reader
	maxRecord int
	pairs     bool   // keys are Text, not offsets
	separator []byte // of key-value lines

	key, value []byte
	record     record.Record
}

func newInputReader(spec *job.Spec, in *bufio.Reader) *inputReader {
	p := spec.Properties.Read()
	r := &inputReader{in: in, maxRecord: p.MaxRecord(), pairs: inputKind(spec) == sequenceInput}
	if inputIs(spec, "keyvalue") {
		r.separator = []byte{byte([]rune(p.String("mapreduce.input.keyvaluelinerecordreader.key.value.separator", "\t"))[0])}
	}
	return r
}

func (r *inputReader) Next() (_ *record.Record, err error) {
	if _, err := r.in.Peek(1); err != nil {
		return nil, err
	}
	if r.key, err = r.frame(r.key); err == nil {
		r.value, err = r.frame(r.value)
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || err == nil && !r.pairs && len(r.key) != 8 {
		err = errors.New("the input from Hadoop is cut short, or is not rawbytes")
	}
	if err != nil {
		return nil, err
	}
	switch text := withoutLength(r.value); {
	case r.pairs:
		r.record = record.Record{Key: withoutLength(r.key), Value: text}
	case r.separator != nil:
		key, value, found := bytes.Cut(text, r.separator)
		if r.record = (record.Record{Key: key, Value: value}); !found {
			r.record.Form = record.Bare
		}
	default:
		r.record = record.Record{Value: text, Form: record.Line, Offset: int64(binary.BigEndian.Uint64(r.key))}
	}
	return &r.record, nil
}

func (r *inputReader) frame(buffer []byte) ([]byte, error) {
	head, err := r.in.Peek(4)
	if err != nil {
		return nil, err
	}
	const longestLength = 5
	n := int(binary.BigEndian.Uint32(head))
	if n > r.maxRecord+longestLength {
		return nil, fmt.Errorf("the input has a record of more than %d bytes; to allow that, raise %s", r.maxRecord, job.PropMaxRecord)
	}
	_, _ = r.in.Discard(4)
	buffer = slices.Grow(buffer[:0], n)[:n]
	_, err = io.ReadFull(r.in, buffer)
	return buffer, err
}

// withoutLength drops the variable-length number that begins a serialized Text.
func withoutLength(text []byte) []byte {
	size := 1
	if len(text) > 0 && int8(text[0]) < -112 {
		size = -111 - int(int8(text[0]))
	}
	return text[min(size, len(text)):]
}

// currentChunk is the split that Hadoop's variables describe, and its rank among the job's.
func currentChunk() (job.Chunk, []byte) {
	number := func(name string) int64 {
		n, _ := strconv.ParseInt(os.Getenv(name), 10, 64)
		return n
	}
	uri := os.Getenv("mapreduce_map_input_file")
	chunk := job.Chunk{Path: strings.TrimPrefix(uri, "file:"), Start: number("mapreduce_map_input_start"), Length: number("mapreduce_map_input_length")}
	index, name := whichInput(hadoop.SplitList(os.Getenv("mapreduce_input_fileinputformat_inputdir")), uri)
	chunk.Input = index
	rank := appendEscaped(appendOrdinal(nil, int64(index)), []byte(name))
	return chunk, appendOrdinal(append(rank, fieldEnd), chunk.Start)
}

// whichInput finds the input that names a file most closely, and the end of its path that tells it from the others there.
func whichInput(patterns []string, uri string) (index int, name string) {
	_, file := hadoop.SplitURI(uri)
	for named := file; len(named) > 1; named = path.Dir(named) {
		for i, uri := range patterns {
			_, pattern := hadoop.SplitURI(uri)
			if matches, _ := path.Match(strings.ReplaceAll(pattern, "[!", "[^"), named); matches || pattern == named {
				fixed := cmp.Or(strings.IndexAny(pattern, `*?[\`)+1, len(pattern)+1) - 1
				return i, file[fixed:]
			}
		}
	}
	return 0, file
}
