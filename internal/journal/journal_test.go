package journal

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/hrun/hrun/internal/codec"
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/vfs"
	"github.com/hrun/hrun/internal/vfs/memfs"
)

// record appends a numbered entry, and says whether it became durable.
func record(w *Writer, number int) bool {
	w.Append(&Entry{Saved: &job.AttemptID{Try: number}})
	synced := make(chan struct{})
	w.After(func() { close(synced) })
	w.Hurry()
	<-synced
	return w.Err() == nil
}

func open(t *testing.T, fsys vfs.FS) (*Writer, int, []int) {
	t.Helper()
	var numbers []int
	w, term, err := Open(fsys, "/", 1, func(entry Entry) { numbers = append(numbers, entry.Saved.Try) })
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = w.Close() })
	return w, term, numbers
}

func TestADeposedMastersLaterEntriesDoNotCount(t *testing.T) {
	fsys := memfs.New()
	old, _, _ := open(t, fsys)
	record(old, 1)
	next, _, _ := open(t, fsys)
	record(old, 99)
	record(next, 2)
	if _, term, numbers := open(t, fsys); term != 3 || !slices.Equal(numbers, []int{1, 2}) {
		t.Errorf("term %d replayed %v", term, numbers)
	}
}

func TestAJournalCutOrDamagedAnywhereGivesAPrefix(t *testing.T) {
	source := memfs.New()
	w, _, _ := open(t, source)
	all := []int{1, 2, 3}
	for _, number := range all {
		record(w, number)
	}
	whole := []byte(source.Tree("/")["journal.1"])
	for at := range whole {
		flipped := slices.Clone(whole)
		flipped[at] ^= 4
		for _, content := range [][]byte{whole[:at], flipped} {
			fsys := memfs.New()
			if err := vfs.Write(fsys, "/journal.1", 0o600, bytes.NewReader(content)); err != nil {
				t.Fatal(err)
			}
			next, _, before := open(t, fsys)
			record(next, 4)
			_, _, after := open(t, fsys)
			if len(before) == len(all) || !slices.Equal(before, all[:len(before)]) || !slices.Equal(after, append(before, 4)) {
				t.Fatalf("damage at byte %d: replayed %v, then %v", at, before, after)
			}
		}
	}
}

func TestWhatWasDurableSurvivesAFailureAndACrashAtAnyOperation(t *testing.T) {
	for at := int64(1); ; at++ {
		fsys := memfs.New()
		var operations atomic.Int64
		dying := fsys.Client()
		dying.Intercept = func(_, _ string, do func() error) error {
			if operations.Add(1) >= at {
				return syscall.ENOSPC
			}
			return do()
		}
		var durable []int
		for term := range 3 {
			if w, _, err := Open(dying, "/", 1, func(Entry) {}); err == nil {
				for _, number := range []int{2 * term, 2*term + 1} {
					if record(w, number) {
						durable = append(durable, number)
					}
				}
				if err := w.Close(); (err != nil) != (operations.Load() >= at) {
					t.Fatalf("fault at %d: Close returned %v", at, err)
				}
			}
		}
		fsys.Crash(5)
		if _, _, numbers := open(t, fsys); !slices.Equal(numbers, durable) {
			t.Fatalf("fault at %d: %v were durable, and %v came back", at, durable, numbers)
		}
		if operations.Load() < at {
			return
		}
	}
}

func TestANewerJournalIsRefusedByName(t *testing.T) {
	fsys := memfs.New()
	err := vfs.Write(fsys, "/journal.1", 0o600, bytes.NewReader(codec.AppendFrame(nil, header{Version: version + 1})))
	if err == nil {
		_, err = Read(fsys, "/", func(Entry) {})
	}
	if !errors.As(err, new(*codec.NewerError)) || !strings.Contains(err.Error(), "/journal.1 is in format version 2") {
		t.Errorf("got %v", err)
	}
}
