package main

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// countOperations traces a job at two sizes, so that what the job itself costs cancels out.
func countOperations(ctx context.Context, s *site, o options, w io.Writer) error {
	if s.run(ctx, "strace -V") != nil {
		fmt.Fprintln(w, "strace is left out: it is not installed.")
		return ctx.Err()
	}
	tasks := max(2, int(200*o.scale))
	for _, kind := range []struct{ name, lines, flags string }{
		{"task of a map-only job", "$N", "--input-format nline --mapper cat"},
		{"map of a job with reducers", "$N", "--input-format nline --mapper cat -r 1"},
		{"reducer", "10000", "--reducer cat -r $N"},
	} {
		extra := map[string]int{}
		for n, sign := range map[int]int{tasks: -1, 2 * tasks: 1} {
			err := s.run(ctx, fmt.Sprintf(`N=%d; rm -rf shared; mkdir shared; cd shared; seq %s >in
				HRUN_HOME=$PWD/home strace -f -y -s 0 -o ../trace hrun -q %s in out`, n, kind.lines, kind.flags))
			if err != nil {
				return err
			}
			trace, err := os.ReadFile(filepath.Join(s.dir, "trace"))
			if err != nil {
				return err
			}
			for _, call := range callsUnder(string(trace), filepath.Base(s.dir)+"/shared") {
				extra[call] += sign
			}
		}
		var total int
		var parts []string
		for _, call := range slices.Sorted(maps.Keys(extra)) {
			total += extra[call]
			if each := float64(extra[call]) / float64(tasks); each >= 0.05 {
				parts = append(parts, fmt.Sprintf("%s %.1f", call, each))
			}
		}
		fmt.Fprintf(w, "A %s: %.1f (%s)\n", kind.name, float64(total)/float64(tasks), strings.Join(parts, ", "))
	}
	return nil
}

var (
	tracedCall = regexp.MustCompile(`(?m)^\d+ +(\w+)\((.*)`)
	// strace names the working directory even beside an absolute path.
	unusedDirectory = regexp.MustCompile(`AT_FDCWD<[^>]*>, "/`)
	// These calls name a file but never reach its filesystem.
	localCalls = []string{"fcntl", "epoll_ctl", "lseek", "getcwd"}
)

// callsUnder returns the name of each call in a trace that has an argument in the directory.
func callsUnder(trace, dir string) (calls []string) {
	for _, match := range tracedCall.FindAllStringSubmatch(trace, -1) {
		call, arguments := match[1], unusedDirectory.ReplaceAllString(match[2], `"/`)
		if strings.Contains(arguments, dir) && !slices.Contains(localCalls, call) {
			calls = append(calls, call)
		}
	}
	return calls
}
