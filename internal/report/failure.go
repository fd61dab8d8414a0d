package report

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/hrun/hrun/internal/format"
	"github.com/hrun/hrun/internal/job"
)

// How many kinds of failure are listed after the first, and how many tasks or files in one row.
const maxKinds, maxNames = 5, 10

// writeFailures explains the first task that failed for good, and lists the others by kind.
func (o *outcome) writeFailures(s *Sheet) {
	tasks := o.status.FailedTasks
	if len(tasks) == 0 {
		return
	}
	task := tasks[0]
	last := failedAttempt{id: task.Attempt, host: task.Host, failure: task.Failure}
	first, differs := o.history.firstCause(last)
	s.Marked(Red, "task", "%s failed on %s, after %s", task.Attempt.Task, o.history.hosts(last), Count(max(task.Attempts, 1), "attempt"))
	s.Row("input", "%s", describeInput(&o.plan.Spec, task))
	writeCause(s, "cause", first.failure)
	if differs {
		writeCause(s, "later", last.failure)
	}

	var kinds []string
	names := map[string][]string{}
	for _, other := range tasks[1:] {
		kind := other.Failure.Message
		if kind == task.Failure.Message {
			kind = "likewise"
		}
		if names[kind] == nil {
			kinds = append(kinds, kind)
		}
		names[kind] = append(names[kind], other.Attempt.Task.String())
	}
	for _, kind := range kinds[:min(len(kinds), maxKinds)] {
		s.Marked(Red, "also", "%s: %s", Some(names[kind], maxNames), kind)
	}
	if len(kinds) > maxKinds {
		s.Row("", "and %d other kinds of failure, which --json lists", len(kinds)-maxKinds)
	}
}

func writeCause(s *Sheet, label string, failure job.Failure) {
	s.Row(label, "%s: %s", failure.Cause, failure.Message)
	s.verbatim(Plain, "stderr", quote(failure.Stderr)...)
}

// maxStrayReturns tells a message that quotes a line of a CRLF file from a progress bar.
const maxStrayReturns = 2

// quote sets a program's words apart from hrun's. Of a line that was drawn over and over, it keeps the end.
func quote(stderr string) []string {
	var lines []string
	for line := range strings.Lines(stderr) {
		if line = strings.Trim(line, "\r\n"); strings.Count(line, "\r") > maxStrayReturns {
			line = line[strings.LastIndexByte(line, '\r')+1:]
		}
		lines = append(lines, "| "+line)
	}
	return lines
}

// firstCause returns a task's first failure that was its own fault, and whether the last is of another
// kind. If so, the last may be a mere echo: a lock or half a file that the first left behind.
func (h *history) firstCause(last failedAttempt) (first failedAttempt, differs bool) {
	for _, earlier := range h.failures[last.id.Task] {
		if !earlier.failure.Cause.OwnFault() {
			continue
		}
		if gist(earlier.failure) != gist(last.failure) {
			return earlier, true
		}
		break
	}
	return last, false
}

var numbered = regexp.MustCompile(`\S*[0-9]\S*`)

// gist is a failure without the times, process ids and paths that differ from one attempt to the next.
func gist(failure job.Failure) string {
	return failure.Message + numbered.ReplaceAllString(failure.Stderr[strings.LastIndexByte(failure.Stderr, '\n')+1:], "")
}

func (h *history) hosts(last failedAttempt) string {
	var hosts []string
	for _, attempt := range append(slices.Clone(h.failures[last.id.Task]), last) {
		if !slices.Contains(hosts, attempt.host) {
			hosts = append(hosts, attempt.host)
		}
	}
	return Some(hosts, maxNames)
}

func describeInput(spec *job.Spec, task job.TaskFailure) string {
	if id := task.Attempt.Task; id.Phase == job.Reduce {
		return fmt.Sprintf("partition %d of the output of %s", id.Index, Count(spec.Maps, "map"))
	}
	if format.IsNLine(spec.Properties) {
		if line, ok := firstLine(spec, task.Split); ok {
			return fmt.Sprintf("%s, which starts %q", describeSplit(task.Split), clip(line, 200))
		}
	}
	return describeSplit(task.Split)
}

func describeSplit(split job.Split) string {
	var chunks []string
	for _, chunk := range split.Chunks {
		text := nearby(chunk.Path)
		if chunk.Length < chunk.FileSize {
			text += fmt.Sprintf(" (%s from byte %s)", Size(chunk.Length), humanize.Comma(chunk.Start))
		}
		chunks = append(chunks, text)
	}
	return Some(chunks, maxNames)
}

// firstLine reads the parameters of a task in a sweep.
func firstLine(spec *job.Spec, split job.Split) (string, bool) {
	input, err := format.OpenSplit(spec, split, format.OpenLocal)
	if err != nil {
		return "", false
	}
	defer input.Close()
	r, err := input.Next()
	if err != nil {
		return "", false
	}
	return string(r.Value), true
}

// writeNextSteps gives the commands that lead to a repair.
func (o *outcome) writeNextSteps(s *Sheet) {
	if len(o.status.FailedTasks) > 0 {
		task := fmt.Sprint(o.plan.Spec.ID, " ", o.status.FailedTasks[0].Attempt.Task)
		s.verbatim(Cyan, "read", "hrun logs "+task)
		s.verbatim(Cyan, "debug", "hrun rerun "+task)
	}
	if o.resumable {
		s.Marked(Cyan, "go on", "the same command with --resume runs only what is missing")
	}
}
