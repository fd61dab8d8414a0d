package shuffle

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/order"
	"github.com/hrun/hrun/internal/record"
)

// numbered returns rows with distinct keys, out of order.
func numbered(count int) []row {
	rows := make([]row, count)
	for i := range rows {
		rows[i] = row{key: fmt.Sprint(mix(uint64(i)) >> 20), value: fmt.Sprint(i)}
	}
	return rows
}

func finish(t *testing.T, c Config, rows []row) (spilled int64, err error) {
	c.Scratch = t.TempDir()
	s := NewSorter(c)
	defer s.Close()
	if err = write(s, rows); err == nil {
		_, err = s.Finish(filepath.Join(c.Scratch, "map"))
	}
	return s.Spilled(), err
}

func TestOrderHoldsWhenKeysStopAndStartRepeating(t *testing.T) {
	repeats := slices.Repeat([]row{{key: "a", value: "1"}, {key: "b", value: "1"}, {key: "a", value: "2"}, {key: "a", value: "2"}}, 20)
	maps := [][]row{slices.Concat(repeats, numbered(14_000), repeats, numbered(6000), repeats)}
	for _, memory := range []int64{1 << 20, 16 << 20} {
		c := Config{Partitions: 3, Memory: memory}
		sameParts(t, shuffled(t, c, maps), model(c, maps))
	}
}

func TestRepeatsAndFoldedValuesNeedNoSpill(t *testing.T) {
	const count = 30_000
	var same, varied []row
	for i := range count {
		same = append(same, row{key: strings.Repeat("k", i%40), value: strings.Repeat("1", i%40%7)})
		varied = append(varied, row{key: same[i].key, value: fmt.Sprint(i)})
	}
	c := Config{Partitions: 2, Memory: 64 << 10}
	if spilled, err := finish(t, c, same); err != nil || spilled != count {
		t.Errorf("repeats: %d records written, %v", spilled, err)
	}
	if spilled, err := finish(t, c, varied); err != nil || spilled < 2*count {
		t.Errorf("varied values: %d records written, %v", spilled, err)
	}
	c.Fold = sum{}
	if spilled, err := finish(t, c, varied); err != nil || spilled != 40 {
		t.Errorf("folded: %d records written, %v", spilled, err)
	}
}

func TestTallyWritesOnes(t *testing.T) {
	var text []byte
	var rows []row
	for i := range 3000 {
		rows = append(rows, row{key: strings.Repeat("ab", 10)[:i*i%19] + "\x00"[:i%2], value: "1"})
		text = append(text, rows[i].key+" "...)
	}
	for _, memory := range []int64{1, 1 << 20} {
		c := Config{Partitions: 1, Scratch: t.TempDir(), Memory: memory}
		s := NewSorter(c)
		var keys [][]byte
		for rest := text; len(rest) > 0; rest = rest[bytes.IndexByte(rest, ' ')+1:] {
			keys = append(keys, rest[:bytes.IndexByte(rest, ' ')])
		}
		check(t, s.Tally(keys))
		file := MapFile{Path: filepath.Join(c.Scratch, "map")}
		_, err := s.Finish(file.Path)
		s.Close()
		check(t, err)
		got, err := reduce(c, Selection{}, []MapFile{file}, 0)
		check(t, err)
		sameParts(t, [][]row{got}, model(c, [][]row{rows}))
	}
}

func TestACombinerStartsOnceForEachSpillAndReadsKeysInOrder(t *testing.T) {
	starts := 0
	c := Config{Partitions: 50, Combine: combineWith(func(rows []row) []row {
		starts++
		if !slices.IsSortedFunc(rows, func(a, b row) int { return strings.Compare(a.key, b.key) }) {
			t.Error("the combiner's input is not sorted")
		}
		return rows
	})}
	for _, run := range []struct{ rows, memory, fewest, most int }{{0, 1 << 20, 0, 0}, {2000, 4 << 20, 1, 1}, {2000, 256 << 10, 3, 9}} {
		starts, c.Memory = 0, int64(run.memory)
		if _, err := finish(t, c, numbered(run.rows)); err != nil || starts < run.fewest || starts > run.most {
			t.Errorf("%+v: %d starts, %v", run, starts, err)
		}
	}
}

