// Package report shows jobs to people and to programs: results on stdout, the rest on stderr.
package report

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"

	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/launch"
)

// Options say how much to show.
type Options struct {
	JSON, Quiet bool
}

// AddFlags registers the options.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&o.JSON, "json", false, "print one JSON object on stdout")
	flags.BoolVarP(&o.Quiet, "quiet", "q", false, "print only errors and warnings")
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
	switch {
	case status.State == job.Running:
		r.Note(fmt.Sprintf("job %s is running; see `hrun status %[1]s` or `hrun attach %[1]s`", j.Spec.ID))
	case status.State != job.Succeeded:
		r.Explain(j.Plan, status)
	case !r.options.Quiet:
		r.Note(fmt.Sprintf("job %s succeeded; output in %s", j.Spec.ID, j.Spec.Output))
	}
	switch {
	case r.options.JSON:
		_ = json.NewEncoder(r.stdout).Encode(map[string]any{
			"job": j.Spec.ID, "state": status.State, "output": j.Spec.Output, "master": status.Master, "counters": status.Counters.Named(),
			"cluster": j.Plan.Cluster, "error": status.Error,
		})
	case status.State == job.Running:
		fmt.Fprintln(r.stdout, j.Spec.ID)
	case j.StartedKeptCluster() && status.Master != "":
		fmt.Fprintln(r.stdout, status.Master)
	}
}

// Explain says why a job did not succeed.
func (r *Reporter) Explain(plan *job.Plan, status *job.Status) {
	r.Note(fmt.Sprintf("job %s %s: %s", plan.Spec.ID, status.State, status.Error))
	for _, task := range status.FailedTasks {
		r.Note(fmt.Sprintf("%s on %s, input %v: %s\n%s", task.Attempt.Task, task.Host, task.Split.Chunks, task.Failure.Message, task.Failure.Stderr))
	}
	if status.Resumable {
		r.Note("the same command with --resume runs only what is missing")
	}
}

// Printable keeps text that came from a task or a file name from steering the terminal.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

// Count writes a number with its noun.
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}
