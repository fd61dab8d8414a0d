package report

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/journal"
)

// succeeded is a job whose maps began together, each on its own node, and took so many seconds, and whose
// reducers then read so many records. Only one node stayed to the end.
func succeeded(seconds []int, records []int64) *outcome {
	o := &outcome{plan: &job.Plan{}, status: &job.Status{State: job.Succeeded, Nodes: 1}, history: newHistory()}
	id := func(phase job.Phase, index int) job.AttemptID {
		return job.AttemptID{Task: job.TaskID{Phase: phase, Index: index}}
	}
	for index := range seconds {
		o.history.add(journal.Entry{Start: &journal.Start{Attempt: id(job.Map, index), Node: fmt.Sprint(index), Time: epoch}})
	}
	for index, n := range seconds {
		o.history.add(journal.Entry{End: &journal.End{Attempt: id(job.Map, index), Won: true, Time: epoch.Add(time.Duration(n) * time.Second)}})
	}
	for index, n := range records {
		end := &journal.End{Attempt: id(job.Reduce, index), Won: true, Time: epoch.Add(time.Hour)}
		end.Result.Counters.Framework[job.ReduceInputRecords], end.Result.Counters.Framework[job.ReduceInputGroups] = n, 1
		o.history.add(journal.Entry{Start: &journal.Start{Attempt: end.Attempt, Node: "0", Time: end.Time}})
		o.history.add(journal.Entry{End: end})
	}
	return o
}

func using(peak, memory int64) *outcome {
	o := succeeded(nil, nil)
	o.status.PeakMemory, o.memory = peak<<20, memory<<20
	return o
}

func TestAdviceComesOnlyWhenThereIsSome(t *testing.T) {
	for name, test := range map[string]struct {
		job  *outcome
		want string
	}{
		"even":             {succeeded([]int{50, 55, 60}, []int64{90_000, 110_000}), ""},
		"one of each":      {succeeded([]int{600}, []int64{90_000}), ""},
		"skewed but small": {succeeded([]int{1, 1, 4}, []int64{900, 1}), ""},
		"skewed":           {succeeded(nil, []int64{5_000, 90_000, 5_000}), "reduce-1 got 90% of the records, under 1 key"},
		"straggler":        {succeeded([]int{9, 10, 130}, nil), "map-2 kept 2 machines idle for 2m00s"},
		"memory to spare":  {using(300, 8192), "no task's programs used more than 300 MiB of --mem 8G; --mem 1G would do"},
		"memory is tight":  {using(1000, 1024), "a task used 1000 MiB against --mem 1G, and may be killed for it next time; ask for --mem 2G"},
		"memory fits":      {using(600, 2048), ""},
		"no --mem":         {using(600, 0), ""},
	} {
		if got := strings.Join(test.job.advice(), "\n"); !strings.HasPrefix(got, test.want) || test.want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestALostNodeIsNotTakenForTheCauseOfAProgramsError(t *testing.T) {
	lost := failedAttempt{host: "node1", failure: job.Failure{Cause: job.NodeLost, Message: "it fell silent"}}
	crash := job.Failure{Cause: job.ProgramError, Message: "status 1", Stderr: "crashed at 09:01"}
	o := succeeded(nil, nil)
	o.history.failures[job.TaskID{}] = []failedAttempt{lost, {host: "node2", failure: crash}}
	crash.Stderr = "crashed at 09:02"
	o.status.FailedTasks = []job.TaskFailure{{Host: "node2", Attempts: 2, Failure: crash}}
	var sheet Sheet
	o.writeFailures(&sheet)
	if got := sheet.String(); !strings.Contains(got, "cause     program error") || strings.Contains(got, "later") || strings.Contains(got, "silent") {
		t.Errorf("got:\n%s", got)
	}
}
