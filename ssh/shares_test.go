package ssh

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/hrun/hrun/internal/sshtest"
)

func wantShares(t *testing.T, s *Scheduler, paths []string, want bool) {
	t.Helper()
	request, _ := newRequest(t, 0, "")
	if got, err := s.Shares(t.Context(), request, paths); got != want || err != nil {
		t.Errorf("Shares = %v, %v; want %v", got, err, want)
	}
}

// otherFiles is a host on which every path is some other file.
func otherFiles(t *testing.T) sshtest.Options {
	return sshtest.Options{Bin: binWith(t, "stat", "echo 12 2020-01-01 00:00:00.000000000 +0000")}
}

func TestSharesNeedsEveryHost(t *testing.T) {
	user, dir := sshtest.NewUser(t), t.TempDir()
	same := user.Serve(t, sshtest.Options{}).Address
	lacking := user.Serve(t, sshtest.Options{Bin: binWith(t, "stat", "exit 1")}).Address
	paths := []string{filepath.Join(dir, "a 'b'\n*"), filepath.Join(dir, "not", "yet")}
	must(t, os.WriteFile(paths[0], nil, 0o600))
	wantShares(t, newScheduler(t, same), paths, true)
	wantShares(t, newScheduler(t, same, lacking), paths, false)
	wantShares(t, newScheduler(t, same, user.Serve(t, otherFiles(t)).Address), paths[:1], false)
}

func TestADirectoryThatKeepsChangingIsStillShared(t *testing.T) {
	stat, err := exec.LookPath("stat")
	must(t, err)
	dir := t.TempDir()
	busy := binWith(t, "stat", fmt.Sprintf(`change() { sleep 0.02; mkdir %q/$$$1; }; change a; %q "$@"; change b`, dir, stat))
	wantShares(t, newScheduler(t, sshtest.NewUser(t).Serve(t, sshtest.Options{Bin: busy}).Address), []string{dir}, true)
}

func TestSubmitReusesWhatSharesLearnt(t *testing.T) {
	server, dead := sshtest.NewUser(t).Serve(t, sshtest.Options{}), sshtest.ClosedPort(t)
	s := newScheduler(t, dead, server.Address)
	request, warnings := newRequest(t, 1, "")
	_, err := s.Shares(t.Context(), request, []string{request.Dir})
	must(t, err)
	submit(t, s, request)
	wantWarnings(t, *warnings, "skipping "+dead)
	if n := server.Connections.Load(); n != 1 {
		t.Errorf("%d connections, want 1", n)
	}
}

func TestASpareMustShareWhatTheOthersDo(t *testing.T) {
	user := sshtest.NewUser(t)
	first, spare := user.Serve(t, sshtest.Options{}).Address, user.Serve(t, otherFiles(t)).Address
	s := newScheduler(t, first, spare)
	request, warnings := newRequest(t, 1, "")
	if shared, err := s.Shares(t.Context(), request, []string{request.Dir}); !shared || err != nil {
		t.Fatalf("Shares = %v, %v", shared, err)
	}
	request.Nodes = 2
	submit(t, s, request)
	wantHosts(t, request, first)
	wantWarnings(t, *warnings, "does not share "+request.Dir, "1 of the 2")
}
