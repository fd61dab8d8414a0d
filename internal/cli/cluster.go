package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/launch"
	"github.com/hrun/hrun/internal/report"
)

// defaultWait is how long a cluster without a job waits for one.
const defaultWait = 10 * time.Minute

func newClusterCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "cluster",
		Short: "Start, list and stop kept clusters",
		Args:  expect(cobra.NoArgs),
		RunE:  func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(newClusterStartCommand(), newClusterListCommand(), newClusterStopCommand())
	return command
}

func newClusterStartCommand() *cobra.Command {
	var (
		flags   clusterFlags
		options report.Options
		name    string
	)
	command := &cobra.Command{
		Use:   "start -c MACHINES [-w SECS]",
		Short: "Start a cluster for -jt jobs, and print its master's host:port",
		Args:  expect(cobra.NoArgs),
		RunE: func(*cobra.Command, []string) error {
			settings, err := flags.settings()
			if err != nil {
				return err
			}
			if settings.Jobtracker = ""; settings.Cluster == 0 {
				return launch.Wrong("say how many machines to start, with -c N")
			}
			settings.Wait = cmp.Or(settings.Wait, min(defaultWait, cmp.Or(settings.MaxWait, defaultWait)))
			dir, err := os.Getwd()
			if err != nil {
				return launch.Wrong("the current directory is gone: %w", err)
			}
			request := launch.Request{Settings: settings, Spec: job.Spec{Name: name, Dir: dir, CPUs: flags.cpus, GPUs: flags.gpus}}
			reporter := report.New(os.Stdout, os.Stderr, options)
			c, master, err := launch.StartCluster(watchSignals().hungUp, request, reporter)
			if err != nil {
				return err
			}
			if options.JSON {
				return report.WriteJSON(os.Stdout, map[string]string{"cluster": c.ID, "master": master.Name, "file": c.Handle})
			}
			_, err = fmt.Println(master.Name)
			return err
		},
	}
	flags.addTo(command.Flags())
	options.AddFlags(command.Flags())
	command.Flags().StringVar(&name, "name", job.DefaultName, "the `NAME` of the file NAME.c<id>, whose deletion stops the cluster")
	return command
}

func newClusterListCommand() *cobra.Command {
	var all, asJSON bool
	command := &cobra.Command{
		Use:   "list",
		Short: "List your running clusters",
		Args:  expect(cobra.NoArgs),
		RunE: func(command *cobra.Command, _ []string) error {
			home, err := homePath()
			if err != nil {
				return err
			}
			clusters, err := report.ListClusters(command.Context(), home, all)
			return errors.Join(err, clusters.Write(os.Stdout, asJSON))
		},
	}
	command.Flags().BoolVarP(&all, "all", "a", false, "also list those that have ended")
	command.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	return command
}

func newClusterStopCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "stop CLUSTER",
		Short: "Stop a cluster, given its id, file or master's host:port; its jobs are killed",
		Args:  expect(cobra.ExactArgs(1)),
		RunE: func(command *cobra.Command, args []string) error {
			home, err := homePath()
			if err != nil {
				return err
			}
			c, err := launch.FindCluster(home, args[0])
			if err != nil {
				return err
			}
			return c.Kill(command.Context(), report.New(os.Stdout, os.Stderr, report.Options{}))
		},
	}
}
