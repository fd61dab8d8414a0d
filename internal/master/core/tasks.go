package core

import (
	"cmp"
	"slices"
	"time"

	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/journal"
)

type taskState uint8

const (
	waiting taskState = iota
	running
	done
	abandoned
	taskStates
)

type task struct {
	state  taskState
	queued bool
	tries  int32
	// winner stays when a map's output is lost: its checksum is what finished reducers have read.
	winner *winner
	runs   []*run
	woes   *woes
}

type winner struct {
	attempt job.AttemptID
	result  job.Result
	holder  string // the node with the map's output; empty once that is in staging
	gone    bool
}

// woes are the mishaps of a task. Most tasks have none.
type woes struct {
	failures, losses, expiries, damage int
	failedOn                           []string // nodes
	hosts                              []string // on which anything went wrong
	final                              *job.TaskFailure
}

// A run is an attempt that has started and not ended.
type run struct {
	journal.Start
	job       *jobState
	since     time.Duration // uptime
	freed     bool
	twinned   bool
	fraction  float64
	gathering bool
	status    string
	// tableVersion is that of the table that a reducer was given; 0 if by an earlier master.
	tableVersion int
}

// Tasks is what the journal says of a job: the state of each task. It is changed only by apply.
type Tasks struct {
	spec   *job.Spec
	splits []job.Split
	policy Policy

	tasks  [2][]task
	counts [2][taskStates]int
	queue  [2][]int32 // waiting tasks, the next one last; may hold some that wait no more
	runs   map[job.AttemptID]*run
	// held lists the maps whose output each node has or had.
	held map[string][]int32

	// digest sums up the maps' checksums. A reducer counts only if it read exactly these.
	digest uint64
	// placement changes whenever map output appears, moves or goes.
	placement int

	counters   job.Counters
	peakMemory int64
	retries    int
	spent      [2]durations
	failed     []job.TaskID // abandoned, in order
	warnings   []string
}

// NewTasks returns a job's tasks before any has run.
func NewTasks(plan *job.Plan) (*Tasks, error) {
	policy, err := ReadPolicy(&plan.Spec)
	t := &Tasks{
		spec: &plan.Spec, splits: plan.Splits, policy: policy, placement: 1,
		runs: map[job.AttemptID]*run{}, held: map[string][]int32{},
	}
	for phase, total := range []int{len(plan.Splits), plan.Spec.Reducers} {
		t.tasks[phase] = make([]task, total)
		t.counts[phase][waiting] = total
		t.queue[phase] = make([]int32, total)
		for i := range total {
			t.tasks[phase][i].queued = true
			t.queue[phase][total-1-i] = int32(i)
		}
	}
	if !policy.inOrder {
		// The largest splits go first, so that the last to finish are small.
		slices.SortStableFunc(t.queue[job.Map], func(a, b int32) int { return cmp.Compare(t.splits[a].Size(), t.splits[b].Size()) })
	}
	return t, err
}

// Replay applies an entry of the job's journal.
func (t *Tasks) Replay(entry journal.Entry) { t.apply(entry) }

func (t *Tasks) task(id job.TaskID) *task {
	if id.Phase > job.Reduce || id.Index < 0 || id.Index >= len(t.tasks[id.Phase]) {
		return nil
	}
	return &t.tasks[id.Phase][id.Index]
}

func (t *Tasks) apply(entry journal.Entry) {
	switch {
	case entry.Start != nil && t.task(entry.Start.Attempt.Task) != nil:
		r := &run{Start: *entry.Start}
		t.runs[r.Attempt] = r
		task := t.task(r.Attempt.Task)
		task.runs = append(task.runs, r)
		t.settle(r.Attempt.Task)
	case entry.End != nil && t.runs[entry.End.Attempt] != nil:
		t.end(t.runs[entry.End.Attempt], entry.End)
	case entry.Saved != nil && t.standing(*entry.Saved) != nil:
		t.standing(*entry.Saved).holder = ""
		t.placement++
	case entry.Dropped != nil && t.standing(*entry.Dropped) != nil:
		t.standing(*entry.Dropped).gone = true
		t.placement++
		t.settle(entry.Dropped.Task)
	}
}

