package job

import "time"

// State is where a job stands.
type State string

// The states.
const (
	Running   State = "running"
	Succeeded State = "succeeded"
	Failed    State = "failed"
	Killed    State = "killed"
)

// A Status is a job's progress, or how it ended.
type Status struct {
	State    State
	Master   string // host:port; empty while no node has started
	Ended    time.Time
	Phases   [2]Progress // by Phase
	Retries  int
	Nodes    int // that are working for the cluster
	Counters Counters
	// PeakMemory is the most that the programs of one attempt used, in bytes.
	PeakMemory int64
	Attempts   []LiveAttempt // the oldest of those that are running
	Warnings   []string

	// Error says why the job did not succeed, or is ending. FailedTasks are those that failed for good, the first
	// cause first; under --max-failures a job succeeds with some.
	Error       string
	FailedTasks []TaskFailure
	// Resumable says that finished tasks are kept for --resume.
	Resumable bool
}

// Progress counts the tasks of one phase.
type Progress struct {
	Total, Running, Done, Failed int
	// Partial is how much of the running tasks is done, in tasks.
	Partial float64
	// Gathering counts the running reducers that are still fetching their input.
	Gathering int
}

// Waiting is the number of tasks that have yet to start.
func (p Progress) Waiting() int { return p.Total - p.Running - p.Done - p.Failed }

// Fraction is how much of the phase is done, from 0 to 1.
func (p Progress) Fraction() float64 {
	if p.Total == 0 {
		return 1
	}
	return (float64(p.Done+p.Failed) + p.Partial) / float64(p.Total)
}

// A LiveAttempt is an attempt that is running.
type LiveAttempt struct {
	ID       AttemptID
	Host     string
	Started  time.Time
	Fraction float64
	Status   string // from reporter:status
}

// A TaskFailure is why a task was given up.
type TaskFailure struct {
	Attempt  AttemptID
	Host     string
	Attempts int
	Split    Split
	Failure  Failure
}

// A Plan is a job ready to run.
type Plan struct {
	Spec      Spec
	Splits    []Split
	Submitted time.Time
	Cluster   string
	// Ingredients are digests of the programs and shipped files, by name, for --resume to compare.
	Ingredients map[string]Ingredient
}

// An Ingredient is a program or file that went into a job.
type Ingredient struct {
	Digest string
	Phase  Phase // the first that it affects
}

// LastPhase is the phase whose tasks write the output.
func (s *Spec) LastPhase() Phase {
	if s.Reducers == 0 {
		return Map
	}
	return Reduce
}
