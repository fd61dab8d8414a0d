// Package sshclient runs scripts on, uploads to and forwards ports from hosts that the user's ssh can
// reach. No call waits for a dead host for ever.
package sshclient

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"
)

const (
	// connectTimeout covers the connection and the login, unless ConnectTimeout is configured.
	connectTimeout = 15 * time.Second
	// replyTimeout is longer because start-up files and home directories can be slow.
	replyTimeout = time.Minute

	keepaliveInterval = 15 * time.Second
	keepaliveMisses   = 4

	// maxHandshakes stays under the 10 unfinished logins at which a default sshd starts to drop new ones.
	maxHandshakes = 8
	// maxDrops bounds the retries when other people's logins have filled that allowance.
	maxDrops = 7
)

// A Refusal is a rejected login or host key. It is never retried, since servers ban those who insist.
type Refusal struct{ Reason string }

func (r *Refusal) Error() string { return r.Reason }

func refusef(format string, args ...any) error { return &Refusal{fmt.Sprintf(format, args...)} }

// IsRefusal tells a host that answers, but cannot be used, from one that does not.
func IsRefusal(err error) bool {
	_, refused := errors.AsType[*Refusal](err)
	return refused
}

// errDropped is a connection closed before any credentials were judged.
var errDropped = errors.New("the server closed the connection before the login")

// A transport is the built-in client or the system's.
type transport interface {
	// open starts a command, or the SFTP server, and returns once greet has heard from it.
	open(ctx context.Context, to Destination, command string, greet func(*stream) error) (*stream, error)
	// forward makes a port on the host's loopback, or any free one for "0", lead to target.
	forward(ctx context.Context, to Destination, port, target string) (tunnel, error)
}

// sftpSubsystem stands for the SFTP server where a command is expected.
const sftpSubsystem = "sftp"

// A Client holds the connections to many hosts. It is safe for concurrent use.
type Client struct {
	transport transport
	life      context.Context
	end       context.CancelFunc
	children  *children
	hosts     table[Destination, *Host]
}

// New returns a client that has not connected to anything. It runs command, such as "ssh -K", for each
// session; with none it speaks SSH itself.
func New(command []string) *Client {
	life, end := context.WithCancel(context.Background())
	children := &children{life: life}
	c := &Client{life: life, end: end, children: children}
	if len(command) > 0 {
		c.transport = &system{command: command, children: children, handshakes: make(gate, maxHandshakes)}
	} else {
		c.transport = newBuiltin(life, children)
	}
	return c
}

// Host returns the one Host for a destination, which connects when it is first used.
func (c *Client) Host(to Destination) *Host {
	return c.hosts.get(to, func() *Host { return &Host{transport: c.transport, life: c.life, to: to, turn: make(gate, 1)} })
}

// Close ends every connection and forwarded port.
func (c *Client) Close() {
	c.end()
	c.children.wait()
}

// retryDrops calls connect until the server stops dropping it, pausing longer each time.
func retryDrops[T any](ctx context.Context, connect func() (T, error)) (T, error) {
	pause := 50 * time.Millisecond
	for drops := 0; ; drops++ {
		result, err := connect()
		if !errors.Is(err, errDropped) || drops == maxDrops {
			return result, err
		}
		select {
		case <-time.After(pause + rand.N(pause)):
			pause *= 2
		case <-ctx.Done():
			return result, context.Cause(ctx)
		}
	}
}
