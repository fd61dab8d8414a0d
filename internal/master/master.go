// Package master serves one epoch of a cluster: it connects the state machine in core to workers,
// journals and the cluster directory.
package master

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/hrun/hrun/internal/cluster"
	"github.com/hrun/hrun/internal/master/core"
	"github.com/hrun/hrun/internal/wire"
)

// errDeposed means that another node has claimed a later epoch.
var errDeposed = errors.New("another node has taken over as master")

// A Master hands out the tasks of all jobs in a cluster's inbox.
type Master struct {
	dir  *cluster.Dir
	self *cluster.Master
	log  *slog.Logger

	// ready closes when the journals have been replayed, and done when Run has returned.
	ready, done chan struct{}
	nudged      chan struct{}
	// tasks are the goroutines that Run waits for, which load and finish jobs.
	tasks sync.WaitGroup

	mu        sync.Mutex
	core      *core.Core
	links     map[string]*link
	jobs      map[string]*served
	idleSince time.Time
	retired   bool // nothing more may be decided
	resigning bool
}

// New returns the master of the epoch that self holds.
func New(dir *cluster.Dir, self *cluster.Master, log *slog.Logger) *Master {
	config := core.Config{
		Nodes: max(dir.Settings.Cluster, 1), Self: self.Node, Successor: self.Epoch > 1, ReleaseIdle: !dir.Kept(),
	}
	return &Master{
		dir: dir, self: self, log: log, core: core.New(config, time.Now()), idleSince: time.Now(),
		ready: make(chan struct{}), done: make(chan struct{}), nudged: make(chan struct{}, 1),
		links: map[string]*link{}, jobs: map[string]*served{},
	}
}

// Run serves until the cluster stops, the master has resigned or is deposed, or ctx ends.
func (m *Master) Run(ctx context.Context) error {
	defer close(m.done)
	m.log.Info("serving as master", "epoch", m.self.Epoch, "address", m.self.Name)
	// A worker's attempts would be cancelled if it joined before their jobs were known.
	m.readInbox()
	m.tasks.Wait()
	close(m.ready)
	go m.keepTime()

	err := m.keepHouse(ctx)
	m.retire()
	return err
}

// Resign hands over once the nodes that are draining have left, since they need a master to do so.
func (m *Master) Resign() {
	m.mu.Lock()
	m.resigning = true
	m.mu.Unlock()
	m.nudge()
}

func (m *Master) nudge() {
	select {
	case m.nudged <- struct{}{}:
	default:
	}
}

// keepTime runs apart from all file I/O, which can hang.
func (m *Master) keepTime() {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for last := time.Now(); ; {
		select {
		case <-m.done:
			return
		case <-ticker.C:
			m.step(func() { m.core.Tick(time.Since(last)) })
			last = time.Now()
		}
	}
}

// step feeds the core an event and carries out its decisions, none of which blocks.
func (m *Master) step(event func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.retired {
		return
	}
	m.core.SetTime(time.Now())
	event()
	decisions := m.core.Ready()
	for _, record := range decisions.Records {
		m.jobs[record.Job].journal.Append(&record.Entry)
	}
	for _, send := range decisions.Sends {
		m.deliver(send)
	}
	for _, end := range decisions.Ends {
		s := m.jobs[end.Job]
		s.ending = &end.Outcome.Status
		if s.logged >= logBudget {
			s.ending.Warnings = append(s.ending.Warnings, fmt.Sprintf("the tasks wrote more than %d MiB to stderr, and only failed ones were logged after that", logBudget>>20))
		}
		m.tasks.Go(func() { m.finish(s, end.Outcome) })
	}
}

func (m *Master) deliver(send core.Send) {
	link, s := m.links[send.Node], m.jobs[send.After]
	switch {
	case link == nil:
	case s == nil || s.journal == nil || s.ending != nil:
		link.outbox.Put(send.Order)
	case send.Order.Ack != nil:
		s.journal.After(func() { link.outbox.PutLazily(send.Order) })
	default:
		s.journal.After(func() { link.outbox.Put(send.Order) })
		s.journal.Hurry()
	}
}

// retire ends the epoch. Jobs that still run are left to the next master.
func (m *Master) retire() {
	m.mu.Lock()
	m.retired = true
	m.mu.Unlock()
	m.tasks.Wait()

	m.mu.Lock()
	defer m.mu.Unlock()
	for _, s := range m.jobs {
		if s.ending == nil {
			s.closeFiles()
		}
	}
	reason, stopped := m.dir.Stopped()
	var sent []<-chan struct{}
	for _, link := range m.links {
		if stopped {
			link.outbox.Put(wire.Order{Leave: reason})
		}
		sent = append(sent, link.outbox.Close())
	}
	patience, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	for _, done := range sent {
		select {
		case <-done:
		case <-patience.Done():
		}
	}
	if !stopped {
		for _, link := range m.links {
			link.conn.Close()
		}
	}
}
