package builtin_test

import (
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hrun/hrun/internal/builtin"
	"github.com/hrun/hrun/internal/cli"
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/jobtest"
	"github.com/hrun/hrun/internal/vectors"
)

func TestMain(m *testing.M) {
	jobtest.Main(m, map[string]func(){"hrun": func() { os.Exit(cli.Main(cli.Options{})) }})
}

type recordedJob struct {
	Name, Input, Output string
	Properties          map[string]string
	Succeeded           bool
	Parts               []string
	TiesInAnyOrder      bool `json:"tie_order_undefined"`
	Counters            map[string]int64
}

var programFlags = map[string]string{
	"mapred.mapper.class": "--mapper", "mapreduce.job.map.class": "--mapper",
	"mapred.combiner.class": "--combiner", "mapreduce.job.combine.class": "--combiner",
	"mapred.reducer.class": "--reducer", "mapreduce.job.reduce.class": "--reducer",
}

// args spells out Hadoop's defaults where hrun's are others.
func (j recordedJob) args(dir string) []string {
	args := []string{"--attempts", "1", "-Dmapreduce.job.reduces=1"}
	for _, name := range slices.Sorted(maps.Keys(j.Properties)) {
		if flag := programFlags[name]; flag != "" {
			args = append(args, flag, j.Properties[name])
		} else {
			args = append(args, "-D", name+"="+j.Properties[name])
		}
	}
	if !slices.Contains(args, "--mapper") {
		args = append(args, "--mapper", builtin.HadoopIdentity)
	}
	return append(args, vectors.Path(path.Join(dir, j.Input)))
}

func sortedLines(text string) []string { return slices.Sorted(strings.Lines(text)) }

// expected is Hadoop's output, changed by the differences that docs/builtins.md lists.
func (j recordedJob) expected(t *testing.T, dir string) []string {
	var parts []string
	for _, name := range j.Parts {
		text := jobtest.Read(t, vectors.Path(path.Join(dir, j.Output, name)))
		parts = append(parts, strings.Replace(text, "wrap\t-9223372036854775808", "wrap\t9223372036854775808", 1))
	}
	rows := sortedLines(jobtest.Read(t, vectors.Path("fieldsel/input/tabs/rows.tsv")))
	switch j.Name {
	case "aggregate-unique-limit":
		parts[0] = strings.Replace(parts[0], "guests\t2", "guests\t1", 1)
	case "default-specs":
		parts[0] = strings.Join(rows, "")
	case "key-value-input":
		for i, row := range rows {
			fields := strings.Split(strings.TrimSuffix(row, "\n"), "\t")
			rows[i] = strings.Join(fields[:min(3, len(fields))], "\t") + "\n"
		}
		parts[0] = strings.Join(rows, "")
	case "zero-reducers-nline": // Hadoop numbers the longest split first.
		parts[0], parts[1] = parts[1], parts[0]
	case "zero-reducers-splits": // Hadoop's maps read b.txt's first split, a.txt, the rest of b.txt and c.txt.
		parts[0], parts[1] = inInputOrder(t, parts[0], parts[1])
	}
	return parts
}

func inInputOrder(t *testing.T, a, b string) (string, string) {
	first, _, _ := strings.Cut(jobtest.Read(t, vectors.Path("jobs/input/prose/a.txt")), "\n")
	if strings.HasPrefix(a, "0\t"+first) {
		return a, b
	}
	return b, a
}

// comparedCounters leaves out what depends on a framework's own encoding and sorting, and applies the listed differences.
func (j recordedJob) comparedCounters() map[string]int64 {
	counters := maps.Clone(j.Counters)
	for _, name := range []string{"MAP_OUTPUT_BYTES", "SPILLED_RECORDS", "SHUFFLED_MAPS"} {
		delete(counters, name)
	}
	addedUpInMaps := func(in, out int64) {
		counters["COMBINE_INPUT_RECORDS"], counters["COMBINE_OUTPUT_RECORDS"], counters["REDUCE_INPUT_RECORDS"] = in, out, out
	}
	switch j.Name {
	case "wordcount": // as Hadoop counts in wordcount-combiner
		addedUpInMaps(364, 71)
	case "aggregate-3": // one file has LongValueSum:apples twice
		addedUpInMaps(41, 40)
	case "aggregate-unique-limit": // each of the two maps passes on one guest fewer
		addedUpInMaps(41, 31)
	case "default-specs": // Hadoop has emptied every key
		counters["REDUCE_INPUT_GROUPS"] = 14
	}
	return counters
}

