package hadoop

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/launch"
	"github.com/hrun/hrun/internal/report"
)

// counterTitles are what Hadoop's log calls the framework's groups and counters.
var counterTitles = map[string]string{
	job.TaskGroup: "Map-Reduce Framework", job.InputGroup: "File Input Format Counters", job.OutputGroup: "File Output Format Counters",

	"MAP_INPUT_RECORDS": "Map input records", "MAP_OUTPUT_RECORDS": "Map output records",
	"MAP_OUTPUT_BYTES": "Map output bytes", "MAP_OUTPUT_MATERIALIZED_BYTES": "Map output materialized bytes",
	"COMBINE_INPUT_RECORDS": "Combine input records", "COMBINE_OUTPUT_RECORDS": "Combine output records",
	"REDUCE_SHUFFLE_BYTES": "Reduce shuffle bytes", "REDUCE_INPUT_GROUPS": "Reduce input groups",
	"REDUCE_INPUT_RECORDS": "Reduce input records", "REDUCE_OUTPUT_RECORDS": "Reduce output records",
	"SPILLED_RECORDS": "Spilled Records", "BYTES_READ": "Bytes Read", "BYTES_WRITTEN": "Bytes Written",
}

// CounterName is the group or counter of the framework that has this title in Hadoop's log, or else the title.
func CounterName(title string) string {
	for name, known := range counterTitles {
		if known == title {
			return name
		}
	}
	return title
}

// A Log is a launch.Observer that writes the records which wrappers read from Hadoop's client.
type Log struct {
	out io.Writer

	mutex    sync.Mutex
	started  bool
	progress string
	reason   string
	warned   int
}

// NewLog returns a Log.
func NewLog(out io.Writer) *Log { return &Log{out: out} }

func (l *Log) record(level, logger, format string, args ...any) {
	message := report.Printable(fmt.Sprintf(format, args...))
	fmt.Fprintf(l.out, "%s %s %s: %s\n", time.Now().Format("2006-01-02 15:04:05,000"), level, logger, message)
}

// Note logs a line of hrun's own.
func (l *Log) Note(message string) {
	if warning, ok := strings.CutPrefix(message, "warning: "); ok {
		l.Warn(warning)
	} else {
		l.record("INFO", "hrun", "%s", message)
	}
}

// Warn logs a warning.
func (l *Log) Warn(warning string) { l.record("WARN", "hrun", "%s", warning) }

// Error logs why no job was run.
func (l *Log) Error(err error) { l.record("ERROR", "streaming.StreamJob", "%v", err) }

// Update logs what has changed.
func (l *Log) Update(view launch.View) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	spec, status := &view.Plan.Spec, &view.Status
	if !l.started {
		l.started = true
		l.record("INFO", "mapreduce.JobSubmitter", "number of splits:%d", spec.Maps)
		l.record("INFO", "hrun", "to hrun's other commands this is job %s", spec.ID)
		l.record("INFO", "mapreduce.Job", "Running job: %s", spec.HadoopID())
	}
	for ; l.warned < len(status.Warnings); l.warned++ {
		l.Warn(status.Warnings[l.warned])
	}
	if reason := view.Queue.Reason; reason != l.reason && reason != "" {
		l.record("INFO", "hrun", "waiting in the queue: %s", reason)
	}
	l.reason = view.Queue.Reason
	percent := func(phase job.Phase) int {
		if status.Phases[phase].Total == 0 && (status.State != job.Succeeded || phase == job.Reduce) {
			return 0
		}
		progress := status.Phases[phase]
		progress.Failed = 0
		return int(100 * progress.Fraction())
	}
	if progress := fmt.Sprintf(" map %d%% reduce %d%%", percent(job.Map), percent(job.Reduce)); progress != l.progress {
		l.progress = progress
		l.record("INFO", "mapreduce.Job", "%s", progress)
	}
}

// Finish logs how a job ended, or that it goes on by itself.
func (l *Log) Finish(plan *job.Plan, status *job.Status, outputURI string) {
	id := plan.Spec.HadoopID()
	switch status.State {
	case job.Running:
		l.record("INFO", "streaming.StreamJob", "Job is running in background.")
	case job.Succeeded:
		l.record("INFO", "mapreduce.Job", "Job %s completed successfully", id)
		l.Counters(status.Counters.Named())
		l.record("INFO", "streaming.StreamJob", "Output directory: %s", outputURI)
	default:
		l.record("INFO", "mapreduce.Job", "Job %s failed with state %s due to: %s", id, strings.ToUpper(string(status.State)), status.Error)
		l.Counters(status.Counters.Named())
		l.record("ERROR", "streaming.StreamJob", "Job not successful!")
	}
}

// Counters logs a job's counters.
func (l *Log) Counters(groups job.Groups) {
	var lines strings.Builder
	oneLine := strings.NewReplacer("\n", " ", "\t", " ")
	for _, group := range slices.Sorted(maps.Keys(groups)) {
		title := oneLine.Replace
		if strings.HasPrefix(group, "org.apache.hadoop.") {
			title = func(name string) string { return cmp.Or(counterTitles[name], oneLine.Replace(name)) }
		}
		fmt.Fprintf(&lines, "\n\t%s", title(group))
		for _, name := range slices.Sorted(maps.Keys(groups[group])) {
			fmt.Fprintf(&lines, "\n\t\t%s=%d", title(name), groups[group][name])
		}
	}
	l.record("INFO", "mapreduce.Job", "Counters: %d%s", groups.Len(), &lines)
}
