package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
)

// A race runs contenders in turn, and compares the first with the others. Its scripts are for bash.
type race struct {
	input      *dataset
	contenders []contender
	targets    []target
	// setUp and tearDown run once, and settle before each run. None of them is timed.
	setUp, settle, tearDown string
	// repeats multiplies the rounds, for runs that are short and vary much.
	repeats int
}

// A contender reads the file $IN and writes part files in the empty directory out.
type contender struct {
	name, script string
	check        check
	// input replaces the race's.
	input *dataset
	// needs is a script that fails if the contender is not installed.
	needs string
}

func (r race) run(ctx context.Context, s *site, o options, w io.Writer) (err error) {
	var present []contender
	truths := map[*dataset]truth{}
	for _, c := range r.contenders {
		if s.run(ctx, c.needs) != nil {
			fmt.Fprintf(w, "%s is left out: it is not installed (`%s` fails).\n", c.name, c.needs)
			continue
		}
		if c.input == nil {
			c.input = r.input
		}
		if _, made := truths[c.input]; !made {
			if truths[c.input], err = c.input.generate(filepath.Join(s.dir, c.input.name), o.scale); err != nil {
				return err
			}
		}
		present = append(present, c)
	}
	if len(present) == 0 {
		return ctx.Err()
	}
	defer func() { _ = s.run(context.WithoutCancel(ctx), r.tearDown) }() // the race's own error says more
	if err := s.run(ctx, r.setUp); err != nil {
		return err
	}
	results := make([]result, len(present))
	for range o.rounds * max(r.repeats, 1) {
		for i, c := range present {
			taken, err := r.runOnce(ctx, s, c, truths[c.input])
			if err != nil {
				return fmt.Errorf("%s: %w", c.name, err)
			}
			results[i] = result{c.name, append(results[i].samples, taken)}
		}
	}
	return report(w, results, r.targets)
}

func (r race) runOnce(ctx context.Context, s *site, c contender, want truth) (sample, error) {
	if err := s.run(ctx, "mkdir out\n"+r.settle); err != nil {
		return sample{}, err
	}
	syscall.Sync() // so that no run pays for the writes of the one before
	taken, err := s.measure(ctx, c.script, c.input.name)
	if err != nil {
		return sample{}, err
	}
	out := filepath.Join(s.dir, "out")
	if err := c.check(out, want); err != nil {
		return sample{}, fmt.Errorf("the result is wrong: %w", err)
	}
	return taken, os.RemoveAll(out)
}
