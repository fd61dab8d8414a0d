package master

import (
	"errors"
	"io"
	"os"
	"syscall"
	"time"

	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/wire"
)

// A link is a worker's connection.
type link struct {
	conn     *wire.Conn
	outbox   *wire.Outbox[wire.Order]
	sameHost bool
	heard    time.Time
	closed   bool
}

// Handle serves a request to the master.
func (m *Master) Handle(conn *wire.Conn, request *wire.Request) {
	select {
	case <-m.ready:
	case <-m.done:
	}
	switch {
	case request.Join != nil:
		m.serveWorker(conn, request.Join)
	case request.Watch != "":
		m.watch(conn, request.Watch)
	case request.Nudge:
		m.nudge()
		_ = conn.Answer(nil)
	case request.Read != nil:
		m.serveRead(conn, request.Read)
	case request.Files != "":
		m.serveFiles(conn, request.Files)
	case request.Upload != nil:
		m.serveUpload(conn, request.Upload.Ref)
	default:
		_ = conn.Answer(errors.New("the master does not know this request"))
	}
}

func (m *Master) serveWorker(conn *wire.Conn, hello *wire.Hello) {
	if conn.Answer(nil) != nil {
		return
	}
	id := hello.Node.ID
	host, _ := os.Hostname()
	l := &link{conn: conn, outbox: wire.NewOutbox(conn, newAbridger()), sameHost: hello.Node.Host == host, heard: time.Now()}
	defer l.outbox.Close()
	current := false
	m.step(func() {
		if old := m.links[id]; old != nil {
			old.conn.Close()
		}
		m.links[id], current = l, true
		m.core.Join(hello)
	})
	m.log.Info("a node has joined", "node", id, "host", hello.Node.Host)

	var err error
	for current {
		var report wire.Report
		if err = conn.Receive(&report); err != nil {
			break
		}
		current = false
		m.step(func() {
			if m.links[id] == l {
				l.heard = time.Now()
				m.keepLogs(&report)
				current = m.core.Report(id, &report)
			}
		})
		if !current && m.isRetired() {
			current = true // Closing now could discard the last orders unread.
		}
	}
	m.step(func() {
		if m.links[id] != l {
			return
		}
		m.core.Disconnect(id)
		// A node that fell silent stays on record, as evidence that the master may be the one cut off.
		if l.closed = true; errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) {
			delete(m.links, id)
		}
	})
	m.nudge()
}

func (m *Master) isRetired() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.retired
}

func (m *Master) keepLogs(report *wire.Report) {
	for _, progress := range report.Progress {
		m.jobs[progress.Ref.Job].appendLog(progress.Ref.Attempt, progress.Log, false)
	}
	if done := report.Done; done != nil {
		m.jobs[done.Ref.Job].appendLog(done.Ref.Attempt, done.Log, done.Result.Failure != nil)
	}
}

// newAbridger leaves out of assignments the spec and the table that a connection has carried already.
func newAbridger() func(wire.Order) wire.Order {
	specs, tables := map[string]*job.Spec{}, map[string]*wire.Table{}
	return func(order wire.Order) wire.Order {
		delete(specs, order.Forget)
		delete(tables, order.Forget)
		if order.Run == nil {
			return order
		}
		run, id := *order.Run, order.Run.Ref.Job
		if specs[id] == run.Spec {
			run.Spec = nil
		} else {
			specs[id] = run.Spec
		}
		if tables[id] == run.Table {
			run.Table = nil
		} else if run.Table != nil {
			tables[id] = run.Table
		}
		return wire.Order{Run: &run}
	}
}
