package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/hrun/hrun/internal/launch"
	"github.com/hrun/hrun/internal/report"
)

const helpWidth = 80

const jobExamples = `  hrun --mapper @tokencount --reducer @sum in out              count words here
  hrun -c 10 -r 4 --mapper ./map.py --reducer ./sum.py in out  on 10 machines
  hrun job.pl --hosts node1,node2 in out                       Perl, over SSH`

// flagGroups order the flags of a job. The main ones are named on the first screen.
var flagGroups = []struct {
	title      string
	main, more []string
}{
	{"Programs", []string{"mapper", "combiner", "reducer", "reducers", "file", "env"}, []string{"copy-env", "define"}},
	{"Input", []string{"input-format", "split-size", "maps", "no-split", "header"}, []string{"record-lines", "recursive"}},
	{"Output", []string{"overwrite", "compress", "sort-by", "partition-by", "total-order"}, []string{"output-format"}},
	{"Where", []string{"cluster", "wait", "jobtracker", "scheduler", "hosts"}, []string{"hostfile", "ssh-command", "master", "shuffle", "profile", "engine", "hadoop-prefix"}},
	{"Resources", []string{"slots", "mem", "time", "cpus", "gpus", "queue"}, []string{"pe", "scheduler-arg"}},
	{"Failures", []string{"resume", "attempts", "task-timeout", "keep-going"}, []string{"max-failures"}},
	{"Watching", []string{"dry-run", "sample", "detach", "ui", "json", "quiet", "verbose"}, nil},
}

// longShorthands are those that the parser cannot know, and normalize spells out.
var longShorthands = map[string]string{"jobtracker": "jt"}

// fewFlags is the most that are listed without groups.
const fewFlags = 8

// addHelpCommand adds `hrun help [COMMAND]`, for which an unknown command is a wrong request.
func addHelpCommand(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	help, _, _ := root.Find([]string{"help"})
	help.Args = func(_ *cobra.Command, args []string) error {
		if _, _, err := root.Find(args); err != nil {
			return launch.Wrong("there is no command %s; the commands are %s", args[0], strings.Join(commandNames(root), ", "))
		}
		return nil
	}
}

func writeHelp(command *cobra.Command, _ []string) {
	sections := []string{command.Short + "."}
	if command.Example != "" {
		sections = append(sections, "Examples:\n"+command.Example)
	}
	if command.HasParent() {
		sections = slices.Concat(sections, []string{"Usage: " + command.UseLine(), strings.TrimSpace(command.Long), listCommands(command)}, listFlags(command.Flags()))
	} else {
		sections = append(sections, overview(command)...)
	}
	fmt.Fprintln(command.OutOrStdout(), strings.Join(slices.DeleteFunc(sections, func(text string) bool { return text == "" }), "\n\n"))
}

// overview names the main flags and the commands, in so few lines that they fit a screen of 24.
func overview(root *cobra.Command) []string {
	run, _, _ := root.Find([]string{"run"})
	rows := [][2]string{}
	for _, group := range flagGroups {
		var names []string
		for _, name := range group.main {
			names = append(names, flagName(run.Flags().Lookup(name)))
		}
		rows = append(rows, [2]string{group.title, strings.Join(names, " ")})
	}
	return []string{
		"Usage: hrun [SCRIPT.pl] [flags] INPUT... OUTPUT\n" + columns(rows),
		"Commands:\n  " + strings.Join(report.Wrap(strings.Join(commandNames(root), ", "), helpWidth-2), "\n  "),
		"`hrun run --help` explains all flags of a job; `hrun COMMAND --help`, a command.",
	}
}

func commandNames(parent *cobra.Command) (names []string) {
	for _, command := range parent.Commands() {
		if command.IsAvailableCommand() {
			names = append(names, command.Name())
		}
	}
	return names
}

func listCommands(parent *cobra.Command) string {
	var rows [][2]string
	for _, command := range parent.Commands() {
		if command.IsAvailableCommand() {
			rows = append(rows, [2]string{command.Name(), command.Short})
		}
	}
	if rows == nil {
		return ""
	}
	return "Commands:\n" + columns(rows)
}

func flagName(flag *pflag.Flag) string {
	if short := cmp.Or(flag.Shorthand, longShorthands[flag.Name]); short != "" {
		return "-" + short + "|--" + flag.Name
	}
	return "--" + flag.Name
}

func listFlags(flags *pflag.FlagSet) (sections []string) {
	var left []*pflag.Flag
	flags.VisitAll(func(flag *pflag.Flag) {
		if !flag.Hidden && flag.Name != "help" {
			left = append(left, flag)
		}
	})
	add := func(title string, names []string) {
		var rows [][2]string
		for _, name := range names {
			if at := slices.IndexFunc(left, func(flag *pflag.Flag) bool { return flag.Name == name }); at >= 0 {
				rows, left = append(rows, DescribeFlag(left[at])), slices.Delete(left, at, at+1)
			}
		}
		if rows != nil {
			sections = append(sections, title+":\n"+columns(rows))
		}
	}
	title := "Flags"
	if len(left) > fewFlags {
		for _, group := range flagGroups {
			add(group.title, slices.Concat(group.main, group.more))
		}
		title = "Other flags"
	}
	var others []string
	for _, flag := range left {
		others = append(others, flag.Name)
	}
	add(title, others)
	return sections
}

// DescribeFlag returns how a flag is written and what it does, for the help and the man pages.
func DescribeFlag(flag *pflag.Flag) [2]string {
	name := strings.Replace(flagName(flag), "|", ", ", 1)
	value, usage := pflag.UnquoteUsage(flag)
	switch flag.NoOptDefVal {
	case "":
		name += " " + value
	case "true":
	default:
		name += "[=" + value + "]"
	}
	return [2]string{name, usage}
}

// columns aligns names and their text, which it wraps.
func columns(rows [][2]string) string {
	width := len(slices.MaxFunc(rows, func(a, b [2]string) int { return cmp.Compare(len(a[0]), len(b[0])) })[0])
	var lines []string
	for _, row := range rows {
		for _, text := range report.Wrap(row[1], helpWidth-width-4) {
			lines, row[0] = append(lines, fmt.Sprintf("  %-*s  %s", width, row[0], text)), ""
		}
	}
	return strings.Join(lines, "\n")
}
