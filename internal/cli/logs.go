package cli

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/launch"
	"github.com/hrun/hrun/internal/report"
)

// lifeCheck is how often a followed job's cluster is asked for, which may cost a call to the scheduler.
const lifeCheck = 30 * time.Second

type logsOptions struct {
	filter       report.LogFilter
	follow, json bool
}

func newLogsCommand() *cobra.Command {
	var o logsOptions
	command := &cobra.Command{
		Use:     "logs [JOB] [TASK]",
		Short:   "Print what tasks wrote on stderr",
		Example: "  hrun logs --failed          # of the latest job\n  hrun logs -f map-3\n  hrun logs out reduce-0      # of the job whose output is out",
		Args:    expect(cobra.MaximumNArgs(2)),
		RunE: func(command *cobra.Command, args []string) error {
			j, task, err := openTask(args)
			if err != nil {
				return err
			}
			o.filter.Task = task
			return o.run(command.Context(), j)
		},
	}
	flags := command.Flags()
	flags.BoolVar(&o.filter.Failed, "failed", false, "only the attempts that failed")
	flags.BoolVarP(&o.follow, "follow", "f", false, "keep printing until the job ends")
	flags.BoolVar(&o.json, "json", false, "print one JSON object; with -f, one for each batch of lines")
	return command
}

func (o *logsOptions) run(ctx context.Context, j *launch.Job) error {
	logs, printed := report.NewLogs(j.Dir, o.filter), false
	for checked := (time.Time{}); ; time.Sleep(logs.Due()) {
		status, err := j.Status()
		if o.follow && time.Since(checked) > lifeCheck {
			status, err = j.Current(ctx)
			checked = time.Now()
		}
		if err != nil {
			return err
		}
		last := !o.follow || status.State != job.Running
		batch, err := logs.Next(last)
		if err != nil {
			return err
		}
		switch empty := len(batch.Attempts) == 0; {
		case empty && (printed || !last):
		case o.json:
			printed, err = true, report.WriteJSON(os.Stdout, batch)
		case empty && o.filter.Failed:
			fmt.Fprintf(os.Stderr, "hrun: job %s has no such failed attempt\n", j.Spec.ID)
		case empty:
			fmt.Fprintf(os.Stderr, "hrun: job %s has nothing on stderr to show\n", j.Spec.ID)
		default:
			printed = true
			_, err = fmt.Print(batch)
		}
		if last || err != nil {
			return err
		}
	}
}
