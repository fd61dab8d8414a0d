package launch

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hrun/hrun/internal/attempt"
	"github.com/hrun/hrun/internal/builtin"
	"github.com/hrun/hrun/internal/format"
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/master/core"
	"github.com/hrun/hrun/internal/order"
	"github.com/hrun/hrun/internal/perljob"
	"github.com/hrun/hrun/internal/shuffle"
	"github.com/hrun/hrun/internal/spelling"
)

// lookAlikes are Hadoop's own properties that happen to be close to one that hrun reads.
var lookAlikes = []string{"mapreduce.am.env", "mapreduce.am.log.level", "mapreduce.job.dir", "mapreduce.job.tags"}

// misspeltProperties warns of each property that is nearly one that hrun knows. Any other may be meant
// for the job's own programs.
func misspeltProperties(properties job.Properties) (warnings []string) {
	known := slices.Concat(
		[]string{job.PropReducers, job.PropName, job.PropMarkSuccess}, attempt.Properties, builtin.Properties, core.Properties,
		format.Properties, order.Properties, perljob.Properties, shuffle.Properties, lookAlikes,
	)
	for _, old := range job.OldNames() {
		known = append(known, old, job.CurrentName(old))
	}
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		if slices.Contains(known, name) || !strings.Contains(name, ".") {
			continue
		}
		if meant := spelling.Closest(name, known); meant != "" {
			warnings = append(warnings, fmt.Sprintf("the property %s means nothing to hrun; did you mean %s?", name, meant))
		}
	}
	return warnings
}
