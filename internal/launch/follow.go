package launch

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/hrun/hrun/internal/cluster"
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/jobdir"
	"github.com/hrun/hrun/internal/vfs"
	"github.com/hrun/hrun/internal/wire"
)

const (
	// watchSilence is how long a master's stream of statuses may stall before the files are read instead.
	watchSilence = 5 * time.Second
	// killPatience is how long a master that has heard of a kill gets to save map output and end the job.
	killPatience = 15 * time.Second
)

// A Job is one that has been submitted.
type Job struct {
	*jobdir.Dir
	// Cluster is nil if its directory has been removed.
	Cluster *Cluster
	// superseded are earlier jobs for the same output, whose leftovers go once this one succeeds.
	superseded []*jobdir.Dir
}

// OpenJob returns one of the user's jobs.
func OpenJob(home, id string) (*Job, error) {
	dir, err := jobdir.Open(vfs.OS{}, home, id)
	if vfs.Missing(err) {
		return nil, Wrong("there is no job %s under %s; `hrun status --all` lists them", id, home)
	}
	if err != nil {
		return nil, RequestError{err}
	}
	j := &Job{Dir: dir}
	if j.Cluster, err = OpenCluster(home, dir.Cluster); err != nil && !vfs.Missing(err) {
		return nil, RequestError{err}
	}
	return j, nil
}

const clusterEnded = "the job's cluster ended before the job did"

// Current returns the job's status, having ended the job if its cluster is dead.
func (j *Job) Current(ctx context.Context) (*job.Status, error) {
	status, err := j.Status()
	if err == nil && status.State == job.Running && (j.Cluster == nil || j.Cluster.Dead(ctx)) {
		return j.orphaned(clusterEnded), nil
	}
	return status, err
}

// orphaned ends a job that has no cluster any more.
func (j *Job) orphaned(reason string) *job.Status {
	if j.Cluster != nil {
		if why, stopped := j.Cluster.Stopped(); stopped {
			return j.Abort(job.Killed, "the cluster was stopped: "+why)
		}
	}
	return j.Abort(job.Failed, reason)
}

// Follow waits for the job to end, meanwhile replacing the nodes that it loses, and then gives back a
// cluster that is not kept. If ctx ends first, the job goes on. A ClusterError comes with a status.
func (j *Job) Follow(ctx context.Context, observer Observer) (*job.Status, error) {
	status, err := j.Status()
	if err != nil {
		return nil, err
	}
	if j.Cluster == nil {
		return j.Current(ctx)
	}
	if status.State == job.Running {
		if status, err = j.await(ctx, status, observer); status == nil {
			return nil, err
		}
	}
	j.release(ctx, status, observer)
	return status, err
}

func (j *Job) await(ctx context.Context, status *job.Status, observer Observer) (*job.Status, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	k := newKeeper(j.Cluster, observer)
	var latest atomic.Pointer[job.Status]
	latest.Store(status)
	gone, stop := k.start(ctx, latest.Load)
	defer stop()

	streamed := make(chan *job.Status)
	go j.stream(ctx, streamed)
	for started, heard := time.Now(), (time.Time{}); status.State == job.Running; {
		latest.Store(status)
		observer.Update(View{Plan: j.Plan, Status: *status, Queue: *k.queue.Load()})
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case status = <-streamed:
			heard = time.Now()
		case <-time.After(pollInterval(started)):
			if filed, err := j.Status(); err == nil && (filed.State != job.Running || time.Since(heard) > watchSilence) {
				status = filed
			}
		case err := <-gone:
			if ctx.Err() != nil {
				return nil, ctx.Err()
			}
			status = j.orphaned(err.Error())
			_ = j.Cluster.Shutdown(ctx, err.Error()) // There is little left to cancel.
			if status.State != job.Failed || !errors.As(err, new(ClusterError)) {
				err = nil
			}
			return status, err
		}
	}
	return status, nil
}

