// Bench times hrun beside other ways of doing the same work, and checks every result.
// docs/performance.md has the method and the figures.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
)

type options struct {
	scale     float64
	rounds    int
	dir, hrun string
	keep      bool
}

func main() {
	var o options
	flag.Float64Var(&o.scale, "scale", 1, "multiply the inputs' sizes by this `factor`")
	flag.IntVar(&o.rounds, "rounds", 3, "how often each contender runs")
	flag.StringVar(&o.dir, "dir", os.TempDir(), "work under this `directory`, which should be on a disk")
	flag.StringVar(&o.hrun, "hrun", "", "measure this `binary` instead of building one")
	flag.BoolVar(&o.keep, "keep", false, "keep the working directories, with their inputs")
	flag.Usage = usage
	flag.Parse()

	chosen, err := choose(flag.Args())
	if o.scale <= 0 || o.rounds < 1 {
		err = errors.New("-scale and -rounds must be positive")
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := run(ctx, chosen, o, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func usage() {
	fmt.Fprintln(os.Stderr, "usage: go run ./bench [flags] [WORKLOAD...]")
	flag.PrintDefaults()
	fmt.Fprintln(os.Stderr, "\nWorkloads, all by default:")
	for _, w := range workloads {
		fmt.Fprintf(os.Stderr, "  %-14s %s\n", w.name, w.title)
	}
}

func choose(names []string) (chosen []workload, err error) {
	if len(names) == 0 {
		return workloads, nil
	}
	for _, name := range names {
		i := slices.IndexFunc(workloads, func(w workload) bool { return w.name == name })
		if i < 0 {
			return nil, fmt.Errorf("there is no workload %q; -help lists them, and flags go first", name)
		}
		chosen = append(chosen, workloads[i])
	}
	return chosen, nil
}

func run(ctx context.Context, chosen []workload, o options, out io.Writer) error {
	module, err := output(exec.CommandContext(ctx, "go", "env", "GOMOD"))
	if err != nil {
		return err
	}
	source := filepath.Dir(strings.TrimSpace(string(module)))
	if o.hrun == "" {
		if _, err := output(exec.CommandContext(ctx, "make", "-C", source, "build")); err != nil {
			return err
		}
		o.hrun = filepath.Join(source, "bin", "hrun")
	}
	for _, path := range []*string{&o.dir, &o.hrun} {
		if *path, err = filepath.Abs(*path); err != nil {
			return err
		}
	}
	fmt.Fprintf(out, "%d cores, scale %g, medians of %d rounds\n", runtime.NumCPU(), o.scale, o.rounds)
	for _, w := range chosen {
		fmt.Fprintf(out, "\n== %s: %s\n", w.name, w.title)
		if err := runWorkload(ctx, w, &site{source: source, onCluster: w.onCluster}, o, out); err != nil {
			return fmt.Errorf("%s: %w", w.name, err)
		}
	}
	return nil
}

func runWorkload(ctx context.Context, w workload, s *site, o options, out io.Writer) error {
	if w.onCluster && exec.CommandContext(ctx, filepath.Join(s.source, testCluster), "run", "qstat").Run() != nil {
		fmt.Fprintf(out, "Left out: it needs root and `%s up`.\n", testCluster)
		return ctx.Err()
	}
	defer func() {
		if o.keep {
			fmt.Fprintln(out, "Kept", s.dir)
		} else {
			_ = os.RemoveAll(s.dir)
		}
	}()
	if err := s.open(ctx, o.dir, o.hrun); err != nil {
		return err
	}
	return w.run(ctx, s, o, out)
}
