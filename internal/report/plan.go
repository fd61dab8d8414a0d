package report

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/hrun/hrun/internal/attempt"
	"github.com/hrun/hrun/internal/commit"
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/launch"
)

// A Plan is what a dry run shows.
type Plan struct {
	Inputs   []string `json:"inputs"`
	Files    int      `json:"files"`
	Bytes    int64    `json:"bytes"`
	Maps     int      `json:"maps"`
	Reducers int      `json:"reducers"`
	Output   string   `json:"output"`

	Mappers  []string `json:"mappers"`
	Combiner string   `json:"combiner,omitempty"`
	Reducer  string   `json:"reducer,omitempty"`
	Shipped  []string `json:"shipped,omitempty"`
	// Variables are those that the first task gets beside its environment.
	Variables map[string]string `json:"variables"`

	Scheduler  string   `json:"scheduler"`
	Submission string   `json:"submission"`
	Warnings   []string `json:"warnings,omitempty"`
	Sample     *Sample  `json:"sample,omitempty"`
}

// A Sample is the result of a job on its first records.
type Sample struct {
	Records  int        `json:"records"`
	State    job.State  `json:"state"`
	Error    string     `json:"error,omitempty"`
	Result   string     `json:"result"`
	Counters job.Groups `json:"counters"`
}

// NewPlan describes a prepared job.
func NewPlan(prepared *launch.Prepared, submission string) *Plan {
	spec := &prepared.Plan.Spec
	plan := &Plan{
		Inputs: spec.Inputs, Files: prepared.Layout.Files, Bytes: prepared.Layout.Bytes, Maps: spec.Maps, Reducers: spec.Reducers,
		Output: spec.Output, Mappers: []string{}, Combiner: spec.Combiner.Text, Reducer: spec.Reducer.Text, Variables: map[string]string{},
		Scheduler: prepared.Cluster.Settings.Scheduler, Submission: submission, Warnings: prepared.Layout.Warnings,
	}
	for _, mapper := range spec.Mappers {
		plan.Mappers = append(plan.Mappers, mapper.Text)
	}
	for _, file := range spec.Files {
		plan.Shipped = append(plan.Shipped, file.Path+" as "+file.Name)
	}
	first := attempt.Description{Spec: spec, ID: job.AttemptID{Term: 1}}
	if spec.Maps > 0 {
		first.Split = prepared.Plan.Splits[0]
	} else {
		first.ID.Task.Phase = job.Reduce
	}
	if first.ID.Task.Phase == spec.LastPhase() {
		first.OutputDir = commit.Staging{Spec: spec}.AttemptPath(first.ID)
	}
	for _, entry := range slices.Concat(spec.Env, attempt.Variables(first)) {
		name, value, _ := strings.Cut(entry, "=")
		plan.Variables[name] = value
	}
	return plan
}

// AddSample adds the result of running the job on some records.
func (p *Plan) AddSample(records int, result string, status *job.Status) {
	p.Sample = &Sample{Records: records, State: status.State, Error: status.Error, Result: result, Counters: status.Counters.Named()}
}

// Write prints the plan as text or as one JSON object.
func (p *Plan) Write(w io.Writer, asJSON bool) error {
	if asJSON {
		return WriteJSON(w, p)
	}
	var text strings.Builder
	row := func(label, value string) {
		if value != "" {
			fmt.Fprintf(&text, "%-10s%s\n", label, value)
		}
	}
	row("input", fmt.Sprintf("%s, %s", Count(p.Files, "file"), Size(p.Bytes)))
	row("tasks", fmt.Sprintf("%s, %s", Count(p.Maps, "map"), Count(p.Reducers, "reducer")))
	for _, mapper := range p.Mappers {
		row("mapper", mapper)
	}
	row("combiner", p.Combiner)
	row("reducer", p.Reducer)
	for _, file := range p.Shipped {
		row("ships", file)
	}
	row("output", p.Output)
	text.WriteString("\nThe first task's variables:\n")
	for _, name := range slices.Sorted(maps.Keys(p.Variables)) {
		fmt.Fprintf(&text, "  %s=%s\n", name, p.Variables[name])
	}
	fmt.Fprintf(&text, "\nIt would run:\n%s\n", strings.TrimRight(p.Submission, "\n"))
	if sample := p.Sample; sample != nil && sample.State == job.Succeeded {
		fmt.Fprintf(&text, "\nThe result on the first %s:\n%s\nIts counters:\n", Count(sample.Records, "record"), sample.Result)
		writeCounters(&text, sample.Counters)
	}
	_, err := io.WriteString(w, Printable(text.String()))
	return err
}

func writeCounters(w io.Writer, groups job.Groups) {
	for _, group := range slices.Sorted(maps.Keys(groups)) {
		fmt.Fprintf(w, "  %s\n", group)
		for _, name := range slices.Sorted(maps.Keys(groups[group])) {
			fmt.Fprintf(w, "    %s=%d\n", name, groups[group][name])
		}
	}
}
