// Package cli is hrun's command line. Each command has a file, and errors become messages and exit
// statuses in this one.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/launch"
	"github.com/hrun/hrun/internal/report"
)

// The exit statuses.
const (
	exitFailed      = 1
	exitWrong       = 2
	exitNoCluster   = 3
	exitHungUp      = 129
	exitInterrupted = 130
)

// Options adapt the command line to a program that is itself a job.
type Options struct {
	// Define sets the job's programs, after the flags have been applied.
	Define func(*job.Spec) error
}

// An exitStatus ends the command when all has been said already.
type exitStatus int

func (e exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

// Main runs the command in os.Args and returns its exit status.
func Main(options Options) int {
	if len(os.Args) > 1 && isPerlScript(os.Args[1]) && options.Define == nil {
		return conclude(execPerl(os.Args[1], os.Args[2:]))
	}
	if calledAsHadoop() && options.Define == nil {
		return conclude(runHadoop(context.Background(), os.Args[1:]))
	}
	root := newRoot(options)
	root.SetArgs(normalize(root, os.Args[1:]))
	command, err := root.ExecuteC()
	if errors.As(err, new(launch.RequestError)) && !isCommand(root, os.Args[1]) {
		err = explainFirstWord(root, command.Flags(), err)
	}
	return conclude(err)
}

func newRoot(options Options) *cobra.Command {
	root := &cobra.Command{
		Use:           "hrun",
		Short:         "Run MapReduce jobs on the cluster that you already have",
		Example:       jobExamples,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(explainFlagError)
	root.SetHelpFunc(writeHelp)
	run := newRunCommand(options)
	run.Example = jobExamples
	root.AddCommand(
		run,
		newClusterCommand(),
		newStatusCommand(),
		newAttachCommand(),
		newLogsCommand(),
		newRerunCommand(),
		newKillCommand(),
		newCleanCommand(),
		newDoctorCommand(),
		newCatCommand(),
		newUICommand(),
		newVersionCommand(),
		newHadoopCommand(),
		newPerlLibCommand(),
		newNodeCommand(),
	)
	addHelpCommand(root)
	addCompletion(root)
	return root
}

// normalize makes "run" the command unless the first word is another, and spells Hadoop's -jt as a flag
// that the parser knows.
func normalize(root *cobra.Command, args []string) []string {
	if len(args) == 0 || slices.Contains([]string{"-h", "--help", "--version"}, args[0]) {
		return args
	}
	if args[0] == cobra.ShellCompRequestCmd || args[0] == cobra.ShellCompNoDescRequestCmd {
		if startsCommand(root, args[1:]) {
			return args
		}
		return slices.Concat(args[:1], normalize(root, args[1:]))
	}
	if !isCommand(root, args[0]) {
		args = append([]string{"run"}, args...)
	}
	if args[0] != "run" {
		return args
	}
	args = slices.Clone(args)
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		if name, _, _ := strings.Cut(args[i], "="); name == "-jt" {
			args[i] = "--jobtracker" + strings.TrimPrefix(args[i], name)
		}
	}
	return args
}

func isCommand(root *cobra.Command, word string) bool {
	return slices.ContainsFunc(root.Commands(), func(command *cobra.Command) bool { return command.Name() == word })
}

func conclude(err error) int {
	var status exitStatus
	switch {
	case err == nil:
		return 0
	case errors.As(err, &status):
		return int(status)
	case errors.Is(err, context.Canceled):
		fmt.Fprintln(os.Stderr, "hrun: interrupted")
		return exitInterrupted
	}
	fmt.Fprintln(os.Stderr, "hrun:", report.Printable(err.Error()))
	switch {
	case errors.As(err, new(launch.RequestError)):
		return exitWrong
	case errors.As(err, new(launch.ClusterError)):
		return exitNoCluster
	}
	return exitFailed
}

// expect makes a wrong number of arguments a wrong request.
func expect(check cobra.PositionalArgs) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		switch err := check(command, args); {
		case err == nil:
			return nil
		case command.HasSubCommands():
			return launch.Wrong("%w; its commands are %s", err, strings.Join(commandNames(command), ", "))
		default:
			return launch.Wrong("%w; usage: %s", err, command.UseLine())
		}
	}
}
