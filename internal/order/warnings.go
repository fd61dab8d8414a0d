package order

import (
	"slices"

	"github.com/hrun/hrun/internal/job"
)

// Warnings are about orders that are unlikely to do what was meant. A Streaming job is taken at its word.
func Warnings(spec *job.Spec) []string {
	p := spec.Properties
	options := p[job.PropComparatorOptions]
	switch {
	case spec.Streaming:
	case spec.Reducers == 0:
		if options != "" || NamesPartitionFields(p) || p.Read().Bool(job.PropTotalOrder, false) {
			return []string{"with no reducers nothing is sorted or partitioned; give -r 1 or more"}
		}
	case groupsRecords(spec.Reducer) && skipsFirstField(options):
		return []string{"--sort-by " + options + " leaves out the first field, so the reducer merges keys that differ " +
			"only there; it orders the mapper's keys, so to sort the reducer's results, run a second job on them"}
	}
	return nil
}

// groupsRecords says whether a reducer takes keys that compare equal for one key. A command sees every line.
func groupsRecords(reducer job.Program) bool {
	return reducer.Kind == job.Perl || reducer.Kind == job.Go || reducer.Text == "@sum" || reducer.Text == "@aggregate"
}

func skipsFirstField(options string) bool {
	ranges, _, _ := parseOptions(options) // New reports errors
	return len(ranges) > 0 && !slices.ContainsFunc(ranges, func(r keyRange) bool { return r.firstField <= 1 })
}
