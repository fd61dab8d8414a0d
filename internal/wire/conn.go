package wire

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/hrun/hrun/internal/codec"
)

const (
	maxMessage = 256 << 20
	// dialTimeout covers connecting, the handshake and the reply.
	dialTimeout = 5 * time.Second
	// headStart is how long one address has before the next is tried beside it.
	headStart = 150 * time.Millisecond
	// defaultSilence outlasts a stall of the peer's filesystem.
	defaultSilence = 2 * time.Minute
)

// NoSilenceLimit leaves it to TCP keep-alives to notice a dead peer.
const NoSilenceLimit = 10 * 365 * 24 * time.Hour

// A Conn is an authenticated connection. One goroutine may read while another writes.
type Conn struct {
	*bufio.Reader
	raw   *timedConn
	tls   *tls.Conn
	frame []byte
}

// timedConn fails a read or a write that makes no progress for a while.
type timedConn struct {
	net.Conn
	silence time.Duration
}

func (c *timedConn) Read(p []byte) (int, error) {
	_ = c.SetReadDeadline(time.Now().Add(c.silence))
	return c.Conn.Read(p)
}

func (c *timedConn) Write(p []byte) (int, error) {
	_ = c.SetWriteDeadline(time.Now().Add(c.silence))
	return c.Conn.Write(p)
}

func (n *Network) secure(raw net.Conn, side func(net.Conn, *tls.Config) *tls.Conn) *Conn {
	timed := &timedConn{Conn: raw, silence: defaultSilence}
	secured := side(timed, n.tls)
	return &Conn{Reader: bufio.NewReader(secured), raw: timed, tls: secured}
}

// SetSilence sets how long the peer may be silent. Call it before sharing the connection.
func (c *Conn) SetSilence(d time.Duration) { c.raw.silence = d }

// Write sends raw bytes.
func (c *Conn) Write(p []byte) (int, error) { return c.tls.Write(p) }

// Close ends the connection at once, even if the peer has stopped reading.
func (c *Conn) Close() error { return c.raw.Close() }

// Send sends messages in one write.
func (c *Conn) Send(messages ...any) error {
	c.frame = c.frame[:0]
	for _, message := range messages {
		c.frame = codec.AppendFrame(c.frame, message)
	}
	_, err := c.tls.Write(c.frame)
	return err
}

// Receive reads the next message.
func (c *Conn) Receive(message any) error {
	_, err := codec.ReadFrame(c.Reader, maxMessage, message)
	return err
}

// Answer replies to the connection's Request, refusing it if refusal is not nil. It returns nil only if
// the conversation goes on.
func (c *Conn) Answer(refusal error) error {
	if refusal != nil {
		_ = c.Send(Reply{Error: refusal.Error()})
		return refusal
	}
	return c.Send(Reply{})
}

// A Refusal is a peer's answer to a request that it will not serve.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// Open makes a request at the first of a peer's addresses that proves to hold the cluster's key.
// The connection is closed when ctx ends.
func (n *Network) Open(ctx context.Context, addrs []string, request Request) (*Conn, error) {
	dialing, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	conn, err := n.race(dialing, addrs)
	if err != nil {
		return nil, err
	}
	request.Version = Version
	var reply Reply
	disarm := context.AfterFunc(dialing, func() { conn.Close() })
	if err = conn.Send(request); err == nil {
		err = conn.Receive(&reply)
	}
	switch {
	case !disarm():
		err = fmt.Errorf("%s did not answer: %w", conn.raw.RemoteAddr(), context.Cause(dialing))
	case err == nil && reply.Error != "":
		err = Refusal(reply.Error)
	case err == nil:
		raw := conn.raw.Conn
		conn.raw.Conn = boundConn{raw, context.AfterFunc(ctx, func() { raw.Close() })}
		return conn, nil
	}
	conn.Close()
	return nil, err
}

// boundConn lets go of its context when it is closed.
type boundConn struct {
	net.Conn
	unbind func() bool
}

func (c boundConn) Close() error {
	c.unbind()
	return c.Conn.Close()
}

func (n *Network) race(ctx context.Context, addrs []string) (*Conn, error) {
	type result struct {
		conn *Conn
		err  error
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	results := make(chan result)
	if len(addrs) == 0 {
		return nil, errors.New("no address to connect to")
	}
	var failures []error
	for next := 0; len(failures) < len(addrs); {
		var impatient <-chan time.Time
		if next < len(addrs) {
			go func(addr string) {
				conn, err := n.dial(ctx, addr)
				select {
				case results <- result{conn, err}:
				case <-ctx.Done():
					if conn != nil {
						conn.Close()
					}
				}
			}(addrs[next])
			next++
			impatient = time.After(headStart)
		}
		select {
		case r := <-results:
			if r.err == nil {
				return r.conn, nil
			}
			failures = append(failures, r.err)
		case <-impatient:
		case <-ctx.Done():
			return nil, fmt.Errorf("no answer from %s: %w", strings.Join(addrs, ", "), context.Cause(ctx))
		}
	}
	return nil, fmt.Errorf("cannot connect to %s: %w", strings.Join(addrs, " or "), failures[0])
}

func (n *Network) dial(ctx context.Context, addr string) (*Conn, error) {
	raw, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
	if err != nil {
		return nil, err
	}
	conn := n.secure(raw, tls.Client)
	if err := conn.tls.HandshakeContext(ctx); err != nil {
		raw.Close()
		return nil, fmt.Errorf("%s does not belong to this cluster: %w", addr, err)
	}
	return conn, nil
}
