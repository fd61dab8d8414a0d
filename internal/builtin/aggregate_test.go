package builtin

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/program"
	"github.com/hrun/hrun/internal/shuffle"
)

func TestAggregateGivesTheSameWithAndWithoutItsCombiner(t *testing.T) {
	for _, c := range []struct {
		kind   string
		values []string
		want   string
	}{
		{"LongValueSum", []string{"9223372036854775807", "+1", "2"}, "9223372036854775810"},
		{"DoubleValueSum", []string{" 1.5 ", "2e0", "-.5"}, "3.0"},
		{"DoubleValueSum", []string{"1e308", "1e308", "1"}, "Infinity"},
		{"DoubleValueSum", []string{"-Infinity", "Infinity", "1"}, "NaN"},
		{"DoubleValueSum", []string{"0.0001", "0", "0"}, "1.0E-4"},
		{"DoubleValueSum", []string{"9999999", "0", "1"}, "1.0E7"},
		{"LongValueMax", []string{"-9", "-4", "-6"}, "-4"},
		{"LongValueMin", []string{"10", "9", "+12"}, "9"},
		{"StringValueMax", []string{"😀", "\uff01", "z"}, "\uff01"},
		{"StringValueMin", []string{"a", "", "b"}, ""},
		{"UniqValueCount", []string{"a\tb", "", "a\tb", "a"}, "3"},
		{"ValueHistogram", []string{"a\tb\t2", "c", "a\tb\t1", "d\t8"}, "3\t1\t3\t8\t4.0\t2.943920288775949"},
		{"ValueHistogram", []string{"a\t0", "b\t-2", "a\t0"}, "2\t-2\t0\t0\t-1.0\t1.0"},
	} {
		t.Run(c.kind, func(t *testing.T) {
			var records []string
			for _, value := range c.values {
				records = append(records, c.kind+":id:x\t"+value)
			}
			for cut := range len(records) + 1 {
				combined, err := run(t, nil, program.Combiner, "@aggregate", pairs(records[:cut]...))
				if err != nil {
					t.Fatal(err)
				}
				for i := range combined {
					combined[i] = strings.Replace(combined[i], "|", "\t", 1)
				}
				got, err := run(t, nil, program.Reducer, "@aggregate", pairs(append(combined, records[cut:]...)...))
				expect(t, got, err, "id:x|"+c.want)
			}
		})
	}
}

func TestDoublesAreCombinedOnlyWhenAsked(t *testing.T) {
	in := []string{"DoubleValueSum:a\t0.1", "DoubleValueSum:a\t0.2", "LongValueSum:a\t1", "LongValueSum:a\t2"}
	got, err := run(t, nil, program.Combiner, "aggregate", pairs(in...))
	expect(t, got, err, "DoubleValueSum:a|0.1", "DoubleValueSum:a|0.2", "LongValueSum:a|3")
	got, err = run(t, nil, program.Combiner, "@aggregate", pairs(in...))
	expect(t, got, err, "DoubleValueSum:a|0.30000000000000004", "LongValueSum:a|3")

	if _, err := (aggregateFolder{}).Fold(nil, &pairs(in[0]).records[0]); !errors.Is(err, shuffle.ErrNoFold) {
		t.Errorf("folding a double: %v", err)
	}
	state, err := aggregateFolder{}.Fold([]byte("40"), &pairs(in[3]).records[0])
	expect(t, []string{string(state)}, err, "42")
}

func TestUniqueValuesStopAtTheLimit(t *testing.T) {
	for _, property := range []string{propMaxUnique, propOldMaxUnique} {
		in := pairs("UniqValueCount:a\tx", "UniqValueCount:a\ty", "UniqValueCount:a\tz", "UniqValueCount:b\tx")
		got, err := run(t, job.Properties{property: "2"}, program.Reducer, "@aggregate", in)
		expect(t, got, err, "a|2", "b|1")
	}
}

func TestAggregateQuotesABadRecord(t *testing.T) {
	for want, in := range map[string][]string{
		`"x\t1": its key must be Type:id, and the types are DoubleValueSum, LongValueMax,`: {"x\t1"},
		`"LongValueSum\t1": its key must be Type:id`:                                       {"LongValueSum\t1"},
		`"Average:x\t1": its key must be Type:id`:                                          {"Average:x\t1"},
		`"LongValueSum:x\t1.5": its value is not a whole number`:                           {"LongValueSum:x\t1.5"},
		`"LongValueMax:x\t9223372036854775808": its value is not a whole number of`:        {"LongValueMax:x\t9223372036854775808"},
		`"DoubleValueSum:x\t1,5": its value is not a number`:                               {"DoubleValueSum:x\t1,5"},
		`"DoubleValueSum:x\t1_5": its value is not a number`:                               {"DoubleValueSum:x\t1_5"},
		`"DoubleValueSum:x\t1e999": its value is not a number`:                             {"DoubleValueSum:x\t1e999"},
		`"ValueHistogram:x\ta\tb": the count after its last tab`:                           {"ValueHistogram:x\ta\tb"},
		`"ValueHistogram:x\tb": the counts of its key add up to more`:                      {"ValueHistogram:x\ta\t9223372036854775807", "ValueHistogram:x\tb"},
	} {
		_, err := run(t, nil, program.Reducer, "@aggregate", pairs(in...))
		expectError(t, err, want)
	}
}

func TestStringsCompareAsUTF16(t *testing.T) {
	texts := []string{"", "a", "ab", "é", "\ud7ff", "\ue000", "\uffff", "\U00010000", "\U0010ffff", "a\ue000", "a😀"}
	for _, a := range texts {
		for _, b := range texts {
			want := slices.Compare(utf16.Encode([]rune(a)), utf16.Encode([]rune(b)))
			if got := compareUTF16([]byte(a), []byte(b)); got != want {
				t.Errorf("%+q against %+q: got %d, want %d", a, b, got, want)
			}
		}
	}
}

func TestTallyMovesToDiskAndCleansUp(t *testing.T) {
	scratch := t.TempDir()
	numericKeys := &job.Spec{Properties: job.Properties{job.PropKeyClass: longWritable}}
	values := newTally(t.Context(), fakeTask{spec: numericKeys, scratch: scratch, same: bytes.Equal})
	values.memory = 1000
	for range 2 {
		want, got := map[string]int64{}, map[string]int64{}
		for i := range 5000 {
			value := fmt.Sprint("value ", i*7%1001)
			want[value] += int64(i - 100)
			if err := values.add([]byte(value), int64(i-100)); err != nil {
				t.Fatal(err)
			}
		}
		if files, _ := os.ReadDir(scratch); values.held() > 20 || len(files) == 0 {
			t.Errorf("%d values are in memory and %d files on disk", values.held(), len(files))
		}
		visits := 0
		err := values.drain(func(value []byte, count int64) error {
			got[string(value)] = count
			visits++
			return nil
		})
		if err != nil || visits != len(want) || !maps.Equal(got, want) {
			t.Errorf("%d visits to %d values, equal: %v, error: %v", visits, len(want), maps.Equal(got, want), err)
		}
		if files, _ := os.ReadDir(scratch); len(files) > 0 {
			t.Errorf("left behind: %v", files)
		}
	}
}
