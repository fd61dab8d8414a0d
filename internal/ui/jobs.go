package ui

import (
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hrun/hrun/internal/cluster"
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/jobdir"
	"github.com/hrun/hrun/internal/vfs"
)

const (
	jobsPerPage   = 50
	failuresShown = 3
)

type jobRow struct {
	ID, Name, State, Output, Error string
	Submitted, Elapsed             int64
	Phases                         [2]job.Progress
	Retries                        int
}

type jobDetail struct {
	jobRow
	Cluster               *clusterRow
	BytesRead, BytesMoved int64
	BytesWritten          int64
	PeakMemory            int64
	Resumable             bool
	Warnings              []string
	FailedTasks           int
	Failures              []taskFailure
	Counters, Settings    []section
}

type taskFailure struct {
	Task, Host, Message, Stderr string
	Cause                       job.Cause
	Attempts                    int
	Input                       []job.Chunk
}

func (a *api) jobs(r *http.Request) (any, error) {
	ids, err := jobdir.IDs(vfs.OS{}, a.home)
	slices.Reverse(ids)
	return paginate(ids, r.URL.Query(), jobsPerPage, a.listed), err
}

// listed describes a job for the list, in which one that is damaged must not hide the others.
func (a *api) listed(id string) jobRow {
	if row, known := a.ended[id]; known {
		return row
	}
	dir, err := jobdir.Open(vfs.OS{}, a.home, id)
	var status *job.Status
	if err == nil {
		status, err = dir.Status()
	}
	if err != nil {
		return jobRow{ID: id, State: "unreadable", Error: err.Error()}
	}
	row, _ := a.describeJob(dir, status)
	if status.State != job.Running {
		a.ended[id] = row.jobRow
	}
	return row.jobRow
}

// describeJob also returns the job's cluster, or nil if that has been removed.
func (a *api) describeJob(dir *jobdir.Dir, status *job.Status) (jobDetail, *cluster.Dir) {
	detail := jobDetail{jobRow: jobRow{
		ID: dir.Spec.ID, Name: title(&dir.Spec), State: string(status.State), Output: abbreviate(dir.Spec.Output), Error: redact(status.Error),
		Submitted: millis(dir.Submitted), Elapsed: status.Ended.Sub(dir.Submitted).Milliseconds(),
		Phases: status.Phases, Retries: status.Retries,
	}}
	clusterDir, err := cluster.Open(vfs.OS{}, a.home, dir.Cluster)
	if err == nil {
		detail.Cluster = new(describeCluster(clusterDir))
	}
	if status.State == job.Running {
		detail.State, detail.Elapsed = silent, time.Since(dir.Submitted).Milliseconds()
		if detail.Cluster != nil && detail.Cluster.State != ended {
			detail.State = detail.Cluster.State
		}
	}
	return detail, clusterDir
}

func (a *api) job(dir *jobdir.Dir, _ url.Values) (any, error) {
	status, err := dir.Status()
	if err != nil {
		return nil, err
	}
	detail, clusterDir := a.describeJob(dir, status)
	totals := &status.Counters.Framework
	detail.BytesRead, detail.BytesMoved, detail.BytesWritten = totals[job.BytesRead], totals[job.ReduceShuffleBytes], totals[job.BytesWritten]
	detail.PeakMemory, detail.Resumable = status.PeakMemory, dir.CanResume(status)
	for _, warning := range status.Warnings {
		detail.Warnings = append(detail.Warnings, redact(warning))
	}
	detail.Settings, detail.FailedTasks = settings(dir.Plan, clusterDir), len(status.FailedTasks)
	for _, failed := range status.FailedTasks[:min(len(status.FailedTasks), failuresShown)] {
		detail.Failures = append(detail.Failures, taskFailure{
			Task: failed.Attempt.Task.String(), Host: failed.Host, Attempts: failed.Attempts, Input: failed.Split.Chunks,
			Cause: failed.Failure.Cause, Message: redact(failed.Failure.Message), Stderr: failed.Failure.Stderr,
		})
	}
	detail.Counters = counters(&status.Counters)
	return detail, nil
}

// counters lists the user's groups, and then all of the framework's as one. The amounts are text, because
// JavaScript's numbers cannot hold every int64.
func counters(all *job.Counters) []section {
	list := func(title string, amounts map[string]int64) section {
		s := section{Title: title, Rows: [][2]string{}}
		for _, name := range slices.Sorted(maps.Keys(amounts)) {
			s.Rows = append(s.Rows, [2]string{name, strconv.FormatInt(amounts[name], 10)})
		}
		return s
	}
	var sections []section
	for _, group := range slices.Sorted(maps.Keys(all.User)) {
		sections = append(sections, list(group, all.User[group]))
	}
	framework := map[string]int64{}
	for _, amounts := range (&job.Counters{Framework: all.Framework}).Named() {
		maps.Copy(framework, amounts)
	}
	return append(sections, list("Framework", framework))
}

// title is the job's name or, if it was given none, that of its output.
func title(spec *job.Spec) string {
	if spec.Name == job.DefaultName {
		return filepath.Base(spec.Output)
	}
	return spec.Name
}

func abbreviate(path string) string {
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(path, home+"/") {
		return "~" + path[len(home):]
	}
	return path
}
