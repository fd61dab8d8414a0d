// Package launch is the submitter's side of a job: it checks it, gets it a cluster, and follows it.
package launch

import (
	"errors"
	"fmt"

	"github.com/hrun/hrun/internal/config"
	"github.com/hrun/hrun/internal/job"
)

// A Request is a job as a front end describes it. Paths in Spec may be relative to Spec.Dir, and the
// number of reducers is among its properties.
type Request struct {
	Spec     job.Spec
	Settings config.Settings
	Resume   Resume
	Detach   bool
}

// Resume says what becomes of an earlier job's finished tasks.
type Resume string

// The ways to resume.
const (
	Afresh Resume = ""
	// Unchanged keeps the tasks that nothing has changed for.
	Unchanged Resume = "unchanged"
	// Keep also keeps those whose programs or shipped files have changed.
	Keep Resume = "keep"
)

// An Observer shows what a launcher does. Its methods may be called from any goroutine.
type Observer interface {
	// Note is a line for the user.
	Note(message string)
	// Update comes a few times a second while a job is followed.
	Update(view View)
}

// A View is what is known of a job at one moment.
type View struct {
	Plan   *job.Plan
	Status job.Status
	Queue  Queue
}

// A Queue is what the scheduler last said of the nodes that have not started.
type Queue struct {
	Waiting int
	Reason  string
}

// A RequestError means that the request was wrong and nothing was started.
type RequestError struct{ error }

func (e RequestError) Unwrap() error { return e.error }

// A ClusterError means that no cluster could be started or reached.
type ClusterError struct{ error }

func (e ClusterError) Unwrap() error { return e.error }

// Wrong makes a RequestError.
func Wrong(format string, args ...any) error { return RequestError{fmt.Errorf(format, args...)} }

func unreachable(format string, args ...any) error { return ClusterError{fmt.Errorf(format, args...)} }

// wrongUnlessClassified blames the request for an error, unless it is the cluster's.
func wrongUnlessClassified(err error) error {
	if err == nil || errors.As(err, new(ClusterError)) || errors.As(err, new(RequestError)) {
		return err
	}
	return RequestError{err}
}
