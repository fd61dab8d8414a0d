package core

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/hrun/hrun/internal/format"
	"github.com/hrun/hrun/internal/job"
)

const (
	// maxLosses ends a task that keeps taking its node down, while one that is merely preempted now and
	// then goes on.
	maxLosses = 5
	// maxExpiries ends a task that cannot fit in an allocation.
	maxExpiries = 2
	// maxDamage ends a map whose output keeps going bad.
	maxDamage = 4
)

const (
	propMapTwins       = "mapreduce.map.speculative"
	propReduceTwins    = "mapreduce.reduce.speculative"
	propSlowThreshold  = "mapreduce.job.speculative.slowtaskthreshold"
	propTwinsOfRunning = "mapreduce.job.speculative.speculative-cap-running-tasks"
	propTwinsOfTotal   = "mapreduce.job.speculative.speculative-cap-total-tasks"
	propMinimumTwins   = "mapreduce.job.speculative.minimum-allowed-tasks"
	propNodeFailures   = "mapreduce.job.maxtaskfailures.per.tracker"
)

// Properties names those that the master honours.
var Properties = []string{
	job.PropMapAttempts, job.PropReduceAttempts, propMapTwins, propReduceTwins, propSlowThreshold,
	propTwinsOfRunning, propTwinsOfTotal, propMinimumTwins, propNodeFailures,
}

// A Policy is how a job wants its tasks retried and raced.
type Policy struct {
	attempts     [2]int
	nodeFailures int
	inOrder      bool

	twins                        [2]bool
	slowThreshold                float64 // standard deviations
	twinsOfRunning, twinsOfTotal float64
	minimumTwins                 int
}

// ReadPolicy parses a job's properties. The defaults are Hadoop's, but that a parameter sweep gets no
// twins, which would fight over its checkpoints.
func ReadPolicy(spec *job.Spec) (Policy, error) {
	p, sweep := spec.Properties.Read(), format.IsNLine(spec.Properties)
	policy := Policy{
		attempts:       [2]int{int(p.Int(job.PropMapAttempts, 4, 1)), int(p.Int(job.PropReduceAttempts, 4, 1))},
		nodeFailures:   int(p.Int(propNodeFailures, 3, 1)),
		inOrder:        sweep,
		twins:          [2]bool{p.Bool(propMapTwins, !sweep), p.Bool(propReduceTwins, !sweep)},
		slowThreshold:  p.Float(propSlowThreshold, 1),
		twinsOfRunning: p.Float(propTwinsOfRunning, 0.1),
		twinsOfTotal:   p.Float(propTwinsOfTotal, 0.01),
		minimumTwins:   int(p.Int(propMinimumTwins, 10, 0)),
	}
	return policy, p.Err()
}

func (t *task) troubles() *woes {
	if t.woes == nil {
		t.woes = &woes{}
	}
	return t.woes
}

func (t *task) troubledOn(host string) bool {
	return t.woes != nil && slices.Contains(t.woes.hosts, host)
}

// suffer counts an attempt's failure against its task, and gives the task up when that is due.
func (t *Tasks) suffer(r *run, failure *job.Failure, fresh bool) {
	w := t.task(r.Attempt.Task).troubles()
	if !slices.Contains(w.hosts, r.Host) {
		w.hosts = append(w.hosts, r.Host)
	}
	verdict := *failure
	switch failure.Cause {
	case job.BadInput:
		w.failures++
	case job.NodeLost:
		if w.losses++; w.losses < maxLosses {
			return
		}
		verdict.Message = fmt.Sprintf("its node was lost %d times while it ran; it may be using up the node's memory, so try a larger --mem", w.losses)
	case job.Expired:
		if fresh {
			w.expiries++
		}
		if w.expiries < maxExpiries {
			return
		}
		verdict.Message = "it twice outlasted the walltime of a fresh node; raise --time, or make the tasks smaller"
	case job.BadNode, job.Unreachable, job.Corrupt:
		return
	default:
		if len(t.task(r.Attempt.Task).runs) > 0 {
			return // A twin may have failed just because the other holds a lock or the memory.
		}
		w.failedOn = append(w.failedOn, r.Node)
		if w.failures++; w.failures < t.policy.attempts[r.Attempt.Task.Phase] {
			return
		}
	}
	t.abandon(r.Attempt, r.Host, verdict)
}

func (t *Tasks) abandon(attempt job.AttemptID, host string, failure job.Failure) {
	id := attempt.Task
	w := t.task(id).troubles()
	if w.final != nil {
		return
	}
	w.final = &job.TaskFailure{Attempt: attempt, Host: host, Attempts: w.failures + w.losses + w.expiries, Failure: failure}
	if id.Phase == job.Map {
		w.final.Split = t.splits[id.Index]
	}
	t.failed = append(t.failed, id)
	t.setWinner(id, nil)
	t.settle(id)
}

// durations keeps the mean and spread of how long a phase's tasks took.
type durations struct {
	n, sum, squares float64
}

func (d *durations) add(spent time.Duration) {
	d.n++
	d.sum += spent.Seconds()
	d.squares += spent.Seconds() * spent.Seconds()
}

// stragglerFloor keeps twins away from tasks so short that a twin could not win much.
const stragglerFloor = 10 * time.Second

// overdue says whether a twin that started now would probably finish first.
func (d *durations) overdue(age time.Duration, fraction, threshold float64) bool {
	if d.n == 0 || age < stragglerFloor {
		return false
	}
	mean := d.sum / d.n
	deviation := math.Sqrt(max(d.squares/d.n-mean*mean, 0))
	// A program may have read all its input and still be far from done, so progress only ever says "later".
	remaining := age.Seconds() / 2
	if fraction > 0 && fraction < 1 {
		remaining = max(remaining, age.Seconds()*(1-fraction)/fraction)
	}
	return age.Seconds() > mean+threshold*deviation && remaining > mean
}
