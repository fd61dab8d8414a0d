package simulation

import (
	"slices"
	"time"

	"github.com/hrun/hrun/internal/commit"
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/journal"
	"github.com/hrun/hrun/internal/master/core"
	"github.com/hrun/hrun/internal/wire"
)

// A link is a connection. Messages wait in it for any time, and are lost with it.
type link struct {
	master *master
	node   *node
	hello  *wire.Hello
	up     []wire.Report
	down   []wire.Order
	closed bool
}

type master struct {
	*world
	core    *core.Core
	journal *journal.Writer
	// unsynced records, and the orders that wait for them, are lost in a crash.
	unsynced []journal.Entry
	deferred []func()
	proposal *commit.Outcome

	incoming []*link
	links    []*link // at most one for each node
	frozen   bool
	over     bool
}

func (w *world) addMaster() {
	m := &master{world: w, core: core.New(core.Config{Nodes: 3, Successor: len(w.masters) > 0}, w.now)}
	w.masters = append(w.masters, m)
	if status, err := w.dir.Status(); err == nil && status.State != job.Running {
		m.over = true
		return
	}
	tasks, err := w.dir.NewTasks()
	must(err)
	var term int
	m.journal, term, err = journal.Open(w.fs, w.dir.Path, 1, tasks.Replay)
	must(err)
	m.sync()
	if w.noTerms {
		term = 1
	}
	m.core.Add(tasks, term)
}

func (m *master) busy() bool { return !m.over }

func (m *master) sync() {
	for _, entry := range m.unsynced {
		m.journal.Append(&entry)
	}
	synced := make(chan struct{})
	m.journal.After(func() { close(synced) })
	m.journal.Hurry()
	<-synced
	for _, send := range m.deferred {
		send()
	}
	m.unsynced, m.deferred = nil, nil
}

func (m *master) crash() {
	if m.over {
		return
	}
	m.over = true
	must(m.journal.Close())
	for _, l := range slices.Concat(m.links, m.incoming) {
		l.closed = true
	}
}

func (m *master) step(tick bool) {
	if m.over || m.frozen {
		return
	}
	if m.proposal != nil {
		if m.chance(8) {
			m.told = append(m.told, m.dir.Finish(m.proposal))
			m.crash()
		}
		return
	}
	if m != m.masters[len(m.masters)-1] && m.chance(150) {
		m.crash() // It has noticed that it is deposed.
		return
	}
	m.core.SetTime(m.now)
	if tick {
		m.core.Tick(time.Second)
	}
	m.receive()
	m.carryOut(m.core.Ready())
	if len(m.unsynced)+len(m.deferred) > 0 && m.chance(6) {
		m.sync()
	}
}

func (m *master) receive() {
	for _, l := range m.incoming {
		m.links = slices.DeleteFunc(m.links, func(old *link) bool { return old.node == l.node })
		m.links = append(m.links, l)
		m.core.Join(l.hello)
	}
	m.incoming = nil
	m.links = slices.DeleteFunc(m.links, func(l *link) bool {
		for len(l.up) > 0 && !l.closed && !l.node.cut && !m.chance(3) {
			l.closed = !m.core.Report(l.node.id, &l.up[0])
			if !m.stormy || !m.chance(10) { // Otherwise it is delivered twice.
				l.up = l.up[1:]
			}
		}
		if l.closed && !l.node.cut {
			m.core.Disconnect(l.node.id)
			return true
		}
		return false
	})
}

func (m *master) carryOut(decisions core.Decisions) {
	for _, record := range decisions.Records {
		m.unsynced = append(m.unsynced, record.Entry)
	}
	for _, send := range decisions.Sends {
		at := slices.IndexFunc(m.links, func(l *link) bool { return l.node.id == send.Node })
		if at < 0 {
			continue
		}
		l := m.links[at]
		deliver := func() { l.down = append(l.down, send.Order) }
		if send.After != "" {
			m.deferred = append(m.deferred, deliver)
		} else {
			deliver()
		}
	}
	for _, end := range decisions.Ends {
		m.proposal = end.Outcome
	}
}
