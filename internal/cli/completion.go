package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hrun/hrun/internal/cluster"
	"github.com/hrun/hrun/internal/jobdir"
	"github.com/hrun/hrun/internal/report"
	"github.com/hrun/hrun/internal/vfs"
)

// offeredJobs keeps a press of Tab quick, however long the history.
const offeredJobs = 20

// addCompletion adds `hrun completion SHELL`, and offers jobs to the commands that take one.
func addCompletion(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	// A shell runs what this prints, so an unknown shell must not get the help.
	completion, _, _ := root.Find([]string{"completion"})
	completion.Args = expect(cobra.NoArgs)
	completion.RunE = func(command *cobra.Command, _ []string) error { return command.Help() }

	for _, command := range root.Commands() {
		if strings.Contains(command.Use, "JOB") {
			command.ValidArgsFunction = completeJob
		}
	}
}

// startsCommand says whether all that has been typed may yet become a command's name. Anything else that
// names no command is completed as a job's flags and paths.
func startsCommand(root *cobra.Command, typed []string) bool {
	return len(typed) == 1 && slices.ContainsFunc(root.Commands(), func(command *cobra.Command) bool {
		return !command.Hidden && strings.HasPrefix(command.Name(), typed[0])
	})
}

// completeJob offers the latest jobs whose ids fit. If none does, the shell offers paths, for an output.
func completeJob(_ *cobra.Command, args []string, typed string) (jobs []cobra.Completion, _ cobra.ShellCompDirective) {
	home, err := cluster.HomePath()
	if err != nil || len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	ids, _ := jobdir.IDs(vfs.OS{}, home)
	ids = slices.DeleteFunc(ids, func(id string) bool { return !strings.HasPrefix(id, typed) })
	for _, id := range ids[max(len(ids)-offeredJobs, 0):] {
		if dir, err := jobdir.Open(vfs.OS{}, home, id); err == nil {
			jobs = append(jobs, cobra.CompletionWithDesc(id, report.Printable(dir.Spec.Output)))
		}
	}
	return jobs, cobra.ShellCompDirectiveDefault
}
