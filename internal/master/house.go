package master

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/hrun/hrun/internal/cluster"
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/master/core"
	"github.com/hrun/hrun/internal/vfs"
)

// isolationLimit is how long a master may hear none of its other workers before it assumes that they
// have lost it too.
const isolationLimit = 6 * time.Second

// keepHouse does the master's business with the shared filesystem, once a second.
func (m *Master) keepHouse(ctx context.Context) error {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	// A handle in a directory that this node does not share must not look like a deleted one.
	watchHandle := m.dir.Handle != "" && m.dir.WriteHandle(m.self.Name, 0) == nil
	beat := &cluster.Beat{}
	for due := true; ; {
		if m.deposed() {
			return errDeposed
		}
		m.readInbox()
		if reason, stop := m.reasonToStop(watchHandle); stop {
			return m.stop(reason)
		}
		if beat.Resigned = m.mayResign() || ctx.Err() != nil; beat.Resigned {
			m.retire()
			m.writeBeat(beat)
			return nil
		}
		if due {
			m.writeBeat(beat)
			m.writeStatuses()
		}
		select {
		case <-ctx.Done():
		case <-m.nudged:
			due = false
		case <-ticker.C:
			due = true
		}
	}
}

func (m *Master) deposed() bool {
	epoch, _ := m.dir.Epoch()
	return epoch > m.self.Epoch
}

func (m *Master) readInbox() {
	inbox, err := m.dir.Inbox()
	if err != nil {
		m.log.Warn("cannot read the inbox", "error", err)
		return
	}
	for _, id := range inbox[cluster.Run] {
		m.admit(id)
	}
	for _, id := range inbox[cluster.Kill] {
		m.step(func() { m.core.Interrupt(id, "the job was killed") })
	}
}

func (m *Master) reasonToStop(watchHandle bool) (string, bool) {
	if reason, stopped := m.dir.Stopped(); stopped {
		return reason, true
	}
	if watchHandle {
		if exists, err := vfs.Exists(m.dir.FS, m.dir.Handle); !exists && err == nil {
			return m.dir.Handle + " was deleted", true
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, s := range m.jobs {
		if s.final == nil {
			return "", false
		}
	}
	if !m.dir.Kept() {
		return "its job ended", len(m.jobs) > 0 || time.Since(m.idleSince) > isolationLimit
	}
	return fmt.Sprintf("it was idle for %s", m.dir.Settings.Wait), time.Since(m.idleSince) >= m.dir.Settings.Wait
}

func (m *Master) stop(reason string) error {
	m.log.Info("stopping the cluster", "reason", reason)
	err := m.dir.Stop(reason)
	m.step(func() {
		for id := range m.jobs {
			m.core.Kill(id, job.Killed, "the cluster was stopped: "+reason)
		}
	})
	return err
}

func (m *Master) mayResign() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.resigning && !slices.ContainsFunc(m.core.Nodes(), func(n core.NodeStatus) bool { return n.State == core.Draining })
}

func (m *Master) writeBeat(beat *cluster.Beat) {
	m.mu.Lock()
	if !m.isolated() {
		beat.Count++
	}
	beat.Time, beat.Nodes = time.Now(), m.core.Nodes()
	m.mu.Unlock()
	if err := m.dir.WriteBeat(m.self.Epoch, beat); err != nil {
		m.log.Warn("cannot write the heartbeat", "error", err)
	}
}

// isolated says whether every other node that has not said goodbye has gone silent. Those that share the
// master's host prove nothing about its network.
func (m *Master) isolated() bool {
	silent := false
	for _, link := range m.links {
		switch {
		case link.sameHost:
		case time.Since(link.heard) < isolationLimit && !link.closed:
			return false
		case time.Since(link.heard) >= isolationLimit:
			silent = true
		}
	}
	return silent
}

func (m *Master) writeStatuses() {
	m.mu.Lock()
	statuses := map[*served]*job.Status{}
	for id, s := range m.jobs {
		if status, running := m.core.Status(id); running {
			status.Master = m.self.Name
			statuses[s] = &status
			if err := s.journal.Err(); err != nil {
				status.Warnings = append(status.Warnings, journalWarning(err))
			}
		} else if s.final != nil && time.Since(s.final.Ended) > time.Minute {
			delete(m.jobs, id)
		}
	}
	m.mu.Unlock()
	for s, status := range statuses {
		if err := s.dir.SetStatus(status); err != nil {
			m.log.Warn("cannot write a job's status", "error", err)
		}
	}
}

func journalWarning(err error) string {
	return fmt.Sprintf("the journal cannot be written, so a new master or --resume would repeat work: %v", err)
}
