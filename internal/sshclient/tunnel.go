package sshclient

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"regexp"
	"sync"
	"time"
)

const (
	loopback = "127.0.0.1"
	// restoreFor is as long as a node waits for its master.
	restoreFor = 5 * time.Minute
)

// A tunnel is a forwarded port.
type tunnel struct {
	port string
	lost chan struct{}
}

// Forward makes a port on the host's loopback lead to target, a host:port as seen from here, until the
// Client is closed. It returns the address to use on the host, which a lost connection does not change.
func (h *Host) Forward(ctx context.Context, target string) (string, error) {
	t, err := h.transport.forward(ctx, h.to, "0", target)
	if err != nil {
		return "", err
	}
	address := net.JoinHostPort(loopback, t.port)
	go func() {
		for err == nil {
			<-t.lost
			t, err = h.restore(t.port, target)
		}
	}()
	return address, nil
}

func (h *Host) restore(port, target string) (tunnel, error) {
	ctx, cancel := context.WithTimeout(h.life, restoreFor)
	defer cancel()
	for pause := 250 * time.Millisecond; ; pause = min(2*pause, keepaliveInterval) {
		select {
		case <-ctx.Done():
			return tunnel{}, ctx.Err()
		case <-time.After(pause):
		}
		if t, err := h.transport.forward(ctx, h.to, port, target); err == nil || IsRefusal(err) {
			return t, err
		}
	}
}

func (t *builtin) forward(ctx context.Context, to Destination, port, target string) (tunnel, error) {
	client, err := t.connect(ctx, to)
	if err != nil {
		return tunnel{}, err
	}
	var listener net.Listener
	if err := await(ctx, replyTimeout, func() (err error) {
		listener, err = client.Listen("tcp", net.JoinHostPort(loopback, port))
		return err
	}); err != nil {
		return tunnel{}, err
	}
	lost := make(chan struct{})
	go func() {
		defer close(lost)
		for {
			remote, err := listener.Accept()
			if err != nil {
				return
			}
			go t.relay(remote, target)
		}
	}()
	_, port, err = net.SplitHostPort(listener.Addr().String())
	return tunnel{port, lost}, err
}

func (t *builtin) relay(remote net.Conn, target string) {
	defer remote.Close()
	local, err := (&net.Dialer{Timeout: connectTimeout}).DialContext(t.life, "tcp", target)
	if err != nil {
		return
	}
	defer local.Close()
	pass := func(to, from net.Conn) {
		_, err := io.Copy(to, from)
		if half, ok := to.(interface{ CloseWrite() error }); ok && err == nil {
			_ = half.CloseWrite()
		} else {
			to.Close()
		}
	}
	var both sync.WaitGroup
	both.Go(func() { pass(local, remote) })
	pass(remote, local)
	both.Wait()
}

var (
	saidAllocated    = regexp.MustCompile(`Allocated port (\d+) for remote forward`)
	saidNotForwarded = regexp.MustCompile(`remote port forwarding failed for listen port (\d+)\s`)
)

// forward holds the port with a shell of its own, which exits when this process does.
func (t *system) forward(ctx context.Context, to Destination, port, target string) (tunnel, error) {
	// A shared connection would keep the port after us.
	options := []string{"-o", "ControlPath=none", "-o", "LogLevel=INFO", "-R", loopback + ":" + port + ":" + target}
	var allocated string
	s, err := t.start(ctx, to, options, "/bin/sh", func(s *stream) error {
		// The server answers about the port before it starts the shell, but stderr is read separately.
		if err := newShell(s).skipStartupOutput(); err != nil {
			return err
		}
		for range 100 {
			said := s.stderr.String()
			if match := saidAllocated.FindStringSubmatch(said); match != nil && port == "0" {
				allocated = match[1]
				return nil
			}
			if match := saidNotForwarded.FindStringSubmatch(said); match != nil && match[1] == port {
				return errors.New("the server does not allow it")
			}
			time.Sleep(10 * time.Millisecond)
		}
		if port == "0" {
			return errors.New("the SSH command named no port")
		}
		return nil
	})
	if err != nil {
		return tunnel{}, err
	}
	return tunnel{cmp.Or(allocated, port), s.ended}, nil
}
