package cli

import (
	"cmp"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/pflag"

	"github.com/hrun/hrun/internal/batch"
	"github.com/hrun/hrun/internal/hadoop/engine"
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/launch"
	"github.com/hrun/hrun/internal/perljob"
	"github.com/hrun/hrun/internal/report"
)

// engineFlags hand a job to a site's Hadoop.
type engineFlags struct {
	flags  *pflag.FlagSet
	hadoop bool
	prefix string
}

func (e *engineFlags) addTo(flags *pflag.FlagSet) {
	e.flags = flags
	flags.Func("engine", "`NAME`: hrun, or hadoop to submit the job to a real Hadoop", func(name string) error {
		if e.hadoop = name == "hadoop"; !e.hadoop && name != "hrun" {
			return fmt.Errorf("give hrun or hadoop")
		}
		return nil
	})
	flags.StringVar(&e.prefix, "hadoop-prefix", "", "the `DIR` in which that Hadoop is installed (default $HADOOP_HOME)")
}

// chosen says whether run must take over.
func (e *engineFlags) chosen() bool { return e.hadoop || e.prefix != "" }

func (e *engineFlags) refuseClusterFlags() (err error) {
	cluster := pflag.NewFlagSet("", pflag.ContinueOnError)
	new(clusterFlags).addTo(cluster)
	e.flags.Visit(func(flag *pflag.Flag) {
		if cluster.Lookup(flag.Name) != nil || slices.Contains([]string{"jobtracker", "shuffle", "resume", "sample", "ui"}, flag.Name) {
			err = launch.Wrong("--%s is for hrun's own engine; leave it out, and ask Hadoop for resources with -D", flag.Name)
		}
	})
	return err
}

func (e *engineFlags) run(o *runOptions, request launch.Request) error {
	if !e.hadoop {
		return launch.Wrong("--hadoop-prefix is for --engine hadoop; add that, or leave it out")
	}
	if err := e.refuseClusterFlags(); err != nil {
		return err
	}
	prefix := cmp.Or(e.prefix, request.Spec.Properties[perljob.PropHadoopPrefix], os.Getenv("HADOOP_HOME"))
	submission, err := engine.Prepare(request, prefix)
	if err != nil {
		return launch.Wrong("%w", err)
	}
	if o.dryRun && o.report.JSON {
		return report.WriteJSON(os.Stdout, map[string][]string{"command": submission.Command()})
	} else if o.dryRun {
		_, err := fmt.Println(report.Printable(batch.Quote(submission.Command()...)))
		return err
	}
	signals := watchSignals()
	result, err := submission.Run(signals.interrupted, os.Stderr, o.report.Quiet)
	if err != nil {
		return cmp.Or(signals.interrupted.Err(), err)
	}
	if o.report.JSON {
		_ = report.WriteJSON(os.Stdout, result)
	} else if result.State == job.Running {
		fmt.Println(result.Job)
	}
	return exitFor(signals, &job.Status{State: result.State}, nil)
}
