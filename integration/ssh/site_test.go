//go:build cluster

package ssh_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/hrun/hrun/internal/schedulertest"
)

// A site is a user's private SSH files and the sshd servers that go with them, all on the login host's
// loopback. Its directory is also the home of their sessions.
type site struct {
	t   *testing.T
	dir string
}

// newSite puts first in PATH an ssh that reads only the site's configuration, since ssh ignores $HOME.
func newSite(t *testing.T) *site {
	s := &site{t, sharedDir(t)}
	must(t, os.Mkdir(s.path("bin"), 0o700))
	write(t, s.path("bin/ssh"), fmt.Sprintf("#!/bin/sh\nexec /usr/bin/ssh -F %s \"$@\"", s.path("config")))
	t.Setenv("PATH", s.path("bin")+":"+os.Getenv("PATH"))
	t.Setenv("SSH_AUTH_SOCK", "")
	s.keygen("host_ed25519", "-t", "ed25519")
	s.keygen("host_ecdsa", "-t", "ecdsa")
	s.authorise(s.keygen("id", "-t", "ed25519"))
	write(t, s.path("known_hosts"), "lab "+read(t, s.path("host_ed25519.pub")))
	s.configure("")
	return s
}

func (s *site) path(name string) string { return filepath.Join(s.dir, name) }

func (s *site) keygen(name string, args ...string) string {
	run(s.t, append([]string{"ssh-keygen", "-q", "-N", "", "-f", s.path(name)}, args...)...)
	return s.path(name)
}

func (s *site) authorise(key string) { write(s.t, s.path("authorized_keys"), read(s.t, key+".pub")) }

// configure writes the client's configuration: these lines, with DIR for the site, and then defaults.
func (s *site) configure(format string, args ...any) {
	write(s.t, s.path("config"), strings.ReplaceAll(fmt.Sprintf(format, args...)+`
Match all
HostName 127.0.0.1
HostKeyAlias lab
IdentityFile DIR/id
UserKnownHostsFile DIR/known_hosts`, "DIR", s.dir))
}

// An sshd is a running server.
type sshd struct {
	port int
	log  string
}

func (d sshd) host(name string) string { return fmt.Sprintf("%s:%d", name, d.port) }

func (d sshd) count(t *testing.T, phrase string) int { return strings.Count(read(t, d.log), phrase) }

func (d sshd) await(t *testing.T, phrase string) {
	schedulertest.Await(t, func() error {
		if d.count(t, phrase) == 0 {
			return fmt.Errorf("sshd has not said %q: %s", phrase, read(t, d.log))
		}
		return nil
	})
}

// serve starts a server with these lines of configuration, with DIR for the site.
func (s *site) serve(lines ...string) sshd {
	t := s.t
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	d := sshd{port: listener.Addr().(*net.TCPAddr).Port}
	must(t, listener.Close())
	config := s.path(fmt.Sprint("sshd", d.port))
	d.log = config + ".log"
	write(t, d.log, "")
	write(t, config, strings.ReplaceAll(strings.Join(lines, "\n")+fmt.Sprintf(`
ListenAddress 127.0.0.1:%d
HostKey DIR/host_ed25519
HostKey DIR/host_ecdsa
AuthorizedKeysFile DIR/authorized_keys
SetEnv HOME=DIR
PasswordAuthentication no
KbdInteractiveAuthentication no
StrictModes no
PidFile none
LogLevel VERBOSE
Subsystem sftp /usr/lib/openssh/sftp-server`, d.port), "DIR", s.dir))
	s.daemon("/usr/sbin/sshd", "-D", "-f", config, "-E", d.log)
	d.await(t, "Server listening")
	return d
}

func (s *site) daemon(argv ...string) {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	must(s.t, cmd.Start())
	s.t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
}

// startAgent starts an agent that holds these keys, and returns its socket.
func (s *site) startAgent(keys ...string) string {
	socket := s.path("agent")
	s.daemon("ssh-agent", "-D", "-a", socket)
	schedulertest.Await(s.t, func() error {
		return exec.Command("env", append([]string{"SSH_AUTH_SOCK=" + socket, "ssh-add"}, keys...)...).Run()
	})
	return socket
}

// silentPort accepts connections and says nothing.
func silentPort(t *testing.T) int {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	return listener.Addr().(*net.TCPAddr).Port
}