// standing returns an attempt's win, if its output still counts.
func (t *Tasks) standing(id job.AttemptID) *winner {
	if task := t.task(id.Task); task != nil && task.winner != nil && task.winner.attempt == id && !task.winner.gone {
		return task.winner
	}
	return nil
}

func (t *Tasks) end(r *run, end *journal.End) {
	id := r.Attempt.Task
	task := t.task(id)
	delete(t.runs, r.Attempt)
	if task.runs = slices.DeleteFunc(task.runs, func(other *run) bool { return other == r }); len(task.runs) == 0 {
		task.runs = nil
	}
	t.peakMemory = max(t.peakMemory, end.Result.PeakMemory)
	if end.Won {
		w := &winner{attempt: r.Attempt, result: end.Result}
		if end.Result.MapOutput != nil && !end.Shared {
			w.holder = r.Node
			t.held[r.Node] = append(t.held[r.Node], int32(id.Index))
		}
		t.spent[id.Phase].add(end.Time.Sub(r.Time))
		for _, warning := range end.Result.Warnings {
			t.warn(warning)
		}
		t.setWinner(id, w)
	} else if failure := end.Result.Failure; failure != nil && failure.Cause != job.Cancelled && task.state != done {
		t.retries++
		t.suffer(r, failure, end.Fresh)
	}
	t.settle(id)
}

// setWinner replaces a task's winner. If that changes what reducers would read, they start over.
func (t *Tasks) setWinner(id job.TaskID, w *winner) {
	task, before := t.task(id), t.digest
	t.account(id, task.winner, -1)
	t.account(id, w, +1)
	task.winner = w
	if id.Phase == job.Map {
		t.placement++
	}
	if t.digest == before || t.counts[job.Reduce][done] == 0 {
		return
	}
	for index := range t.tasks[job.Reduce] {
		reducer := job.TaskID{Phase: job.Reduce, Index: index}
		t.setWinner(reducer, nil)
		t.settle(reducer)
	}
}

func (t *Tasks) account(id job.TaskID, w *winner, sign int64) {
	if w == nil {
		return
	}
	t.counters.Add(&w.result.Counters, sign)
	if output := w.result.MapOutput; output != nil {
		t.digest += uint64(sign) * scramble(scramble(uint64(id.Index)+1)^output.Checksum)
	}
}

// scramble spreads every bit of x over the result, so that a sum of results tells its terms apart.
func scramble(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// settle derives a task's state from its winner, woes and runs.
func (t *Tasks) settle(id job.TaskID) {
	task := t.task(id)
	state := waiting
	switch {
	case task.woes != nil && task.woes.final != nil:
		state = abandoned
	case task.winner != nil && !task.winner.gone:
		state = done
	case len(task.runs) > 0:
		state = running
	}
	t.counts[id.Phase][task.state]--
	t.counts[id.Phase][state]++
	task.state = state
	if state == waiting && !task.queued {
		task.queued = true
		t.queue[id.Phase] = append(t.queue[id.Phase], int32(id.Index))
	}
}

func (t *Tasks) unfinished(phase job.Phase) int {
	return t.counts[phase][waiting] + t.counts[phase][running]
}

const maxWarnings = 20

func (t *Tasks) warn(warning string) {
	if len(t.warnings) < maxWarnings && !slices.Contains(t.warnings, warning) {
		t.warnings = append(t.warnings, warning)
	}
}

// sortedRuns lists the running attempts, oldest first.
func (t *Tasks) sortedRuns() []*run { return sortRuns(t.runs) }

func sortRuns[K comparable](set map[K]*run) []*run {
	runs := make([]*run, 0, len(set))
	for _, r := range set {
		runs = append(runs, r)
	}
	slices.SortFunc(runs, func(a, b *run) int {
		return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.Attempt.Task.Phase, b.Attempt.Task.Phase),
			cmp.Compare(a.Attempt.Task.Index, b.Attempt.Task.Index), cmp.Compare(a.Attempt.Number(), b.Attempt.Number()))
	})
	return runs
}
