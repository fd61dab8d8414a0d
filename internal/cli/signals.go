package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/hrun/hrun/internal/launch"
)

// A signalWatch tells Ctrl-C and SIGTERM, which kill a job, from a hang-up, which leaves it running.
type signalWatch struct {
	interrupted context.Context
	// hungUp ends with interrupted too.
	hungUp context.Context
}

func watchSignals() *signalWatch {
	interrupted, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second Ctrl-C ends the process at once. One that follows closely is the first again, passed on by
	// a Perl script or by timeout(1).
	context.AfterFunc(interrupted, func() { time.AfterFunc(time.Second, stop) })
	// A closed pipe or terminal must not end a job. Ignoring the signal instead would pass on to tasks.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	w := &signalWatch{interrupted: interrupted, hungUp: interrupted}
	if !signal.Ignored(syscall.SIGHUP) { // Under nohup the user wants the launcher to stay.
		w.hungUp, _ = signal.NotifyContext(interrupted, syscall.SIGHUP)
	}
	return w
}

// following ends when the job should no longer be followed. One that needs this process outlasts a hang-up.
func (w *signalWatch) following(j *launch.Job) context.Context {
	if j.Detachable() {
		return w.hungUp
	}
	return w.interrupted
}
