package runner

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/program"
	"github.com/hrun/hrun/internal/record"
	"github.com/hrun/hrun/task"
)

var errBroken = errors.New("broken")

// fakeAttempt groups keys by their first byte, has three CPUs and refuses every counter.
type fakeAttempt struct {
	program.Task
	role program.Role
}

func (f fakeAttempt) Role() program.Role              { return f.role }
func (fakeAttempt) Spec() *job.Spec                   { return &job.Spec{CPUs: 3} }
func (fakeAttempt) SameGroup(a, b []byte) bool        { return a[0] == b[0] }
func (fakeAttempt) Count(string, string, int64) error { return errBroken }

// source cuts its texts at a tab, and overwrites each record with the next, as real readers do.
type source struct {
	texts   []string
	err     error
	buffer  []byte
	current record.Record
}

func (s *source) Next() (*record.Record, error) {
	clear(s.buffer)
	if len(s.texts) == 0 {
		if s.err != nil {
			return nil, s.err
		}
		return nil, io.EOF
	}
	s.buffer, s.texts = append(s.buffer[:0], s.texts[0]...), s.texts[1:]
	key, value, found := bytes.Cut(s.buffer, []byte("\t"))
	if s.current = (record.Record{Key: key, Value: value}); !found {
		s.current.Form = record.Bare
	}
	return &s.current, nil
}

type sink struct {
	texts []string
	err   error
}

func (s *sink) Write(r *record.Record) error {
	text := string(r.Key)
	if r.Form == record.Pair {
		text += "\t" + string(r.Value)
	}
	s.texts = append(s.texts, text)
	return s.err
}

func numbers(n int) *source {
	s := &source{}
	for i := range n {
		s.texts = append(s.texts, strconv.Itoa(i))
	}
	return s
}

func runMapper(t *testing.T, mapper task.Mapper, goroutines int, in *source, out *sink) error {
	return mapperProgram(mapper, goroutines)(t.Context(), fakeAttempt{role: program.Mapper}, in, out)
}

func runReducer(t *testing.T, reducer task.ReduceFunc, in *source, out *sink) error {
	return reducerProgram(reducer)(t.Context(), fakeAttempt{role: program.Reducer}, in, out)
}

func expect(t *testing.T, err error, out *sink, want ...string) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, out.texts); diff != "" {
		t.Errorf("(-want +got):\n%.2000s", diff)
	}
}

func aloneAndConcurrently(t *testing.T, test func(t *testing.T, goroutines int)) {
	t.Run("alone", func(t *testing.T) { test(t, 0) })
	t.Run("concurrently", func(t *testing.T) { test(t, 4) })
}

func TestMappingKeepsTabsAndOrder(t *testing.T) {
	aloneAndConcurrently(t, func(t *testing.T, goroutines int) {
		in := numbers(20_000)
		in.texts = append(in.texts, "", "\t", "a\t", "\tb", "c\td\te", "large\t"+strings.Repeat("x", 3*bufferBytes), "end")
		want, out := in.texts, &sink{}
		echo := task.MapFunc(func(c task.Context, key, value []byte) error {
			if bytes.HasSuffix(key, []byte("77")) {
				runtime.Gosched()
			}
			_ = append(key, "spoils nothing"...) //nolint:staticcheck // the append is what is tested
			return c.Emit(key, value)
		})
		expect(t, runMapper(t, echo, goroutines, in, out), out, want...)
	})
}

func TestOneCallMayEmitMoreThanIsBuffered(t *testing.T) {
	const each = 4 * heldBuffers
	padding := bytes.Repeat([]byte("x"), bufferBytes/2)
	var want []string
	for i := range 20 * each {
		want = append(want, fmt.Sprintf("%d.%d\t%s", i/each, i%each, padding))
	}
	flood := task.MapFunc(func(c task.Context, key, _ []byte) (err error) {
		for i := 0; i < each && err == nil; i++ {
			err = c.Emit(fmt.Appendf(nil, "%s.%d", key, i), padding)
		}
		return err
	})
	out := &sink{}
	expect(t, runMapper(t, flood, 3, numbers(20), out), out, want...)
}

func TestEveryGoroutineGetsWork(t *testing.T) {
	var together sync.WaitGroup
	together.Add(fakeAttempt{}.Spec().CPUs)
	meet := task.MapFunc(func(c task.Context, key, _ []byte) error {
		together.Done()
		together.Wait()
		return c.Emit(key, nil)
	})
	out := &sink{}
	expect(t, runMapper(t, meet, OnePerCPU, numbers(3), out), out, "0", "1", "2")
}

type hooked struct {
	calls    atomic.Int64
	failures map[string]error
}

func (h *hooked) Setup(c task.Context) error {
	return errors.Join(c.Emit([]byte("setup"), nil), h.failures["Setup"])
}

func (h *hooked) Map(task.Context, []byte, []byte) error {
	h.calls.Add(1)
	return h.failures["Map"]
}

func (h *hooked) Cleanup(c task.Context) error {
	return errors.Join(c.Emit([]byte("cleanup"), fmt.Append(nil, h.calls.Load())), h.failures["Cleanup"])
}

