//go:build cluster

// Package integration runs hrun on real Grid Engine, Slurm and sshd. It needs root and `testcluster up`.
package integration

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

const patience = 4 * time.Minute

var (
	nodes = []string{"node1", "node2", "node3"}
	// root is a directory on the shared filesystem, with hrun in bin and the examples beside it.
	root string
)

func TestMain(m *testing.M) {
	var err error
	if root, err = os.MkdirTemp("/home/hpc", "test"); err == nil {
		build := exec.Command("sh", "-ec", `CGO_ENABLED=0 go build -o "$0/bin/hrun" ../cmd/hrun; cp -r ../examples "$0"; chown -R hpc: "$0"`, root)
		build.Stderr = os.Stderr
		err = build.Run()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "the test cluster must be up, and these tests run as root:", err)
		os.Exit(1)
	}
	status := m.Run()
	if status == 0 {
		_ = os.RemoveAll(root)
	}
	os.Exit(status)
}

// A site is one test's directory on the cluster, with an HRUN_HOME of its own.
type site struct {
	*testing.T
	dir string
}

func newSite(t *testing.T) *site {
	s := &site{T: t, dir: filepath.Join(root, strings.NewReplacer("/", "-", "'", "").Replace(t.Name()))}
	s.control("run", "mkdir", s.dir)
	t.Cleanup(func() { s.try(`for c in $(ls "$HRUN_HOME/clusters"); do hrun cluster stop $c; done`) })
	return s
}

// control runs the testcluster script.
func (s *site) control(args ...string) string {
	s.Helper()
	output, err := exec.Command("./testcluster", args...).CombinedOutput()
	if err != nil {
		s.Fatalf("testcluster %q: %v\n%s", args, err, output)
	}
	return string(output)
}

type result struct {
	stdout, stderr string
	status         int
}

// start runs a script as the user, on the login host, and returns a function that waits for it.
func (s *site) start(script string) func() result {
	s.Helper()
	preamble := fmt.Sprintf("cd %s; export HRUN_HOME=$PWD/.home EXAMPLES=%s/examples PATH=%[2]s/bin:$PATH\n", s.dir, root)
	command := exec.Command("./testcluster", "run", "timeout", "-s", "KILL", fmt.Sprint(patience.Seconds()), "bash", "-eo", "pipefail", "-c", preamble+script)
	var stdout, stderr bytes.Buffer
	command.Stdout, command.Stderr = &stdout, &stderr
	if err := command.Start(); err != nil {
		s.Fatal(err)
	}
	return func() result {
		if err := command.Wait(); err != nil && !errors.As(err, new(*exec.ExitError)) {
			s.Fatal(err)
		}
		return result{strings.TrimSpace(stdout.String()), stderr.String(), command.ProcessState.ExitCode()}
	}
}

func (s *site) try(script string) result { return s.start(script)() }

// want checks how a script ended, and that its stderr says each of the given things.
func (s *site) want(r result, status int, said ...string) result {
	s.Helper()
	if r.status != status {
		s.Fatalf("exit status %d, want %d\n%s\n%s", r.status, status, r.stdout, r.stderr)
	}
	for _, text := range said {
		if !strings.Contains(r.stderr, text) {
			s.Fatalf("stderr lacks %q:\n%s", text, r.stderr)
		}
	}
	return r
}

// sh runs a script that must succeed, and returns what it printed.
func (s *site) sh(script string) string {
	s.Helper()
	return s.want(s.try(script), 0).stdout
}

func (s *site) await(condition string) {
	s.Helper()
	s.until(condition, func() bool { return s.try(condition).status == 0 })
}

func (s *site) until(what string, holds func() bool) {
	s.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatalf("still not true: %s", what)
		}
	}
}

func (s *site) script(name, text string) {
	s.Helper()
	if err := os.WriteFile(filepath.Join(s.dir, name), []byte("#!/bin/bash\n"+text), 0o755); err != nil {
		s.Fatal(err)
	}
}

// awaitNothingLeft waits until no queue, host or directory has a trace of the site's clusters.
func (s *site) awaitNothingLeft() {
	s.Helper()
	s.await(`queued=$(qstat -xml; squeue -h -o %j); for c in $(ls "$HRUN_HOME/clusters"); do if grep -q "hrun-$c" <<<"$queued"; then exit 1; fi; done`)
	// The hosts share one process table. Nodes name the site in their arguments, and tasks in their environment.
	s.until("no process is left", func() bool {
		files, _ := filepath.Glob("/proc/[0-9]*/[ce][mn][dv][li][ir][no][en]")
		for _, file := range files {
			if text, _ := os.ReadFile(file); bytes.Contains(text, []byte(s.dir+"/")) {
				return false
			}
		}
		return true
	})
	for _, node := range nodes {
		s.until("no scratch is left on "+node, func() bool {
			return s.control("on", node, "sh", "-c", "find /tmp -name '*hrun*' -user hpc -newer "+root+"/examples 2>/dev/null || true") == ""
		})
	}
	if left := s.sh(`find . -name '.*.hrun-*'`); left != "" {
		s.Errorf("staging is left: %s", left)
	}
}
