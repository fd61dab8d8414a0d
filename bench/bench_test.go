package main

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// tiny returns options for the smallest of runs, with a program in hrun's place.
func tiny(t *testing.T, hrun string) options {
	t.Setenv("HADOOP_ORACLE_DIR", t.TempDir())
	return options{scale: 0.0005, rounds: 1, dir: t.TempDir(), hrun: hrun}
}

func wantLines(t *testing.T, text string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)^" + pattern).MatchString(text) {
			t.Errorf("no line starts with %q:\n%s", pattern, text)
		}
	}
}

func TestLocalWorkloadsAgree(t *testing.T) {
	hrun := filepath.Join(t.TempDir(), "hrun")
	if _, err := output(exec.Command("go", "build", "-o", hrun, "../cmd/hrun")); err != nil {
		t.Fatal(err)
	}
	chosen, err := choose([]string{"sort", "urls", "sorted", "giant", "count", "tasks", "tenfold-sort"})
	if err != nil {
		t.Fatal(err)
	}
	o := tiny(t, hrun)
	var printed strings.Builder
	if err := run(t.Context(), chosen, o, &printed); err != nil {
		t.Fatal(err)
	}
	wantLines(t, printed.String(), `Hadoop is left out`, `time of hrun / Hadoop, .*: not measured`, `wc -w +\d`, `xargs +\d`,
		`ten times, confined +\d`)
	if left, _ := filepath.Glob(filepath.Join(o.dir, "*")); left != nil {
		t.Errorf("%q is left", left)
	}
}

func TestAWrongResultEndsTheRun(t *testing.T) {
	const count = `tr ' ' '\n' <$IN | sort | uniq -c | perl -lane 'print "$F[1]\t", $F[0] + ($. == %s)' >out/part`
	for name, test := range map[string]struct {
		input        *dataset
		check        check
		script, want string
	}{
		"right sort":    {tinyLines, sortedLines, "sort $IN >out/part", ""},
		"right count":   {zipfText, wordCounts, strings.Replace(count, "%s", "0", 1), ""},
		"wrong count":   {zipfText, wordCounts, strings.Replace(count, "%s", "7", 1), "not the expected ones"},
		"wrong total":   {zipfText, wordTotal, "wc -l <$IN >out/part", "not the expected ones"},
		"unsorted":      {tinyLines, sortedLines, "sort -r $IN >out/part", "line 2 of part is out of order"},
		"lost line":     {tinyLines, sortedLines, "sort $IN | tail -n +2 >out/part", "99 lines instead of 100"},
		"changed line":  {tinyLines, sortedLines, `sort $IN | perl -pe 's/.$/!/ if $. == 5' >out/part`, "not the expected ones"},
		"no output":     {tinyLines, sameLines, "true", "0 lines instead of 100"},
		"failed script": {tinyLines, sameLines, "cp $IN out/part; ls no-such-file | cat; true", "no-such-file"},
	} {
		t.Run(name, func(t *testing.T) {
			peer := contender{name: "the peer", script: test.script, check: test.check}
			w := workload{run: race{input: test.input, contenders: []contender{peer}}.run}
			err := run(t.Context(), []workload{w}, tiny(t, "main.go"), new(strings.Builder))
			if test.want == "" && err != nil ||
				test.want != "" && (err == nil || !strings.Contains(err.Error(), "the peer: ") || !strings.Contains(err.Error(), test.want)) {
				t.Errorf("the error is %v, want %q", err, test.want)
			}
		})
	}
}

func TestReportComparesMedians(t *testing.T) {
	var printed strings.Builder
	err := report(&printed, []result{
		{"a", []sample{{9, 1, 30}, {1, 1, 10}, {2, 1, 20}}},
		{"b", []sample{{10, 0, 10}, {6, 0, 10}}},
	}, []target{{elapsed, "a", "b", 0.25}, {memory, "a", "b", 0.5}, {elapsed, "a", "c", 1}})
	if err != nil {
		t.Fatal(err)
	}
	wantLines(t, printed.String(), `a +2.000 +1.000-9.000 +1.00 +1.00 +20$`, `b +8.000 +6.000-10.000 +4.00 +- +10$`,
		`time of a / b, at most 0.25: 0.25, met`, `memory of a / b, at most 0.5: 2, MISSED`, `time of a / c, at most 1: not measured`)
}

func TestOnlyCallsThatReachTheDirectoryCount(t *testing.T) {
	const trace = `10  openat(AT_FDCWD</w/shared>, "/etc/ld.so.cache", O_RDONLY) = 3</etc/ld.so.cache>
10  openat(AT_FDCWD</w/shared>, "in", O_RDONLY) = 3</w/shared/in>
10  fcntl(3</w/shared/in>, F_GETFL) = 0x8000
11  fsync(4</w/shared/out> <unfinished ...>
10  write(5</w/tmp/map>, ""..., 9) = 9
11  <... fsync resumed>) = 0
10  mkdirat(AT_FDCWD</w>, "/w/shared/new", 0777) = 0
`
	if got, want := callsUnder(trace, "w/shared"), []string{"openat", "fsync", "mkdirat"}; !slices.Equal(got, want) {
		t.Errorf("the calls are %q, want %q", got, want)
	}
}