func TestHooks(t *testing.T) {
	aloneAndConcurrently(t, func(t *testing.T, goroutines int) {
		for _, n := range []int{0, 1000} {
			out := &sink{}
			expect(t, runMapper(t, &hooked{}, goroutines, numbers(n), out), out, "setup", fmt.Sprint("cleanup\t", n))
		}
		for failing, want := range map[string][]string{
			"Setup":   {"setup", "the mapper failed in Setup: broken"},
			"Map":     {"setup", `the mapper failed on the key "0": broken`},
			"Cleanup": {"setup", "cleanup\t1", "the mapper failed in Cleanup: broken"},
		} {
			out := &sink{}
			err := runMapper(t, &hooked{failures: map[string]error{failing: errBroken}}, goroutines, numbers(1), out)
			out.texts = append(out.texts, fmt.Sprint(err))
			expect(t, nil, out, want...)
		}
	})
}

func TestIgnoredFailuresStillFailTheAttempt(t *testing.T) {
	careless := task.MapFunc(func(c task.Context, key, _ []byte) error {
		_ = c.Emit(key, nil)
		return nil
	})
	counting := task.MapFunc(func(c task.Context, _, _ []byte) error {
		c.Count("one", "too many", 1)
		return nil
	})
	aloneAndConcurrently(t, func(t *testing.T, goroutines int) {
		for what, err := range map[string]error{
			"output":  runMapper(t, careless, goroutines, numbers(5000), &sink{err: errBroken}),
			"input":   runMapper(t, careless, goroutines, &source{texts: []string{"a"}, err: errBroken}, &sink{}),
			"counter": runMapper(t, counting, goroutines, numbers(1), &sink{}),
		} {
			if !errors.Is(err, errBroken) {
				t.Errorf("failing %s: got %v", what, err)
			}
		}
	})
}

func TestPanicNamesItsLine(t *testing.T) {
	aloneAndConcurrently(t, func(t *testing.T, goroutines int) {
		reckless := task.MapFunc(func(c task.Context, key, _ []byte) error { return c.Emit(key[len(key)+1:], nil) })
		err := runMapper(t, reckless, goroutines, numbers(1), &sink{})
		if !regexp.MustCompile(`^the mapper panicked at \S*/programs_test.go:\d+: runtime error: slice bounds`).MatchString(fmt.Sprint(err)) {
			t.Error(err)
		}
	})
}

func TestFailureDoesNotWaitForOtherCalls(t *testing.T) {
	for want, fail := range map[string]func() error{
		"broken": func() error { return errBroken },
		"Goexit": func() error { runtime.Goexit(); return nil },
	} {
		stuck := task.MapFunc(func(_ task.Context, key, _ []byte) error {
			if string(key) == "1" {
				return fail()
			}
			<-t.Context().Done()
			return nil
		})
		if err := runMapper(t, stuck, 2, numbers(100), &sink{}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestReducerMayReadAnyNumberOfValues(t *testing.T) {
	for most, want := range [][]string{
		{"ax\t", "b\t", "c\t"},
		{"ax\t1", "b\t4", "c\t5"},
		{"ax\t12", "b\t4", "c\t56"},
		{"ax\t123", "b\t4", "c\t56"},
		{"ax\t123", "b\t4", "c\t56"},
	} {
		out := &sink{}
		err := runReducer(t, func(c task.Context, key []byte, values iter.Seq[[]byte]) error {
			joined := []byte{}
			for range most {
				for value := range values { // a new loop goes on where the last one stopped
					joined = append(joined, value...)
					break
				}
			}
			return c.Emit(key, joined)
		}, &source{texts: []string{"ax\t1", "ay\t2", "az\t3", "b\t4", "c\t5", "c\t6"}}, out)
		expect(t, err, out, want...)
	}
}

func TestCombinerNeverMergesTheKeysOfAGroup(t *testing.T) {
	out := &sink{}
	combine := reducerProgram(task.ReduceFunc(func(c task.Context, key []byte, _ iter.Seq[[]byte]) error { return c.Emit(key, nil) }))
	err := combine(t.Context(), fakeAttempt{role: program.Combiner}, &source{texts: []string{"ax", "ax", "ay"}}, out)
	expect(t, err, out, "ax", "ay")
}

func TestReducerCannotPublishAGroupThatWasCutShort(t *testing.T) {
	out := &sink{}
	err := runReducer(t, func(c task.Context, key []byte, values iter.Seq[[]byte]) error {
		for range values {
		}
		_ = c.Emit(key, nil)
		return nil
	}, &source{texts: []string{"a", "b"}, err: errBroken}, out)
	if !errors.Is(err, errBroken) {
		t.Errorf("got %v", err)
	}
	expect(t, nil, out, "a")

	err = runReducer(t, func(task.Context, []byte, iter.Seq[[]byte]) error { return nil }, &source{texts: []string{"a"}, err: errBroken}, out)
	if !errors.Is(err, errBroken) {
		t.Errorf("while skipping values: got %v", err)
	}
}
