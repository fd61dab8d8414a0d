package sshclient

import (
	"context"
	"fmt"
	"sync"
	"time"
)

// A gate admits as many at once as its capacity.
type gate chan struct{}

func (g gate) enter(ctx context.Context) error {
	select {
	case g <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (g gate) leave() { <-g }

// A table makes one value for each key.
type table[K comparable, V any] struct {
	mu     sync.Mutex
	values map[K]V
}

func (t *table[K, V]) get(key K, create func() V) V {
	t.mu.Lock()
	defer t.mu.Unlock()
	value, ok := t.values[key]
	if !ok {
		if t.values == nil {
			t.values = map[K]V{}
		}
		value = create()
		t.values[key] = value
	}
	return value
}

// patience returns a context that ends when the timer, which may be stopped or reset, runs out.
func patience(ctx context.Context, limit time.Duration) (context.Context, *time.Timer, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	timer := time.AfterFunc(limit, func() { cancel(fmt.Errorf("no answer within %v", limit)) })
	return ctx, timer, func() {
		timer.Stop()
		cancel(nil)
	}
}

// await gives up on f when ctx ends or the limit passes, leaving it to return when its connection is
// closed. Reads and writes on an SSH channel have no deadlines of their own.
func await(ctx context.Context, limit time.Duration, f func() error) error {
	ctx, _, cancel := patience(ctx, limit)
	defer cancel()
	return abandonable(ctx, f)
}

func abandonable(ctx context.Context, f func() error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	done := make(chan error, 1)
	go func() { done <- f() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
