// Package uitest records jobs that would take too long, or too many machines, to run in a test.
package uitest

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/jobdir"
	"github.com/hrun/hrun/internal/journal"
	"github.com/hrun/hrun/internal/vfs"
)

// Epoch is when every recorded job was submitted.
var Epoch = time.Unix(1_800_000_000, 0)

// An Attempt runs from Start to End, in seconds after Epoch. It never ends if End is zero.
type Attempt struct {
	Task       string
	Try        int
	Host       string
	Start, End int
	Twin       bool
	Cause      job.Cause // empty if it wins
	Records    int64     // that a reducer read
	Log        string
}

// Record writes a job's directory as a master would. The job ends with its last attempt.
func Record(t testing.TB, home string, spec job.Spec, state job.State, attempts []Attempt) {
	t.Helper()
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	at := func(second int) time.Time { return Epoch.Add(time.Duration(second) * time.Second) }
	must(os.MkdirAll(home, 0o700))
	dir, err := jobdir.Create(vfs.OS{}, home, &job.Plan{Spec: spec, Submitted: Epoch, Cluster: "gone"})
	must(err)
	entries, term, err := journal.Open(dir.FS, dir.Path, 0, func(journal.Entry) {})
	must(err)
	log, err := dir.CreateLog(term)
	must(err)
	status, last := job.Status{State: state, Phases: [2]job.Progress{{Total: spec.Maps}, {Total: spec.Reducers}}}, 0
	for _, a := range attempts {
		task, err := job.ParseTaskID(a.Task)
		must(err)
		id := job.AttemptID{Task: task, Term: term, Try: a.Try}
		entries.Append(journal.Entry{Start: &journal.Start{Attempt: id, Node: a.Host, Host: a.Host, Time: at(a.Start), Twin: a.Twin}})
		if a.Log != "" {
			log.Append(journal.Log{Attempt: id, Text: []byte(a.Log)})
		}
		if a.End == 0 {
			continue
		}
		end := journal.End{Attempt: id, Time: at(a.End), Won: a.Cause == ""}
		end.Result.Counters.Framework[job.ReduceInputRecords] = a.Records
		if end.Won {
			status.Phases[task.Phase].Done++
		} else {
			end.Result.Failure = &job.Failure{Cause: a.Cause, Message: "it went wrong"}
		}
		entries.Append(journal.Entry{End: &end})
		last = max(last, a.End)
	}
	if state != job.Running {
		status.Ended = at(last)
	}
	must(entries.Close())
	must(log.Close())
	must(dir.SetStatus(&status))
}

// Crowd deals maps of one second each out to the slots of nodes.
func Crowd(maps, nodes, slots int) []Attempt {
	attempts := make([]Attempt, maps)
	for i := range attempts {
		wave := i / (nodes * slots)
		attempts[i] = Attempt{Task: fmt.Sprint("map-", i), Host: fmt.Sprint("node", i%nodes+1), Start: wave, End: wave + 1}
	}
	return attempts
}
