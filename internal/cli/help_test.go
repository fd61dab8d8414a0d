package cli

import (
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/hrun/hrun/internal/doctor"
	"github.com/hrun/hrun/internal/report"
)

func helpOf(t *testing.T, args ...string) string {
	var help strings.Builder
	root := Commands()
	root.SetOut(&help)
	root.SetArgs(normalize(root, args))
	if err := root.Execute(); err != nil {
		t.Fatal(err)
	}
	return help.String()
}

func visibleFlags(command *cobra.Command) (flags []*pflag.Flag) {
	command.Flags().VisitAll(func(flag *pflag.Flag) {
		if !flag.Hidden {
			flags = append(flags, flag)
		}
	})
	return flags
}

func TestHelpFitsAScreenAndLeadsWithExamples(t *testing.T) {
	help := helpOf(t, "--help")
	lines := strings.Split(help, "\n") // The last is the prompt's.
	if len(lines) > 24 || lines[2] != "Examples:" || slices.ContainsFunc(lines, func(line string) bool { return len(line) > 80 }) {
		t.Errorf("the help is:\n%s", help)
	}
}

func TestHelpOfRunExplainsEachFlagOnce(t *testing.T) {
	help := helpOf(t, "-c", "3", "--help")
	for _, flag := range visibleFlags(newRunCommand(Options{})) {
		if rows := regexp.MustCompile(`(?m)^  (-\w+, )?--`+flag.Name+`[ \[]`).FindAllString(help, -1); len(rows) != 1 {
			t.Errorf("--%s has %d rows", flag.Name, len(rows))
		}
	}
}

func readReference(t *testing.T) string {
	page, err := os.ReadFile("../../docs/reference.md")
	if err != nil {
		t.Fatal(err)
	}
	return string(page)
}

func TestReferenceHasEveryCommandAndFlag(t *testing.T) {
	page := readReference(t)
	section := func(command string) string {
		return regexp.MustCompile("(?s)\n### `" + command + "[ `].*?\n##").FindString(page)
	}
	// Other commands refer to a job's flags for machines as a whole.
	machines := pflag.NewFlagSet("", pflag.ContinueOnError)
	new(clusterFlags).addTo(machines)

	for commands := Commands().Commands(); len(commands) > 0; commands = commands[1:] {
		command := commands[0]
		if command.HasSubCommands() && command.Name() != "completion" {
			commands = append(commands, command.Commands()...)
			continue
		}
		if !command.IsAvailableCommand() {
			continue
		}
		text := section(command.CommandPath())
		if text == "" {
			t.Errorf("%s has no section", command.CommandPath())
		}
		for _, flag := range visibleFlags(command) {
			shared := machines.Lookup(flag.Name) != nil && strings.Contains(text, "a job's flags for")
			if !shared && !regexp.MustCompile("`--"+flag.Name+"[ `\\[]").MatchString(text) {
				t.Errorf("the section on %s lacks --%s", command.CommandPath(), flag.Name)
			}
		}
	}
}

func TestReferenceHasEveryKeyOfJSON(t *testing.T) {
	_, text, _ := strings.Cut(readReference(t), "\n## JSON\n")
	var check func(reflect.Type)
	check = func(kind reflect.Type) {
		switch kind.Kind() {
		case reflect.Slice, reflect.Pointer:
			check(kind.Elem())
		case reflect.Struct:
			for _, field := range reflect.VisibleFields(kind) {
				key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
				if key == "" {
					continue
				}
				if !strings.Contains(text, "`"+key+"`") {
					t.Errorf("the key %q of %s is missing", key, kind)
				}
				check(field.Type)
			}
		}
	}
	for _, printed := range []any{report.Job{}, report.Jobs{}, report.LogBatch{}, report.Plan{}, report.Clusters{}, doctor.Diagnosis{}} {
		check(reflect.TypeOf(printed))
	}
}
