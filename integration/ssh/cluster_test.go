//go:build cluster

package ssh_test

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hrun/hrun/internal/schedulertest"
	"github.com/hrun/hrun/scheduler"
	"github.com/hrun/hrun/ssh"
)

// The cluster's known_hosts is hashed, and holds one of each host's three keys.
func TestConformance(t *testing.T) {
	withBothClients(t, func(t *testing.T, c client) {
		schedulertest.Run(t, schedulertest.Backend{
			New:  func(t *testing.T) scheduler.Scheduler { return c.on(t, "node[1-3]") },
			Root: sharedDir(t),
		})
	})
}

func TestSharesTellsTheSharedHomeFromASameNamedDirectory(t *testing.T) {
	home, local := sharedDir(t), t.TempDir()
	write(t, filepath.Join(home, "input"), "text")
	run(t, "ssh", "node1", "mkdir", "-p", local)
	t.Cleanup(func() { run(t, "ssh", "node1", "rmdir", local, filepath.Dir(local)) })
	withBothClients(t, func(t *testing.T, c client) {
		for _, test := range []struct {
			hosts string
			paths []string
			want  bool
		}{
			{"node[1-3]", []string{home, home + "/input", home + "/new/output"}, true},
			{"node1", []string{home, local}, false},
			{"node1", []string{"/tmp/no-such-output"}, false},
			{"login", []string{home, local}, true},
			{"login,node2", []string{local}, false},
		} {
			got, err := c.on(t, test.hosts).Shares(t.Context(), scheduler.Request{}, test.paths)
			if got != test.want || err != nil {
				t.Errorf("Shares(%s, %q) = %v, %v; want %v", test.hosts, test.paths, got, err, test.want)
			}
		}
	})
}

func TestUnsharedNodeGetsAPrivateTicketAndLeavesNothing(t *testing.T) {
	withBothClients(t, func(t *testing.T, c client) {
		remoteDir := "/tmp/" + filepath.Base(sharedDir(t))
		t.Cleanup(func() { run(t, "ssh", "node2", "rm", "-r", remoteDir) })
		s := newScheduler(t, ssh.Options{Hosts: []string{"node2"}, Command: c.command, RemoteDir: remoteDir})
		log := runNode(t, s, `echo "host=$(uname -n)"; echo modes=$(stat -c %a "${2%/*}" "$2")`)
		if schedulertest.Value(log, "host") != "node2" || schedulertest.Value(log, "modes") != "700 600" {
			t.Errorf("log = %q, want node2 and the modes 700 and 600", log)
		}
		if left := strings.Fields(run(t, "ssh", "node2", "find", remoteDir, "-type", "f")); len(left) != 1 || filepath.Base(left[0]) != "hrun" {
			t.Errorf("the host keeps %q, want the program alone", left)
		}
	})
}

func TestTunnelLeadsToTheLaunchersLoopbackUntilClosed(t *testing.T) {
	withBothClients(t, func(t *testing.T, c client) {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		defer listener.Close()
		go func() {
			if conn, err := listener.Accept(); err == nil {
				_, _ = io.CopyN(conn, conn, int64(len("ping\n")))
				conn.Close()
			}
		}()
		r := newRequest(t, sharedDir(t), 1, `echo "tunnel=$HRUN_NODE_TUNNEL"
			bash -c 'exec 3<>/dev/tcp/${HRUN_NODE_TUNNEL/://}; echo ping >&3; cat <&3'; `+schedulertest.Linger)
		r.Tunnel = listener.Addr().String()
		s := c.on(t, "node3")
		r.submit(t, s)
		wantWarnings(t, r)
		tunnel := schedulertest.Value(schedulertest.AwaitLog(t, r.Request, 1, "ping\nlingering\n"), "tunnel")
		listening := func() bool { return strings.Contains(run(t, "ssh", "node3", "ss", "-Hltn"), tunnel+" ") }
		if !strings.HasPrefix(tunnel, "127.0.0.1:") || !listening() {
			t.Fatalf("node3 should listen on its loopback, at %q", tunnel)
		}
		s.Close()
		schedulertest.Await(t, func() error {
			if listening() {
				return fmt.Errorf("node3 still listens at %s", tunnel)
			}
			return nil
		})
	})
}

// The launcher is this test run again, with a directory to work in and the client's command.
func TestNodesOutliveAKilledLauncher(t *testing.T) {
	if dir := os.Getenv("LAUNCH_IN"); dir != "" {
		r := newRequest(t, dir, 2, schedulertest.Linger)
		r.Name = "orphans"
		r.submit(t, client{os.Getenv("LAUNCH_WITH")}.on(t, "node[1-2]"))
		run(t, "kill", "-KILL", fmt.Sprint(os.Getpid()))
	}
	withBothClients(t, func(t *testing.T, c client) {
		submission := scheduler.Submission{Name: "orphans", Dir: sharedDir(t)}
		launcher := exec.Command(os.Args[0], "-test.run=^TestNodesOutliveAKilledLauncher$")
		launcher.Env = append(os.Environ(), "LAUNCH_IN="+submission.Dir, "LAUNCH_WITH="+c.command)
		if output, err := launcher.CombinedOutput(); err == nil || err.Error() != "signal: killed" {
			t.Errorf("the launcher ended with %v: %s", err, output)
		}
		later := schedulertest.Backend{New: func(t *testing.T) scheduler.Scheduler { return newScheduler(t, ssh.Options{}) }}
		if nodes := later.Query(t, submission); len(nodes) != 2 {
			t.Errorf("nodes = %+v, want two", nodes)
		}
		must(t, later.New(t).Cancel(t.Context(), []scheduler.Submission{submission}))
		later.AwaitEnd(t, submission)
	})
}
