package launch

import (
	"crypto/sha256"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hrun/hrun/internal/attempt"
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/jobdir"
	"github.com/hrun/hrun/internal/master/core"
)

// maxHashed is the size past which a file is known by its size and time, not by its content.
const maxHashed = 64 << 20

// ingredients digests a job's programs, with the files that they name, and its shipped files.
func ingredients(spec *job.Spec) (map[string]job.Ingredient, error) {
	found := map[string]job.Ingredient{}
	roles := []struct {
		name     string
		phase    job.Phase
		programs []job.Program
	}{{"the mapper", job.Map, spec.Mappers}, {"the combiner", job.Map, []job.Program{spec.Combiner}}, {"the reducer", job.Reduce, []job.Program{spec.Reducer}}}
	digests, firstUse := map[string]string{}, map[string]job.Phase{}
	for _, role := range roles {
		alone := *spec
		alone.Mappers, alone.Combiner, alone.Reducer = role.programs, job.Program{}, job.Program{}
		var parts []string
		for _, program := range role.programs {
			if program.Kind != job.Go { // `go run` builds in a new place each time.
				parts = append(parts, program.Text)
			}
			for _, file := range spec.Files {
				if _, used := firstUse[file.Name]; !used && strings.Contains(program.Text, file.Name) {
					firstUse[file.Name] = role.phase
				}
			}
		}
		for _, name := range attempt.ProgramFiles(&alone) {
			path := absolute(spec.Dir, name)
			if _, known := digests[path]; !known {
				digests[path], _ = digestFile(path) // A program that may be run need not be readable.
			}
			parts = append(parts, digests[path])
		}
		found[role.name] = job.Ingredient{Digest: fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", parts))), Phase: role.phase}
	}
	for _, file := range spec.Files {
		digest, err := digestTree(file.Path)
		if err != nil {
			return nil, fmt.Errorf("cannot ship %s: %w", file.Path, err)
		}
		// A file that only the reducer's command names is taken to be the reducer's.
		found["the shipped file "+file.Name] = job.Ingredient{Digest: digest, Phase: firstUse[file.Name]}
	}
	return found, nil
}

func digestFile(path string) (string, error) {
	sum := sha256.New()
	err := hashFile(sum, path)
	return fmt.Sprintf("%x", sum.Sum(nil)), err
}

func digestTree(root string) (string, error) {
	root, err := filepath.EvalSymlinks(root)
	if err != nil {
		return "", err
	}
	sum := sha256.New()
	err = filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		fmt.Fprintf(sum, "%q", strings.TrimPrefix(path, root))
		return hashFile(sum, path)
	})
	return fmt.Sprintf("%x", sum.Sum(nil)), err
}

func hashFile(sum hash.Hash, path string) error {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return err
	}
	if fmt.Fprintln(sum, info.Size()); info.Size() > maxHashed {
		fmt.Fprintln(sum, info.ModTime().UnixNano())
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(sum, file)
	return err
}

// changes are the differences between a job and the one that resumes it.
type changes struct {
	stale   [2]bool // by phase: no task of it can be kept
	reasons []string
}

func (c *changes) redo(phase job.Phase, what string) {
	c.stale[job.Reduce] = true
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
