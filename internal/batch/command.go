package batch

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"time"
)

// A Client runs a scheduler's commands.
type Client struct {
	// Drop selects the variables that the commands must not see.
	Drop func(name string) bool
	// Timeout bounds each command.
	Timeout time.Duration
	// Pauses are the waits between tries of something that may yet succeed.
	Pauses []time.Duration
}

// NewClient returns a Client with the patience that a busy controller needs.
func NewClient(drop func(name string) bool) Client {
	return Client{
		Drop:    func(name string) bool { return drop(name) || hostVariable.MatchString(name) },
		Timeout: 90 * time.Second,
		Pauses:  []time.Duration{time.Second, 2 * time.Second, 4 * time.Second, 8 * time.Second, 15 * time.Second},
	}
}

// hostVariable matches what describes this host, or a Grid Engine job that we run in, and would be
// taken for the node's own if the scheduler passed it on. Package env keeps the like from tasks, and also
// the credentials of a login, which the commands need.
var hostVariable = regexp.MustCompile(`^(TMPDIR|TMP|HOSTNAME|XDG_RUNTIME_DIR|(CUDA|ROCR|HIP)_VISIBLE_DEVICES|GPU_DEVICE_ORDINAL|ZE_AFFINITY_MASK|` +
	`JOB_(ID|NAME|SCRIPT)|NSLOTS|NHOSTS|NQUEUES|PE|PE_HOSTFILE|QUEUE|RESTARTED|SGE_(TASK|JOB|O|STDIN|STDOUT|STDERR|CWD|HGR)_.*|SGE_BINDING)$`)

// A CommandError is a command's failure, in its own words.
type CommandError struct {
	Command string
	Status  int // -1 if it did not exit by itself
	Words   string
}

func (e *CommandError) Error() string {
	if e.Status <= 0 {
		return e.Command + ": " + e.Words
	}
	return fmt.Sprintf("%s exited with status %d: %s", e.Command, e.Status, e.Words)
}

// Run returns a command's standard output, also when it fails.
func (c Client) Run(ctx context.Context, command ...string) (string, error) {
	return c.run(ctx, "", command)
}

func (c Client) run(ctx context.Context, stdin string, command []string) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, c.Timeout, fmt.Errorf("no answer within %v", c.Timeout))
	defer cancel()
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = Environ(c.Drop), strings.NewReader(stdin), &stdout, &stderr
	// Its own group keeps Ctrl-C from cutting a submission short, and lets a time-out end a site's
	// wrapper together with what it wraps.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = time.Second
	err := cmd.Run()
	switch {
	case err == nil || errors.Is(err, exec.ErrWaitDelay):
		return stdout.String(), nil
	case errors.Is(err, exec.ErrNotFound):
		return "", fmt.Errorf("%w; run hrun on a host that can submit jobs, or load the scheduler's module", err)
	case cmd.ProcessState == nil:
		return "", fmt.Errorf("%s: %w", command[0], err)
	}
	words := stderr.String() + "\n" + stdout.String()
	if ctx.Err() != nil {
		words = context.Cause(ctx).Error() + "\n" + words
	} else if strings.TrimSpace(words) == "" {
		words = err.Error()
	}
	return stdout.String(), &CommandError{command[0], cmd.ProcessState.ExitCode(), Summary(words)}
}

// Summary puts a scheduler's lines on one line of bounded length.
func Summary(text string) string {
	const most = 8
	var lines []string
	for line := range strings.Lines(text) {
		line = strings.Join(strings.Fields(line), " ")
		switch {
		case line == "" || line == "Exiting.":
		case len(lines) == most:
			return strings.Join(lines, "; ") + "; ..."
		default:
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "; ")
}

// Sleep waits for d, and reports whether ctx lasted that long.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
