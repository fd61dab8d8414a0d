package ssh

import (
	"testing"

	"github.com/hrun/hrun/internal/schedulertest"
	"github.com/hrun/hrun/internal/sshtest"
	"github.com/hrun/hrun/scheduler"
)

func TestConformance(t *testing.T) {
	_, hosts := serve(t, sshtest.NewUser(t), 3, sshtest.Options{Home: t.TempDir()})
	schedulertest.Run(t, schedulertest.Backend{New: func(t *testing.T) scheduler.Scheduler { return newScheduler(t, hosts...) }})
}

func TestDescribeListsHostsAndConnectsToNone(t *testing.T) {
	server := sshtest.NewUser(t).Serve(t, sshtest.Options{})
	text, err := newScheduler(t, "4/me@"+server.Address, "n[08-09]").Describe(t.Context(), scheduler.Request{Nodes: 2, Program: "/bin/hrun"})
	must(t, err)
	want := "With the built-in SSH client, copy /bin/hrun to each host and run it as a node:\n" +
		"  me@" + server.Address + " slots=4\n  n08\n  n09 (spare)\n"
	if text != want || server.Connections.Load() != 0 {
		t.Errorf("Describe = %q after %d connections, want %q after none", text, server.Connections.Load(), want)
	}
}

func TestRequestsNeedHosts(t *testing.T) {
	s := newScheduler(t)
	request, _ := newRequest(t, 1, "")
	_, err := s.Submit(t.Context(), request)
	wantError(t, err, "--hosts")
	_, err = s.Describe(t.Context(), request)
	wantError(t, err, "--hosts")
	_, err = s.Shares(t.Context(), request, nil)
	wantError(t, err, "--hosts")
}

func TestUnbalancedCommandIsRefused(t *testing.T) {
	_, err := New(Options{Command: "ssh -F 'my config"})
	wantError(t, err, "--ssh-command")
}
