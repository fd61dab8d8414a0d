package cli

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/hrun/hrun/internal/report"
)

func newStatusCommand() *cobra.Command {
	var options report.Options
	command := &cobra.Command{
		Use:   "status [JOB]",
		Short: "Show a job, by default the latest",
		Args:  expect(cobra.MaximumNArgs(1)),
		RunE: func(command *cobra.Command, args []string) error {
			j, err := openJob(args)
			if err != nil {
				return err
			}
			status, err := j.Current(command.Context())
			if err == nil {
				report.New(os.Stdout, os.Stderr, options).Finish(j, status)
			}
			return err
		},
	}
	options.AddFlags(command.Flags())
	return command
}
