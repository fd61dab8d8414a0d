package cli

import (
	"errors"
	"io"
	"os"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/launch"
	"github.com/hrun/hrun/internal/report"
	"github.com/hrun/hrun/internal/rerun"
)

func newRerunCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "rerun [JOB] [TASK]",
		Short: "Run one task again, here, and print its output; nothing is published",
		Long: "The task gets the input and the environment that it had, and your programs as\n" +
			"they are now. A reducer's input is made again if the job has not kept it.",
		Example: "  hrun rerun                  # the first task that failed in the latest job\n" +
			"  hrun rerun out map-3 | head # of the job whose output is out",
		Args: expect(cobra.MaximumNArgs(2)),
		RunE: func(_ *cobra.Command, args []string) error {
			j, task, err := openTask(args)
			if err == nil && task == nil {
				task, err = firstFailedTask(j)
			}
			if err != nil {
				return err
			}
			return rerunTask(j, *task)
		},
	}
}

func firstFailedTask(j *launch.Job) (*job.TaskID, error) {
	status, err := j.Status()
	if err != nil {
		return nil, err
	}
	if len(status.FailedTasks) == 0 {
		return nil, launch.Wrong("no task of job %s has failed for good; name one, as in `hrun rerun %[1]s map-0`", j.Spec.ID)
	}
	return &status.FailedTasks[0].Attempt.Task, nil
}

func rerunTask(j *launch.Job, task job.TaskID) error {
	reporter, began := report.New(os.Stdout, os.Stderr, report.Options{}), time.Now()
	stdout, stderr := taskOutput(), report.NewPrintableWriter(os.Stderr)
	result, err := rerun.Run(watchSignals().hungUp, j, task, rerun.Streams{Output: stdout, Stderr: stderr, Note: reporter.Note})
	if err = errors.Join(err, stdout.Close(), stderr.Close()); err != nil {
		return err
	}
	reporter.FinishTask(task, result, time.Since(began))
	if result.Failure != nil {
		return exitStatus(exitFailed)
	}
	return nil
}

// taskOutput is stdout. It keeps a task's bytes as they are, unless a terminal would obey them.
func taskOutput() io.WriteCloser {
	if term.IsTerminal(int(os.Stdout.Fd())) {
		return report.NewPrintableWriter(os.Stdout)
	}
	return lenientPipe{os.Stdout}
}

// A lenientPipe takes no offence at a reader that has seen enough, such as head. Close leaves it open.
type lenientPipe struct{ w io.Writer }

func (p lenientPipe) Write(data []byte) (int, error) {
	n, err := p.w.Write(data)
	if errors.Is(err, syscall.EPIPE) {
		return len(data), nil
	}
	return n, err
}

func (lenientPipe) Close() error { return nil }
