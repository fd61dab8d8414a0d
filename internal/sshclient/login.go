package sshclient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync/atomic"
	"syscall"

	"golang.org/x/crypto/ssh"
)

// login makes one attempt to connect and authenticate, through via if it is not nil.
func (t *builtin) login(parent context.Context, s *settings, via *ssh.Client) (*ssh.Client, error) {
	server := s.address()
	if via == nil && s.get("proxycommand") != "" {
		server = "any proxy" // which probably logs in to one gateway for all hosts
	}
	handshakes := t.handshakes.get(server, func() gate { return make(gate, maxHandshakes) })
	if err := handshakes.enter(parent); err != nil {
		return nil, err
	}
	defer handshakes.leave()
	hostKeys, err := newHostKeyCheck(s)
	if err != nil {
		return nil, err
	}

	ctx, timer, cancel := patience(parent, s.connectTimeout())
	defer cancel()
	conn, err := t.dial(ctx, s, via)
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	var keyShown, offered, unlocked atomic.Bool
	unlock := func(path string, pem []byte) (ssh.Signer, error) {
		// The clock stops while the user types.
		timer.Stop()
		defer timer.Reset(s.connectTimeout())
		unlocked.Store(true)
		return t.keyring.unlock(parent, path, pem)
	}
	config := &ssh.ClientConfig{
		User:              s.get("user"),
		HostKeyAlgorithms: hostKeys.algorithms(),
		HostKeyCallback: func(_ string, _ net.Addr, key ssh.PublicKey) error {
			keyShown.Store(true)
			return hostKeys.verify(key)
		},
		// Only the first method of a kind is tried, so all keys go in one.
		Auth: []ssh.AuthMethod{ssh.PublicKeysCallback(func() ([]ssh.Signer, error) {
			offered.Store(true)
			return identities(ctx, s, unlock), nil
		})},
	}
	var client *ssh.Client
	err = abandonable(ctx, func() error {
		c, channels, requests, err := ssh.NewClientConn(conn, s.address(), config)
		if err == nil {
			client = ssh.NewClient(c, channels, requests)
		}
		return err
	})
	if err == nil {
		return client, nil
	}
	defer conn.Close()

	closed := errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
	proxy, isProxied := conn.(proxyConn)
	refusal, isRefusal := errors.AsType[*Refusal](err)
	switch {
	case isRefusal:
		return nil, refusal
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case closed && isProxied && !keyShown.Load():
		err = fmt.Errorf("ProxyCommand: %w", proxy.explain(err))
		if verdict := diagnose(s.to, proxy.stderr.String(), err); !IsRefusal(verdict) {
			return nil, verdict
		}
		return nil, &Refusal{err.Error()} // in its own words, which are about the gateway
	case closed && (!offered.Load() || unlocked.Load()): // a server does not wait long for a passphrase
		return nil, errDropped
	case keyShown.Load() && !closed:
		return nil, refusef("the login as %s was refused (%s); add your key with `ssh-copy-id`, or if `%s` works "+
			"without a prompt, as with Kerberos, use --ssh-command ssh", config.User, plain(err.Error()), s.to.loginCommand())
	}
	return nil, errors.New(plain(err.Error()))
}

func (t *builtin) dial(ctx context.Context, s *settings, via *ssh.Client) (net.Conn, error) {
	if via != nil {
		return via.DialContext(ctx, "tcp", s.address())
	}
	if command := s.get("proxycommand"); command != "" {
		proxy, err := t.children.start([]string{"/bin/sh", "-c", "exec " + s.expand(command)})
		return proxyConn{stream: proxy}, err
	}
	return new(net.Dialer).DialContext(ctx, "tcp", s.address())
}

// A proxyConn is a ProxyCommand as a connection. The SSH library sets no deadlines on it.
type proxyConn struct {
	net.Conn
	*stream
}

func (c proxyConn) Read(p []byte) (int, error)  { return c.stdout.Read(p) }
func (c proxyConn) Write(p []byte) (int, error) { return c.stdin.Write(p) }
func (c proxyConn) LocalAddr() net.Addr         { return &net.TCPAddr{} }
func (c proxyConn) RemoteAddr() net.Addr        { return &net.TCPAddr{} }

func (c proxyConn) Close() error {
	c.close()
	return nil
}
