package order

import (
	"bytes"
	"math"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/hrun/hrun/internal/job"
)

func sortBy(options string) job.Properties { return job.Properties{job.PropComparatorOptions: options} }

func ofClass(name string) job.Properties {
	return job.Properties{job.PropKeyClass: "org.apache.hadoop.io." + name}
}

func TestKeysSortIntoGroups(t *testing.T) {
	long := strings.Repeat("9", 300)
	for name, c := range map[string]struct {
		properties job.Properties
		groups     [][]string
	}{
		"bytes": {nil, [][]string{{""}, {"\x00"}, {"10"}, {"9"}, {"a"}, {"a\x00"}, {"é"}}},
		"numbers in any spelling": {sortBy("-n"), [][]string{
			{"-1" + long}, {"-" + long}, {"-10"}, {"-1.5", "-01.50"}, {"-1"}, {"-.5"},
			{"0", "-0", "0.0", "", "abc", "+5", " 5", "-", "."}, {".5", "0.50"}, {"1", "1.", "1e3"}, {"007", "7", "7kg"}, {long}, {"1" + long},
		}},
		"a missing field is empty": {sortBy("-k2,2 -k1,1"), [][]string{{""}, {"a", "a\t", "a\t\tc"}, {"b"}, {"b\ta"}, {"a\tb"}}},
		"reversed prefixes":        {sortBy("-k1,1r -k2"), [][]string{{"ab\tz"}, {"a\x00"}, {"a\tb"}, {"a\tc"}, {""}}},
		"a separator of several bytes": {
			job.Properties{job.PropComparatorOptions: "-k3,3 -k2,2nr", propSeparator: "::"},
			[][]string{{"z::10::a", "y::10::a::x"}, {"a::9::a"}, {"a::11::b"}},
		},
		"integers": {ofClass("LongWritable"), [][]string{
			{"-9223372036854775808"}, {"-2"}, {"0"}, {"9", "+9", "09"}, {"10"}, {"9223372036854775807"}, {""}, {"1.5"}, {"x"},
		}},
		"doubles": {ofClass("DoubleWritable"), [][]string{
			{"-Infinity"}, {"-1.0E7"}, {"-0.0"}, {"0.0"}, {"4.9E-324"}, {"2.0", "2"}, {"1.0E7"}, {"Infinity"}, {"NaN"}, {"x"},
		}},
		"bytes in hex": {ofClass("BytesWritable"), [][]string{{""}, {"09"}, {"09 00"}, {"0a"}, {"ff"}}},
		"decreasing": {
			job.Properties{job.PropComparator: "org.apache.hadoop.io.LongWritable$DecreasingComparator"},
			[][]string{{"10"}, {"9"}, {"0"}, {"-1"}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			o := mustNew(t, c.properties)
			for i, group := range c.groups {
				for j, other := range c.groups {
					for _, a := range group {
						for _, b := range other {
							want := min(max(i-j, -1), 1)
							if got := o.Cmp([]byte(a), []byte(b)); got != want || o.SameGroup([]byte(a), []byte(b)) != (i == j) {
								t.Errorf("%.20q against %.20q is %d, want %d", a, b, got, want)
							}
						}
					}
				}
			}
		})
	}
}

func TestNumbersCompareByTheirExactValue(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	digits := func() (text string) {
		for range 1 + random.IntN(3) {
			text += string("0019"[random.IntN(4)])
		}
		return text
	}
	number := func() ([]byte, *big.Rat) {
		text := "-"[:random.IntN(2)] + digits() + "." + digits()
		value, _ := new(big.Rat).SetString(text)
		return []byte(text), value
	}
	o := mustNew(t, sortBy("-k1nr"))
	for range 20000 {
		a, x := number()
		b, y := number()
		if got := o.Compare(a, b); got != y.Cmp(x) {
			t.Fatalf("%s against %s, reversed, is %d", a, b, got)
		}
	}
}

func TestOtherClassesHashAsTheirWritables(t *testing.T) {
	for _, c := range []struct {
		class, key string
		hash       int32
	}{
		{"BytesWritable", "61 ff", (31+0x61)*31 - 1}, {"BytesWritable", "", 1}, {"NullWritable", "(null)", 0},
		{"BooleanWritable", "true", 0}, {"BooleanWritable", "false", 1}, {"VLongWritable", "4294967301", 5},
		{"FloatWritable", "1.5", 0x3fc00000}, {"FloatWritable", "NaN", 0x7fc00000},
		{"DoubleWritable", "1.1", -0x66666666}, {"DoubleWritable", "NaN", 0},
	} {
		if got := mustNew(t, ofClass(c.class)).PartitionOf([]byte(c.key), nil, math.MaxInt32); got != modulo(c.hash, math.MaxInt32) {
			t.Errorf("%s %q hashes to %#x, want %#x", c.class, c.key, got, c.hash)
		}
	}
}

func TestMalformedTextIsRepairedAsInJava(t *testing.T) {
	for text, want := range map[string]string{"a\xff\x80": "a\ufffd\ufffd", "\xe7\x81\tb": "\ufffd\tb", "é\xf0\x9f\x98": "é\ufffd"} {
		if got := repaired([]byte(text)); string(got) != want {
			t.Errorf("%q becomes %q, want %q", text, got, want)
		}
	}
	if got := hashString([]byte("😀")); got != 31*0xd83d+0xde00 {
		t.Errorf("a surrogate pair hashes to %d", got)
	}
}

func TestOptionsAloneSelectTheKeyFieldPartitioner(t *testing.T) {
	o := mustNew(t, job.Properties{job.PropPartitionOptions: "-k1,1"})
	if got := o.PartitionOf([]byte("a\tb"), nil, 1000); got != 'a' || !o.PartitionsByKey() {
		t.Errorf("partition is %d, want that of the first field", got)
	}
}

func TestUnknownClassesAreRefusedByName(t *testing.T) {
	for _, property := range []string{job.PropKeyClass, job.PropPartitioner, job.PropComparator, propGrouping} {
		if _, err := New(job.Properties{property: "org.example.Text"}); err == nil || !strings.Contains(err.Error(), "org.example.Text") {
			t.Errorf("%s: error is %v", property, err)
		}
	}
}

func TestCheckOptionsRefusesWhatHadoopWouldIgnore(t *testing.T) {
	for _, options := range []string{"-k2,2nr", "-k 1.2,3 -r", "-n"} {
		if err := CheckOptions(options); err != nil {
			t.Errorf("%q: %v", options, err)
		}
	}
	for _, options := range []string{"", " ", "1,1", "k1,1", "-rn", "-k", "-k0", "-k1.0", "-k2,1", "-k1,1f", "-k99999999999999999999", "-t, -k1"} {
		if CheckOptions(options) == nil {
			t.Errorf("%q is accepted", options)
		}
	}
}

func TestOwnFunctionsReplaceTheShortcutsToo(t *testing.T) {
	o := mustNew(t, ofClass("LongWritable"))
	own := o.With(Order{Compare: bytes.Compare, Partition: func(_, value []byte, _ int) int { return len(value) }})
	if own.SortKey() != nil || own.PartitionsByKey() || own.PartitionOf(nil, []byte("abc"), 5) != 3 {
		t.Error("the class still decides")
	}
	if kept := o.With(Order{}); kept.SortKey() == nil || !kept.PartitionsByKey() {
		t.Error("the class no longer decides")
	}
}
