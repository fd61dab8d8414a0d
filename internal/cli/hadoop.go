package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/hrun/hrun/internal/batch"
	"github.com/hrun/hrun/internal/cluster"
	"github.com/hrun/hrun/internal/config"
	"github.com/hrun/hrun/internal/hadoop"
	"github.com/hrun/hrun/internal/hadoop/engine"
	"github.com/hrun/hrun/internal/hadoop/fsshell"
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/jobdir"
	"github.com/hrun/hrun/internal/launch"
	"github.com/hrun/hrun/internal/vfs"
)

const hadoopHelp = `Run scripts that were written for Hadoop Streaming. Links named hadoop, mapred and hdfs do the same.

  hrun hadoop install DIR     make a directory that serves as HADOOP_HOME
  hadoop jar JAR OPTIONS      run a Streaming job; also mapred streaming OPTIONS
  hadoop fs -VERB ...         work on files; also hdfs dfs. -help lists the verbs
  mapred job -kill JOB        end a job
  hadoop version

A job takes -input and -output, and in any order:

  -mapper -combiner -reducer -numReduceTasks -partitioner -inputformat -outputformat -io -lazyOutput
  -D -jobconf -conf -fs -cmdenv -files -file -archives -cacheFile -cacheArchive -background -verbose

It runs here unless -c N [-w SECS] or -jt says otherwise, or HRUN_CLUSTER, HRUN_JOBTRACKER or the profile.
The other cluster flags of ` + "`hrun run`" + ` work too, as do --overwrite, --resume, --keep-going and --dry-run.`

// calledAsHadoop says whether this process was started by one of Hadoop's names, and for a command of Hadoop's:
// a copy of hrun keeps its name when it starts itself as a node.
func calledAsHadoop() bool {
	return slices.Contains(hadoop.Names, filepath.Base(os.Args[0])) && (len(os.Args) < 2 || os.Args[1] != "node")
}

func newHadoopCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "hadoop jar|fs|job|version|install ...",
		Short: "Stand in for Hadoop in scripts that use Streaming",
		Long:  hadoopHelp,
		Example: "  hrun hadoop install ~/hadoop && export HADOOP_HOME=~/hadoop PATH=~/hadoop/bin:$PATH\n" +
			"  hadoop jar hadoop-streaming.jar -c 10 -input in -output out -mapper map.py -reducer reduce.py",
		DisableFlagParsing: true,
		RunE:               func(command *cobra.Command, args []string) error { return runHadoop(command.Context(), args) },
	}
}

func runHadoop(ctx context.Context, args []string) error {
	for len(args) > 1 && (args[0] == "--config" || args[0] == "--loglevel") {
		if args[0] == "--config" {
			os.Setenv("HADOOP_CONF_DIR", args[1])
		}
		args = args[2:]
	}
	if len(args) == 0 {
		return fmt.Errorf("a command is missing\n%s", hadoopHelp)
	}
	switch verb, rest := args[0], args[1:]; verb {
	case "-h", "-help", "--help", "help":
		fmt.Println(hadoopHelp)
		return nil
	case "version":
		fmt.Printf("Hadoop %s\nThis is hrun, which stands in for Hadoop Streaming.\n", hadoop.Version)
		return nil
	case "install":
		return installHadoop(rest)
	case "jar", "streaming":
		return runStreaming(verb == "jar", rest)
	case "fs", "dfs":
		return runFS(rest)
	case engine.TaskVerb:
		return engine.RunTask(ctx, rest)
	case "job":
		return killHadoopJob(ctx, rest)
	default:
		return fmt.Errorf("hrun has no Hadoop command %q; it has jar, streaming, fs, dfs, job, version and install", verb)
	}
}

func installHadoop(args []string) error {
	if len(args) != 1 || args[0] == "" || args[0][0] == '-' {
		return launch.Wrong("usage: hrun hadoop install DIR")
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	dir, err := filepath.Abs(args[0])
	if err == nil {
		err = hadoop.Install(dir, self)
	}
	if err != nil {
		return launch.Wrong("%w", err)
	}
	fmt.Printf("export HADOOP_HOME=%s PATH=%[1]s/bin:\"$PATH\"\n", batch.Quote(dir))
	return nil
}

func hadoopNamespace(settings config.Settings) (n hadoop.Namespace, err error) {
	if n.Root = settings.HDFSRoot; n.Root == "" {
		if n.Root, err = cluster.HomePath(); err != nil {
			return n, err
		}
		n.Root = filepath.Join(n.Root, "hdfs")
	}
	if n.Dir, err = os.Getwd(); err != nil {
		return n, fmt.Errorf("the current directory is gone: %w", err)
	}
	n.User = cmp.Or(os.Getenv("HADOOP_USER_NAME"), os.Getenv("USER"), os.Getenv("LOGNAME"), strconv.Itoa(os.Getuid()))
	n.Root, err = filepath.Abs(n.Root)
	return n, err
}

func runFS(args []string) error {
	options, args, err := hadoop.ParseGeneric(args)
	if err != nil {
		return err
	}
	properties, err := options.Properties()
	if err != nil {
		return err
	}
	settings, err := config.Load("")
	if err != nil {
		return err
	}
	namespace, err := hadoopNamespace(settings)
	if err != nil {
		return err
	}
	wroteHere := func(output string) bool {
		home, err := cluster.HomePath()
		if err != nil {
			return false
		}
		_, found := findJob(home, output)
		return found
	}
	return exitStatus(fsshell.Run(namespace.With(properties), wroteHere, args))
}

func killHadoopJob(ctx context.Context, args []string) error {
	if len(args) != 2 || args[0] != "-kill" {
		return fmt.Errorf("hrun has only `job -kill JOB`; see `hrun status` and `hrun logs` for the rest")
	}
	home, err := cluster.HomePath()
	if err != nil {
		return err
	}
	ids, err := jobdir.IDs(vfs.OS{}, home)
	for _, id := range slices.Backward(ids) {
		if spec := (job.Spec{ID: id}); args[1] != id && args[1] != spec.HadoopID() {
			continue
		}
		j, err := launch.OpenJob(home, id)
		if err != nil {
			return err
		}
		status, err := j.Kill(ctx, hadoop.NewLog(os.Stderr))
		if err == nil && status.State == job.Killed {
			fmt.Println("Killed job", args[1])
		} else if err == nil {
			fmt.Printf("Job %s has already %s\n", args[1], status.State)
		}
		return err
	}
	return cmp.Or(err, fmt.Errorf("there is no job %s; `hrun status --all` lists yours", args[1]))
}
