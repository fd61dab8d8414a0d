package ui

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/hrun/hrun/internal/cluster"
	"github.com/hrun/hrun/internal/job"
)

const (
	hidden = "(hidden)"
	// secretWords mark a name whose value is not shown. "Key" alone is too common in MapReduce to be one.
	secretWords = `secret|passw(?:or)?d|passphrase|token|credential|(?:access|account|api|private|encryption)[._-]?key`
)

// The patterns are compiled on first use, since every node and task pays for what is done at start-up.
var (
	secretProperty = pattern(`(?i)` + secretWords + `|\.key$|\.env(?:\.|$)|environment$`)
	secretArgument = pattern(`(?i)((?:` + secretWords + `)\w*=|(?:^|\s)--?[\w-]*(?:` + secretWords + `)\s+|\bbearer\s+)(?:"[^"]*"|'[^']*'|[^\s"']+)`)
	urlPassword    = pattern(`(://[^/:@\s]*:)[^/\s]+@`)
)

func pattern(text string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(text) })
}

// redact hides what looks like a secret in a command, or in a message that quotes one.
func redact(text string) string {
	return urlPassword().ReplaceAllString(secretArgument().ReplaceAllString(text, "${1}"+hidden), "${1}"+hidden+"@")
}

// A section is a titled list of names and values.
type section struct {
	Title string
	Rows  [][2]string
}

// add leaves out a value that was not set.
func (s *section) add(name string, value any) {
	if text := fmt.Sprint(value); text != "" && text != "0" && text != "0s" && text != "false" {
		s.Rows = append(s.Rows, [2]string{name, redact(text)})
	}
}

// settings picks what is shown of a job. Environments, the prologue and the cluster's keys never are.
func settings(plan *job.Plan, clusterDir *cluster.Dir) []section {
	spec := &plan.Spec
	what := section{Title: "Job"}
	for _, input := range spec.Inputs {
		what.add("Input", input)
	}
	what.add("Output", spec.Output)
	for _, mapper := range spec.Mappers {
		what.add("Mapper", mapper.Text)
	}
	what.add("Combiner", spec.Combiner.Text)
	what.add("Reducer", spec.Reducer.Text)
	for _, file := range spec.Files {
		what.add("Shipped file", file.Path+" as "+file.Name)
	}
	for _, variable := range spec.Env {
		name, _, _ := strings.Cut(variable, "=")
		what.add("Variable", name+"="+hidden)
	}
	what.add("Submitted from", spec.Dir)
	what.add("User", spec.User)
	what.add("CPUs per task", spec.CPUs)
	what.add("GPUs per task", spec.GPUs)
	what.add("Overwrite", spec.Overwrite)
	what.add("Keep going", spec.KeepGoing)
	what.add("Failures allowed", spec.MaxFailures)
	what.add("Shared shuffle", spec.SharedShuffle)

	properties := section{Title: "Properties"}
	for _, name := range slices.Sorted(maps.Keys(spec.Properties)) {
		value := redact(spec.Properties[name])
		if secretProperty().MatchString(name) {
			value = hidden
		}
		properties.Rows = append(properties.Rows, [2]string{name, value})
	}
	return slices.DeleteFunc([]section{what, clusterSettings(clusterDir), properties}, func(s section) bool { return s.Rows == nil })
}

func clusterSettings(clusterDir *cluster.Dir) section {
	where := section{Title: "Cluster"}
	if clusterDir == nil {
		return where
	}
	s := &clusterDir.Settings
	where.add("Scheduler", cmp.Or(s.Scheduler, "none: a local run"))
	where.add("Machines", s.Cluster)
	where.add("Hosts", strings.Join(s.Hosts, ", "))
	where.add("Host file", s.Hostfile)
	where.add("Slots per machine", s.Slots)
	if s.Mem > 0 {
		where.add("Memory per slot", humanize.IBytes(uint64(s.Mem)))
	}
	where.add("Walltime", s.Time)
	where.add("Queue", s.Queue)
	where.add("Parallel environment", s.PE)
	where.add("Scheduler arguments", strings.Join(s.SchedulerArgs, " "))
	where.add("Scratch", s.Scratch)
	where.add("Kept when idle for", s.Wait)
	return where
}
