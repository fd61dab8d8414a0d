package engine

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/order"
	"github.com/hrun/hrun/internal/record"
)

func TestTokensHashToTheirPartition(t *testing.T) {
	s := &Submission{task: taskFile{Spec: job.Spec{Reducers: 1, Properties: job.Properties{}}}}
	hadoop, err := order.New(s.properties())
	if err != nil {
		t.Fatal(err)
	}
	for _, n := range []int{1, 2, 31, 961, job.MaxReducers} {
		for partition := range n {
			if got := hadoop.PartitionOf(append(appendToken(nil, partition, n), "a.key"...), nil, n); got != partition {
				t.Fatalf("partition %d of %d goes to %d", partition, n, got)
			}
		}
	}
}

func TestSortedLinesAreSortedRecords(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	text := func() (data []byte) {
		const alphabet = "\x00\x01\x02\t\n\r\x0e.19a\xff"
		for range random.IntN(4) {
			data = append(data, alphabet[random.IntN(len(alphabet))])
		}
		return data
	}
	for _, options := range []string{"", "-k2,2nr -k1,1"} {
		o, err := order.New(job.Properties{job.PropComparatorOptions: options})
		if err != nil {
			t.Fatal(err)
		}
		var shuffled bytes.Buffer
		w := &shuffleWriter{out: bufio.NewWriter(&shuffled), order: o, partitions: 1}
		want := make([]record.Record, 3000)
		for i := range want {
			want[i] = record.Record{Key: text(), Value: text(), Form: record.Form(random.IntN(2))}
			if err := errors.Join(w.Write(&want[i]), w.flush()); err != nil {
				t.Fatal(err)
			}
		}
		slices.SortStableFunc(want, func(a, b record.Record) int { return o.Cmp(a.Key, b.Key) })

		// Hadoop ends lines at CR too, and does not keep the order of equal keys.
		lines := strings.FieldsFunc(shuffled.String(), func(r rune) bool { return r == '\n' || r == '\r' })
		slices.Reverse(lines)
		slices.SortStableFunc(lines, func(a, b string) int { return strings.Compare(a[:strings.Index(a, "\t")], b[:strings.Index(b, "\t")]) })
		reader := &shuffleReader{in: bufio.NewReaderSize(strings.NewReader(strings.Join(lines, "\n")+"\n"), 16), order: o}
		var got []record.Record
		r, err := reader.Next()
		for ; err == nil; r, err = reader.Next() {
			got = append(got, record.Record{Key: bytes.Clone(r.Key), Value: bytes.Clone(r.Value), Form: r.Form})
		}
		if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" || !errors.Is(err, io.EOF) {
			t.Errorf("sorting by %q: %v\n%.2000s", options, err, diff)
		}
	}
}

func TestACombinersOutputIsSortedAndStaysInItsPartition(t *testing.T) {
	const input = "AAAA.a\x01r\t01\nAAAA.b\x01s\t02\nAAAB.c\x01t\t03\n"
	var output strings.Builder
	reader := &shuffleReader{in: bufio.NewReader(strings.NewReader(input)), order: &order.Order{}}
	writer := &shuffleWriter{out: bufio.NewWriter(&output), order: &order.Order{}, source: reader}
	err := eachPartition(reader, func() error {
		first, err := reader.Next()
		return errors.Join(err, writer.Write(&record.Record{Key: []byte("z")}), writer.Write(first), writer.flush())
	})
	if want := "AAAA.a\x01r21\t01\nAAAA.z\x01r20\t0\nAAAB.c\x01t23\t03\nAAAB.z\x01t22\t0\n"; err != nil || output.String() != want {
		t.Errorf("got %q (%v), want %q", &output, err, want)
	}
}

func TestAFileIsTracedToItsInput(t *testing.T) {
	patterns := []string{"hdfs://host:8020/data/a", "hdfs://host:8020/data/a/b", "hdfs://host:8020/logs/2*/[!x]"}
	for file, want := range map[string]struct {
		index int
		name  string
	}{"/data/a/part-1": {0, "/part-1"}, "/data/a/b": {1, ""}, "/logs/2024/y/z": {2, "024/y/z"}} {
		if index, name := whichInput(patterns, "hdfs://host:8020"+file); index != want.index || name != want.name {
			t.Errorf("%s is %q of input %d, want %v", file, name, index, want)
		}
	}
}

func TestATextLosesItsLength(t *testing.T) {
	for _, length := range []string{"\x04", "\x8f\x80", "\x8e\x01\x00", "\x8c\x01\x00\x00\x00"} {
		if got := withoutLength([]byte(length + "text")); string(got) != "text" {
			t.Errorf("the length %q leaves %q", length, got)
		}
	}
}
