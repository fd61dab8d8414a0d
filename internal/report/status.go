package report

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/jobdir"
	"github.com/hrun/hrun/internal/launch"
	"github.com/hrun/hrun/internal/vfs"
	"github.com/hrun/hrun/scheduler"
)

const listedAttempts = 10

// WriteStatus shows one job, running or not.
func WriteStatus(ctx context.Context, w io.Writer, j *launch.Job, options Options) error {
	status, err := j.Current(ctx)
	if err != nil {
		return err
	}
	o, queue := newOutcome(j, status, options.Verbose), queueOf(ctx, j, status)
	if options.JSON {
		return WriteJSON(w, o.asJSON(queue))
	}
	sheet := NewSheet(w)
	if status.State == job.Running {
		var p progress
		_ = j.LoadSplits() // Without them, only whole tasks count.
		p.update(launch.View{Plan: j.Plan, Status: *status, Queue: queue}, time.Now())
		attempts := listedAttempts
		if options.Verbose {
			attempts = len(status.Attempts)
		}
		p.write(sheet, attempts)
		o.writeCounters(sheet)
		sheet.verbatim(Plain, "output", nearby(j.Spec.Output))
		o.writeFailures(sheet)
	} else {
		o.write(sheet, "")
	}
	for _, warning := range status.Warnings {
		sheet.Marked(Yellow, "warning", "%s", warning)
	}
	_, err = fmt.Fprint(w, sheet)
	return err
}

// queueOf asks the scheduler why nodes wait, but only if some are missing.
func queueOf(ctx context.Context, j *launch.Job, status *job.Status) (queue launch.Queue) {
	if status.State != job.Running || j.Cluster == nil || status.Nodes >= j.Cluster.Settings.Cluster {
		return queue
	}
	nodes, _ := j.Cluster.Nodes(ctx) // The job's own state is worth showing without the scheduler's.
	for _, node := range nodes {
		if node.State != scheduler.Running {
			queue.Waiting, queue.Reason = queue.Waiting+1, cmp.Or(queue.Reason, node.Reason)
		}
	}
	return queue
}

// Jobs is what `hrun status --all` shows.
type Jobs struct {
	Jobs []JobBrief `json:"jobs"`
}

// ListJobs describes the user's jobs, oldest first. One that cannot be read does not hide the others.
func ListJobs(ctx context.Context, home string) (*Jobs, error) {
	ids, err := jobdir.IDs(vfs.OS{}, home)
	list, errs := &Jobs{Jobs: []JobBrief{}}, []error{err}
	for _, id := range ids {
		j, err := launch.OpenJob(home, id)
		var status *job.Status
		if err == nil {
			status, err = j.Current(ctx)
		}
		if err == nil {
			list.Jobs = append(list.Jobs, newJobBrief(j.Plan, status))
		} else if _, err := jobdir.Open(vfs.OS{}, home, id); vfs.Missing(err) {
			continue // It is being made, or pruned.
		}
		errs = append(errs, err)
	}
	return list, errors.Join(errs...)
}

// Write prints a table or one JSON object.
func (list *Jobs) Write(w io.Writer, asJSON bool) error {
	if asJSON {
		return WriteJSON(w, list)
	}
	rows := [][]string{{"JOB", "STATE", "TASKS", "STARTED", "TOOK", "NAME", "OUTPUT"}}
	for _, j := range list.Jobs {
		ended := time.Now()
		if j.Ended != nil {
			ended = *j.Ended
		}
		rows = append(rows, []string{
			j.Job, string(j.State), doneOf(j.Map.Done+j.Reduce.Done, j.Map.Total+j.Reduce.Total),
			when(j.Submitted), span(ended.Sub(j.Submitted)), ownName(j.Name), nearby(j.Output),
		})
	}
	return writeTable(w, rows)
}

func when(t time.Time) string { return t.Local().Format("Jan 02 15:04") }

// ownName is empty for what the user has not named.
func ownName(name string) string {
	if name == job.DefaultName {
		return ""
	}
	return clip(name, 40)
}

// writeTable aligns rows under their headings, and leaves out a column in which no row has anything.
func writeTable(w io.Writer, rows [][]string) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	used := make([]bool, len(rows[0]))
	for column := range used {
		used[column] = len(rows) == 1 || slices.ContainsFunc(rows[1:], func(row []string) bool { return row[column] != "" })
	}
	for _, row := range rows {
		var cells []string
		for column, cell := range row {
			if used[column] {
				cells = append(cells, cmp.Or(oneLine(cell), "-"))
			}
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	return table.Flush()
}
