package commit

import (
	"fmt"
	"path/filepath"

	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/vfs"
)

// The marks of a complete output, and of one published without some tasks.
const (
	successMark = "_SUCCESS"
	failedMark  = "_FAILED"
)

// An Outcome ends a job: with its winning attempts if Status.State is Succeeded, and else aborted.
type Outcome struct {
	Status  job.Status
	Winners []Winner
}

// A Winner is the attempt that stands for a task in the output.
type Winner struct {
	_        struct{} `cbor:",toarray"`
	Attempt  job.AttemptID
	Manifest []job.Entry
}

// The job's id is in these names because a resumed job inherits the directory.
func (s Staging) own(name string) string { return filepath.Join(s.Spec.Staging, name+"."+s.Spec.ID) }

// Decide proposes how the job ends, and returns the outcome that stands.
func (s Staging) Decide(proposal *Outcome) (*Outcome, error) {
	if proposal.Status.State == job.Succeeded {
		if err := findClash(proposal.Winners); err != nil {
			status := proposal.Status
			status.State, status.Error, status.Resumable = job.Failed, err.Error(), true
			proposal = &Outcome{Status: status}
		}
	}
	return vfs.StoreOnce(s.FS, s.own("outcome"), proposal)
}

// Decided returns the job's outcome, or nil if it has none yet.
func (s Staging) Decided() (*Outcome, error) {
	outcome, err := vfs.LoadOnce[Outcome](s.FS, s.own("outcome"))
	if vfs.Missing(err) {
		return nil, nil
	}
	return outcome, err
}

func findClash(winners []Winner) error {
	type owner struct {
		task  job.TaskID
		isDir bool
	}
	owners := make(map[string]owner, len(winners))
	for _, winner := range winners {
		task := winner.Attempt.Task
		for _, entry := range winner.Manifest {
			if entry.Path == successMark || entry.Path == failedMark {
				return fmt.Errorf("%s wrote %s, which only hrun may write; give the file another name", task, entry.Path)
			}
			if first, taken := owners[entry.Path]; taken && (!first.isDir || !entry.Mode.IsDir()) {
				return fmt.Errorf("%s and %s both wrote %q; put HADOOP_TASK_ID in the file's name", first.task, task, entry.Path)
			}
			owners[entry.Path] = owner{task, entry.Mode.IsDir()}
		}
	}
	return nil
}
