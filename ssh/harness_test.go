package ssh

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hrun/hrun/internal/schedulertest"
	"github.com/hrun/hrun/internal/sshtest"
	"github.com/hrun/hrun/scheduler"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newScheduler(t *testing.T, hosts ...string) *Scheduler {
	t.Helper()
	s, err := New(Options{Hosts: hosts})
	must(t, err)
	t.Cleanup(s.Close)
	return s
}

func serve(t *testing.T, user *sshtest.User, count int, options sshtest.Options) (servers []*sshtest.Server, hosts []string) {
	for range count {
		server := user.Serve(t, options)
		servers, hosts = append(servers, server), append(hosts, server.Address)
	}
	return servers, hosts
}

// newRequest also returns the warnings that the request will get.
func newRequest(t *testing.T, nodes int, ticket string) (scheduler.Request, *[]string) {
	request, warnings := schedulertest.NewRequest(t, t.TempDir(), nodes, ticket), new([]string)
	request.Warn = func(message string) { *warnings = append(*warnings, message) }
	return request, warnings
}

func submit(t *testing.T, s *Scheduler, request scheduler.Request) []scheduler.Submission {
	t.Helper()
	submission, err := s.Submit(t.Context(), request)
	must(t, err)
	submissions := []scheduler.Submission{submission}
	t.Cleanup(func() { must(t, s.Cancel(context.Background(), submissions)) })
	return submissions
}

func nodesOf(t *testing.T, request scheduler.Request) []*node {
	t.Helper()
	nodes, err := loadNodes(request.Dir, request.Name+".")
	must(t, err)
	return nodes
}

func wantHosts(t *testing.T, request scheduler.Request, want ...string) {
	t.Helper()
	var got []string
	for _, n := range nodesOf(t, request) {
		got = append(got, n.Host.String())
	}
	if !slices.Equal(got, want) {
		t.Errorf("the nodes are on %q, want %q", got, want)
	}
}

func wantWarnings(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.EqualFunc(got, want, strings.Contains) {
		t.Errorf("warnings = %q, want one with each of %q", got, want)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("error = %v, want %q in it", err, want)
	}
}

// staged lists what matches a pattern in hrun's directory on a server.
func staged(t *testing.T, server *sshtest.Server, pattern string) []string {
	paths, err := filepath.Glob(filepath.Join(server.Home, ".cache", "hrun-ssh-*", pattern))
	must(t, err)
	return paths
}

// binWith returns a directory that holds one program.
func binWith(t *testing.T, name, script string) string {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+script+"\n"), 0o700))
	return dir
}
