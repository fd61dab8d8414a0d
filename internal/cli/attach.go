package cli

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/hrun/hrun/internal/report"
)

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
			_ = j.LoadSplits() // Without them, progress counts whole tasks only.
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
