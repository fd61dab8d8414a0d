package cli

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/hrun/hrun/internal/launch"
	"github.com/hrun/hrun/internal/report"
)

func newStatusCommand() *cobra.Command {
	var (
		options report.Options
		all     bool
	)
	command := &cobra.Command{
		Use:     "status [JOB]",
		Short:   "Show a job, by default the latest",
		Example: "  hrun status\n  hrun status --all\n  hrun status --json out      # the job that makes, or made, out",
		Args:    expect(cobra.MaximumNArgs(1)),
		RunE: func(command *cobra.Command, args []string) error {
			if !all {
				j, err := openJob(args)
				if err != nil {
					return err
				}
				return report.WriteStatus(command.Context(), os.Stdout, j, options)
			}
			if len(args) > 0 {
				return launch.Wrong("--all lists every job; leave out it or %s", args[0])
			}
			home, err := homePath()
			if err != nil {
				return err
			}
			jobs, err := report.ListJobs(command.Context(), home)
			return errors.Join(err, jobs.Write(os.Stdout, options.JSON))
		},
	}
	flags := command.Flags()
	flags.BoolVarP(&all, "all", "a", false, "list all your jobs, oldest first")
	flags.BoolVar(&options.JSON, "json", false, "print one JSON object")
	flags.BoolVarP(&options.Verbose, "verbose", "v", false, "show all counters, and more of the running tasks")
	return command
}
