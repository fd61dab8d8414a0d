package ssh

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/hrun/hrun/internal/schedulertest"
	"github.com/hrun/hrun/internal/sshtest"
	"github.com/hrun/hrun/scheduler"
)

func transfers(servers ...*sshtest.Server) (n int32) {
	for _, server := range servers {
		n += server.Transfers.Load()
	}
	return n
}

func newVersion(t *testing.T, version int, ticket string) scheduler.Request {
	request, _ := newRequest(t, 0, ticket)
	must(t, os.WriteFile(request.Program, fmt.Appendf(nil, "#!/bin/sh\n# %d\n[ $1 != node ] || . \"$2\"\n", version), 0o700))
	return request
}

func TestASharedHomeGetsOneUploadPerVersion(t *testing.T) {
	servers, hosts := serve(t, sshtest.NewUser(t), 5, sshtest.Options{Home: t.TempDir()})
	for _, version := range []int{1, 1, 2} {
		submit(t, newScheduler(t, hosts...), newVersion(t, version, ""))
		if n := transfers(servers...); int(n) != version {
			t.Errorf("%d uploads after version %d", n, version)
		}
	}
}

func TestLaunchersMayInstallAtOnce(t *testing.T) {
	servers, hosts := serve(t, sshtest.NewUser(t), 4, sshtest.Options{Home: t.TempDir()})
	var all sync.WaitGroup
	var requests []scheduler.Request
	for _, host := range hosts {
		s, request := newScheduler(t, host), newVersion(t, 1, `echo "$0 ran"`)
		requests = append(requests, request)
		all.Go(func() {
			if _, err := s.Submit(t.Context(), request); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	for _, request := range requests {
		schedulertest.AwaitLog(t, request, 1, staged(t, servers[0], "*/hrun")[0]+" ran")
		awaitNodes(t, newScheduler(t), []scheduler.Submission{{Name: request.Name, Dir: request.Dir}}, 0)
	}
}

func TestADamagedCopyIsReplaced(t *testing.T) {
	server := sshtest.NewUser(t).Serve(t, sshtest.Options{})
	s := newScheduler(t, server.Address)
	awaitNodes(t, s, submit(t, s, newVersion(t, 1, "")), 0)
	must(t, os.Truncate(staged(t, server, "*/hrun")[0], 10))
	request := newVersion(t, 1, "echo whole")
	submit(t, s, request)
	schedulertest.AwaitLog(t, request, 1, "whole")
}

func TestOnlyOldUnusedVersionsArePruned(t *testing.T) {
	server := sshtest.NewUser(t).Serve(t, sshtest.Options{})
	s := newScheduler(t, server.Address)
	install := func(version int, ticket string, age time.Duration) string {
		request := newVersion(t, version, ticket)
		if submissions := submit(t, s, request); ticket == "" {
			awaitNodes(t, s, submissions, 0)
		}
		dir := filepath.Dir(nodesOf(t, request)[0].Private)
		must(t, os.Chtimes(dir, time.Time{}, time.Now().Add(-age)))
		return dir
	}
	inUse := install(1, schedulertest.Linger, 90*24*time.Hour)
	recent := install(2, "", 23*time.Hour)
	install(3, "", 49*time.Hour)
	want := []string{inUse, recent, install(4, "", 0)}
	slices.Sort(want)
	if got := staged(t, server, "*"); !slices.Equal(got, want) {
		t.Errorf("versions = %q, want %q", got, want)
	}
}

func TestRemoteDirIsTextAndRelativeToTheHome(t *testing.T) {
	server := sshtest.NewUser(t).Serve(t, sshtest.Options{})
	for remoteDir, want := range map[string]string{"~/it's $(x) *": "it's $(x) *", "tmp": "tmp", server.Home + "/a/b": "a/b"} {
		s := newScheduler(t, server.Address)
		s.remoteDir = remoteDir
		request := newVersion(t, 1, `echo "$0"`)
		request.Unshared = true
		submit(t, s, request)
		schedulertest.AwaitLog(t, request, 1, filepath.Join(server.Home, want, "hrun-ssh-"))
	}
}

func TestAPlantedLinkIsNotFollowed(t *testing.T) {
	server := sshtest.NewUser(t).Serve(t, sshtest.Options{})
	s, elsewhere := newScheduler(t, server.Address), t.TempDir()
	s.remoteDir = t.TempDir()
	must(t, os.Symlink(elsewhere, filepath.Join(s.remoteDir, fmt.Sprintf("hrun-ssh-%d", os.Getuid()))))
	request, warnings := newRequest(t, 0, "")
	submit(t, s, request)
	wantWarnings(t, *warnings, "is not your own directory")
	if entries, _ := os.ReadDir(elsewhere); len(entries) > 0 || len(staged(t, server, "*/hrun")) != 1 {
		t.Errorf("the link's target holds %v, and the cache %q", entries, staged(t, server, "*/*"))
	}
}
