package journal

import (
	"errors"
	"sync"
	"time"

	"github.com/hrun/hrun/internal/codec"
	"github.com/hrun/hrun/internal/vfs"
)

// lazySync is how long frames that nobody waits for may gather before they are synced together.
const lazySync = 200 * time.Millisecond

// A Writer appends frames to a file in groups, so that its caller never waits for the disk.
// After an error it writes nothing more, which leaves a valid, shorter file.
type Writer struct {
	file   vfs.File
	wake   chan struct{}
	hurry  chan struct{}
	closed chan struct{}

	mu      sync.Mutex
	pending []byte
	waiting []func()
	closing bool
	err     error
}

// NewWriter takes over file.
func NewWriter(file vfs.File) *Writer {
	w := &Writer{file: file, wake: make(chan struct{}, 1), hurry: make(chan struct{}, 1), closed: make(chan struct{})}
	go w.run()
	return w
}

// Append queues a frame.
func (w *Writer) Append(v any) {
	w.mu.Lock()
	w.pending = codec.AppendFrame(w.pending, v)
	w.mu.Unlock()
	signal(w.wake)
}

// After calls f, on another goroutine, once all that has been appended is durable or has failed.
func (w *Writer) After(f func()) {
	w.mu.Lock()
	w.waiting = append(w.waiting, f)
	w.mu.Unlock()
	signal(w.wake)
}

// Hurry syncs without waiting for a larger group.
func (w *Writer) Hurry() { signal(w.hurry) }

// Err returns the error that ended the writing.
func (w *Writer) Err() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.err
}

// Close makes everything durable.
func (w *Writer) Close() error {
	w.mu.Lock()
	w.closing = true
	w.mu.Unlock()
	signal(w.hurry)
	signal(w.wake)
	<-w.closed
	return w.Err()
}

func (w *Writer) run() {
	defer close(w.closed)
	var group []byte
	for closing := false; !closing; {
		<-w.wake
		select {
		case <-w.hurry:
		case <-time.After(lazySync):
		}
		w.mu.Lock()
		group, w.pending = w.pending, group[:0]
		waiting, err := w.waiting, w.err
		w.waiting, closing = nil, w.closing
		w.mu.Unlock()

		if err == nil && len(group) > 0 {
			if _, err = w.file.Write(group); err == nil {
				err = w.file.Sync()
			}
		}
		if closing {
			err = errors.Join(err, w.file.Close())
		}
		w.mu.Lock()
		w.err = err
		w.mu.Unlock()
		for _, f := range waiting {
			f()
		}
	}
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
