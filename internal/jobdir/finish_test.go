package jobdir

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/hrun/hrun/internal/commit"
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/journal"
	"github.com/hrun/hrun/internal/vfs"
	"github.com/hrun/hrun/internal/vfs/memfs"
)

const output = "/data/out"

var (
	taskFiles = []map[string]string{{"part-0": "a", "side/x": "b"}, {"part-1": "c", "side/y": "d"}}
	complete  = map[string]string{"part-0": "a", "side/x": "b", "part-1": "c", "side/y": "d", "_SUCCESS": ""}
	earlier   = map[string]string{"part-0": "old", "_SUCCESS": ""}
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func put(t *testing.T, fsys vfs.FS, dir, name, content string) {
	t.Helper()
	check(t, vfs.EnsureDir(fsys, dir, 0o777))
	check(t, vfs.EnsureDir(fsys, filepath.Dir(filepath.Join(dir, name)), 0o777))
	check(t, vfs.Write(fsys, filepath.Join(dir, name), 0o666, strings.NewReader(content)))
}

// finished returns a job whose tasks have written these files, beside a failed attempt of each.
func finished(t *testing.T, fsys *memfs.FS, id string, overwrite bool, tasks []map[string]string) (*Dir, *commit.Outcome) {
	t.Helper()
	check(t, errors.Join(vfs.EnsureDir(fsys, "/data", 0o777), vfs.EnsureDir(fsys, "/home", 0o700)))
	dir, err := Create(fsys, "/home", &job.Plan{Spec: job.Spec{ID: id, Output: output, Staging: commit.StagingPath(output, id), Overwrite: overwrite}})
	check(t, errors.Join(err, dir.Staging().Create()))
	outcome := &commit.Outcome{Status: job.Status{State: job.Succeeded}}
	for index, files := range tasks {
		attempt := job.AttemptID{Task: job.TaskID{Phase: job.Reduce, Index: index}, Term: 1}
		loser, err := dir.Staging().MakeAttemptDir(attempt)
		check(t, err)
		put(t, fsys, loser, "side/junk", "junk")
		attempt.Try++
		winner, err := dir.Staging().MakeAttemptDir(attempt)
		check(t, err)
		for name, content := range files {
			put(t, fsys, winner, name, content)
		}
		manifest, err := commit.Seal(fsys, winner)
		check(t, err)
		outcome.Winners = append(outcome.Winners, commit.Winner{Attempt: attempt, Manifest: manifest})
	}
	return dir, outcome
}

func through(fsys vfs.FS, dir *Dir) *Dir { return &Dir{FS: fsys, Path: dir.Path, Plan: dir.Plan} }

// atEachOperation finishes a job again and again, with a fault at the first operation, then at the second,
// until one finishes before its fault.
func atEachOperation(t *testing.T, test func(t *testing.T, fsys *memfs.FS, dir *Dir, outcome *commit.Outcome, due func() int)) {
	for _, overwrite := range []bool{false, true} {
		for at := int64(1); ; at++ {
			fsys := memfs.New()
			dir, outcome := finished(t, fsys, "job", overwrite, taskFiles)
			if overwrite {
				put(t, fsys, output, "part-0", "old")
				put(t, fsys, output, "_SUCCESS", "")
			}
			var operations atomic.Int64
			// due is negative before the chosen operation, 0 at it and positive after it.
			test(t, fsys, dir, outcome, func() int { return int(operations.Add(1) - at) })
			if t.Failed() {
				t.Fatalf("with the fault at operation %d, overwrite %v", at, overwrite)
			}
			if operations.Load() < at {
				if at < 30 {
					t.Fatalf("only %d operations were seen", at)
				}
				break
			}
		}
	}
}

func wantPublished(t *testing.T, fsys *memfs.FS, status *job.Status) {
	t.Helper()
	if status.State != job.Succeeded {
		t.Errorf("the job %s: %s", status.State, status.Error)
	}
	if diff := cmp.Diff(complete, fsys.Tree(output)); diff != "" {
		t.Error(diff)
	}
}

func wantAbsentOrComplete(t *testing.T, fsys *memfs.FS) {
	t.Helper()
	if tree := fsys.Tree(output); tree != nil && !maps.Equal(tree, complete) && !maps.Equal(tree, earlier) {
		t.Errorf("the output is partial: %v", tree)
	}
}

func TestOneFailedOperationDoesNotCostTheJob(t *testing.T) {
	for name, fail := range map[string]func(do func() error) error{
		"it did not happen":       func(func() error) error { return syscall.EDQUOT },
		"it happened, and failed": func(do func() error) error { _ = do(); return syscall.EIO },
	} {
		t.Run(name, func(t *testing.T) {
			atEachOperation(t, func(t *testing.T, fsys *memfs.FS, dir *Dir, outcome *commit.Outcome, due func() int) {
				faulty := fsys.Client()
				faulty.Intercept = func(_, _ string, do func() error) error {
					defer wantAbsentOrComplete(t, fsys)
					if due() == 0 {
						return fail(do)
					}
					return do()
				}
				wantPublished(t, fsys, through(faulty, dir).Finish(outcome))
			})
		})
	}
}

func TestTheNextMasterFinishesAfterACrashAtAnyOperation(t *testing.T) {
	atEachOperation(t, func(t *testing.T, fsys *memfs.FS, dir *Dir, outcome *commit.Outcome, due func() int) {
		dying := fsys.Client()
		dying.Intercept = func(_, _ string, do func() error) error {
			if due() >= 0 {
				return syscall.EIO
			}
			return do()
		}
		check(t, errors.Join(fsys.Sync(dir.file(planFile)), fsys.Sync(dir.file(splitsFile))))
		through(dying, dir).Finish(outcome)
		fsys.Crash(0)
		wantAbsentOrComplete(t, fsys)
		wantPublished(t, fsys, dir.Finish(outcome))
		if left := fsys.Tree("/data"); len(left) != len(complete) {
			t.Errorf("something is left beside the output: %v", left)
		}
	})
}

func TestAMasterThatStallsAtAnyOperationDoesNoHarmWhenItWakes(t *testing.T) {
	atEachOperation(t, func(t *testing.T, fsys *memfs.FS, dir *Dir, outcome *commit.Outcome, due func() int) {
		stalling := fsys.Client()
		stalling.Intercept = func(_, _ string, do func() error) error {
			defer wantAbsentOrComplete(t, fsys)
			if due() == 0 {
				wantPublished(t, fsys, dir.Finish(outcome))
			}
			return do()
		}
		wantPublished(t, fsys, through(stalling, dir).Finish(outcome))
	})
}

func TestCtrlCAtAnyOperationAgreesWithTheMaster(t *testing.T) {
	atEachOperation(t, func(t *testing.T, fsys *memfs.FS, dir *Dir, outcome *commit.Outcome, due func() int) {
		before, master := fsys.Tree(output), fsys.Client()
		var aborted *job.Status
		master.Intercept = func(_, _ string, do func() error) error {
			if due() == 0 {
				aborted = dir.Abort(job.Killed, "Ctrl-C")
			}
			return do()
		}
		status := through(master, dir).Finish(outcome)
		if aborted != nil && aborted.State != status.State {
			t.Errorf("the user was told %q and the master %q", aborted.State, status.State)
		}
		if status.State == job.Succeeded {
			wantPublished(t, fsys, status)
		} else if diff := cmp.Diff(before, fsys.Tree(output)); diff != "" {
			t.Errorf("a killed job changed the output: %s", diff)
		}
	})
}

func TestAJobEndedWithoutItsMasterHasNothingRunning(t *testing.T) {
	fsys := memfs.New()
	check(t, vfs.EnsureDir(fsys, "/home", 0o700))
	dir, err := Create(fsys, "/home", &job.Plan{Spec: job.Spec{ID: "job", Maps: 1, Staging: "/home/staging"}, Splits: []job.Split{{}}})
	check(t, errors.Join(err, dir.Staging().Create()))
	writer, term, err := journal.Open(fsys, dir.Path, 1, func(journal.Entry) {})
	check(t, err)
	writer.Append(&journal.Entry{Start: &journal.Start{Attempt: job.AttemptID{Term: term}, Node: "node"}})
	check(t, writer.Close())
	if got, want := dir.Abort(job.Failed, "lost").Phases[job.Map], (job.Progress{Total: 1}); got != want {
		t.Errorf("the maps are %+v, want %+v", got, want)
	}
}

func TestFilesThatShowThirtySecondsLateAreWaitedFor(t *testing.T) {
	fsys := memfs.New()
	dir, outcome := finished(t, fsys, "job", false, taskFiles)
	var waited atomic.Int64
	lagging := fsys.Client()
	lagging.Waited = func(d time.Duration) { waited.Add(int64(d)) }
	lagging.Intercept = func(op, path string, do func() error) error {
		if op == "rename" && strings.HasSuffix(path, "part-1") && time.Duration(waited.Load()) < 30*time.Second {
			return fs.ErrNotExist
		}
		return do()
	}
	wantPublished(t, fsys, through(lagging, dir).Finish(outcome))
}

func TestAFullDiskFailsTheJobAndKeepsItsTasks(t *testing.T) {
	fsys := memfs.New()
	dir, outcome := finished(t, fsys, "job", false, taskFiles)
	full := fsys.Client()
	full.Intercept = func(op, path string, do func() error) error {
		if op == "close" && strings.Contains(path, "mark") {
			return syscall.EDQUOT
		}
		return do()
	}
	status := through(full, dir).Finish(outcome)
	if status.State != job.Failed || !status.Resumable || !strings.Contains(status.Error, "quota") || fsys.Tree(output) != nil {
		t.Fatalf("status %+v, output %v", status, fsys.Tree(output))
	}
	for index, winner := range outcome.Winners {
		if !dir.Staging().Restore(winner) || !maps.Equal(fsys.Tree(dir.Staging().AttemptPath(winner.Attempt)), taskFiles[index]) {
			t.Errorf("task %d was not restored", index)
		}
	}
}

func TestAnEarlierOutputIsPutBackIfItsSuccessorCannotBePublished(t *testing.T) {
	fsys := memfs.New()
	dir, outcome := finished(t, fsys, "job", true, taskFiles)
	put(t, fsys, output, "part-0", "old")
	put(t, fsys, output, "_SUCCESS", "")
	fsys.Intercept = func(op, path string, do func() error) error {
		if op == "mkdir" && strings.HasSuffix(path, "/.hrun") {
			return syscall.ENOSPC
		}
		return do()
	}
	if status := dir.Finish(outcome); status.State != job.Failed || !maps.Equal(fsys.Tree(output), earlier) {
		t.Errorf("status %+v, output %v", status, fsys.Tree(output))
	}
}

func TestOfTwoJobsForOneOutputOnlyTheFirstPublishes(t *testing.T) {
	fsys := memfs.New()
	first, firstOutcome := finished(t, fsys, "first", false, taskFiles)
	second, secondOutcome := finished(t, fsys, "second", false, []map[string]string{{"part-0": "second"}})
	wantPublished(t, fsys, first.Finish(firstOutcome))
	status := second.Finish(secondOutcome)
	if status.State != job.Failed || !strings.Contains(status.Error, "filled by something else") || !maps.Equal(fsys.Tree(output), complete) {
		t.Errorf("status %+v, output %v", status, fsys.Tree(output))
	}
}

func TestWhatCannotBePublishedIsNamed(t *testing.T) {
	for want, test := range map[string]struct {
		tasks  []map[string]string
		tamper func(*memfs.FS, commit.Staging, *commit.Outcome)
	}{
		`reduce-0 and reduce-1 both wrote "same"`: {tasks: []map[string]string{{"same": ""}, {"same": ""}}},
		`reduce-0 and reduce-1 both wrote "dir"`:  {tasks: []map[string]string{{"dir/a": ""}, {"dir": ""}}},
		"reduce-0 wrote _SUCCESS":                 {tasks: []map[string]string{{"_SUCCESS": ""}}},
		"leaves its directory": {taskFiles, func(_ *memfs.FS, _ commit.Staging, outcome *commit.Outcome) {
			outcome.Winners[0].Manifest[0].Path = "../../escaped"
		}},
		"part-0 of reduce-0 has 6 bytes, but had 1": {taskFiles, func(fsys *memfs.FS, staging commit.Staging, outcome *commit.Outcome) {
			dir := staging.AttemptPath(outcome.Winners[0].Attempt)
			check(t, fsys.RemoveAll(dir+"/part-0"))
			put(t, fsys, dir, "part-0", "longer")
		}},
		"notes was added or changed": {taskFiles, func(fsys *memfs.FS, staging commit.Staging, _ *commit.Outcome) {
			staging.Spec.Overwrite = true
			put(t, fsys, output, "_SUCCESS", "")
			put(t, fsys, output, "notes", "mine")
		}},
	} {
		fsys := memfs.New()
		dir, outcome := finished(t, fsys, "job", false, test.tasks)
		if test.tamper != nil {
			test.tamper(fsys, dir.Staging(), outcome)
		}
		before := fsys.Tree(output)
		if status := dir.Finish(outcome); status.State != job.Failed || !strings.Contains(status.Error, want) || !maps.Equal(before, fsys.Tree(output)) {
			t.Errorf("want %q; got %s: %s, and output %v", want, status.State, status.Error, fsys.Tree(output))
		}
	}
}

func TestNFSLeftoversAreNeitherPublishedNorFatal(t *testing.T) {
	fsys := memfs.New()
	tasks := []map[string]string{maps.Clone(taskFiles[0]), taskFiles[1]}
	tasks[0][".nfs000000000123"] = "deleted, but open"
	dir, outcome := finished(t, fsys, "job", false, tasks)
	fsys.Intercept = func(op, path string, do func() error) error {
		if op == "remove" && strings.HasSuffix(path, ".trash") {
			return fmt.Errorf("remove %s: %w", path, syscall.EBUSY)
		}
		return do()
	}
	status := dir.Finish(outcome)
	wantPublished(t, fsys, status)
	if len(status.Warnings) != 1 || !strings.Contains(status.Warnings[0], "hrun clean") {
		t.Errorf("warnings: %q", status.Warnings)
	}
}
