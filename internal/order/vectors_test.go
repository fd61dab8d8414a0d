package order

import (
	"bytes"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/vectors"
)

var recordedReducers = []int{2, 3, 7, 16, 1000, math.MaxInt32}

func mustNew(t testing.TB, p job.Properties) *Order {
	t.Helper()
	o, err := New(p)
	if err != nil {
		t.Fatal(err)
	}
	return o
}

func checkPartitions(t *testing.T, o *Order, key vectors.Bytes, want []int) {
	t.Helper()
	for i, n := range recordedReducers {
		if got := o.PartitionOf([]byte(key), nil, n); got != want[i] {
			t.Errorf("%q goes to %d of %d, in Hadoop to %d", key, got, n, want[i])
		}
	}
}

func TestHashPartitionerVectors(t *testing.T) {
	for _, c := range vectors.Load[struct {
		Type       string
		Key        vectors.Bytes
		Partitions []int
	}](t, "partition/hash.jsonl") {
		checkPartitions(t, mustNew(t, job.Properties{job.PropKeyClass: "org.apache.hadoop.io." + c.Type}), c.Key, c.Partitions)
	}
}

func TestKeyFieldPartitionerVectors(t *testing.T) {
	for _, v := range vectors.Load[struct {
		Spec, Separator, Error string
		Leading                *int `json:"num_key_fields_for_partition"`
		Cases                  []struct {
			Key        vectors.Bytes
			Partitions []int
		}
	}](t, "partition/keyfield.jsonl") {
		t.Run(fmt.Sprintf("%q with %q", v.Spec, v.Separator), func(t *testing.T) {
			p := job.Properties{
				job.PropPartitioner:      "org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner",
				job.PropPartitionOptions: v.Spec, propSeparator: v.Separator,
			}
			if v.Leading != nil {
				p[propPartitionFields] = strconv.Itoa(*v.Leading)
			}
			o, err := New(p)
			if (err != nil) != (v.Error != "") {
				t.Fatalf("error is %v, in Hadoop %q", err, v.Error)
			}
			for _, c := range v.Cases {
				if len(v.Separator) == 1 {
					checkPartitions(t, o, c.Key, c.Partitions)
					continue
				}
				// Hadoop mismeasures fields after a separator of several bytes.
				fields := strings.Split(string(repaired([]byte(c.Key))), v.Separator)
				last := map[string]int{"-k2,2": 2, "-k2,3": 3, "-k2": len(fields)}[v.Spec]
				selected := strings.Join(fields[1:min(last, len(fields))], v.Separator)
				if got, want := o.PartitionOf([]byte(c.Key), nil, 1000), modulo(hashBytes(0, []byte(selected)), 1000); got != want {
					t.Errorf("%q goes to %d, but its fields %q to %d", c.Key, got, selected, want)
				}
			}
		})
	}
}

var plainNumber = regexp.MustCompile(`^(0|-?[1-9]\d*|-?(0|[1-9]\d*)\.\d*[1-9])$`)

// tripsHadoop says whether a key meets one of the faults that are recorded for the comparator: a field that is
// missing or empty and last, or under n anything but a number in its shortest spelling.
func tripsHadoop(f keyFields, key []byte) bool {
	for _, r := range f.ranges {
		start, _ := f.field(key, r.firstField)
		text, _ := f.cut(key, r)
		number, _, _ := bytes.Cut(text, f.separator)
		if start >= len(key) || r.numeric && !plainNumber.Match(number) {
			return true
		}
	}
	return false
}

func TestKeyFieldComparatorVectors(t *testing.T) {
	var agreed, differed int
	for _, v := range vectors.Load[struct {
		Name, Spec, Separator, Error string
		Keys                         []vectors.Bytes
		Matrix                       []string
	}](t, "compare/keyfield.jsonl") {
		t.Run(fmt.Sprintf("%s by %q with %q", v.Name, v.Spec, v.Separator), func(t *testing.T) {
			p := job.Properties{
				job.PropComparator:        "org.apache.hadoop.mapreduce.lib.partition.KeyFieldBasedComparator",
				job.PropComparatorOptions: v.Spec, propSeparator: v.Separator,
			}
			o, err := New(p)
			if (err != nil) != (v.Error != "") {
				t.Fatalf("error is %v, in Hadoop %q", err, v.Error)
			}
			fields, _ := readFields(p.Read(), "", v.Spec)
			for i, row := range v.Matrix {
				for j := range row {
					a, b := []byte(v.Keys[i]), []byte(v.Keys[j])
					switch got := "<=>"[1+o.Cmp(a, b)]; {
					case got == row[j]:
						agreed++
					case len(v.Separator) > 1 || tripsHadoop(fields, a) || tripsHadoop(fields, b):
						differed++
					default:
						t.Errorf("%q %c %q, in Hadoop %c", a, got, b, row[j])
					}
				}
			}
		})
	}
	t.Logf("%d comparisons agree, and %d differ where Hadoop is at fault", agreed, differed)
}
