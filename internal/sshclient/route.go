package sshclient

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"
)

// maxJumps ends a ProxyJump that leads back to itself.
const maxJumps = 8

// A link is the connection to a host by one route. Hosts behind a jump host share the link to it.
type link struct {
	settings *settings
	via      *link // nil if direct
	name     string

	turn     gate // guards the rest
	client   *ssh.Client
	lost     chan struct{}
	failure  error
	failedAt time.Time
}

// A resolution holds a destination's settings once they have been read.
type resolution struct {
	sync.Mutex
	settings *settings
}

func (t *builtin) connect(ctx context.Context, to Destination) (*ssh.Client, error) {
	l, err := t.route(ctx, to, "", 0)
	if err != nil {
		return nil, err
	}
	return t.use(ctx, l)
}

// route finds the link to a host through the given jump hosts or, with none, its own ProxyJump.
func (t *builtin) route(ctx context.Context, to Destination, jumps string, depth int) (*link, error) {
	if depth > maxJumps {
		return nil, refusef("ProxyJump leads through more than %d hosts; set `ProxyJump none` for %s", maxJumps, to.Host)
	}
	s, err := t.resolve(ctx, to)
	if err != nil {
		return nil, err
	}
	if jumps == "" {
		jumps = s.expand(s.get("proxyjump"))
	}
	l := &link{settings: s, name: to.String(), turn: make(gate, 1)}
	if jumps != "" {
		comma := strings.LastIndexByte(jumps, ',')
		last, err := ParseDestination(strings.TrimPrefix(jumps[comma+1:], "ssh://"))
		if err != nil {
			return nil, refusef("ProxyJump: %v", err)
		}
		if l.via, err = t.route(ctx, last, jumps[:max(comma, 0)], depth+1); err != nil {
			return nil, err
		}
		l.name = l.via.name + "," + l.name
	}
	return t.links.get(l.name, func() *link { return l }), nil
}

func (t *builtin) resolve(ctx context.Context, to Destination) (s *settings, err error) {
	r := t.settings.get(to, func() *resolution { return new(resolution) })
	r.Lock()
	defer r.Unlock()
	if r.settings == nil {
		if err := t.resolving.enter(ctx); err != nil {
			return nil, err
		}
		defer t.resolving.leave()
		r.settings, err = readSettings(ctx, to)
	}
	return r.settings, err
}

// use returns a link's connection, making it if there is none.
func (t *builtin) use(ctx context.Context, l *link) (*ssh.Client, error) {
	asked := time.Now()
	if err := l.turn.enter(ctx); err != nil {
		return nil, err
	}
	defer l.turn.leave()
	if l.client != nil && !isClosed(l.lost) {
		return l.client, nil
	}
	// All who waited for a dead jump host share that one wait.
	if IsRefusal(l.failure) || l.failedAt.After(asked) {
		return nil, l.failure
	}
	var via *ssh.Client
	if l.via != nil {
		var err error
		if via, err = t.use(ctx, l.via); err != nil {
			return nil, fmt.Errorf("jump host %s: %w", l.via.settings.to, err)
		}
	}
	client, err := retryDrops(ctx, func() (*ssh.Client, error) { return t.login(ctx, l.settings, via) })
	if err != nil {
		if ctx.Err() == nil {
			l.failure, l.failedAt = err, time.Now()
		}
		return nil, err
	}
	l.client, l.lost = client, make(chan struct{})
	go keepAlive(t.life, client, keepaliveInterval)
	go func(lost chan struct{}) {
		_ = client.Wait()
		close(lost)
	}(l.lost)
	return client, nil
}

// keepAlive closes the connection when the server stops answering, or ctx ends. The traffic also keeps
// firewalls from forgetting an idle tunnel.
func keepAlive(ctx context.Context, client *ssh.Client, interval time.Duration) {
	defer client.Close()
	ping := func() error {
		_, _, err := client.SendRequest("keepalive@openssh.com", true, nil)
		return err
	}
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(interval):
		}
		if await(ctx, keepaliveMisses*interval, ping) != nil {
			return
		}
	}
}
