// Package report shows jobs to people and to programs: results on stdout, the rest on stderr.
package report

import (
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/spf13/pflag"

	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/launch"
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

	mu       sync.Mutex
	lastLine time.Time
	reason   string
	warned   int
}

// New returns a Reporter.
func New(stdout, stderr io.Writer, options Options) *Reporter {
	return &Reporter{stdout: stdout, stderr: stderr, options: options, lastLine: time.Now()}
}

// Note prints a line.
func (r *Reporter) Note(message string) { fmt.Fprintln(r.stderr, "hrun:", Printable(message)) }

// Update shows progress.
func (r *Reporter) Update(view launch.View) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.warn(view.Status.Warnings)
	if r.options.Quiet {
		return
	}
	if view.Queue.Reason != r.reason && view.Queue.Reason != "" {
		r.Note(fmt.Sprintf("%s queued: %s", Count(view.Queue.Waiting, "node"), view.Queue.Reason))
	}
	r.reason = view.Queue.Reason
	if time.Since(r.lastLine) > 10*time.Second {
		r.lastLine = time.Now()
		r.Note(fmt.Sprintf("map %.0f%% reduce %.0f%%", 100*view.Status.Phases[job.Map].Fraction(), 100*view.Status.Phases[job.Reduce].Fraction()))
	}
}

func (r *Reporter) warn(warnings []string) {
	for ; r.warned < len(warnings); r.warned++ {
		r.Note("warning: " + warnings[r.warned])
	}
}

// Finish reports how a job ended, or that it goes on by itself.
func (r *Reporter) Finish(j *launch.Job, status *job.Status) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.warn(status.Warnings)
	o := newOutcome(j, status, r.options.Verbose)
	sheet := NewSheet(r.stderr)
	switch {
	case status.State == job.Running:
		r.Note(fmt.Sprintf("job %s is running; see `hrun status %[1]s` or `hrun attach %[1]s`", j.Spec.ID))
	case status.State != job.Succeeded || len(status.FailedTasks) > 0 || !r.options.Quiet:
		o.write(sheet, "hrun: ")
	}
	fmt.Fprint(r.stderr, sheet)
	switch {
	case r.options.JSON:
		_ = WriteJSON(r.stdout, o.asJSON())
	case status.State == job.Running:
		fmt.Fprintln(r.stdout, j.Spec.ID)
	case j.StartedKeptCluster() && status.Master != "":
		fmt.Fprintln(r.stdout, status.Master)
	}
}

// Explain says why a sample run, of which nothing is kept, did not succeed.
func (r *Reporter) Explain(plan *job.Plan, status *job.Status) {
	o, sheet := &outcome{plan: plan, status: status, history: newHistory()}, NewSheet(r.stderr)
	sheet.Heading("hrun: the sample ", Red, string(status.State), "")
	o.writeReason(sheet)
	o.writeFailures(sheet)
	fmt.Fprint(r.stderr, sheet)
}
