package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/launch"
)

const (
	// maxCounters keeps a summary short.
	maxCounters = 12
	// notableWait is the least time before the first task that is worth a word.
	notableWait = 2 * time.Second
)

// An outcome is all that is known of a job that has ended, or of one so far.
type outcome struct {
	plan    *job.Plan
	status  *job.Status
	history *history
	// memory is the cluster's --mem, or zero.
	memory    int64
	resumable bool
	verbose   bool
}

func newOutcome(j *launch.Job, status *job.Status, verbose bool) *outcome {
	o := &outcome{plan: j.Plan, status: status, history: readHistory(j.Dir), resumable: j.CanResume(status), verbose: verbose}
	if j.Cluster != nil {
		o.memory = j.Cluster.Settings.Mem
	}
	if o.history.straggler(status.Nodes) != nil {
		_ = j.LoadSplits() // Advice can do without the name of the input.
	}
	return o
}

var stateColours = map[job.State]Colour{job.Running: Cyan, job.Succeeded: Green, job.Failed: Red, job.Killed: Yellow}

// write says how a job ended.
func (o *outcome) write(s *Sheet, prefix string) {
	status, took := o.status, span(o.status.Ended.Sub(o.plan.Submitted))
	after := " after " + took
	if status.State == job.Succeeded {
		after = " in " + took
	}
	s.Heading(prefix+"job "+o.plan.Spec.ID+" ", stateColours[status.State], string(status.State), after)
	if status.State == job.Succeeded {
		o.writeSummary(s)
	} else {
		o.writeReason(s)
	}
	o.writeFailures(s)
	o.writeNextSteps(s)
}

// writeReason gives the job's error, unless that only repeats the first task's.
func (o *outcome) writeReason(s *Sheet) {
	if failed := o.status.FailedTasks; len(failed) == 0 || !strings.HasSuffix(o.status.Error, failed[0].Failure.Message) {
		s.Row("reason", "%s", o.status.Error)
		o.writeRetries(s)
	}
	if phases := o.status.Phases; phases[job.Map].Done > 0 {
		done := fmt.Sprintf("%d of %s", phases[job.Map].Done, Count(phases[job.Map].Total, "map"))
		if reducers := phases[job.Reduce]; reducers.Total > 0 {
			done += fmt.Sprintf(", %d of %s", reducers.Done, Count(reducers.Total, "reducer"))
		}
		s.Row("finished", "%s", done)
	}
}

func (o *outcome) writeSummary(s *Sheet) {
	spec, n := &o.plan.Spec, &o.status.Counters.Framework
	if wait := o.history.phases[job.Map].began.Sub(o.plan.Submitted); wait >= notableWait {
		s.Row("waited", "%s for the first task to start", span(wait))
	}
	if spec.Reducers == 0 {
		s.Row("map", "%s: %s", o.effort(job.Map), flow(n[job.MapInputRecords], n[job.BytesRead], n[job.MapOutputRecords], n[job.BytesWritten]))
	} else {
		s.Row("map", "%s: %s", o.effort(job.Map), flow(n[job.MapInputRecords], n[job.BytesRead], n[job.MapOutputRecords], n[job.MapOutputBytes]))
		if remote := n[job.RemoteShuffleBytes]; remote > 0 {
			s.Row("shuffle", "%s between machines", Size(remote))
		}
		shuffled := min(n[job.MapOutputBytes], n[job.MapOutputMaterializedBytes]) // The files' indexes are no input.
		s.Row("reduce", "%s: %s", o.effort(job.Reduce), flow(n[job.ReduceInputRecords], shuffled, n[job.ReduceOutputRecords], n[job.BytesWritten]))
	}
	o.writeRetries(s)
	o.writeCounters(s)
	s.verbatim(Plain, "output", nearby(spec.Output))
	if missing := len(o.status.FailedTasks); missing > 0 {
		s.Marked(Yellow, "partial", "the output lacks %s, and has _FAILED in place of _SUCCESS", Count(missing, "task"))
	}
	for _, advice := range o.advice() {
		s.Marked(Yellow, "advice", "%s", advice)
	}
}

func (o *outcome) effort(phase job.Phase) string {
	h := &o.history.phases[phase]
	text := Count(o.status.Phases[phase].Done, "task")
	if reused := h.reused(); reused > 0 {
		text += fmt.Sprintf(" (%s resumed)", humanize.Comma(int64(reused)))
	}
	if !h.began.IsZero() {
		text += " in " + span(h.ended.Sub(h.began))
	}
	return text
}

func flow(recordsIn, bytesIn, recordsOut, bytesOut int64) string {
	return fmt.Sprintf("%s (%s) in, %s (%s) out", Count(recordsIn, "record"), Size(bytesIn), humanize.Comma(recordsOut), Size(bytesOut))
}

func (o *outcome) writeRetries(s *Sheet) {
	causes := o.history.causes()
	var parts []string
	for _, cause := range slices.Sorted(maps.Keys(causes)) {
		parts = append(parts, fmt.Sprintf("%d for %s", causes[cause], cause))
	}
	if len(parts) > 0 {
		s.Row("retries", "%s", strings.Join(parts, ", "))
		s.verbatim(Plain, "", "hrun logs --failed "+o.plan.Spec.ID)
	}
}

func (o *outcome) writeCounters(s *Sheet) {
	groups := o.status.Counters.User
	if o.verbose {
		groups = o.status.Counters.Named()
	}
	var lines []string
	for _, group := range slices.Sorted(maps.Keys(groups)) {
		title := group
		if strings.HasPrefix(group, "org.apache.hadoop.") {
			title = group[strings.LastIndexByte(group, '.')+1:]
		}
		for _, name := range slices.Sorted(maps.Keys(groups[group])) {
			lines = append(lines, oneLine(fmt.Sprintf("%s / %s = %s", title, name, humanize.Comma(groups[group][name]))))
		}
	}
	if len(lines) > maxCounters && !o.verbose {
		lines = append(lines[:maxCounters-1], fmt.Sprintf("and %d more, which `hrun status --verbose` shows", len(lines)-maxCounters+1))
	}
	s.verbatim(Plain, "counters", lines...)
	if o.verbose && o.status.PeakMemory > 0 {
		s.Row("memory", "%s at most, by the programs of one task", Size(o.status.PeakMemory))
	}
}
