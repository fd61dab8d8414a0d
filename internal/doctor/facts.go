package doctor

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/hrun/hrun/internal/format"
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/journal"
	"github.com/hrun/hrun/internal/launch"
)

// facts are what the job found out.
type facts struct {
	// said holds the probes' words by host, then name.
	said  map[string]map[string][]string
	nodes int
	// fetchers are the hosts whose reducers got their input, and blocked the complaints of those that did not.
	fetchers, blocked []string
}

func readFacts(j *launch.Job) (*facts, error) {
	var output strings.Builder
	if err := format.Cat(&output, j.Spec.Output); err != nil {
		return nil, err
	}
	f := &facts{said: map[string]map[string][]string{}}
	for line := range strings.Lines(output.String()) {
		host, rest, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
		name, value, _ := strings.Cut(rest, "\t")
		if f.said[host] == nil {
			f.said[host] = map[string][]string{}
		}
		f.said[host][name] = append(f.said[host][name], value)
	}
	starts, nodes := map[job.AttemptID]*journal.Start{}, map[string]bool{}
	_, err := journal.Read(j.FS, j.Path, func(entry journal.Entry) {
		if entry.Start != nil {
			starts[entry.Start.Attempt] = entry.Start
		}
		end := entry.End
		if end == nil || starts[end.Attempt] == nil {
			return
		}
		switch start, failure := starts[end.Attempt], end.Result.Failure; {
		case end.Won && end.Attempt.Task.Phase == job.Map:
			nodes[start.Node] = true
		case end.Won:
			f.fetchers = append(f.fetchers, start.Host)
		case failure != nil && failure.Cause == job.Unreachable:
			f.blocked = append(f.blocked, start.Host+" "+failure.Message)
		}
	})
	f.nodes, f.fetchers = len(nodes), slices.Compact(slices.Sorted(slices.Values(f.fetchers)))
	return f, err
}

func (f *facts) hosts() []string { return slices.Sorted(maps.Keys(f.said)) }

// hostsThatSaid lists those that gave one of some values.
func (f *facts) hostsThatSaid(name string, values ...string) []string {
	return slices.DeleteFunc(f.hosts(), func(host string) bool {
		return !slices.ContainsFunc(f.said[host][name], func(value string) bool { return slices.Contains(values, value) })
	})
}

// all returns the distinct values that are not empty.
func (f *facts) all(name string) (values []string) {
	for _, said := range f.said {
		values = append(values, said[name]...)
	}
	slices.Sort(values)
	return slices.DeleteFunc(slices.Compact(values), func(value string) bool { return value == "" })
}

// least returns the lowest of the values that are numbers.
func (f *facts) least(name string) (least int64, found bool) {
	for _, value := range f.all(name) {
		if n, err := strconv.ParseInt(value, 10, 64); err == nil && (!found || n < least) {
			least, found = n, true
		}
	}
	return least, found
}
