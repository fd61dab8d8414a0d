package wire

import (
	"sync"
	"time"
)

// Heartbeat is how often a worker and its master hear from each other at least.
const Heartbeat = time.Second

// An Outbox sends messages in order without ever making its caller wait.
type Outbox[T any] struct {
	wake chan struct{}
	done chan struct{}

	mu     sync.Mutex
	queue  []T
	closed bool
}

// NewOutbox starts sending on conn, an empty message when there is nothing to say. It closes conn when
// a write fails. abridge, unless nil, sees each message in order and returns what to send for it.
func NewOutbox[T any](conn *Conn, abridge func(T) T) *Outbox[T] {
	o := &Outbox[T]{wake: make(chan struct{}, 1), done: make(chan struct{})}
	go o.run(conn, abridge)
	return o
}

// Put queues a message. After the connection has ended it is dropped.
func (o *Outbox[T]) Put(message T) {
	o.PutLazily(message)
	o.signal()
}

// PutLazily queues a message that can wait for the next one or for the heartbeat.
func (o *Outbox[T]) PutLazily(message T) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.closed {
		o.queue = append(o.queue, message)
	}
}

// Close stops the outbox, and returns a channel that closes when what was queued has been sent.
func (o *Outbox[T]) Close() <-chan struct{} {
	o.mu.Lock()
	o.closed = true
	o.mu.Unlock()
	o.signal()
	return o.done
}

func (o *Outbox[T]) signal() {
	select {
	case o.wake <- struct{}{}:
	default:
	}
}

func (o *Outbox[T]) run(conn *Conn, abridge func(T) T) {
	defer close(o.done)
	heartbeat := time.NewTicker(Heartbeat)
	defer heartbeat.Stop()
	for closed := false; !closed; {
		var batch []any
		select {
		case <-o.wake:
		case <-heartbeat.C:
			batch = append(batch, new(T))
		}
		o.mu.Lock()
		queue := o.queue
		o.queue, closed = nil, o.closed
		o.mu.Unlock()
		for _, message := range queue {
			if abridge != nil {
				message = abridge(message)
			}
			batch = append(batch, message)
		}
		if len(batch) > 0 && conn.Send(batch...) != nil {
			conn.Close()
			o.Close()
			return
		}
	}
}
