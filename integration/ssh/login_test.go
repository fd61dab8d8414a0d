//go:build cluster

package ssh_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// Each case sets up a way to log in to the host "box".
func TestWhatSSHReachesWithoutAPromptHrunReaches(t *testing.T) {
	for name, setUp := range map[string]func(*testing.T, *site){
		"Include, Match and tokens": func(t *testing.T, s *site) {
			s.authorise(s.keygen("hpc key", "-t", "rsa", "-b", "2048"))
			write(t, s.path("more"), fmt.Sprintf("Match originalhost box exec true\nPort %d", s.serve().port))
			must(t, os.Rename(s.path("known_hosts"), s.path("known hosts")))
			s.configure("Include DIR/more\nIdentityFile \"DIR/%%r key\"\nUserKnownHostsFile DIR/missing \"DIR/known hosts\"")
		},
		"only the host's RSA key is known, hashed": func(t *testing.T, s *site) {
			write(t, s.path("known_hosts"), "lab "+read(t, s.keygen("host_rsa", "-t", "rsa", "-b", "2048")+".pub"))
			run(t, "ssh-keygen", "-H", "-f", s.path("known_hosts"))
			s.configure("Port %d", s.serve("HostKey DIR/host_rsa").port)
		},
		"a key in the agent alone": func(t *testing.T, s *site) {
			key := s.keygen("held", "-t", "rsa", "-b", "2048")
			s.authorise(key)
			t.Setenv("SSH_AUTH_SOCK", s.startAgent(key))
			s.configure("Port %d", s.serve().port)
		},
		"an encrypted key that is eighth in IdentityAgent": func(t *testing.T, s *site) {
			var keys []string
			for i := range 7 {
				keys = append(keys, s.keygen(fmt.Sprint("other", i), "-t", "ed25519"))
			}
			s.configure("Port %d\nIdentityAgent %s", s.serve().port, s.startAgent(append(keys, s.path("id"))...))
			run(t, "ssh-keygen", "-p", "-N", "secret", "-f", s.path("id"))
		},
		"an agent that has gone": func(t *testing.T, s *site) {
			t.Setenv("SSH_AUTH_SOCK", s.path("gone"))
			s.configure("Port %d", s.serve().port)
		},
		"user and host certificates from an authority of another key type": func(t *testing.T, s *site) {
			authority := s.keygen("ca", "-t", "rsa", "-b", "2048")
			run(t, "ssh-keygen", "-s", authority, "-I", "user", "-n", "hpc", s.path("id.pub"))
			run(t, "ssh-keygen", "-s", authority, "-I", "host", "-h", "-n", "lab", s.path("host_ed25519.pub"))
			write(t, s.path("authorized_keys"), "")
			write(t, s.path("known_hosts"), "@cert-authority * "+read(t, authority+".pub"))
			s.configure("Port %d", s.serve("TrustedUserCAKeys DIR/ca.pub", "HostCertificate DIR/host_ed25519-cert.pub").port)
		},
		"a new host under accept-new": func(t *testing.T, s *site) {
			must(t, os.Remove(s.path("known_hosts")))
			s.configure("Port %d\nStrictHostKeyChecking accept-new", s.serve().port)
		},
		"two jump hosts": func(t *testing.T, s *site) {
			outer, inner := s.serve(), s.serve()
			s.configure("Host box\nPort %d\nProxyJump %s,hpc@%s", s.serve().port, outer.host("outer"), inner.host("inner"))
			t.Cleanup(func() { wantUsed(t, outer, inner) })
		},
		"ProxyCommand": func(t *testing.T, s *site) {
			gateway := s.serve()
			s.configure("Host box\nPort %d\nProxyCommand ssh -p %d -W %%h:%%p gateway", s.serve().port, gateway.port)
			t.Cleanup(func() { wantUsed(t, gateway) })
		},
	} {
		t.Run(name, func(t *testing.T) {
			withBothClients(t, func(t *testing.T, c client) {
				setUp(t, newSite(t))
				runNode(t, c.on(t, "box"), "")
			})
		})
	}
}

func wantUsed(t *testing.T, servers ...sshd) {
	for _, d := range servers {
		if d.count(t, "Accepted publickey") == 0 {
			t.Errorf("nobody logged in at port %d", d.port)
		}
	}
}

func TestRefusalsSayWhatToDo(t *testing.T) {
	withBothClients(t, func(t *testing.T, c client) {
		s := newSite(t)
		d := s.serve()
		login := fmt.Sprintf("`ssh -p %d box`", d.port)
		known, other := read(t, s.path("known_hosts")), s.keygen("other", "-t", "ed25519")

		write(t, s.path("known_hosts"), "")
		wantRefusal(t, c.on(t, d.host("box")), "is not known", login)
		write(t, s.path("known_hosts"), "lab "+read(t, other+".pub"))
		wantRefusal(t, c.on(t, d.host("box")), "has changed", login)

		write(t, s.path("known_hosts"), known)
		s.authorise(other)
		before, rejected := d.count(t, "Connection from"), c.on(t, d.host("box"))
		wantRefusal(t, rejected, "without a prompt", login)
		wantRefusal(t, rejected, "without a prompt", login)
		if n := d.count(t, "Connection from") - before; n != 1 {
			t.Errorf("the rejected key was tried %d times", n)
		}

		s.configure("NoSuchOption yes")
		wantRefusal(t, c.on(t, d.host("box")), "line 1: Bad configuration option")
	})
}

// The launcher is this test run again on a terminal.
func TestAnEncryptedKeyIsAskedForOnce(t *testing.T) {
	if hosts := os.Getenv("LAUNCH_ON"); hosts != "" {
		r := newRequest(t, sharedDir(t), 0, "")
		r.submit(t, client{}.on(t, hosts))
		wantWarnings(t, r)
		return
	}
	s := newSite(t)
	run(t, "ssh-keygen", "-p", "-N", "open sesame", "-f", s.path("id"))
	hosts := s.serve().host("box[1-12]")
	launcher := func() *exec.Cmd {
		cmd := exec.Command(os.Args[0], "-test.run=^TestAnEncryptedKeyIsAskedForOnce$", "-test.timeout=2m")
		cmd.Env = append(os.Environ(), "LAUNCH_ON="+hosts)
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		return cmd
	}
	if output, err := launcher().CombinedOutput(); err == nil || !strings.Contains(string(output), "ssh-add") {
		t.Errorf("without a terminal: %v: %s", err, output)
	}

	keyboard, terminal := openTerminal(t)
	cmd := launcher()
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr.Setctty = terminal, terminal, terminal, true
	must(t, cmd.Start())
	terminal.Close()
	screen := bufio.NewReader(keyboard)
	prompt, err := screen.ReadString(':')
	must(t, err)
	fmt.Fprintln(keyboard, "open sesame")
	rest, _ := io.ReadAll(screen)
	if err := cmd.Wait(); err != nil || prompt != "Passphrase for "+s.path("id")+":" || strings.Contains(string(rest), "Passphrase") {
		t.Errorf("on a terminal: %v: %s%s", err, prompt, rest)
	}
}

func openTerminal(t *testing.T) (keyboard, terminal *os.File) {
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	must(t, err)
	t.Cleanup(func() { keyboard.Close() })
	must(t, unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(keyboard.Fd()), unix.TIOCGPTN)
	must(t, err)
	terminal, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	must(t, err)
	return keyboard, terminal
}
