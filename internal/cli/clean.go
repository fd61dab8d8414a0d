package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/hrun/hrun/internal/cluster"
	"github.com/hrun/hrun/internal/config"
	"github.com/hrun/hrun/internal/launch"
	"github.com/hrun/hrun/internal/report"
)

func newCleanCommand() *cobra.Command {
	var dryRun bool
	command := &cobra.Command{
		Use:   "clean",
		Short: "Remove what dead jobs left for --resume, and old history",
		Args:  expect(cobra.NoArgs),
		RunE: func(command *cobra.Command, _ []string) error {
			home, homeErr := cluster.HomePath()
			settings, err := config.Load("")
			if err := errors.Join(homeErr, err); err != nil {
				return launch.Wrong("%w", err)
			}
			err = launch.Clean(command.Context(), home, dryRun, func(path string) { fmt.Println(report.Printable(path)) })
			if dryRun {
				return err
			}
			return errors.Join(err, launch.Prune(command.Context(), home, settings.HistoryAge))
		},
	}
	command.Flags().BoolVar(&dryRun, "dry-run", false, "only list what would be removed")
	return command
}