func TestACombinersOutputIsPartitionedAndSortedAgain(t *testing.T) {
	shorten := func(rows []row) []row {
		rows = slices.Clone(rows)
		for i := range rows {
			rows[i].key = rows[i].key[len(rows[i].key)-3:]
			rows[i].value = ""
		}
		slices.Reverse(rows)
		return rows
	}
	rows := numbered(1500)
	for _, o := range []*order.Order{nil, newOrder(t, job.Properties{job.PropComparatorOptions: "-r", job.PropPartitionOptions: "-k1.1,1.2"})} {
		for _, memory := range []int64{16 << 10, 1 << 20} {
			c := Config{Order: o, Partitions: 4, Memory: memory, Combine: combineWith(shorten)}
			sameParts(t, shuffled(t, c, [][]row{rows}), model(c, [][]row{shorten(rows)}))
		}
	}
}

func TestACombinerMayStopEarlyOrWriteFromAnotherGoroutine(t *testing.T) {
	c := Config{Partitions: 2, Combine: func(in record.Reader, out record.Writer) error {
		written := make(chan error)
		go func() { written <- out.Write(row{key: "summary"}.record()) }()
		_, err := in.Next()
		return errors.Join(err, <-written)
	}}
	rows := []row{{key: "a", chosen: 1}, {key: "b", chosen: 1}, {key: "c", chosen: 2}, {key: "d", chosen: 2}}
	sameParts(t, shuffled(t, c, [][]row{rows}), [][]row{{{key: "summary"}}, {{key: "summary"}}})
}

type failingFolder struct{ err error }

func (f failingFolder) Fold([]byte, *record.Record) ([]byte, error) { return nil, f.err }

func TestErrorsOfTheCallersFunctionsEndTheSort(t *testing.T) {
	for name, c := range map[string]Config{
		"Combine": {Combine: func(record.Reader, record.Writer) error { return context.Canceled }},
		"Fold":    {Fold: failingFolder{context.Canceled}},
		"Err":     {Err: func() error { return context.Canceled }},
	} {
		for _, c.Memory = range []int64{1, 1 << 20} {
			if _, err := finish(t, c, numbered(500)); !errors.Is(err, context.Canceled) {
				t.Errorf("%s: error is %v", name, err)
			}
		}
	}
}

func TestBadRecordsAreTheProgramsFault(t *testing.T) {
	negative := &order.Order{Partition: func(_, _ []byte, _ int) int { return -1 }}
	for message, bad := range map[string]struct {
		config Config
		row    row
	}{
		"partition 3; with 3 reducers": {Config{Partitions: 3}, row{chosen: 4}},
		"partition -1":                 {Config{Partitions: 3, Order: negative}, row{}},
		"--total-order":                {Config{Partitions: 3, TotalOrder: true}, row{chosen: 1}},
		job.PropMaxRecord:              {Config{MaxRecord: 4}, row{key: "four", value: "1"}},
	} {
		_, err := finish(t, bad.config, []row{bad.row})
		if f := wantFailure(t, err, job.ProgramError); !strings.Contains(f.Message, message) {
			t.Errorf("%q does not say %q", f.Message, message)
		}
	}
}

func TestConfigureReadsTheSpec(t *testing.T) {
	spec := &job.Spec{Maps: 2, Reducers: 3, Properties: job.Properties{
		job.PropTotalOrder: "true", job.PropCompressShuffle: "true", job.PropMaxRecord: "99",
	}}
	c, err := Configure(spec)
	if err != nil || c.Maps != 2 || c.Partitions != 3 || !c.TotalOrder || !c.Compress || c.MaxRecord != 99 {
		t.Errorf("%+v, %v", c, err)
	}
	for name, value := range map[string]string{job.PropPartitionOptions: "-k1,1", "num.key.fields.for.partition": "1"} {
		spec.Properties = job.Properties{job.PropTotalOrder: "true", name: value}
		if _, err := Configure(spec); err == nil {
			t.Errorf("a total order with %s is accepted", name)
		}
	}
}

func TestStreamingHashesBytesAsTheyAre(t *testing.T) {
	c, err := Configure(&job.Spec{Streaming: true, Properties: job.Properties{job.PropKeyClass: "org.apache.hadoop.io.BytesWritable"}})
	check(t, err)
	if got := c.Order.PartitionOf([]byte("ab"), nil, 10_000); got != (31+'a')*31+'b' {
		t.Errorf("partition is %d", got)
	}
}
