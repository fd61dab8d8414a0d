//go:build cluster

package ssh_test

import (
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hrun/hrun/internal/schedulertest"
	"github.com/hrun/hrun/internal/sshtest"
	"github.com/hrun/hrun/scheduler"
	"github.com/hrun/hrun/ssh"
)

// sshd runs "SHELL -c COMMAND", as these sessions do.
func TestShellsAndStartupFiles(t *testing.T) {
	for name, session := range map[string]string{
		"tcsh that prints": `echo 'echo Welcome; stty erase ^H; echo -n quota: 3%' >"$HOME/.tcshrc"
			exec tcsh -c "$SSH_ORIGINAL_COMMAND"`,
		"bash as sh":   `exec bash -c "${SSH_ORIGINAL_COMMAND/#\/bin\/sh/bash --posix}"`,
		"without SFTP": `[[ $SSH_ORIGINAL_COMMAND != *sftp* ]] && exec sh -c "$SSH_ORIGINAL_COMMAND"`,
	} {
		t.Run(name, func(t *testing.T) {
			withBothClients(t, func(t *testing.T, c client) {
				s := newSite(t)
				write(t, s.path("session"), "#!/bin/bash\n"+session)
				host := s.serve("ForceCommand DIR/session").host("box")
				hosts := newScheduler(t, ssh.Options{Hosts: []string{host}, Command: c.command, RemoteDir: "it's a $dir!"})
				if log := runNode(t, hosts, `echo "$0"`); !strings.Contains(log, s.path("it's a $dir!/")) || strings.Contains(log, "Welcome") {
					t.Errorf("log = %q", log)
				}
				if shared, err := hosts.Shares(t.Context(), scheduler.Request{}, []string{s.dir}); !shared || err != nil {
					t.Errorf("Shares = %v, %v", shared, err)
				}
				backend := schedulertest.Backend{New: func(*testing.T) scheduler.Scheduler { return hosts }}
				submission := newRequest(t, sharedDir(t), 1, schedulertest.Linger).submit(t, hosts)
				backend.AwaitNodes(t, submission, 1, scheduler.Running)
			})
		})
	}
}

func TestANoexecDirectoryIsPassedOverAndLeftEmpty(t *testing.T) {
	withBothClients(t, func(t *testing.T, c client) {
		s, noexec := newSite(t), filepath.Join(os.Getenv(envRoot), "noexec")
		r := newRequest(t, sharedDir(t), 1, `echo "$0"`)
		r.submit(t, newScheduler(t, ssh.Options{Hosts: []string{s.serve().host("box")}, Command: c.command, RemoteDir: noexec}))
		wantWarnings(t, r, "programs cannot run in "+noexec)
		schedulertest.AwaitLog(t, r.Request, 1, s.path(".cache/hrun-ssh-"))
		if entries, _ := os.ReadDir(noexec); len(entries) > 0 {
			t.Errorf("%v is left", entries)
		}
	})
}

func TestARealBinaryIsUploadedWhole(t *testing.T) {
	withBothClients(t, func(t *testing.T, c client) {
		s := newSite(t)
		r := newRequest(t, sharedDir(t), 1, "")
		r.Program = "/bin/ls"
		r.submit(t, newScheduler(t, ssh.Options{Hosts: []string{s.serve().host("box")}, Command: c.command}))
		schedulertest.AwaitLog(t, r.Request, 1, r.Ticket)
		if copies, _ := filepath.Glob(s.path(".cache/*/*/hrun")); len(copies) != 1 || read(t, copies[0]) != read(t, r.Program) {
			t.Errorf("%q should be one exact copy", copies)
		}
	})
}

func TestDeadHostsCostWarnings(t *testing.T) {
	withBothClients(t, func(t *testing.T, c client) {
		s := newSite(t)
		s.configure("Host silent*\nConnectTimeout 1\nHost hidden\nProxyJump silent:%d", silentPort(t))
		silent, closed := fmt.Sprint("silent:", silentPort(t)), sshtest.ClosedPort(t)
		if c.command != "" {
			c.command += " -o ConnectTimeout=5"
		}
		live := s.serve()
		r := newRequest(t, sharedDir(t), 3, "")
		submission := r.submit(t, c.on(t, silent, closed, live.host("hidden"), live.host("box[1-2]")))
		wantWarnings(t, r, "skipping "+silent, "skipping "+closed, "skipping hidden", "2 of the 3")
		if submission.Nodes != 2 {
			t.Errorf("%d nodes, want 2", submission.Nodes)
		}
	})
}