// tiesSorted puts each run of lines with one key in order.
func tiesSorted(text string) string {
	lines := slices.Collect(strings.Lines(text))
	for rest := lines; len(rest) > 0; {
		key, _, _ := strings.Cut(rest[0], "\t")
		end := 1
		for end < len(rest) && strings.HasPrefix(rest[end], key+"\t") {
			end++
		}
		slices.Sort(rest[:end])
		rest = rest[end:]
	}
	return strings.Join(lines, "")
}

func TestRecordedJobs(t *testing.T) {
	for _, dir := range []string{"jobs", "fieldsel"} {
		for _, j := range vectors.Load[recordedJob](t, dir+"/jobs.jsonl") {
			t.Run(j.Name, func(t *testing.T) {
				t.Parallel()
				if !j.Succeeded {
					record := strings.TrimSuffix(jobtest.Read(t, vectors.Path(path.Join(dir, j.Input, "a.tsv"))), "\n")
					jobtest.Fail(t, 1, `@aggregate cannot use the record "`+strings.ReplaceAll(record, "\t", `\t`), "hrun", j.args(dir)...)
					return
				}
				got, want := jobtest.Succeed(t, "hrun", j.args(dir)...), j.expected(t, dir)
				if j.TiesInAnyOrder {
					got.Parts[0], want[0] = tiesSorted(got.Parts[0]), tiesSorted(want[0])
				}
				if diff := cmp.Diff(want, got.Parts); diff != "" {
					t.Errorf("parts (-want +got):\n%s", diff)
				}
				for name, want := range j.comparedCounters() {
					if got := got.Counters[job.TaskGroup][name]; got != want {
						t.Errorf("%s is %d, want %d", name, got, want)
					}
				}
			})
		}
	}
}

func TestBuiltinsByShortName(t *testing.T) {
	const text = "b\t2\r\nThe cat\n\nthe\tCat\nb\t1\n"
	for want, args := range map[string][]string{
		"\nThe cat\nb\t2\nb\t1\nthe\tCat\n":  {},
		"1\t1\n2\t1\nb\t2\ncat\t2\nthe\t2\n": {"--mapper", "tr A-Z a-z", "--mapper", "@tokencount", "--reducer", "@sum"},
		"Cat\t1\ncat\t1\n":                   {"--mapper", "@regex", "-Dmapred.mapper.regex=(?i)c.t", "--reducer", "@sum"},
		"b\t3\n":                             {"--mapper", "sed -n s/^b/LongValueSum:b/p", "--reducer", "@aggregate"},
	} {
		if got := jobtest.Succeed(t, "hrun", append(args, jobtest.Input(t, text))...); !slices.Equal(got.Parts, []string{want}) {
			t.Errorf("%q: got %q, want %q", args, got.Parts, want)
		}
	}
}

func TestBlankLineIsNamedWithAWayOut(t *testing.T) {
	for reducer, key := range map[string]string{"@sum": "a", "@aggregate": "LongValueSum:a"} {
		in := jobtest.Input(t, "\uFEFF"+key+"\t1\r\n\r\n"+key+"\t2")
		jobtest.Fail(t, 1, "error: "+reducer+" cannot use a blank line; drop those with one more mapper, --mapper 'awk NF'",
			"hrun", "--attempts", "1", "--reducer", reducer, in)
		if got := jobtest.Succeed(t, "hrun", "--mapper", "awk NF", "--reducer", reducer, in); got.Parts[0] != "a\t3\n" {
			t.Errorf("%s gave %q", reducer, got.Parts)
		}
	}
}
