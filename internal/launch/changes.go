package launch

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/jobdir"
	"github.com/hrun/hrun/internal/master/core"
)

// changes are the differences between a job and the one that resumes it.
type changes struct {
	stale   [2]bool // by phase: no task of it can be kept
	changed []string
	reasons []string
}

func (c *changes) redo(phase job.Phase, what string) {
	c.stale[job.Reduce], c.changed = true, append(c.changed, what)
	if phase == job.Map {
		c.stale[job.Map] = true
		c.reasons = append(c.reasons, what+" changed, so all tasks run again")
	} else {
		c.reasons = append(c.reasons, what+" changed, so the reducers run again")
	}
}

func compare(earlier *jobdir.Dir, plan *job.Plan, keep bool) changes {
	var c changes
	before, after := &earlier.Spec, &plan.Spec
	for _, name := range differing(earlier.Ingredients, plan.Ingredients) {
		if keep {
			c.reasons = append(c.reasons, name+" changed; finished tasks are kept, as asked")
		} else {
			c.redo(min(phaseOf(earlier.Ingredients, name), phaseOf(plan.Ingredients, name)), name)
		}
	}
	for _, name := range differing(before.Properties, after.Properties) {
		switch {
		case leavesResultsAlone(name) || keep && strings.HasPrefix(name, "hrun.perl."):
		case strings.HasPrefix(name, "mapreduce.output.") || name == job.PropOutputFormat:
			c.redo(after.LastPhase(), "the property "+name)
		default:
			c.redo(job.Map, "the property "+name)
		}
	}
	if before.Reducers != after.Reducers {
		c.redo(job.Map, "the number of reducers")
	}
	if !slices.Equal(before.Env, after.Env) || before.Streaming != after.Streaming {
		c.redo(job.Map, "--env or the kind of job")
	}
	if earlier.LoadSplits() != nil {
		c.redo(job.Map, "the record of the inputs")
	}
	var inputs []string
	for index := range max(len(earlier.Splits), len(plan.Splits)) {
		splits := plan.Splits
		if index >= len(splits) {
			splits = earlier.Splits
		}
		if !sameSplit(earlier.Splits, plan.Splits, index) && len(splits[index].Chunks) > 0 {
			inputs = append(inputs, splits[index].Chunks[0].Path)
		}
	}
	if len(inputs) > 0 {
		c.changed = append(c.changed, "the input "+inputs[0])
		c.reasons = append(c.reasons, fmt.Sprintf("the input changed for %d of the maps, first at %s; they and the reducers run again", len(inputs), inputs[0]))
	}
	return c
}

func phaseOf(ingredients map[string]job.Ingredient, name string) job.Phase {
	if ingredient, present := ingredients[name]; present {
		return ingredient.Phase
	}
	return job.Reduce
}

func differing[M ~map[string]V, V comparable](a, b M) []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return a[name] == b[name] })
}

// leavesResultsAlone lists the properties that say how tasks are run, or whose effect is compared directly.
func leavesResultsAlone(name string) bool {
	return slices.Contains(core.Properties, name) ||
		slices.Contains([]string{job.PropTimeout, job.PropName, job.PropReducers, job.PropMaps, job.PropSplitSize, job.PropMaxRecord, job.PropMarkSuccess}, name)
}
