package cli

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hrun/hrun/internal/cluster"
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/jobdir"
	"github.com/hrun/hrun/internal/launch"
	"github.com/hrun/hrun/internal/report"
	"github.com/hrun/hrun/internal/vfs"
)

// homePath is HRUN_HOME. Having none is a wrong request.
func homePath() (string, error) {
	home, err := cluster.HomePath()
	if err != nil {
		return "", launch.Wrong("%w", err)
	}
	return home, nil
}

// openJob returns the job that the first argument names, or the latest.
func openJob(args []string) (*launch.Job, error) {
	home, err := homePath()
	switch {
	case err != nil:
		return nil, err
	case len(args) == 0:
		return openLatestJob(home)
	case args[0] == "":
		return nil, launch.Wrong("the job's id is an empty string; is a shell variable unset?")
	}
	id, found := findJob(home, args[0])
	if !found {
		return nil, launch.Wrong("no job under %s has the id or the output %s; `hrun status --all` lists them", home, args[0])
	}
	return launch.OpenJob(home, id)
}

// openLatestJob passes over a directory without a plan, which is being made or was left by a full disk.
func openLatestJob(home string) (*launch.Job, error) {
	ids, err := jobdir.IDs(vfs.OS{}, home)
	for _, id := range slices.Backward(ids) {
		if _, err := jobdir.Open(vfs.OS{}, home, id); !vfs.Missing(err) {
			return launch.OpenJob(home, id)
		}
	}
	return nil, errors.Join(launch.Wrong("you have no jobs under %s", home), err)
}

// findJob takes an id, the last part of one, or an output directory, and prefers the latest job.
func findJob(home, name string) (id string, found bool) {
	ids, _ := jobdir.IDs(vfs.OS{}, home)
	slices.Reverse(ids)
	at := slices.IndexFunc(ids, func(id string) bool { return id == name || strings.HasSuffix(id, "-"+name) })
	if output, err := filepath.Abs(name); at < 0 && err == nil {
		at = slices.IndexFunc(ids, func(id string) bool {
			dir, err := jobdir.Open(vfs.OS{}, home, id)
			return err == nil && samePlace(dir.Spec.Output, output)
		})
	}
	if at < 0 {
		return "", false
	}
	return ids[at], true
}

// samePlace compares absolute paths that may lead through links, as a home often does. Neither need exist.
func samePlace(a, b string) bool {
	return a == b || filepath.Base(a) == filepath.Base(b) && vfs.SameFile(filepath.Dir(a), filepath.Dir(b))
}

// openTask reads [JOB] [TASK]. The task is nil if there is none.
func openTask(args []string) (*launch.Job, *job.TaskID, error) {
	var task *job.TaskID
	if last := len(args) - 1; last >= 0 {
		id, err := job.ParseTaskID(args[last])
		if err == nil {
			task, args = &id, args[:last]
		} else if last > 0 {
			return nil, nil, launch.Wrong("%w", err)
		}
	}
	j, err := openJob(args)
	if err == nil && task != nil && (task.Index < 0 || task.Index >= [2]int{j.Spec.Maps, j.Spec.Reducers}[task.Phase]) {
		return nil, nil, launch.Wrong("job %s has no %s: it has %s and %s, numbered from 0",
			j.Spec.ID, task, report.Count(j.Spec.Maps, "map"), report.Count(j.Spec.Reducers, "reducer"))
	}
	return j, task, err
}
