package ssh

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hrun/hrun/internal/schedulertest"
	"github.com/hrun/hrun/internal/sshclient"
	"github.com/hrun/hrun/internal/sshtest"
	"github.com/hrun/hrun/scheduler"
)

func awaitNodes(t *testing.T, s *Scheduler, submissions []scheduler.Submission, count int) {
	t.Helper()
	schedulertest.Await(t, func() error {
		nodes, err := s.Query(t.Context(), submissions)
		must(t, err)
		if len(nodes) != count {
			return fmt.Errorf("nodes = %+v, want %d", nodes, count)
		}
		return nil
	})
}

// plant records a node as if it had been started on a host.
func plant(t *testing.T, submission scheduler.Submission, number int, host string, pid int) *node {
	to, err := sshclient.ParseDestination(host)
	must(t, err)
	label := fmt.Sprintf("%s.%d", submission.Name, number)
	n := &node{Label: label, Host: to, PID: pid, Birth: "long ago", Private: filepath.Join(t.TempDir(), "node.h."+label), dir: submission.Dir}
	must(t, n.save())
	return n
}

func bystander(t *testing.T) *exec.Cmd {
	cmd := exec.Command("/bin/sh", "-c", "read -r line")
	_, err := cmd.StdinPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Process.Kill() })
	return cmd
}

func TestAReusedPidIsNotSignalled(t *testing.T) {
	server := sshtest.NewUser(t).Serve(t, sshtest.Options{})
	other, submission := bystander(t), scheduler.Submission{Name: "old", Dir: t.TempDir()}
	plant(t, submission, 1, server.Address, other.Process.Pid)
	must(t, newScheduler(t).Cancel(t.Context(), []scheduler.Submission{submission}))
	must(t, other.Process.Signal(syscall.SIGALRM))
	if err := other.Wait(); err == nil || !strings.Contains(err.Error(), "alarm") {
		t.Errorf("the process ended with %v, not with the test's own signal", err)
	}
}

func TestCancelSendsTermAndThenKill(t *testing.T) {
	server := sshtest.NewUser(t).Serve(t, sshtest.Options{})
	request, _ := newRequest(t, 0, "trap 'echo got TERM' TERM; echo ready; while :; do sleep 0.1; done")
	s := newScheduler(t, server.Address)
	s.grace = 2 * time.Second
	submissions := submit(t, s, request)
	schedulertest.AwaitLog(t, request, 1, "ready")
	must(t, s.Cancel(t.Context(), submissions))
	schedulertest.AwaitLog(t, request, 1, "got TERM\nhrun: the node ended with status 137")
}

func TestASilentHostsNodeIsInDoubtAndThenGone(t *testing.T) {
	server, dead := sshtest.NewUser(t).Serve(t, sshtest.Options{}), sshtest.ClosedPort(t)
	request, _ := newRequest(t, 0, schedulertest.Linger)
	s := newScheduler(t, server.Address)
	submissions := submit(t, s, request)
	plant(t, submissions[0], 2, dead, bystander(t).Process.Pid)

	nodes, err := s.Query(t.Context(), submissions)
	if err != nil || len(nodes) != 2 || nodes[0].Reason != "" || !strings.Contains(nodes[1].Reason, "does not answer") {
		t.Errorf("Query = %+v, %v; want two nodes, the second in doubt", nodes, err)
	}
	wantError(t, s.Cancel(t.Context(), submissions), "on "+dead)
	if !nodesOf(t, request)[0].Ended {
		t.Error("the node on the live host was not stopped")
	}
	_, err = s.Query(t.Context(), submissions)
	wantError(t, err, "no host answers")

	silent := nodesOf(t, request)[1]
	silent.SilentSince = silent.SilentSince.Add(-lostAfter)
	must(t, silent.save())
	if nodes, err := newScheduler(t).Query(t.Context(), submissions); err != nil || len(nodes) > 0 {
		t.Errorf("Query = %+v, %v; want no nodes", nodes, err)
	}
}

func TestAHostThatAnswersAgainHasItsNodeBack(t *testing.T) {
	server := sshtest.NewUser(t).Serve(t, sshtest.Options{})
	request, _ := newRequest(t, 0, schedulertest.Linger)
	s := newScheduler(t, server.Address)
	submissions := submit(t, s, request)
	n := nodesOf(t, request)[0]
	n.SilentSince = time.Now().Add(-time.Hour)
	must(t, n.save())
	if nodes, err := s.Query(t.Context(), submissions); err != nil || len(nodes) != 1 {
		t.Errorf("Query = %+v, %v; want the node", nodes, err)
	}
}

func TestARefusedLoginNeverMeansGone(t *testing.T) {
	other := sshtest.NewKey(t)
	server := sshtest.NewUser(t).Serve(t, sshtest.Options{Accepts: other.PublicKey()})
	submission := scheduler.Submission{Name: "old", Dir: t.TempDir()}
	n := plant(t, submission, 1, server.Address, bystander(t).Process.Pid)
	n.SilentSince = time.Now().Add(-time.Hour)
	must(t, n.save())
	_, err := newScheduler(t).Query(t.Context(), []scheduler.Submission{submission})
	wantError(t, err, "was refused")
}

func TestADamagedRecordIsUnknownButTheRestAreCancelled(t *testing.T) {
	server := sshtest.NewUser(t).Serve(t, sshtest.Options{})
	request, _ := newRequest(t, 0, schedulertest.Linger)
	s := newScheduler(t, server.Address)
	submissions := submit(t, s, request)
	damaged := filepath.Join(request.Dir, request.Name+".2.ssh")
	must(t, os.WriteFile(damaged, []byte("{}"), 0o600))
	_, err := s.Query(t.Context(), submissions)
	wantError(t, err, damaged)
	wantError(t, s.Cancel(t.Context(), submissions), damaged)
	must(t, os.Remove(damaged))
	if !nodesOf(t, request)[0].Ended {
		t.Error("the sound node was not stopped")
	}
}
