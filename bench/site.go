package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
	"time"
)

const (
	testCluster = "integration/testcluster"
	clusterHome = "/home/hpc"
)

// A site is a working directory, on this machine or on the test cluster's shared filesystem.
type site struct {
	dir, source string
	onCluster   bool
}

// open makes a directory under parent, with hrun and the workloads' programs.
func (s *site) open(ctx context.Context, parent, hrun string) (err error) {
	if s.onCluster {
		parent = clusterHome
	}
	if s.dir, err = os.MkdirTemp(parent, "hrun-bench-"); err != nil {
		return err
	}
	script := `cd "$0"; mkdir bin tmp; cp "$1" bin/hrun; cp "$2"/bench/programs/* .`
	if s.onCluster {
		script += "; chown -R hpc: ."
	}
	_, err = output(exec.CommandContext(ctx, "sh", "-ec", script, s.dir, hrun, s.source))
	return err
}

// command runs a script in the directory. On the cluster, it does so as an ordinary user on the login host.
func (s *site) command(ctx context.Context, script string, variables ...string) *exec.Cmd {
	args := []string{"env", "LC_ALL=C", "CORES=" + strconv.Itoa(runtime.NumCPU()), "SOURCE=" + s.source}
	if s.onCluster {
		args = append([]string{filepath.Join(s.source, testCluster), "run"}, args...)
	} else {
		args = append(args, "TMPDIR="+filepath.Join(s.dir, "tmp"))
	}
	args = append(append(args, variables...), "bash", "-eo", "pipefail", "-c",
		`cd "$0"; export PATH=$PWD/bin:$PATH HRUN_HOME=$PWD/home`+"\n"+script, s.dir)
	command := exec.CommandContext(ctx, args[0], args[1:]...)
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGTERM) }
	return command
}

func (s *site) run(ctx context.Context, script string) error {
	_, err := output(s.command(ctx, script))
	return err
}

func output(command *exec.Cmd) ([]byte, error) {
	text, err := command.CombinedOutput()
	if err != nil {
		return nil, fmt.Errorf("%w\n%s", err, text)
	}
	return text, nil
}

// A sample is what one run took. On the cluster only the time is known.
type sample struct {
	seconds, cpuSeconds, mebibytes float64
}

// measure has the shell time a script, which leaves out the cost of reaching the site.
func (s *site) measure(ctx context.Context, script, input string) (sample, error) {
	command := s.command(ctx, "TIMEFORMAT='%3R %3U %3S'\n{ time {\n"+script+"\n} >&3 2>&3; } 3>&2 2>&1", "IN="+input)
	var times, log bytes.Buffer
	command.Stdout, command.Stderr, command.WaitDelay = &times, &log, time.Minute
	if err := command.Start(); err != nil {
		return sample{}, err
	}
	peak := watchMemory(command.Process.Pid)
	err := command.Wait()
	result := sample{mebibytes: float64(peak()) / (1 << 20)}
	if err != nil {
		return sample{}, fmt.Errorf("%w\n%s", err, &log)
	}
	var user, system float64
	if _, err := fmt.Fscan(&times, &result.seconds, &user, &system); err != nil {
		return sample{}, fmt.Errorf("the shell gave no times: %w", err)
	}
	if s.onCluster {
		return sample{seconds: result.seconds}, nil
	}
	result.cpuSeconds = user + system
	return result, nil
}
