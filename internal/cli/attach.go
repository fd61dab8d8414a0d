package cli

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/hrun/hrun/internal/cluster"
	"github.com/hrun/hrun/internal/launch"
	"github.com/hrun/hrun/internal/report"
)

// openJob returns the job that the first argument names, or the latest.
func openJob(args []string) (*launch.Job, error) {
	home, err := cluster.HomePath()
	if err != nil {
		return nil, launch.Wrong("%w", err)
	}
	id := ""
	if len(args) > 0 {
		if id = args[0]; id == "" {
			return nil, launch.Wrong("the job's id is an empty string; is a shell variable unset?")
		}
	}
	return launch.OpenJob(home, id)
}

func newAttachCommand() *cobra.Command {
	var options report.Options
	command := &cobra.Command{
		Use:   "attach [JOB]",
		Short: "Follow a job to its end; Ctrl-C leaves it running",
		Args:  expect(cobra.MaximumNArgs(1)),
		RunE: func(_ *cobra.Command, args []string) error {
			j, err := openJob(args)
			if err != nil {
				return err
			}
			signals, reporter := watchSignals(), report.New(os.Stdout, os.Stderr, options)
			status, err := j.Follow(signals.hungUp, reporter)
			if errors.Is(err, context.Canceled) {
				status, err = j.Status()
			}
			if status == nil {
				return err
			}
			reporter.Finish(j, status)
			return exitFor(signals, status, err)
		},
	}
	options.AddFlags(command.Flags())
	return command
}
