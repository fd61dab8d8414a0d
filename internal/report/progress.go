package report

import (
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/hrun/hrun/internal/format"
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/launch"
)

const (
	// leastMeasurable is the input per task below which a program gets all of it at once, through its pipe,
	// so that how much it has read says nothing of how far it is.
	leastMeasurable = 1 << 20
	// leastWatched is how long a phase is watched before its pace is believed.
	leastWatched = 2 * time.Second
	// longRunning is the age from which an attempt is listed even if it has reported no status.
	longRunning = 10 * time.Second
	maxBar      = 30
)

// A progress turns the views of a running job into lines, and keeps its pace.
type progress struct {
	launch.View
	now        time.Time
	inputBytes int64
	// The pace is measured from the first of these to the latest one that showed a change.
	first, moved reading
}

type reading struct {
	time     time.Time
	phase    job.Phase
	nodes    int
	fraction float64
}

func (p *progress) update(view launch.View, now time.Time) {
	if p.Plan == nil {
		for _, split := range view.Plan.Splits {
			p.inputBytes += split.Size()
		}
	}
	p.View, p.now = view, now
	latest := reading{time: now, nodes: view.Status.Nodes}
	if maps := view.Status.Phases[job.Map]; maps.Done+maps.Failed == maps.Total && view.Plan.Spec.Reducers > 0 {
		latest.phase = job.Reduce
	}
	latest.fraction = p.fraction(latest.phase)
	switch {
	case p.first.time.IsZero() || latest.phase != p.first.phase || latest.nodes != p.first.nodes || latest.fraction < p.first.fraction:
		p.first, p.moved = latest, latest
	case latest.fraction != p.moved.fraction:
		p.moved = latest
	}
}

// bytes is a phase's input, or zero if it is no measure of its work.
func (p *progress) bytes(phase job.Phase) int64 {
	bytes := p.inputBytes
	if phase == job.Reduce {
		bytes = p.Status.Counters.Framework[job.MapOutputMaterializedBytes]
	}
	if bytes < int64(p.Status.Phases[phase].Total)*leastMeasurable || phase == job.Map && format.IsNLine(p.Plan.Spec.Properties) {
		return 0
	}
	return bytes
}

func (p *progress) fraction(phase job.Phase) float64 {
	tasks := p.Status.Phases[phase]
	if p.bytes(phase) == 0 {
		tasks.Partial = 0
	}
	if tasks.Running > 0 {
		return min(tasks.Fraction(), 0.99)
	}
	return tasks.Fraction()
}

// pace gives the throughput and the time left in the current phase, as far as they are known.
func (p *progress) pace() (parts []string) {
	gained, watched := p.moved.fraction-p.first.fraction, p.now.Sub(p.first.time)
	if gained <= 0 || watched < leastWatched {
		return nil
	}
	if bytes := p.bytes(p.first.phase); bytes > 0 {
		parts = append(parts, Size(int64(gained*float64(bytes)/watched.Seconds()))+"/s")
	}
	left := (1-p.moved.fraction)/gained*p.moved.time.Sub(p.first.time).Seconds() - p.now.Sub(p.moved.time).Seconds()
	if left >= 1 && left < (365*24*time.Hour).Seconds() {
		parts = append(parts, fmt.Sprintf("about %s of %s left", span(time.Duration(left)*time.Second), p.first.phase))
	}
	return parts
}

func describeNodes(view launch.View) string {
	running, queue := view.Status.Nodes, view.Queue
	switch {
	case queue.Waiting == 0 && running == 0:
		return "waiting for the first to start"
	case queue.Waiting == 0:
		return fmt.Sprintf("%d running", running)
	case queue.Reason == "":
		return fmt.Sprintf("%d running, %d queued", running, queue.Waiting)
	}
	return fmt.Sprintf("%d running, %d queued: %s", running, queue.Waiting, strings.Join(strings.Fields(queue.Reason), " "))
}

// line is the progress for a file.
func (p *progress) line() string {
	var parts []string
	for phase, tasks := range p.Status.Phases {
		if phase := job.Phase(phase); phase == job.Map || tasks.Total > 0 {
			parts = append(parts, fmt.Sprintf("%s %d%% (%s)", phase, percent(p.fraction(phase)), doneOf(tasks.Done, tasks.Total)))
		}
	}
	parts = append(parts, p.pace()...)
	if p.Status.Retries > 0 {
		parts = append(parts, Count(p.Status.Retries, "failed attempt"))
	}
	return fmt.Sprintf("job %s at %s: %s; nodes: %s", p.Plan.Spec.ID, p.since(p.Plan.Submitted), strings.Join(parts, ", "), describeNodes(p.View))
}

// write is the progress for a person, with up to so many of the running attempts.
func (p *progress) write(s *Sheet, attempts int) {
	s.Heading("job "+p.Plan.Spec.ID+" ", Cyan, "running", " for "+p.since(p.Plan.Submitted))
	s.Row("nodes", "%s", describeNodes(p.View))
	maps, reducers := p.Status.Phases[job.Map], p.Status.Phases[job.Reduce]
	s.bar("map", p.fraction(job.Map), maps)
	if reducers.Total > 0 {
		fetched := job.Progress{Total: reducers.Total, Running: reducers.Gathering, Done: reducers.Total - reducers.Waiting() - reducers.Gathering}
		s.bar("shuffle", fetched.Fraction(), fetched)
		reducers.Running -= reducers.Gathering
		s.bar("reduce", p.fraction(job.Reduce), reducers)
	}
	if pace := p.pace(); pace != nil {
		s.Row("pace", "%s", strings.Join(pace, ", "))
	}
	if p.Status.Retries > 0 {
		s.Marked(Yellow, "retries", "%s; see `hrun logs --failed`", humanize.Comma(int64(p.Status.Retries)))
	}
	if p.Status.Error != "" {
		s.Marked(Red, "ending", "%s", p.Status.Error)
	}
	label := "tasks"
	for _, a := range p.Status.Attempts {
		if attempts > 0 && (a.Status != "" || p.now.Sub(a.Started) >= longRunning) {
			s.clipped(label, strings.TrimSuffix(fmt.Sprintf("%s on %s for %s: %s", a.ID.Task, a.Host, p.since(a.Started), a.Status), ": "))
			label, attempts = "", attempts-1
		}
	}
}

// since is in whole seconds, which keep a display calm.
func (p *progress) since(start time.Time) string {
	return span(max(p.now.Sub(start).Truncate(time.Second), time.Second))
}

// bar gives way to the figures beside it in a narrow window.
func (s *Sheet) bar(label string, fraction float64, tasks job.Progress) {
	const figures = len("[] 100%  1,000/1,000, 100 running")
	text := fmt.Sprintf("%3d%%  %s", percent(fraction), doneOf(tasks.Done, tasks.Total))
	if tasks.Running > 0 {
		text += fmt.Sprintf(", %d running", tasks.Running)
	}
	if tasks.Failed > 0 {
		text += fmt.Sprintf(", %d failed", tasks.Failed)
	}
	if width := min(s.style.width-labelWidth-figures, maxBar); width >= 5 {
		full := min(max(int(fraction*float64(width)), 0), width)
		text = "[" + strings.Repeat("#", full) + strings.Repeat(".", width-full) + "] " + text
	}
	s.clipped(label, text)
}

func percent(fraction float64) int { return int(100*fraction + 1e-9) }

func doneOf(done, total int) string {
	return humanize.Comma(int64(done)) + "/" + humanize.Comma(int64(total))
}
