package jobdir

import (
	"errors"
	"fmt"
	"time"

	"github.com/hrun/hrun/internal/commit"
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/vfs"
)

// tries is how often a step of finishing is repeated. Each is idempotent, and days of work hang on it.
const tries = 3

// Finish proposes an outcome, carries out the one that stands, and returns how the job ended.
func (d *Dir) Finish(proposal *commit.Outcome) *job.Status {
	status, err := d.Status()
	if err != nil || status.State == job.Running {
		status = d.carryOut(proposal)
		err = d.persist(func() error {
			standing, err := vfs.StoreOnce(d.FS, d.file(endRecord), status)
			if err == nil {
				status = standing
			}
			return err
		})
	}
	if err != nil {
		// Without the record, staging is the only evidence of how the job ended.
		status.Warnings = append(status.Warnings, fmt.Sprintf("could not record the job's end: %v", err))
		return status
	}
	d.Tidy(status)
	return status
}

func (d *Dir) carryOut(proposal *commit.Outcome) *job.Status {
	staging, outcome := d.Staging(), proposal
	err := d.persist(func() error {
		standing, err := staging.Decide(proposal)
		if err == nil {
			outcome = standing
		}
		return err
	})
	if err == nil && outcome.Status.State == job.Succeeded {
		if err = d.persist(func() error { return staging.Publish(outcome) }); err != nil {
			err = errors.Join(err, staging.PutBack())
		}
	}
	status := outcome.Status
	if err != nil && status.State == job.Succeeded {
		status.State, status.Error, status.Resumable = job.Failed, "the output could not be published: "+err.Error(), true
	}
	return &status
}

// Tidy removes the staging directory of a job that has ended, unless it is kept for --resume.
func (d *Dir) Tidy(status *job.Status) {
	if staging := d.Staging(); !status.Resumable && staging.Remains() {
		if err := d.persist(staging.Remove); err != nil {
			status.Warnings = append(status.Warnings, fmt.Sprintf("%v; `hrun clean` will try again", err))
		}
	}
}

// CanResume says whether what the job kept at its end is still there: `hrun clean` may since have removed
// it, or a later job taken it over.
func (d *Dir) CanResume(status *job.Status) bool { return status.Resumable && d.Staging().Remains() }

// Abort ends a job without its master.
func (d *Dir) Abort(state job.State, reason string) *job.Status {
	status := job.Status{Resumable: true} // If the journal cannot be read, nothing is thrown away.
	if tasks, _, err := d.Replay(); err == nil {
		status = tasks.Status()
		status.Resumable, status.Attempts = len(tasks.Kept()) > 0, nil
		for phase, p := range status.Phases { // Attempts that the journal leaves open end with the job.
			status.Phases[phase] = job.Progress{Total: p.Total, Done: p.Done, Failed: p.Failed}
		}
	}
	if last, err := d.Status(); err == nil {
		status.Master = last.Master
	}
	status.State, status.Error, status.Ended = state, reason, time.Now()
	return d.Finish(&commit.Outcome{Status: status})
}

func (d *Dir) persist(step func() error) error {
	err := step()
	for try := 1; err != nil && try < tries; try++ {
		d.FS.CatchUp(d.Spec.Staging, time.Duration(try)*time.Second)
		err = step()
	}
	return err
}
