package builtin

import (
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/program"
)

func TestSum(t *testing.T) {
	got, err := run(t, nil, program.Reducer, "@sum", pairs("\t1", "\t2", "a\t+5", "a\t-007", "b\t-0", "c\t9223372036854775807", "c\t1"))
	expect(t, got, err, "|3", "a|-2", "b|0", "c|9223372036854775808")
	got, err = run(t, nil, program.Reducer, "@sum", pairs())
	expect(t, got, err)
}

func TestSumGroupsAsTheJobDoesButCombinesOnlyEqualKeys(t *testing.T) {
	task := fakeTask{same: func(a, b []byte) bool { return a[0] == b[0] }}
	for role, want := range map[program.Role][]string{
		program.Reducer:  {"ax|6", "b|4"},
		program.Combiner: {"ax|3", "ay|3", "b|4"},
	} {
		b, err := Lookup(&job.Spec{}, role, "@sum")
		if err != nil {
			t.Fatal(err)
		}
		var got sink
		err = b.Run(t.Context(), task, pairs("ax\t1", "ax\t2", "ay\t3", "b\t4"), &got)
		expect(t, got, err, want...)
	}
}

func TestSumQuotesABadRecord(t *testing.T) {
	for line, want := range map[string]string{
		"a\t1.5":                          `"a\t1.5": its value is not a whole number; @aggregate's DoubleValueSum`,
		"a\t1\r":                          `"a\t1\r": its value is not a whole number`,
		"a\t 1":                           `"a\t 1": its value is not a whole number`,
		"a\t1_0":                          "not a whole number",
		"a\t-":                            "not a whole number",
		"a 1":                             `"a 1": it has no value`,
		"a\t" + strings.Repeat("9", 2000): `9...": its value is longer than the limit of 1000 digits`,
	} {
		_, err := run(t, nil, program.Reducer, "@sum", pairs(line))
		expectError(t, err, want)
		_, err = sumFolder{}.Fold([]byte("1"), &pairs(line).records[0])
		expectError(t, err, want)
	}
}

func TestSumsAreExactWhetherFoldedOrNot(t *testing.T) {
	const edge = 999_999_999_999_999_999 // the last that takes the fast way
	number := rapid.OneOf(rapid.Int64(), rapid.SampledFrom([]int64{1, edge, -edge, math.MaxInt64, math.MinInt64}))
	runs := [][]int64{slices.Repeat([]int64{edge}, 30), slices.Repeat([]int64{-edge}, 30)}
	for seed := range 200 {
		runs = append(runs, rapid.SliceOfN(number, 1, 40).Example(seed))
	}
	for _, numbers := range runs {
		var texts []string
		var folded []byte
		want := new(big.Int)
		for _, n := range numbers {
			texts = append(texts, "k\t"+strconv.FormatInt(n, 10))
			want.Add(want, big.NewInt(n))
		}
		for _, r := range pairs(texts...).records {
			var err error
			if folded, err = (sumFolder{}).Fold(folded, &r); err != nil {
				t.Fatal(err)
			}
		}
		got, err := run(t, nil, program.Reducer, "@sum", pairs(texts...))
		expect(t, append(got, string(folded)), err, "k|"+want.String(), want.String())
	}
}