// pollInterval is short while a job is young, so that a quick one is not kept waiting.
func pollInterval(started time.Time) time.Duration {
	return min(max(time.Since(started)/10, 10*time.Millisecond), time.Second)
}

// sleep returns false if ctx ends first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// stream passes on what the master says of the job, from one master to the next.
func (j *Job) stream(ctx context.Context, statuses chan<- *job.Status) {
	for started := time.Now(); ; {
		if current, _ := j.Cluster.Master(); current != nil {
			if j.Cluster.Handle != "" && j.Cluster.fresh {
				_ = j.Cluster.WriteHandle(current.Name, 0) // The master may not see this directory.
			}
			if conn, err := j.Cluster.network.Open(ctx, current.Addrs, wire.Request{Watch: j.Spec.ID}); err == nil {
				conn.SetSilence(watchSilence)
				for status := new(job.Status); conn.Receive(status) == nil; status = new(job.Status) {
					select {
					case statuses <- status:
					case <-ctx.Done():
					}
				}
				conn.Close()
			}
		}
		if !sleep(ctx, pollInterval(started)) {
			return
		}
	}
}

func (j *Job) release(ctx context.Context, status *job.Status, observer Observer) {
	if !j.Cluster.Kept() {
		if err := j.Cluster.Shutdown(ctx, "its job ended"); err != nil {
			observer.Note(fmt.Sprintf("warning: some nodes could not be cancelled, and will exit by themselves: %v", err))
		}
	} else if j.Cluster.fresh && status.Master != "" {
		_ = j.Cluster.WriteHandle(status.Master, 0) // A deleted handle stays deleted.
	}
	if filed, err := j.Status(); err == nil && filed.State != job.Running {
		j.Tidy(status) // Until the end is on file, staging is the only evidence of it.
	}
	if status.State == job.Succeeded {
		for _, earlier := range j.superseded {
			if err := earlier.Staging().Remove(); err != nil {
				observer.Note(fmt.Sprintf("warning: %v; `hrun clean` will try again", err))
			}
		}
	}
}

// Kill ends the job, and its cluster unless that is kept. A job that has just succeeded stays so.
func (j *Job) Kill(ctx context.Context, observer Observer) (*job.Status, error) {
	ctx = context.WithoutCancel(ctx)
	status, err := j.Status()
	if err != nil || status.State != job.Running {
		return status, err
	}
	if j.Cluster != nil && j.Cluster.Post(cluster.Kill, j.Spec.ID) == nil && j.Cluster.Nudge(ctx) == nil {
		// The master knows of more finished tasks than the journal may yet show.
		for started := time.Now(); err == nil && status.State == job.Running && time.Since(started) < killPatience; {
			time.Sleep(pollInterval(started))
			status, err = j.Status()
		}
	}
	if err != nil || status.State == job.Running {
		status = j.Abort(job.Killed, "the job was killed")
	}
	if j.Cluster != nil {
		if j.Cluster.fresh && j.Cluster.Kept() && status.Master == "" {
			// Nobody has been told of this cluster yet, and it must not start hours later with nothing to do.
			return status, j.Cluster.Shutdown(ctx, "its job was killed in the queue")
		}
		j.release(ctx, status, observer)
	}
	return status, nil
}

// Detachable says whether the job goes on when this process ends.
func (j *Job) Detachable() bool { return j.Cluster == nil || j.Cluster.listener == nil }

// Home is the HRUN_HOME that holds the job.
func (j *Job) Home() string { return filepath.Dir(filepath.Dir(j.Path)) }

// StartedKeptCluster says whether this process started a cluster for the job that now waits for more.
func (j *Job) StartedKeptCluster() bool {
	if j.Cluster == nil || !j.Cluster.fresh || !j.Cluster.Kept() {
		return false
	}
	_, stopped := j.Cluster.Stopped()
	return !stopped
}
