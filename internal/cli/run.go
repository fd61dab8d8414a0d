package cli

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/launch"
	"github.com/hrun/hrun/internal/perljob"
	"github.com/hrun/hrun/internal/report"
)

type runOptions struct {
	Options
	job     jobFlags
	cluster clusterFlags
	engine  engineFlags
	report  report.Options

	resume  launch.Resume
	detach  bool
	ui      bool
	dryRun  bool
	sample  int
	perlJob string
}

func newRunCommand(options Options) *cobra.Command {
	o := &runOptions{Options: options}
	command := &cobra.Command{
		Use:   "run [flags] INPUT... OUTPUT",
		Short: "Run a job; the word \"run\" may be left out",
		RunE:  func(_ *cobra.Command, args []string) error { return o.run(args) },
	}
	flags := command.Flags()
	flags.SortFlags = false
	o.job.addTo(flags)
	o.cluster.addTo(flags)
	o.engine.addTo(flags)
	o.report.AddFlags(flags)
	o.addCommonFlags(flags)
	flags.BoolVar(&o.detach, "detach", false, "return once the job is submitted")
	flags.BoolVar(&o.ui, "ui", false, "serve the dashboard while the job runs")
	flags.Var(parsedBy(&o.sample, atLeast(1)), "sample", "a dry run that also runs the job here on the first `N` records")
	flags.StringVar(&o.perlJob, "perl-job", "", "the `FILE` in which Hadoop::Runner describes its job")
	flags.Lookup("perl-job").Hidden = true
	return command
}

// addCommonFlags defines the flags of a run that `hrun hadoop jar` has too.
func (o *runOptions) addCommonFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.cluster.given.Jobtracker, "jobtracker", "", "use the running cluster at `HOST:PORT`, or with that id")
	flags.StringVar(&o.cluster.given.Shuffle, "shuffle", "", "keep map output on the `shared` filesystem, for diskless nodes")
	flags.Var(parsedBy(&o.resume, parseResume), "resume", "reuse an earlier job's finished tasks; =`keep` even if its programs changed")
	flags.Lookup("resume").NoOptDefVal = string(launch.Unchanged)
	flags.BoolVar(&o.dryRun, "dry-run", false, "check everything and show the plan, but submit nothing")
}

func parseResume(text string) (launch.Resume, error) {
	if resume := launch.Resume(text); resume == launch.Unchanged || resume == launch.Keep {
		return resume, nil
	}
	return "", errors.New("write --resume or --resume=keep")
}

func (o *runOptions) request(args []string) (request launch.Request, err error) {
	request = launch.Request{Resume: o.resume, Detach: o.detach}
	if o.ui && o.detach {
		return request, launch.Wrong("--ui ends with this command, and --detach ends that at once; leave --ui out, and then run `hrun ui`")
	}
	if request.Spec, err = o.job.describe(args); err != nil {
		return request, err
	}
	request.Spec.CPUs, request.Spec.GPUs = o.cluster.cpus, o.cluster.gpus
	if o.perlJob != "" {
		err = perljob.Describe(o.perlJob, &request.Spec)
	} else if o.Define != nil {
		err = o.Define(&request.Spec)
	} else {
		err = refuseScriptAsInput(&request.Spec)
	}
	if err != nil {
		return request, launch.Wrong("%w", err)
	}
	widenKey(&request.Spec)
	request.Settings, err = o.cluster.settings()
	return request, err
}

func (o *runOptions) run(args []string) error {
	request, err := o.request(args)
	if err != nil {
		return err
	}
	if o.engine.chosen() {
		return o.engine.run(o, request)
	}
	signals := watchSignals()
	prepared, err := launch.Prepare(signals.interrupted, request)
	if err != nil {
		return err
	}
	reporter := report.New(os.Stdout, os.Stderr, o.report)
	if o.dryRun || o.sample > 0 {
		return o.showPlan(signals.interrupted, prepared, reporter)
	}
	if o.ui {
		stop, err := serveDashboard(signals.hungUp, os.Stderr, 0, prepared.Plan.Spec.ID)
		if err != nil {
			return err
		}
		defer stop()
	}
	j, status, err := submit(signals, prepared, request.Detach, reporter)
	if status == nil {
		return err
	}
	reporter.Finish(j, status)
	if status.State != job.Running {
		_ = launch.PruneDaily(signals.interrupted, j.Home(), request.Settings.HistoryAge) // `hrun clean` reports what cannot be pruned.
	}
	return exitFor(signals, status, err)
}

// submit starts a job and, unless it is detached, sees it to its end. Ctrl-C kills it.
func submit(signals *signalWatch, prepared *launch.Prepared, detach bool, observer launch.Observer) (*launch.Job, *job.Status, error) {
	if err := signals.interrupted.Err(); err != nil {
		return nil, nil, err
	}
	j, err := prepared.Start(signals.interrupted, observer)
	if err != nil {
		return nil, nil, errors.Join(signals.interrupted.Err(), err)
	}
	var status *job.Status
	if !detach {
		if status, err = j.Follow(signals.following(j), observer); status != nil || !errors.Is(err, context.Canceled) {
			return j, status, err
		}
	}
	if signals.interrupted.Err() != nil {
		status, err = j.Kill(signals.interrupted, observer)
	} else {
		status, err = j.Status()
	}
	return j, status, err
}

// exitFor gives the exit status for a job whose end has been reported.
func exitFor(signals *signalWatch, status *job.Status, err error) error {
	switch {
	case status.State == job.Succeeded:
		return nil
	case signals.interrupted.Err() != nil:
		return exitStatus(exitInterrupted)
	case signals.hungUp.Err() != nil && status.State == job.Running:
		return exitStatus(exitHungUp)
	case status.State == job.Running:
		return nil
	case errors.As(err, new(launch.ClusterError)):
		return exitStatus(exitNoCluster)
	}
	return exitStatus(exitFailed)
}
