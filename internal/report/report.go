// Package report shows jobs to people and to programs: results on stdout, the rest on stderr.
package report

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/spf13/pflag"

	"github.com/hrun/hrun/internal/cluster"
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/jobdir"
	"github.com/hrun/hrun/internal/launch"
	"github.com/hrun/hrun/internal/vfs"
)

const (
	frameInterval = 200 * time.Millisecond
	// Without a terminal, lines of progress are a tenth of the time so far apart, within these bounds.
	shortestGap, longestGap = 10 * time.Second, 10 * time.Minute
	liveAttempts            = 3
)

// Options say how much to show.
type Options struct {
	JSON, Quiet, Verbose bool
}

// AddFlags registers the options.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&o.JSON, "json", false, "print one JSON object on stdout")
	flags.BoolVarP(&o.Quiet, "quiet", "q", false, "print only errors and warnings")
	flags.BoolVarP(&o.Verbose, "verbose", "v", false, "also show the tasks' stderr, and all counters")
}

// A Reporter is a launch.Observer for a terminal.
type Reporter struct {
	stdout, stderr io.Writer
	options        Options
	now            func() time.Time

	mu                sync.Mutex
	screen            screen
	progress          progress
	started, lastShow time.Time
	reason            string
	warned            map[string]bool
	logs              *Logs
}

// New returns a Reporter.
func New(stdout, stderr io.Writer, options Options) *Reporter {
	return &Reporter{
		stdout: stdout, stderr: stderr, options: options, now: time.Now,
		screen: screen{w: stderr}, started: time.Now(), lastShow: time.Now(), warned: map[string]bool{},
	}
}

// Note prints a line. Under --quiet, only a warning gets through.
func (r *Reporter) Note(message string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.options.Quiet || strings.HasPrefix(message, "warning: ") {
		r.note(message)
	}
}

func (r *Reporter) note(message string) { r.screen.print("hrun: " + Printable(message) + "\n") }

// Update shows progress. A view without a plan is of a cluster that has no job.
func (r *Reporter) Update(view launch.View) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.warn(view.Status.Warnings)
	if r.options.Quiet {
		return
	}
	now := r.now()
	if view.Plan != nil {
		r.progress.update(view, now)
		r.showLogs(view.Plan, false)
	}
	if view.Plan == nil || !r.screen.live() {
		r.writeLine(view, now)
	} else if now.Sub(r.lastShow) >= frameInterval {
		sheet := NewSheet(r.stderr)
		r.progress.write(sheet, liveAttempts)
		r.screen.show(sheet.String())
		r.lastShow = now
	}
}

func (r *Reporter) writeLine(view launch.View, now time.Time) {
	// A reason may quote a load that is never the same twice.
	reason := numbered.ReplaceAllString(view.Queue.Reason, "")
	switch {
	case view.Queue.Reason != "" && reason != r.reason:
		r.reason = reason
		r.note(fmt.Sprintf("%s queued: %s", Count(view.Queue.Waiting, "node"), view.Queue.Reason))
	case now.Sub(r.lastShow) < min(max(now.Sub(r.started)/10, shortestGap), longestGap):
		return
	case view.Plan == nil:
		r.note("nodes: " + describeNodes(view))
	default:
		r.note(r.progress.line())
	}
	r.lastShow = now
}

func (r *Reporter) warn(warnings []string) {
	for _, warning := range warnings {
		if !r.warned[warning] {
			r.warned[warning] = true
			r.note("warning: " + warning)
		}
	}
}

// showLogs passes on the tasks' stderr, for --verbose.
func (r *Reporter) showLogs(plan *job.Plan, last bool) {
	if !r.options.Verbose || r.options.Quiet {
		return
	}
	if r.logs == nil {
		home, _ := cluster.HomePath() // It has served to start the job.
		r.logs = NewLogs(&jobdir.Dir{FS: vfs.OS{}, Path: jobdir.Path(home, plan.Spec.ID), Plan: plan}, LogFilter{})
	}
	if last || r.logs.Due() <= 0 {
		if batch, err := r.logs.Next(last); err == nil && len(batch.Attempts) > 0 {
			r.screen.print(batch.String())
		}
	}
}

// Finish reports how a job ended, or that it goes on by itself.
func (r *Reporter) Finish(j *launch.Job, status *job.Status) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.screen.show("")
	r.showLogs(j.Plan, true)
	r.warn(status.Warnings)
	o := sync.OnceValue(func() *outcome { return newOutcome(j, status, r.options.Verbose) })
	switch {
	case status.State == job.Running && !r.options.Quiet:
		r.note(fmt.Sprintf("job %s is running; see `hrun status %[1]s` or `hrun attach %[1]s`", j.Spec.ID))
	case status.State == job.Running:
	case status.State != job.Succeeded || len(status.FailedTasks) > 0 || !r.options.Quiet:
		sheet := NewSheet(r.stderr)
		o().write(sheet, "hrun: ")
		r.screen.print(sheet.String())
	}
	switch {
	case r.options.JSON:
		_ = WriteJSON(r.stdout, o().asJSON(r.progress.Queue))
	case status.State == job.Running:
		fmt.Fprintln(r.stdout, j.Spec.ID)
	case j.StartedKeptCluster() && status.Master != "":
		fmt.Fprintln(r.stdout, status.Master)
	}
}

// Clear removes the progress from the terminal.
func (r *Reporter) Clear() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.screen.show("")
}

// Explain says why a trial run, of which nothing is kept, did not succeed.
func (r *Reporter) Explain(plan *job.Plan, status *job.Status) {
	r.Clear()
	o, sheet := &outcome{plan: plan, status: status, history: newHistory()}, NewSheet(r.stderr)
	sheet.Heading("hrun: the trial run ", Red, string(status.State), "")
	o.writeReason(sheet)
	o.writeFailures(sheet)
	fmt.Fprint(r.stderr, sheet)
}

// FinishTask reports how a task ended that ran by itself.
func (r *Reporter) FinishTask(task job.TaskID, result job.Result, took time.Duration) {
	sheet := NewSheet(r.stderr)
	if failure := result.Failure; failure != nil {
		sheet.Heading(fmt.Sprintf("hrun: %s ", task), Red, "failed", " after "+span(took))
		sheet.Row("cause", "%s: %s", failure.Cause, failure.Message)
	} else {
		sheet.Heading(fmt.Sprintf("hrun: %s ", task), Green, "succeeded", " in "+span(took)+"; nothing was published")
		(&outcome{status: &job.Status{Counters: result.Counters}}).writeCounters(sheet)
	}
	fmt.Fprint(r.stderr, sheet)
}
