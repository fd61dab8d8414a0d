package shuffle

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/hrun/hrun/internal/codec"
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/order"
	"github.com/hrun/hrun/internal/record"
)

// A row is a record that owns its bytes. Its partition is chosen-1 if chosen is set.
type row struct {
	key, value string
	form       record.Form
	chosen     int
}

func (r row) record() *record.Record {
	return &record.Record{Key: []byte(r.key), Value: []byte(r.value), Form: r.form}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newOrder(t testing.TB, p job.Properties) *order.Order {
	t.Helper()
	o, err := order.New(p)
	check(t, err)
	return o
}

// model is the shuffle at its plainest.
func model(config Config, maps [][]row) [][]row {
	c := config.withDefaults()
	parts := make([][]row, c.filePartitions())
	for _, r := range slices.Concat(maps...) {
		partition := r.chosen - 1
		if r.chosen == 0 {
			partition = c.Order.PartitionOf([]byte(r.key), []byte(r.value), len(parts))
		}
		r.chosen = 0
		parts[partition] = append(parts[partition], r)
	}
	for _, part := range parts {
		slices.SortStableFunc(part, func(a, b row) int { return c.Order.Cmp([]byte(a.key), []byte(b.key)) })
	}
	return parts
}

// isLine says whether WriteShortLines can give the row.
func (r row) isLine() bool {
	return r.chosen == 0 && len(r.key)+len(r.value)+2 <= shortLine && !strings.ContainsAny(r.key, "\t\n")
}

func writeLines(s *Sorter, rows []row) error {
	var block []byte
	var want Volume
	for _, r := range rows {
		if block = append(block, r.key...); r.form == record.Pair {
			block = append(append(block, '\t'), r.value...)
		}
		block = append(block, '\n')
		want = Volume{want.Records + 1, want.KeyBytes + int64(len(r.key)), want.ValueBytes + int64(len(r.value))}
	}
	rest, got, err := s.WriteShortLines(block, record.Bare)
	if err == nil && (len(rest) > 0 || got != want) {
		err = fmt.Errorf("%d bytes are left after %+v, want none after %+v", len(rest), got, want)
	}
	return err
}

func write(s *Sorter, rows []row) error {
	for i := 0; i < len(rows); i++ {
		var err error
		switch r := rows[i]; {
		case i%50 == 7 && r.isLine():
			var lines []row
			for ; i < len(rows) && len(lines) < 300 && rows[i].isLine(); i++ {
				lines = append(lines, rows[i])
			}
			i--
			err = writeLines(s, lines)
		case r.chosen > 0:
			err = s.WritePartition(r.chosen-1, r.record())
		case r.value == "1" && r.form == record.Pair && len(r.key)%2 == 0:
			err = s.Tally([][]byte{[]byte(r.key + "what follows the key")[:len(r.key)]})
		default:
			err = s.Write(r.record())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func sortMap(t testing.TB, c Config, path string, rows []row) job.MapOutput {
	t.Helper()
	s := NewSorter(c)
	defer s.Close()
	check(t, write(s, rows))
	output, err := s.Finish(path)
	check(t, err)
	return output
}

func sortMaps(t testing.TB, c Config, maps [][]row) (files []MapFile, samples []job.Sample) {
	t.Helper()
	dir := t.TempDir()
	for i, rows := range maps {
		files = append(files, MapFile{i, filepath.Join(dir, strconv.Itoa(i))})
		samples = append(samples, sortMap(t, c, files[i].Path, rows).Samples...)
	}
	return files, samples
}

// The ways in which a map's file reaches a reducer.
var routes = []func(g *Gatherer, file MapFile) error{
	(*Gatherer).AddLocal,
	func(g *Gatherer, file MapFile) error {
		data, err := os.ReadFile(file.Path)
		if err != nil {
			return err
		}
		return g.AddCopy(file.Map, bytes.NewReader(data), int64(len(data)))
	},
	func(g *Gatherer, file MapFile) error {
		var stream bytes.Buffer
		if err := Send(&stream, *g.config, g.selection, []MapFile{file}); err != nil {
			return err
		}
		return g.Receive(&stream, []int{file.Map})
	},
}

// reduce returns what a reducer reads, up to any error. Maps arrive last first, each by the next route.
func reduce(c Config, sel Selection, files []MapFile, route int) ([]row, error) {
	g := NewGatherer(c, serialised(sel))
	defer g.Close()
	for i, file := range slices.Backward(files) {
		if err := routes[(route+i)%len(routes)](g, file); err != nil {
			return nil, err
		}
	}
	segments, err := g.Segments()
	if err != nil {
		return nil, err
	}
	m, err := Merge(c, serialised(sel), serialised(segments))
	if err != nil {
		return nil, err
	}
	defer m.Close()
	return readAll(m)
}

func serialised[T any](value T) (copied T) {
	if err := codec.Unmarshal(codec.Marshal(value), &copied); err != nil {
		panic(err)
	}
	return copied
}

func readAll(in record.Reader) (rows []row, err error) {
	for {
		r, err := in.Next()
		if errors.Is(err, io.EOF) {
			return rows, nil
		} else if err != nil {
			return rows, err
		}
		rows = append(rows, row{key: string(r.Key), value: string(r.Value), form: r.Form})
		if m, ok := in.(*Merger); ok {
			rows = append(rows, slices.Repeat(rows[len(rows)-1:], m.SkipRepeats(len(rows)%5))...)
		}
	}
}

// shuffled returns what every reducer reads.
func shuffled(t testing.TB, c Config, maps [][]row) [][]row {
	t.Helper()
	c.Scratch, c.Maps = t.TempDir(), len(maps)
	files, samples := sortMaps(t, c, maps)
	boundaries := serialised(Boundaries(c, serialised(samples)))
	parts := make([][]row, c.Partitions)
	for p := range parts {
		var err error
		parts[p], err = reduce(c, Select(c, p, boundaries), files, p)
		check(t, err)
	}
	if left, _ := os.ReadDir(c.Scratch); len(left) > 0 {
		t.Errorf("left in scratch: %v", left)
	}
	return parts
}

func sameParts(t testing.TB, got, want [][]row) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("%d partitions, want %d", len(got), len(want))
	}
	for p := range want {
		for i := range min(len(got[p]), len(want[p])) {
			if got[p][i] != want[p][i] {
				t.Fatalf("partition %d, record %d is %.200s, want %.200s", p, i,
					fmt.Sprintf("%#v", got[p][i]), fmt.Sprintf("%#v", want[p][i]))
			}
		}
		if len(got[p]) != len(want[p]) {
			t.Fatalf("partition %d has %d records, want %d", p, len(got[p]), len(want[p]))
		}
	}
}

func wantFailure(t testing.TB, err error, cause job.Cause) job.Failure {
	t.Helper()
	var f *job.Failure
	if !errors.As(err, &f) || f.Cause != cause {
		t.Fatalf("error is %#v, want a failure of cause %q", err, cause)
	}
	return *f
}

// sum folds whole numbers, and passes other values.
type sum struct{}

func (sum) Sums() {}

func (sum) Fold(state []byte, r *record.Record) ([]byte, error) {
	n, err := strconv.ParseInt(string(r.Value), 10, 64)
	if err != nil {
		return state, ErrNoFold
	}
	if len(state) > 0 {
		total, _ := strconv.ParseInt(string(state), 10, 64)
		n += total
	}
	return strconv.AppendInt(state[:0], n, 10), nil
}

// join folds values into one, so it shows their order.
type join struct{}

func (join) Fold(state []byte, r *record.Record) ([]byte, error) {
	return append(state, r.Value...), nil
}

// foldRows folds the sorted rows of each key.
func foldRows(f Folder, rows []row) (folded []row) {
	for i := 0; i < len(rows); {
		var state []byte
		key, some := rows[i].key, false
		for ; i < len(rows) && rows[i].key == key; i++ {
			var err error
			if state, err = f.Fold(state, rows[i].record()); err != nil {
				folded = append(folded, rows[i])
			}
			some = some || err == nil
		}
		if some {
			folded = append(folded, row{key: key, value: string(state)})
		}
	}
	return folded
}

// combineWith makes a combiner of a function of all its input.
func combineWith(change func([]row) []row) func(record.Reader, record.Writer) error {
	return func(in record.Reader, out record.Writer) error {
		rows, err := readAll(in)
		for _, r := range change(rows) {
			err = errors.Join(err, out.Write(r.record()))
		}
		return err
	}
}
