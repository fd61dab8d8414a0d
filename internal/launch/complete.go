package launch

import (
	"time"

	"github.com/hrun/hrun/internal/job"
)

// Complete fills in what a front end may leave out, as Prepare does, for a job that another engine will run.
func Complete(spec *job.Spec) error {
	p := &Prepared{Plan: job.Plan{Spec: *spec, Submitted: time.Now()}}
	err := p.complete()
	*spec = p.Plan.Spec
	return err
}
