package launch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/hrun/hrun/internal/commit"
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/jobdir"
	"github.com/hrun/hrun/internal/journal"
	"github.com/hrun/hrun/internal/master/core"
	"github.com/hrun/hrun/internal/vfs"
)

// findEarlier looks beside the output for jobs that have tried to make it.
func (p *Prepared) findEarlier(ctx context.Context) error {
	output := p.Plan.Spec.Output
	ids, _ := commit.FindJobs(vfs.OS{}, output) // A directory that cannot be listed has nothing to resume.
	for _, id := range ids {
		dir, err := jobdir.Open(vfs.OS{}, p.home, id)
		if vfs.Missing(err) {
			continue // It is another user's, or its history is gone.
		}
		if err != nil {
			return err
		}
		if filepath.Base(dir.Spec.Output) != filepath.Base(output) {
			continue
		}
		if !vfs.SameFile(filepath.Dir(dir.Spec.Output), filepath.Dir(output)) {
			p.warnings = append(p.warnings, fmt.Sprintf("%s was moved or copied here from a job for %s; it cannot be resumed, so you may delete it",
				commit.StagingPath(output, id), dir.Spec.Output))
			continue
		}
		earlier, err := OpenJob(p.home, id)
		if err != nil {
			return err
		}
		if status, err := dir.Status(); err != nil || status.State != job.Running || earlier.Cluster == nil || earlier.Cluster.Dead(ctx) {
			p.earlier = append(p.earlier, dir)
		} else if p.live = dir; p.request.Resume == Afresh {
			return fmt.Errorf("job %s is already making %s; wait for it with `hrun attach %[1]s`, or end it with `hrun kill %[1]s`", id, output)
		}
	}
	return nil
}

// attach returns the job that is still making the output, unless this one would make another.
func (p *Prepared) attach(observer Observer) (*Job, error) {
	id := p.live.Spec.ID
	if changed := compare(p.live, &p.Plan, p.request.Resume == Keep).changed; len(changed) > 0 {
		return nil, Wrong("job %s is still making %s, but %s has changed since; wait for it with `hrun attach %[1]s`, or end it with `hrun kill %[1]s`",
			id, p.Plan.Spec.Output, changed[0])
	}
	observer.Note(fmt.Sprintf("job %s is still making this output; attaching to it", id))
	return OpenJob(p.home, id)
}

// settleEarlier ends the earlier jobs whose clusters died under them, which fences anything of theirs
// that still runs. One that had already won is published by that, and returned.
func (p *Prepared) settleEarlier(observer Observer) *jobdir.Dir {
	for _, earlier := range p.earlier {
		if before, err := earlier.Status(); err == nil && before.State == job.Running &&
			earlier.Abort(job.Failed, clusterEnded).State == job.Succeeded && p.request.Resume != Afresh &&
			len(compare(earlier, &p.Plan, false).reasons) == 0 {
			return earlier
		}
	}
	p.earlier = slices.DeleteFunc(p.earlier, func(earlier *jobdir.Dir) bool { return !earlier.Staging().Remains() })
	if len(p.earlier) > 0 && p.request.Resume == Afresh {
		observer.Note(fmt.Sprintf("starting afresh; with --resume, the finished tasks of job %s would be kept", p.earlier[len(p.earlier)-1].Spec.ID))
	}
	return nil
}

// stage gives a job its staging directory: a new one, or with --resume that of the latest earlier job.
func (p *Prepared) stage(dir *jobdir.Dir, observer Observer) error {
	if err := os.MkdirAll(filepath.Dir(dir.Spec.Output), 0o777); err != nil {
		return fmt.Errorf("the output cannot be written: %w", err)
	}
	if len(p.earlier) > 0 && p.request.Resume != Afresh {
		earlier := p.earlier[len(p.earlier)-1]
		if resumed, err := resume(dir, earlier, p.request.Resume == Keep, observer); resumed || err != nil {
			return err
		}
	}
	if err := dir.Staging().Create(); err != nil {
		return fmt.Errorf("the output cannot be written: %w", err)
	}
	return nil
}

// resume starts dir's journal with the earlier job's tasks that still stand, and says whether there are any.
func resume(dir, earlier *jobdir.Dir, keep bool, observer Observer) (bool, error) {
	before, term, err := earlier.Replay()
	if err != nil {
		return false, fmt.Errorf("job %s cannot be resumed: %w", earlier.Spec.ID, err)
	}
	after, err := dir.NewTasks()
	if err != nil {
		return false, err
	}
	changes := compare(earlier, dir.Plan, keep)
	for _, reason := range changes.reasons {
		observer.Note(reason)
	}
	var entries []journal.Entry
	var counts [2]int
	sameMapOutput := sync.OnceValue(func() bool { return after.SameMapOutput(before) }) // Asked once all maps are adopted.
	for _, kept := range before.Kept() {
		id := kept.Attempt.Task
		if changes.stale[id.Phase] || id.Phase == job.Reduce && !sameMapOutput() ||
			id.Phase == job.Map && !sameSplit(earlier.Splits, dir.Splits, id.Index) {
			continue
		}
		if kept.Gone = kept.Gone || !intact(earlier.Staging(), kept); kept.Gone && kept.Result.MapOutput == nil {
			continue
		}
		entries = append(entries, after.Adopt(kept, dir.Submitted)...)
		if !kept.Gone {
			counts[id.Phase]++
		}
	}
	if counts == [2]int{} {
		observer.Note(fmt.Sprintf("nothing of job %s can be kept; starting afresh", earlier.Spec.ID))
		return false, nil
	}

	// The earlier job's terms stay used up, since its attempts' directories keep their names.
	writer, _, err := journal.Open(dir.FS, dir.Path, term+1, func(journal.Entry) {})
	if err != nil {
		return false, err
	}
	for _, entry := range entries {
		writer.Append(&entry)
	}
	if err := writer.Close(); err != nil {
		return false, err
	}
	if err := dir.Staging().Inherit(&earlier.Spec); err != nil {
		return false, errors.Join(fmt.Errorf("job %s cannot be resumed; has another command just done so?", earlier.Spec.ID), err)
	}
	kept := []string{fmt.Sprintf("%d of %d maps", counts[job.Map], dir.Spec.Maps)}
	if dir.Spec.Reducers > 0 {
		kept = append(kept, fmt.Sprintf("%d of %d reducers", counts[job.Reduce], dir.Spec.Reducers))
	}
	observer.Note(fmt.Sprintf("resuming job %s: keeping %s", earlier.Spec.ID, strings.Join(kept, " and ")))
	return true, nil
}

func sameSplit(before, after []job.Split, index int) bool {
	return index < len(before) && index < len(after) && slices.Equal(before[index].Chunks, after[index].Chunks)
}

// intact says whether a task's files are still what it reported. Those that a failed publication has
// collected already are put back.
func intact(staging commit.Staging, kept core.KeptTask) bool {
	if output := kept.Result.MapOutput; output != nil {
		info, err := staging.FS.Lstat(staging.AttemptPath(kept.Attempt))
		return err == nil && info.Size() == output.Size
	}
	return staging.Restore(commit.Winner{Attempt: kept.Attempt, Manifest: kept.Result.Manifest})
}
