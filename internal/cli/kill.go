package cli

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/hrun/hrun/internal/report"
)

func newKillCommand() *cobra.Command {
	var options report.Options
	command := &cobra.Command{
		Use:   "kill JOB",
		Short: "End a job, and its cluster unless that is kept",
		Args:  expect(cobra.ExactArgs(1)),
		RunE: func(command *cobra.Command, args []string) error {
			j, err := openJob(args)
			if err != nil {
				return err
			}
			reporter := report.New(os.Stdout, os.Stderr, options)
			status, err := j.Kill(command.Context(), reporter)
			if status != nil {
				reporter.Finish(j, status)
			}
			return err
		},
	}
	options.AddFlags(command.Flags())
	return command
}
