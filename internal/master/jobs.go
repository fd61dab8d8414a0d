package master

import (
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/hrun/hrun/internal/commit"
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/jobdir"
	"github.com/hrun/hrun/internal/journal"
	"github.com/hrun/hrun/internal/vfs"
	"github.com/hrun/hrun/internal/wire"
)

const (
	// logBudget bounds a job's log. Failed attempts may use as much again.
	logBudget = 128 << 20
	// manyTasks is where their state fills the heap, which the collector would let grow to twice that.
	manyTasks = 100_000
	// watchInterval is how often a follower hears of progress.
	watchInterval = 200 * time.Millisecond
)

// A served job is one that the master has found in the inbox. Its fields belong to Master.mu.
type served struct {
	id      string
	dir     *jobdir.Dir
	journal *journal.Writer
	log     *journal.Writer
	logged  int
	// inputs are the files that a relayed node may read.
	inputs map[string]bool

	ending *job.Status // proposed, and being carried out
	final  *job.Status
	ended  chan struct{}
}

// admit starts loading a job, unless it is known.
func (m *Master) admit(id string) *served {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := m.jobs[id]
	if s == nil && !m.retired {
		s = &served{id: id, ended: make(chan struct{})}
		m.jobs[id] = s
		m.tasks.Go(func() { m.load(s) })
	}
	return s
}

func (m *Master) load(s *served) {
	var dir *jobdir.Dir
	err := vfs.Await(m.dir.FS, jobdir.Path(m.dir.Home, s.id), func() (err error) {
		dir, err = jobdir.Open(m.dir.FS, m.dir.Home, s.id)
		return err
	})
	if err != nil {
		m.announce(s, &job.Status{State: job.Failed, Error: "the master cannot read the job: " + err.Error(), Ended: time.Now()})
		return
	}
	if status, err := dir.Status(); err == nil && status.State != job.Running {
		dir.Tidy(status)
		m.announce(s, status)
	} else if outcome, _ := dir.Staging().Decided(); outcome != nil {
		m.announce(s, dir.Finish(outcome))
	} else if err := m.takeOn(s, dir); err != nil {
		m.announce(s, dir.Abort(job.Failed, "the master cannot take the job on: "+err.Error()))
	}
}

func (m *Master) takeOn(s *served, dir *jobdir.Dir) error {
	tasks, err := dir.NewTasks()
	if err != nil {
		return err
	}
	if len(dir.Splits) > manyTasks {
		debug.SetGCPercent(40)
	}
	writer, term, err := journal.Open(dir.FS, dir.Path, 1, tasks.Replay)
	if err != nil {
		return err
	}
	log, err := dir.CreateLog(term)
	if err != nil {
		return errors.Join(err, writer.Close())
	}
	inputs := map[string]bool{}
	if m.dir.Relayed {
		for _, split := range dir.Splits {
			for _, chunk := range split.Chunks {
				inputs[chunk.Path] = true
			}
		}
	}
	m.log.Info("taking on a job", "job", s.id, "term", term)
	m.mu.Lock()
	s.dir, s.journal, s.log, s.inputs = dir, writer, log, inputs
	m.mu.Unlock()
	m.step(func() { m.core.Add(tasks, term) })
	return nil
}

// appendLog keeps a piece of an attempt's stderr, within the job's budget.
func (s *served) appendLog(attempt job.AttemptID, text []byte, failed bool) {
	if len(text) == 0 || s == nil || s.log == nil || s.ending != nil {
		return
	}
	if s.logged < logBudget || failed && s.logged < 2*logBudget {
		s.logged += len(text)
		s.log.Append(&journal.Log{Attempt: attempt, Text: text})
	}
}

func (s *served) closeFiles() {
	if s.journal != nil {
		_, _ = s.journal.Close(), s.log.Close() // The status has warned of an error already.
	}
}

func (m *Master) finish(s *served, proposal *commit.Outcome) {
	if proposal.Status.State != job.Succeeded {
		s.closeFiles() // --resume may read the journal as soon as the end is known.
		if m.deposed() {
			return // The failure may be one of this master's own isolation.
		}
	}
	outcome := *proposal
	outcome.Status.Master = m.self.Name
	closed := make(chan struct{})
	go func() { s.closeFiles(); close(closed) }()
	status := s.dir.Finish(&outcome)
	<-closed
	m.announce(s, status)
}

func (m *Master) announce(s *served, status *job.Status) {
	m.log.Info("a job has ended", "job", s.id, "state", status.State, "error", status.Error)
	if err := m.dir.Retire(s.id); err != nil {
		m.log.Warn("cannot clear the inbox", "error", err)
	}
	m.mu.Lock()
	s.final, s.ending, m.idleSince = status, status, time.Now()
	m.mu.Unlock()
	close(s.ended)
	m.nudge()
}

// watch streams a job's status until the job ends.
func (m *Master) watch(conn *wire.Conn, id string) {
	s := m.admit(id)
	if s == nil {
		_ = conn.Answer(fmt.Errorf("the master at %s is ending", m.self.Name))
		return
	}
	ticker := time.NewTicker(watchInterval)
	defer ticker.Stop()
	for err, last := conn.Answer(nil), false; err == nil; {
		status := m.status(s)
		if status != nil {
			err = conn.Send(status)
		}
		if last || status != nil && status.State != job.Running {
			return
		}
		select {
		case <-s.ended:
		case <-ticker.C:
		case <-m.done:
			last = true
		}
	}
}

// status returns nil while the job is being loaded.
func (m *Master) status(s *served) *job.Status {
	m.mu.Lock()
	defer m.mu.Unlock()
	if s.final != nil {
		return s.final
	}
	status, running := m.core.Status(s.id)
	if !running && s.ending == nil {
		return nil
	}
	if !running {
		status = *s.ending
	}
	status.State, status.Master = job.Running, m.self.Name
	return &status
}
