package cli

import (
	"context"
	"os"
	"strings"

	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/launch"
	"github.com/hrun/hrun/internal/report"
)

func (o *runOptions) showPlan(ctx context.Context, prepared *launch.Prepared, reporter *report.Reporter) error {
	for _, warning := range prepared.Layout.Warnings {
		reporter.Note("warning: " + warning)
	}
	submission, err := prepared.Cluster.Describe(ctx)
	if err != nil {
		return launch.Wrong("%w", err)
	}
	plan := report.NewPlan(prepared, submission)
	if o.sample == 0 {
		return plan.Write(os.Stdout, o.report.JSON)
	}
	var result strings.Builder
	status, err := prepared.Sample(ctx, int64(o.sample), &result, quietProgress{reporter})
	if err != nil {
		return err
	}
	plan.AddSample(o.sample, result.String(), status)
	if err := plan.Write(os.Stdout, o.report.JSON); err != nil {
		return err
	}
	if status.State != job.Succeeded {
		reporter.Explain(&prepared.Plan, status)
		return exitStatus(exitFailed)
	}
	return nil
}

// quietProgress passes on notes only.
type quietProgress struct{ launch.Observer }

func (quietProgress) Update(launch.View) {}
