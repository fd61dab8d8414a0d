// Package builtin holds the mappers and reducers that run inside hrun, and finds them by @name or by
// the name of the Hadoop class that does the same.
package builtin

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/program"
	"github.com/hrun/hrun/internal/shuffle"
)

// Properties are those that the built-ins honour.
var Properties = []string{
	propRegex, propRegexGroup, propFieldSeparator, propMapFields, propReduceFields, propMaxUnique, propOldMaxUnique,
}

// HadoopIdentity is the mapper of a Streaming job that names none.
const HadoopIdentity = oldAPI + "IdentityMapper"

// A Builtin is a program that is ready to run.
type Builtin struct {
	Name string // such as "@sum", whichever name found it
	Run  program.Func
	// Fold is set for an exact reducer, which may be combined without being asked.
	Fold shuffle.Folder
	// Identity says that Pair and Bare records pass through unchanged.
	Identity bool
}

// A request is what a built-in is made from.
type request struct {
	spec  *job.Spec
	props *job.PropertyReader
	role  program.Role
	name  string // as the user wrote it
}

func (r request) byClass() bool { return !strings.HasPrefix(r.name, "@") }

// followsCommand says whether the mapper reads a command's output, which was cut at a tab on the way.
func (r request) followsCommand() bool {
	i := slices.Index(r.spec.Mappers, job.Program{Kind: job.Builtin, Text: r.name})
	return r.role == program.Mapper && i > 0 && r.spec.Mappers[i-1].Kind == job.Command
}

type entry struct {
	name  string
	build func(request) (Builtin, error)
	// mappers and reducers are the other names that it has in each role. A reducer can be a combiner.
	mappers, reducers []string
}

const (
	hadoopPackages = "org.apache.hadoop."
	oldAPI         = hadoopPackages + "mapred.lib."
	newAPI         = hadoopPackages + "mapreduce.lib."

	// streamingAggregate is Streaming's word for the aggregate reducer and combiner, in any case.
	streamingAggregate = "aggregate"
)

var catalogue = []entry{
	{
		name: "@identity", build: newIdentity,
		mappers:  []string{HadoopIdentity, "org.apache.hadoop.mapreduce.Mapper"},
		reducers: []string{oldAPI + "IdentityReducer", "org.apache.hadoop.mapreduce.Reducer"},
	},
	{name: "@inverse", build: newInverse, mappers: []string{oldAPI + "InverseMapper", newAPI + "map.InverseMapper"}},
	{name: "@regex", build: newRegex, mappers: []string{oldAPI + "RegexMapper", newAPI + "map.RegexMapper"}},
	{
		name: "@tokencount", build: newTokenCount,
		mappers: []string{oldAPI + "TokenCountMapper", newAPI + "map.TokenCounterMapper"},
	},
	{
		name: "@sum", build: newSum,
		reducers: []string{oldAPI + "LongSumReducer", newAPI + "reduce.LongSumReducer", newAPI + "reduce.IntSumReducer"},
	},
	{
		name: "@aggregate", build: newAggregate,
		reducers: []string{
			streamingAggregate,
			oldAPI + "aggregate.ValueAggregatorReducer", newAPI + "aggregate.ValueAggregatorReducer",
			oldAPI + "aggregate.ValueAggregatorCombiner", newAPI + "aggregate.ValueAggregatorCombiner",
		},
	},
	{
		name: "@fieldsel", build: newFieldSelection,
		mappers:  []string{oldAPI + "FieldSelectionMapReduce", newAPI + "fieldsel.FieldSelectionMapper"},
		reducers: []string{oldAPI + "FieldSelectionMapReduce", newAPI + "fieldsel.FieldSelectionReducer"},
	},
}

func (e entry) aliases(role program.Role) []string {
	if role == program.Mapper {
		return e.mappers
	}
	return e.reducers
}

func find(role program.Role, name string) (entry, bool) {
	if strings.EqualFold(name, streamingAggregate) {
		name = streamingAggregate
	}
	for _, e := range catalogue {
		if aliases := e.aliases(role); len(aliases) > 0 && (name == e.name || slices.Contains(aliases, name)) {
			return e, true
		}
	}
	return entry{}, false
}

func known(name string) bool {
	_, maps := find(program.Mapper, name)
	_, reduces := find(program.Reducer, name)
	return maps || reduces
}

// Names says whether a word is meant as a built-in: any @name or class of Hadoop's, or Streaming's aggregate.
func Names(name string) bool {
	return strings.HasPrefix(name, "@") || strings.HasPrefix(name, hadoopPackages) || known(name)
}

// Lookup makes the built-in of that name for a role, and checks the properties that it reads.
func Lookup(spec *job.Spec, role program.Role, name string) (Builtin, error) {
	e, ok := find(role, name)
	if !ok {
		return Builtin{}, notFound(role, name)
	}
	props := spec.Properties.Read()
	b, err := e.build(request{spec: spec, props: props, role: role, name: name})
	if props.Err() != nil {
		err = props.Err()
	}
	if err != nil {
		return Builtin{}, fmt.Errorf("%s: %w", name, err)
	}
	b.Name = e.name
	return b, nil
}

func notFound(role program.Role, name string) error {
	var choices []string
	for _, e := range catalogue {
		if len(e.aliases(role)) > 0 {
			choices = append(choices, e.name)
		}
	}
	problem := fmt.Sprintf("there is no built-in %q", name)
	if known(name) {
		problem = fmt.Sprintf("%s cannot be a %s", name, role)
	} else if words := strings.Fields(name); len(words) > 1 && known(words[0]) {
		return fmt.Errorf("%s takes no arguments; set its properties with -D name=value", words[0])
	} else if strings.HasPrefix(name, hadoopPackages) {
		problem = "hrun runs no Java, and " + problem
	}
	return fmt.Errorf("%s; the built-in %ss are %s", problem, role, strings.Join(choices, ", "))
}
