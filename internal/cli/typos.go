package cli

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/hrun/hrun/internal/launch"
	"github.com/hrun/hrun/internal/spelling"
)

// otherFlags are the words of Hadoop and of the schedulers for what has another name here.
var otherFlags = map[string]string{
	"numreducetasks": "reducers", "reduces": "reducers", "cmdenv": "env", "files": "file", "jobconf": "define",
	"nodes": "cluster", "machines": "cluster", "partition": "queue", "memory": "mem", "walltime": "time",
	"timeout": "task-timeout", "retries": "attempts", "force": "overwrite", "jt": "jobtracker",
}

// explainFlagError says what the user may have meant.
func explainFlagError(command *cobra.Command, err error) error {
	if typed := mistypedFlag(err); typed != "" {
		word := strings.ToLower(strings.TrimLeft(typed, "-"))
		if command.Name() == "run" && (word == "input" || word == "output") {
			return launch.Wrong("unknown flag: %s; inputs and the output need none, as in `hrun in out`", typed)
		}
		if meant := closestFlag(command.Flags(), word); meant != "" {
			return launch.Wrong("unknown flag: %s; did you mean --%s?", typed, meant)
		}
	}
	return launch.Wrong("%w; see `%s --help`", err, command.CommandPath())
}

// mistypedFlag is the flag that the parser stumbled on. It reads a long flag with one dash, such as
// -reducer, as short flags or as -r with a value, and complains of a part.
func mistypedFlag(err error) string {
	var part string
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		if part = unknown.GetSpecifiedShortnames(); part == "" {
			return "--" + unknown.GetSpecifiedName()
		}
	} else if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok && invalid.GetFlag().Shorthand != "" {
		part = invalid.GetFlag().Shorthand + invalid.GetValue()
	}
	at := slices.IndexFunc(os.Args, func(arg string) bool {
		return part != "" && len(arg) > len("-xyz") && arg[0] == '-' && arg[1] != '-' && strings.HasSuffix(arg, part)
	})
	if at < 0 {
		return ""
	}
	typed, _, _ := strings.Cut(os.Args[at], "=")
	return typed
}

func closestFlag(flags *pflag.FlagSet, word string) string {
	word = cmp.Or(otherFlags[word], word)
	var names []string
	flags.VisitAll(func(flag *pflag.Flag) {
		if !flag.Hidden {
			names = append(names, flag.Name)
		}
	})
	completions := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !strings.HasPrefix(name, word) })
	if len(completions) == 1 {
		return completions[0]
	}
	return spelling.Closest(word, names)
}

// explainFirstWord notices a mistyped or misplaced command, which was taken for the input of a job.
func explainFirstWord(root *cobra.Command, given *pflag.FlagSet, err error) error {
	word := given.Arg(0)
	if _, missing := os.Lstat(word); missing == nil || word == "" || strings.ContainsAny(word, "/*?[{") {
		return err
	}
	name := word
	if !isCommand(root, word) {
		name = spelling.Closest(word, commandNames(root))
	}
	meant, _, _ := root.Find([]string{name})
	switch {
	case name == "" || word != os.Args[1] && !hasAll(meant.Flags(), given):
		return err
	case name == word:
		return launch.Wrong("there is no input named %s; a command comes before its flags, as in `%s %s`", word, meant.CommandPath(), os.Args[1])
	}
	return launch.Wrong("%s is neither a command nor an input; did you mean `%s`?", word, meant.CommandPath())
}

// hasAll says whether each flag that was given is among the known ones.
func hasAll(known, given *pflag.FlagSet) bool {
	all := true
	given.Visit(func(flag *pflag.Flag) { all = all && known.Lookup(flag.Name) != nil })
	return all
}
