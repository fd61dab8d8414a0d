// Package worker runs the attempts that a master assigns to a node, and serves their map output.
package worker

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/proc"
	"github.com/hrun/hrun/internal/wire"
)

const (
	// masterSilence is how long a master may say nothing before the worker looks for it afresh.
	masterSilence = 6 * time.Second
	// sealingAtOnce bounds the attempts that have given up their slot and still wait for the disk.
	sealingAtOnce = 16
	savingAtOnce  = 2
)

// Config is what a worker has to work with.
type Config struct {
	Node    wire.Node
	Network *wire.Network
	Storage Storage
	Scratch string
	Environ []string // the node's own
	Memory  int64    // per slot
	// Devices are the GPUs to divide among the slots.
	Devices []string
	// Fresh is the time until which an attempt that starts has nearly all of the node's walltime.
	Fresh time.Time
}

// A Worker outlives its connections: its attempts go on while it looks for a master.
type Worker struct {
	Config
	processes *proc.Supervisor
	slots     chan int
	sealing   chan struct{}
	saving    chan struct{}
	tasks     sync.WaitGroup

	mu       sync.Mutex
	outbox   *wire.Outbox[wire.Report]
	jobs     map[string]*localJob
	running  map[wire.Ref]*running
	unacked  map[wire.Ref]*wire.Done
	draining string
	ending   *job.Failure // why no attempt may run any more
}

// New starts a worker that has no master yet.
func New(config Config) (*Worker, error) {
	processes, err := proc.NewSupervisor(config.Scratch)
	if err != nil {
		return nil, err
	}
	w := &Worker{
		Config: config, processes: processes, slots: make(chan int, config.Node.Slots),
		sealing: make(chan struct{}, sealingAtOnce), saving: make(chan struct{}, savingAtOnce),
		jobs: map[string]*localJob{}, running: map[wire.Ref]*running{}, unacked: map[wire.Ref]*wire.Done{},
	}
	for slot := range config.Node.Slots {
		w.slots <- slot
	}
	return w, nil
}

// Dismissed is the error with which Serve says that the master has no more use for the worker.
type Dismissed struct{ Reason string }

func (d *Dismissed) Error() string { return "dismissed: " + d.Reason }

// Join connects to a master. Serve must follow.
func (w *Worker) Join(ctx context.Context, addrs []string) (*wire.Conn, error) {
	w.mu.Lock()
	hello := &wire.Hello{
		Node: w.Node, Draining: w.draining, Jobs: slices.Collect(maps.Keys(w.jobs)),
		Attempts: slices.AppendSeq(slices.Collect(maps.Keys(w.running)), maps.Keys(w.unacked)),
	}
	w.mu.Unlock()
	return w.Network.Open(ctx, addrs, wire.Request{Join: hello})
}

// Serve obeys a master until the connection ends.
func (w *Worker) Serve(conn *wire.Conn) error {
	defer conn.Close()
	conn.SetSilence(masterSilence)
	outbox := wire.NewOutbox[wire.Report](conn, nil)
	defer outbox.Close()
	w.mu.Lock()
	w.outbox = outbox
	for _, done := range w.unacked {
		outbox.Put(wire.Report{Done: done})
	}
	outbox.Put(wire.Report{Draining: w.draining})
	w.mu.Unlock()

	ended := make(chan struct{})
	defer close(ended)
	go w.reportProgress(ended)
	for {
		var order wire.Order
		if err := conn.Receive(&order); err != nil {
			return err
		}
		if order.Leave != "" {
			return &Dismissed{order.Leave}
		}
		if err := w.obey(&order); err != nil {
			return err
		}
	}
}

func (w *Worker) obey(order *wire.Order) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case order.Run != nil:
		return w.start(order.Run)
	case order.Cancel != nil && w.running[*order.Cancel] != nil:
		w.running[*order.Cancel].cancel(errCancelled)
	case order.Ack != nil:
		delete(w.unacked, *order.Ack)
	case order.Save != nil:
		w.save(*order.Save)
	case order.Forget != "":
		w.forget(order.Forget)
	}
	return nil
}

var errCancelled = &job.Failure{Cause: job.Cancelled, Message: "the attempt was cancelled"}

// report must be called with w.mu held.
func (w *Worker) report(report wire.Report) {
	if w.outbox != nil {
		w.outbox.Put(report)
	}
}

func (w *Worker) reportProgress(ended <-chan struct{}) {
	ticker := time.NewTicker(wire.Heartbeat / 2)
	defer ticker.Stop()
	for {
		select {
		case <-ended:
			return
		case <-ticker.C:
		}
		w.mu.Lock()
		var report wire.Report
		for ref, r := range w.running {
			report.Progress = append(report.Progress, wire.Progress{
				Ref: ref, Fraction: r.monitor.Fraction(), Status: r.monitor.Status(), Log: r.monitor.TakeLog(), Gathering: r.gathering.Load(),
			})
		}
		if report.Progress != nil {
			w.report(report)
		}
		w.mu.Unlock()
	}
}

// Drain asks the master for no more work, and to be dismissed when nothing is needed from this node.
func (w *Worker) Drain(reason string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.draining == "" {
		w.draining = reason
		w.report(wire.Report{Draining: reason})
	}
}

// Abandon drains the worker and ends its attempts with the given failure.
func (w *Worker) Abandon(failure *job.Failure) {
	w.Drain(failure.Message)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.ending = failure
	for _, r := range w.running {
		r.cancel(failure)
	}
}

// Close ends all attempts and waits for their processes, though not for a filesystem that hangs.
func (w *Worker) Close() error {
	w.mu.Lock()
	w.ending = errCancelled
	for id := range w.jobs {
		w.forget(id)
	}
	w.mu.Unlock()
	idle := make(chan struct{})
	go func() { w.tasks.Wait(); close(idle) }()
	var err error
	select {
	case <-idle:
	case <-time.After(5 * time.Second):
		err = errors.New("some attempts are stuck in the filesystem")
	}
	return errors.Join(err, w.processes.Close())
}
