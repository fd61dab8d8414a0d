package attempt

import (
	"context"
	"fmt"
	"io"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/hrun/hrun/internal/codec"
	"github.com/hrun/hrun/internal/format"
	"github.com/hrun/hrun/internal/order"
	"github.com/hrun/hrun/internal/proc"
	"github.com/hrun/hrun/internal/program"
)

// reportInterval is the longest that progress waits to be reported.
const reportInterval = 250 * time.Millisecond

// Native is the code of a Go job. A nil program is the identity, and nil parts of Order are the job's.
type Native struct {
	Mapper, Combiner, Reducer program.Func
	Order                     order.Order
}

func (n *Native) program(role program.Role) program.Func {
	return map[program.Role]program.Func{program.Mapper: n.Mapper, program.Combiner: n.Combiner, program.Reducer: n.Reducer}[role]
}

// Serve runs an attempt and returns true if a worker has started this process for that. The caller
// should then exit with status 0.
func Serve(native Native) bool {
	if os.Getenv(serveVariable) == "" {
		return false
	}
	os.Unsetenv(serveVariable)
	syscall.CloseOnExec(3)
	syscall.CloseOnExec(4)
	worker := &workerLink{replies: os.NewFile(3, "replies"), reports: os.NewFile(4, "reports")}
	defer worker.reports.Close()
	if err := worker.serve(&native); err != nil {
		fmt.Fprintln(os.Stderr, "hrun: cannot talk to the worker:", err)
	}
	return true
}

// A workerLink is a Go job's end of the pipes to its worker.
type workerLink struct {
	replies, reports *os.File
	asking           sync.Mutex
}

func (w *workerLink) serve(native *Native) error {
	var d Description
	if _, err := codec.ReadFrame(w.replies, maxMessage, &d); err != nil {
		return err
	}
	d.Environ = os.Environ()
	node := Node{Open: format.OpenLocal, Processes: proc.Nested()}
	if d.Relayed {
		node.Open = w.open
	}
	monitor := &Monitor{forward: os.Stderr}
	a := newAttempt(d, node, monitor)
	a.native = native

	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	var reporter sync.WaitGroup
	reporter.Go(func() { w.reportProgress(ctx, a) })
	result := a.run(ctx, a.runPhase)
	stop()
	reporter.Wait()
	return w.send(report{Fraction: monitor.Fraction(), Status: monitor.Status(), Result: &result})
}

func (w *workerLink) reportProgress(ctx context.Context, a *attempt) {
	s, _ := readSettings(a.Spec)
	ticker := time.NewTicker(min(s.lookInterval(), reportInterval))
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if a.lookAtChildren(); a.pulse.look() {
			_ = w.send(report{Fraction: a.monitor.Fraction(), Status: a.monitor.Status()})
		}
	}
}

// send relies on a File to make one write at a time.
func (w *workerLink) send(r report) error {
	_, err := w.reports.Write(codec.AppendFrame(nil, r))
	return err
}

func (w *workerLink) ask(request fileRequest) (reply fileReply, err error) {
	w.asking.Lock()
	defer w.asking.Unlock()
	if err = w.send(report{Request: &request}); err == nil {
		_, err = codec.ReadFrame(w.replies, maxMessage, &reply)
	}
	if reply.Failure != nil {
		err = reply.Failure
	}
	return reply, err
}

func (w *workerLink) open(path string) (format.File, int64, error) {
	reply, err := w.ask(fileRequest{Open: path})
	if err != nil {
		return nil, 0, err
	}
	return relayedFile{w, reply.File}, reply.Size, nil
}

type relayedFile struct {
	worker *workerLink
	id     int
}

func (f relayedFile) ReadAt(data []byte, offset int64) (int, error) {
	reply, err := f.worker.ask(fileRequest{File: f.id, Offset: offset, Length: len(data)})
	n := copy(data, reply.Data)
	if err == nil && n < len(data) {
		err = io.EOF
	}
	return n, err
}

func (f relayedFile) Close() error {
	_, err := f.worker.ask(fileRequest{File: f.id, Close: true})
	return err
}
