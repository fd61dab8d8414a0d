package perljob

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"testing"

	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/program"
	"github.com/hrun/hrun/internal/record"
)

// A fakeTask runs the real perl, and keeps what the program logs, counts and writes.
type fakeTask struct {
	spec      job.Spec
	role      program.Role
	env       []string
	sameGroup func(a, b []byte) bool
	progress  func()

	log        bytes.Buffer
	counters   job.Groups
	pairs      []pair
	partitions []int
}

type pair struct{ Key, Value string }

func (t *fakeTask) Spec() *job.Spec        { return &t.spec }
func (t *fakeTask) Attempt() job.AttemptID { return job.AttemptID{} }
func (t *fakeTask) Role() program.Role     { return t.role }
func (t *fakeTask) Getenv(string) string   { return "" }
func (t *fakeTask) SetStatus(string)       {}

func (t *fakeTask) SameGroup(a, b []byte) bool { return t.sameGroup != nil && t.sameGroup(a, b) }

func (t *fakeTask) Progress() {
	if t.progress != nil {
		t.progress()
	}
}

func (t *fakeTask) Count(group, name string, amount int64) error {
	t.counters.Add(group, name, amount)
	return nil
}

func (t *fakeTask) Write(r *record.Record) error {
	t.pairs = append(t.pairs, pair{string(r.Key), string(r.Value)})
	return nil
}

func (t *fakeTask) WritePartition(partition int, r *record.Record) error {
	t.partitions = append(t.partitions, partition)
	return t.Write(r)
}

func (t *fakeTask) Exec(ctx context.Context, p program.Process) error {
	cmd := exec.CommandContext(ctx, p.Args[0], p.Args[1:]...)
	cmd.Env, cmd.Stderr = append(append(os.Environ(), t.env...), p.Env...), &t.log
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return err
	}
	var feedErr error
	var feeding sync.WaitGroup
	feeding.Go(func() {
		if feedErr = p.Feed(stdin); errors.Is(feedErr, syscall.EPIPE) {
			feedErr = nil
		}
		stdin.Close()
	})
	drainErr := p.Drain(stdout)
	stdout.Close()
	feeding.Wait()
	return errors.Join(feedErr, drainErr, cmd.Wait())
}

func (t *fakeTask) run(tb testing.TB, source string, in record.Reader) error {
	return Program(writeScript(tb, source))(tb.Context(), t, in, t)
}

func (t *fakeTask) mustRun(tb testing.TB, source string, in record.Reader) {
	tb.Helper()
	if err := t.run(tb, source, in); err != nil {
		tb.Fatalf("%v\n%s", err, &t.log)
	}
}

func writeScript(tb testing.TB, source string) string {
	path := filepath.Join(tb.TempDir(), "it's a job.pl")
	if err := os.WriteFile(path, []byte(source), 0o600); err != nil {
		tb.Fatal(err)
	}
	return path
}

// script has the given methods on line 1, in one object that plays every role.
func script(methods string) string {
	return `use strict; use warnings; package P; ` + methods + `
		package main; use Hadoop::Runner;
		my $p = bless {}, 'P';
		no warnings; *P::map = sub {} if !$p->can('map');
		Hadoop::Runner->new(mapper => $p, $p->can('reduce') ? (reducer => $p, combiner => $p) : (),
			$p->can('getPartition') ? (partitioner => $p) : ())->run;`
}

type readerFunc func() (*record.Record, error)

func (f readerFunc) Next() (*record.Record, error) { return f() }

func records(all ...record.Record) record.Reader {
	return readerFunc(func() (*record.Record, error) {
		if len(all) == 0 {
			return nil, io.EOF
		}
		next := &all[0]
		all = all[1:]
		return next, nil
	})
}

func pairs(all ...pair) record.Reader {
	var converted []record.Record
	for _, p := range all {
		converted = append(converted, record.Record{Key: []byte(p.Key), Value: []byte(p.Value)})
	}
	return records(converted...)
}
