package engine

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/hrun/hrun/internal/hadoop"
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/launch"
	"github.com/hrun/hrun/internal/report"
)

// A Result has the keys that the JSON of every job has.
type Result struct {
	Job      string     `json:"job"`
	State    job.State  `json:"state"`
	Output   string     `json:"output"`
	Master   string     `json:"master"`
	Counters job.Groups `json:"counters"`
}

// Run submits the job and relays Hadoop's log, which quiet keeps back unless the job fails. If ctx ends, it kills the job.
func (s *Submission) Run(ctx context.Context, stderr io.Writer, quiet bool) (*Result, error) {
	defer os.Remove(s.bundle)
	if err := s.writeBundle(); err != nil {
		return nil, launch.Wrong("cannot pack the job's files: %w", err)
	}
	var held strings.Builder
	log := &clientLog{out: stderr, Result: Result{Output: s.task.Spec.Output, Counters: job.Groups{}}}
	if quiet {
		log.out = &held
	}
	err := s.follow(ctx, log)
	log.correctCounters()
	if len(log.Counters) > 0 {
		hadoop.NewLog(log.out).Counters(log.Counters)
	}
	if err != nil {
		fmt.Fprint(stderr, &held)
	}
	switch {
	case err == nil && s.background:
		log.State = job.Running
	case err == nil:
		log.State = job.Succeeded
	case log.Job == "":
		return nil, launch.Wrong("Hadoop did not start the job (%w)", err)
	case ctx.Err() != nil:
		log.State = job.Killed
		s.kill(log.Job, stderr)
	default:
		log.State = job.Failed
	}
	return &log.Result, nil
}

// clientPatience is how long Hadoop's client gets to end after a signal.
const clientPatience = 30 * time.Second

func (s *Submission) follow(ctx context.Context, log *clientLog) error {
	args := s.Command()
	client := exec.CommandContext(ctx, args[0], args[1:]...)
	output, input := io.Pipe()
	client.Stdout, client.Stderr = input, input
	// bin/hadoop may be a script that starts Java as its child.
	client.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	client.Cancel = func() error { return syscall.Kill(-client.Process.Pid, syscall.SIGTERM) }
	client.WaitDelay = clientPatience
	ended := make(chan error)
	go func() {
		err := client.Run()
		input.Close()
		if client.ProcessState != nil && client.ProcessState.Success() {
			err = nil
		}
		ended <- err
	}()
	lines := bufio.NewReader(output)
	for err := error(nil); err == nil; {
		var line string
		if line, err = lines.ReadString('\n'); line != "" {
			log.take(strings.TrimRight(line, "\r\n"))
		}
	}
	return <-ended
}

// kill is needed because a job on a cluster outlives its client.
func (s *Submission) kill(id string, stderr io.Writer) {
	command, err := exec.LookPath(filepath.Join(s.home, "bin", "mapred"))
	if err != nil {
		command = s.task.Hadoop
	}
	said, err := exec.Command(command, "job", "-kill", id).CombinedOutput()
	if fmt.Fprint(stderr, report.Printable(string(said))); err != nil {
		fmt.Fprintf(stderr, "hrun: warning: the job may still be running; end it with `mapred job -kill %s`\n", id)
	}
}

// A clientLog passes on what Hadoop's client prints, but for the counters, and notes the result.
type clientLog struct {
	Result
	out        io.Writer
	inCounters bool
	group      string
}

var (
	jobRecord      = regexp.MustCompile(`(?:Running job|tokens for job|Job id): (job_\w+)`)
	countersRecord = regexp.MustCompile(` INFO \S+: Counters: \d+$`)
	outputRecord   = regexp.MustCompile(` INFO \S+: Output directory: (.+)`)
	counterLine    = regexp.MustCompile(`^\t\t(.*)=(-?\d+)$`)
)

func (l *clientLog) take(line string) {
	if l.inCounters && strings.HasPrefix(line, "\t") {
		if counter := counterLine.FindStringSubmatch(line); counter == nil {
			l.group = hadoop.CounterName(strings.TrimSpace(line))
		} else if amount, err := strconv.ParseInt(counter[2], 10, 64); !errors.Is(err, strconv.ErrRange) {
			name := counter[1]
			if strings.HasPrefix(l.group, "org.apache.hadoop.") {
				name = hadoop.CounterName(name)
			}
			l.Counters.Add(l.group, name, amount)
		}
		return
	}
	if l.inCounters = countersRecord.MatchString(line); l.inCounters {
		return
	}
	if found := jobRecord.FindStringSubmatch(line); found != nil && l.Job == "" {
		l.Job = found[1]
	} else if found := outputRecord.FindStringSubmatch(line); found != nil {
		l.Output = found[1]
	}
	fmt.Fprintln(l.out, report.Printable(line))
}

// correctCounters puts the wrapper's figures in place of Hadoop's.
func (l *clientLog) correctCounters() {
	for group, names := range new(job.Counters).Named() {
		for name := range names {
			if amount, known := l.Counters[wrapperGroup][name]; known {
				l.Counters.Add(group, name, amount-l.Counters[group][name])
			}
		}
	}
	delete(l.Counters, wrapperGroup)
}