func TestAHundredHostsBehindMaxStartups(t *testing.T) {
	withBothClients(t, func(t *testing.T, c client) {
		s := newSite(t)
		gateway := s.serve("MaxStartups 10:30:100")
		s.configure("KexAlgorithms curve25519-sha256\nHost box*\nProxyJump %s", gateway.host("gateway"))
		r := newRequest(t, sharedDir(t), 0, schedulertest.Linger)
		hosts := c.on(t, s.serve("MaxStartups 10:30:100").host("box[001-100]"))
		submission := r.submit(t, hosts)
		wantWarnings(t, r)
		if nodes, err := hosts.Query(t.Context(), []scheduler.Submission{submission}); len(nodes) != 100 || err != nil {
			t.Errorf("%d nodes, %v", len(nodes), err)
		}
		if n := gateway.count(t, "Accepted publickey"); c.command == "" && n != 1 {
			t.Errorf("%d logins at the gateway, want 1", n)
		}
	})
}

func TestAServerThatDropsLoginsIsTriedAgain(t *testing.T) {
	withBothClients(t, func(t *testing.T, c client) {
		d := newSite(t).serve("MaxStartups 1")
		unfinished, err := net.Dial("tcp", d.host("127.0.0.1"))
		must(t, err)
		r, hosts, result := newRequest(t, sharedDir(t), 1, ""), c.on(t, d.host("box")), make(chan error, 1)
		go func() {
			_, err := hosts.Submit(t.Context(), r.Request)
			result <- err
		}()
		d.await(t, "past MaxStartups")
		unfinished.Close()
		must(t, <-result)
	})
}

func TestAForbiddenTunnelIsAWarning(t *testing.T) {
	withBothClients(t, func(t *testing.T, c client) {
		r := newRequest(t, sharedDir(t), 1, "")
		r.Tunnel = sshtest.ClosedPort(t)
		r.submit(t, c.on(t, newSite(t).serve("AllowTcpForwarding no").host("box")))
		wantWarnings(t, r, "no tunnel")
	})
}

func TestATunnelComesBackAfterItsConnectionIsLost(t *testing.T) {
	withBothClients(t, func(t *testing.T, c client) {
		cable := newCable(t, newSite(t).serve().host("127.0.0.1"))
		master, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		defer master.Close()
		go func() {
			for conn, err := master.Accept(); err == nil; conn, err = master.Accept() {
				fmt.Fprint(conn, "hello")
				conn.Close()
			}
		}()
		r := newRequest(t, sharedDir(t), 1, `echo "tunnel=$HRUN_NODE_TUNNEL"; `+schedulertest.Linger)
		r.Tunnel = master.Addr().String()
		r.submit(t, c.on(t, cable.Addr().String()))
		tunnel := schedulertest.Value(schedulertest.AwaitLog(t, r.Request, 1, "lingering"), "tunnel")
		cable.cut()
		schedulertest.Await(t, func() error {
			conn, err := net.Dial("tcp", tunnel)
			if err != nil {
				return err
			}
			defer conn.Close()
			if text, _ := io.ReadAll(conn); string(text) != "hello" {
				return fmt.Errorf("the tunnel gave %q", text)
			}
			return nil
		})
	})
}

// A cable passes connections on to an address.
type cable struct {
	net.Listener
	conns chan net.Conn
}

func newCable(t *testing.T, address string) cable {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	c := cable{listener, make(chan net.Conn, 100)}
	pass := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		to.Close()
	}
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			if far, err := net.Dial("tcp", address); err == nil {
				c.conns <- near
				go pass(near, far)
				go pass(far, near)
			}
		}
	}()
	return c
}

// cut breaks the connections made so far.
func (c cable) cut() {
	for range len(c.conns) {
		(<-c.conns).Close()
	}
}
