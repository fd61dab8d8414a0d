package attempt

import (
	"cmp"
	"math/bits"
	"strings"

	"github.com/hrun/hrun/internal/format"
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/record"
	"github.com/hrun/hrun/internal/shuffle"
)

// The readers and writers here stand between programs and their data. They count records, note
// progress, and fail the attempt on an error even if the program ignores it.

type splitReader struct {
	attempt *attempt
	input   *format.Input
}

func (s splitReader) Next() (*record.Record, error) {
	r, err := s.input.Next()
	if err != nil {
		return nil, s.attempt.readFailed(err, job.StorageError)
	}
	return r, s.attempt.pulse.beat()
}

func (s splitReader) Lines() (format.LineBlocks, bool) {
	blocks, ok := s.input.Lines()
	return blockReader{s.attempt, blocks}, ok
}

type blockReader struct {
	attempt *attempt
	blocks  format.LineBlocks
}

func (b blockReader) NextBlock() ([]byte, error) {
	block, err := b.blocks.NextBlock()
	if err != nil {
		return nil, b.attempt.readFailed(err, job.StorageError)
	}
	return block, b.attempt.pulse.beat()
}

type countedReader struct {
	attempt *attempt
	in      record.Reader
	records int64
}

func (c *countedReader) Next() (*record.Record, error) {
	r, err := c.in.Next()
	if err != nil {
		return nil, c.attempt.readFailed(err, job.BadNode)
	}
	c.records++
	return r, c.attempt.pulse.beat()
}

type countedWriter struct {
	attempt *attempt
	out     record.Writer
	records int64
}

func (c *countedWriter) Write(r *record.Record) error {
	c.records++
	return c.attempt.wrote(c.out.Write(r))
}

func (a *attempt) wrote(err error) error {
	if err == nil && a.pulse.state.Load() == beaten {
		return nil
	}
	return a.settle(err)
}

// settle is kept apart so that wrote can be inlined.
func (a *attempt) settle(err error) error { return cmp.Or(a.fail(err), a.pulse.beat()) }

type sortWriter struct {
	attempt                       *attempt
	sorter                        *shuffle.Sorter
	records, keyBytes, valueBytes int64 // the bytes as Text, but for the first of each length
}

func (w *sortWriter) Write(r *record.Record) error {
	w.count(r)
	return w.attempt.wrote(w.sorter.Write(r))
}

func (w *sortWriter) WritePartition(partition int, r *record.Record) error {
	w.count(r)
	return w.attempt.wrote(w.sorter.WritePartition(partition, r))
}

func (w *sortWriter) Tally(keys [][]byte) error {
	var size int64
	for _, key := range keys {
		size += textSize(key)
	}
	w.records, w.keyBytes, w.valueBytes = w.records+int64(len(keys)), w.keyBytes+size, w.valueBytes+int64(len(keys))
	return w.attempt.wrote(w.sorter.Tally(keys))
}

func (w *sortWriter) WriteShortLines(block []byte, tabless record.Form) ([]byte, error) {
	rest, v, err := w.sorter.WriteShortLines(block, tabless)
	w.records, w.keyBytes, w.valueBytes = w.records+v.Records, w.keyBytes+v.KeyBytes, w.valueBytes+v.ValueBytes
	return rest, w.attempt.wrote(err)
}

func (w *sortWriter) count(r *record.Record) {
	w.records++
	w.keyBytes += textSize(r.Key)
	w.valueBytes += textSize(r.Value)
}

func textSize(text []byte) int64 {
	if len(text) < 128 {
		return int64(len(text))
	}
	return int64(len(text) + (bits.Len(uint(len(text)))+7)/8)
}

var fixedSizes = map[string]int64{"IntWritable": 4, "LongWritable": 8, "FloatWritable": 4, "DoubleWritable": 8}

// serializedBytes is what the records would take in Hadoop, by the classes that the properties name.
func (w *sortWriter) serializedBytes() int64 {
	p := w.attempt.Spec.Properties
	size := func(class string, asText int64) int64 {
		if fixed, ok := fixedSizes[class[strings.LastIndexByte(class, '.')+1:]]; ok {
			return fixed * w.records
		}
		return asText + w.records
	}
	return size(p[job.PropKeyClass], w.keyBytes) + size(cmp.Or(p[propMapValueClass], p[propOutputValueClass]), w.valueBytes)
}
