package sshtest

import (
	"bytes"
	"errors"
	"io"
	"net"
	"os/exec"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// Options change a server from one that is in known_hosts and accepts the user's key.
type Options struct {
	Home    string        // of its sessions; by default a directory of its own
	Bin     string        // comes first in its sessions' PATH
	Accepts ssh.PublicKey // in place of the user's key
	HostKey ssh.Signer    // which the test must then record itself
	Noise   string        // printed at the start of every session
	NoLogin bool          // sessions end after the noise
	Drops   int32         // connections closed unanswered at first
}

// A Server runs commands on this machine under /bin/sh, and serves SFTP.
type Server struct {
	Options
	Address string
	// Connections counts those accepted, and Transfers the SFTP sessions.
	Connections, Transfers atomic.Int32
	// Silent makes it leave new connections unanswered.
	Silent atomic.Bool

	user   *User
	path   string
	config *ssh.ServerConfig
	mu     sync.Mutex
	conns  []net.Conn
}

// Serve starts a server on loopback for the rest of the test.
func (u *User) Serve(t *testing.T, options Options) *Server {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	s := &Server{Options: options, Address: listener.Addr().String(), user: u, path: u.path}
	t.Cleanup(func() {
		listener.Close()
		s.Disconnect()
	})
	if s.Home == "" {
		s.Home = t.TempDir()
	}
	if s.Bin != "" {
		s.path = s.Bin + ":" + s.path
	}
	if s.Accepts == nil {
		s.Accepts = u.Key.PublicKey()
	}
	if s.HostKey == nil {
		s.HostKey = NewKey(t)
		u.Append(t, "known_hosts", knownhosts.Line([]string{s.Address}, s.HostKey.PublicKey()))
	}
	s.config = &ssh.ServerConfig{PublicKeyCallback: func(_ ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
		if !bytes.Equal(key.Marshal(), s.Accepts.Marshal()) {
			return nil, errors.New("not authorised")
		}
		return &ssh.Permissions{}, nil
	}}
	s.config.AddHostKey(s.HostKey)
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go s.serve(conn)
		}
	}()
	return s
}

// Disconnect closes the connections made so far.
func (s *Server) Disconnect() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, conn := range s.conns {
		conn.Close()
	}
	s.conns = nil
}

func (s *Server) serve(conn net.Conn) {
	s.mu.Lock()
	s.conns = append(s.conns, conn)
	s.mu.Unlock()
	if s.Connections.Add(1) <= s.Drops {
		conn.Close()
		return
	}
	if s.Silent.Load() {
		return
	}
	_, channels, requests, err := ssh.NewServerConn(conn, s.config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	for offer := range channels {
		if offer.ChannelType() != "session" {
			_ = offer.Reject(ssh.Prohibited, "only sessions")
		} else if channel, requests, err := offer.Accept(); err == nil {
			go s.session(channel, requests)
		}
	}
}

func (s *Server) session(channel ssh.Channel, requests <-chan *ssh.Request) {
	defer channel.Close()
	request, ok := <-requests
	var payload struct{ Command string }
	if !ok || ssh.Unmarshal(request.Payload, &payload) != nil || request.Reply(true, nil) != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	_, _ = io.WriteString(channel, s.Noise)
	if s.NoLogin {
		return
	}
	if request.Type == "subsystem" {
		s.Transfers.Add(1)
		s.user.forking.RLock()
		defer s.user.forking.RUnlock()
		if server, err := sftp.NewServer(channel); err == nil {
			_ = server.Serve()
		}
		return
	}
	cmd := exec.Command("/bin/sh", "-c", payload.Command)
	cmd.Dir, cmd.Env = s.Home, []string{"HOME=" + s.Home, "PATH=" + s.path}
	cmd.Stdout, cmd.Stderr = channel, channel.Stderr()
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(stdin, channel)
		stdin.Close()
	}()
	s.user.forking.Lock()
	err = cmd.Start()
	s.user.forking.Unlock()
	if err != nil {
		return
	}
	_ = cmd.Wait()
	_, _ = channel.SendRequest("exit-status", false, ssh.Marshal(struct{ Status uint32 }{uint32(cmd.ProcessState.ExitCode())}))
}

// ClosedPort returns a loopback address that refuses connections for the rest of the test.
func ClosedPort(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	// The near end of a connection holds a port on which nothing can listen.
	conn, err := (&net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}}).Dial("tcp", listener.Addr().String())
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	return conn.LocalAddr().String()
}
