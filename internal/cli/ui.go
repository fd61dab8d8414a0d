package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/user"

	"github.com/spf13/cobra"

	"github.com/hrun/hrun/internal/launch"
	"github.com/hrun/hrun/internal/ui"
)

func newUICommand() *cobra.Command {
	var port uint16
	command := &cobra.Command{
		Use:   "ui [JOB]",
		Short: "Serve a dashboard of your jobs and clusters, until Ctrl-C",
		Example: "  hrun ui                 print the address, and the ssh command that reaches it\n" +
			"  hrun ui --port 8642     use the same port, and so the same tunnel, every time",
		Args: expect(cobra.MaximumNArgs(1)),
		RunE: func(_ *cobra.Command, args []string) error {
			jobID := ""
			if len(args) > 0 {
				j, err := openJob(args)
				if err != nil {
					return err
				}
				jobID = j.Spec.ID
			}
			stopped := watchSignals().hungUp
			stop, err := serveDashboard(stopped, os.Stdout, int(port), jobID)
			if err == nil {
				<-stopped.Done()
				stop()
			}
			return err
		},
	}
	command.Flags().Uint16Var(&port, "port", 0, "listen on this `PORT` of 127.0.0.1 instead of a free one")
	return command
}

// serveDashboard starts the dashboard, prints its address on w and says how to reach it. Until ctx is done,
// stop lets an open page have a last look.
func serveDashboard(ctx context.Context, w io.Writer, port int, jobID string) (stop func(), err error) {
	home, err := homePath()
	if err != nil {
		return nil, err
	}
	server, err := ui.Start(home, port)
	if err != nil {
		return nil, launch.Wrong("the dashboard cannot start: %w; try `hrun ui` with another --port, or none", err)
	}
	login, _ := os.Hostname()
	if account, err := user.Current(); err == nil {
		login = account.Username + "@" + login
	}
	fmt.Fprintf(os.Stderr, "If your browser is on another machine, first run there:\n  ssh -N -L %d:127.0.0.1:%[1]d %s\n", server.Port, login)
	fmt.Fprintln(os.Stderr, "The dashboard, for you alone, is at:")
	fmt.Fprintln(w, server.URL(jobID))
	return func() { server.Close(ctx) }, nil
}
