package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/spf13/pflag"

	"github.com/hrun/hrun/internal/commit"
	"github.com/hrun/hrun/internal/hadoop"
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/launch"
	"github.com/hrun/hrun/internal/report"
)

// streamingLaunchError is Streaming's exit status for a missing input or an existing output. All else is exitFailed.
const streamingLaunchError = 5

// A streamingRun is `hadoop jar`, with those of hrun's own flags that Streaming has no word for.
type streamingRun struct {
	runOptions
	overwrite, keepGoing bool
	copyEnv              []string
	log                  *hadoop.Log
}

func (r *streamingRun) ownFlags() *pflag.FlagSet {
	flags := pflag.NewFlagSet("hadoop", pflag.ContinueOnError)
	r.cluster.addTo(flags)
	r.addCommonFlags(flags)
	flags.BoolVar(&r.overwrite, "overwrite", false, "")
	flags.BoolVar(&r.keepGoing, "keep-going", false, "")
	flags.StringSliceVar(&r.copyEnv, "copy-env", nil, "")
	return flags
}

func runStreaming(hasJar bool, args []string) error {
	r := &streamingRun{log: hadoop.NewLog(os.Stderr)}
	err := r.run(hasJar, args)
	status, said := errors.AsType[exitStatus](err)
	_, taken := errors.AsType[*commit.TakenError](err)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, context.Canceled):
		status = exitInterrupted
	case taken || errors.As(err, new(launch.InputError)) || errors.As(err, new(launch.ClusterError)) || status == exitNoCluster:
		status = streamingLaunchError
	case !said:
		status = exitFailed
	}
	if !said {
		r.log.Error(err)
	}
	fmt.Fprintln(os.Stderr, "Streaming Command Failed!")
	return status
}

func (r *streamingRun) run(hasJar bool, args []string) (err error) {
	if hasJar && len(args) == 0 {
		return errors.New("usage: hadoop jar hadoop-streaming.jar -input PATH -output DIR ...; see `hrun hadoop --help`")
	} else if hasJar {
		if args, err = hadoop.StreamingArgs(args[0], args[1:]); err != nil {
			return err
		}
	}
	options, err := hadoop.ParseStreaming(args, r.ownFlags())
	if err != nil {
		return err
	}
	if options.Has("help") || options.Has("info") {
		fmt.Println(hadoopHelp)
		return nil
	}
	translated, request, err := r.translate(options)
	if err != nil {
		return err
	}
	signals := watchSignals()
	prepared, err := launch.Prepare(signals.interrupted, request)
	if err == nil {
		err = translated.Confine(prepared.Plan.Splits)
	} else if errors.As(err, new(launch.InputError)) && translated.MayMeanHDFS() {
		r.log.Warn(hadoop.GuessAdvice)
	}
	if err != nil {
		return err
	}
	if p := prepared.Plan.Spec.Properties; options.Has("verbose") {
		for _, name := range slices.Sorted(maps.Keys(p)) {
			fmt.Println(report.Printable("STREAM: " + name + "=" + p[name]))
		}
	}
	// Quiet, it explains failures and prints a kept cluster's address.
	reporter := report.New(os.Stdout, os.Stderr, report.Options{Quiet: true})
	if r.dryRun {
		return r.showPlan(signals.interrupted, prepared, reporter)
	}
	j, status, err := submit(signals, prepared, request.Detach, r.log)
	if status == nil {
		return err
	}
	r.log.Update(launch.View{Plan: j.Plan, Status: *status})
	status.Warnings = nil
	reporter.Finish(j, status)
	r.log.Finish(j.Plan, status, translated.OutputURI())
	if status.State != job.Running {
		_ = launch.PruneDaily(signals.interrupted, j.Home(), request.Settings.HistoryAge) // `hrun clean` reports what cannot be pruned.
	}
	return exitFor(signals, status, err)
}

func (r *streamingRun) translate(options hadoop.Options) (*hadoop.Job, launch.Request, error) {
	request := launch.Request{Resume: r.resume, Detach: options.Has("background")}
	local := r.cluster.given.Jobtracker == "local"
	var err error
	if request.Settings, err = r.cluster.settings(); err != nil {
		return nil, request, err
	} else if local {
		request.Settings.Jobtracker = ""
	}
	namespace, err := hadoopNamespace(request.Settings)
	if err != nil {
		return nil, request, err
	}
	translated, err := hadoop.Translate(options, namespace)
	if err != nil {
		return nil, request, err
	}
	for _, warning := range translated.Warnings {
		r.log.Warn(warning)
	}
	spec := &request.Spec
	*spec = translated.Spec
	spec.CPUs, spec.GPUs, spec.CopyEnv = r.cluster.cpus, r.cluster.gpus, r.copyEnv
	spec.Overwrite, spec.KeepGoing = r.overwrite, r.keepGoing
	return translated, request, nil
}
