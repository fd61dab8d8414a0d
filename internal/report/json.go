package report

import (
	"time"

	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/launch"
)

// A JobBrief is a job in a list. Like all that --json prints, its keys must stay as they are.
type JobBrief struct {
	Job       string     `json:"job"`
	Name      string     `json:"name"`
	State     job.State  `json:"state"`
	Output    string     `json:"output"`
	Master    string     `json:"master"`
	Cluster   string     `json:"cluster"`
	Error     string     `json:"error"`
	Submitted time.Time  `json:"submitted"`
	Ended     *time.Time `json:"ended"`
	Map       Tasks      `json:"map"`
	Reduce    Tasks      `json:"reduce"`
}

// Tasks counts those of one phase.
type Tasks struct {
	Total   int `json:"total"`
	Running int `json:"running"`
	Done    int `json:"done"`
	Failed  int `json:"failed"`
}

// A Job is one job in full.
type Job struct {
	JobBrief
	Counters     job.Groups    `json:"counters"`
	Nodes        int           `json:"nodes"`
	Queued       int           `json:"queued"`
	QueueReason  string        `json:"queue_reason"`
	Retries      int           `json:"retries"`
	PeakMemory   int64         `json:"peak_memory"`
	Resumable    bool          `json:"resumable"`
	Warnings     []string      `json:"warnings"`
	Advice       []string      `json:"advice"`
	FailedTasks  []FailedTask  `json:"failed_tasks"`
	RunningTasks []RunningTask `json:"running_tasks"`
}

// A RunningTask is one of the oldest attempts that are under way.
type RunningTask struct {
	Task    string    `json:"task"`
	Attempt int       `json:"attempt"`
	Host    string    `json:"host"`
	Started time.Time `json:"started"`
	Status  string    `json:"status"`
}

// A FailedTask is a task that was given up, with its last attempt.
type FailedTask struct {
	Task     string    `json:"task"`
	Attempts int       `json:"attempts"`
	Host     string    `json:"host"`
	Cause    job.Cause `json:"cause"`
	Message  string    `json:"message"`
	Stderr   string    `json:"stderr"`
	Input    []Chunk   `json:"input"`
}

// A Chunk is a byte range of an input file.
type Chunk struct {
	Path   string `json:"path"`
	Start  int64  `json:"start"`
	Length int64  `json:"length"`
}

func newJobBrief(plan *job.Plan, status *job.Status) JobBrief {
	tasks := func(p job.Progress) Tasks { return Tasks{p.Total, p.Running, p.Done, p.Failed} }
	brief := JobBrief{
		Job: plan.Spec.ID, Name: plan.Spec.Name, State: status.State, Output: plan.Spec.Output, Master: status.Master,
		Cluster: plan.Cluster, Error: status.Error, Submitted: plan.Submitted,
		Map: tasks(status.Phases[job.Map]), Reduce: tasks(status.Phases[job.Reduce]),
	}
	if status.State != job.Running {
		brief.Ended = &status.Ended
	}
	return brief
}

func (o *outcome) asJSON(queue launch.Queue) *Job {
	status := o.status
	j := &Job{
		JobBrief: newJobBrief(o.plan, status), Counters: status.Counters.Named(), Nodes: status.Nodes, Retries: status.Retries,
		PeakMemory: status.PeakMemory, Resumable: o.resumable,
		Warnings: append([]string{}, status.Warnings...), Advice: append([]string{}, o.advice()...), FailedTasks: []FailedTask{},
		RunningTasks: []RunningTask{},
	}
	if status.State == job.Running {
		j.Queued, j.QueueReason = queue.Waiting, queue.Reason
		for _, a := range status.Attempts {
			j.RunningTasks = append(j.RunningTasks, RunningTask{a.ID.Task.String(), a.ID.Number(), a.Host, a.Started, a.Status})
		}
	}
	for _, task := range status.FailedTasks {
		failed := FailedTask{task.Attempt.Task.String(), task.Attempts, task.Host, task.Failure.Cause, task.Failure.Message, task.Failure.Stderr, []Chunk{}}
		for _, chunk := range task.Split.Chunks {
			failed.Input = append(failed.Input, Chunk{chunk.Path, chunk.Start, chunk.Length})
		}
		j.FailedTasks = append(j.FailedTasks, failed)
	}
	return j
}
