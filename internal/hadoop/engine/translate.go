// Package engine hands a job to a real Hadoop, as a Streaming job whose every program is hrun itself.
// Hadoop splits, schedules, sorts and commits; the wrapper runs the user's programs as a worker would.
package engine

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/hrun/hrun/internal/attempt"
	"github.com/hrun/hrun/internal/builtin"
	"github.com/hrun/hrun/internal/format"
	"github.com/hrun/hrun/internal/hadoop"
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/launch"
	"github.com/hrun/hrun/internal/order"
	"github.com/hrun/hrun/internal/program"
)

// The names of what is shipped, in a task's directory.
const (
	wrapperName = "hrun-wrapper"
	bundleName  = "hrun-job"
)

const propMinSplit = "mapreduce.input.fileinputformat.split.minsize"

// A Submission is a job that Hadoop can run. Nothing has been written or started for it.
type Submission struct {
	task                    taskFile
	jar, self, bundle, home string
	background              bool
}

// A taskFile is what the wrapper is told.
type taskFile struct {
	Spec   job.Spec
	Hadoop string // the command with which it uploads its output
}

// Prepare checks a job for the Hadoop that is installed in prefix. Its paths are left for Hadoop to read.
func Prepare(request launch.Request, prefix string) (*Submission, error) {
	s := &Submission{task: taskFile{Spec: request.Spec}, background: request.Detach}
	spec := &s.task.Spec
	if err := s.findHadoop(prefix); err != nil {
		return nil, err
	}
	if err := launch.Complete(spec); err != nil {
		return nil, err
	}
	spec.Inputs, spec.Output = request.Spec.Inputs, request.Spec.Output
	if _, err := format.Plan(&job.Spec{Properties: spec.Properties}); err != nil {
		return nil, err
	}
	if class := builtin.KeyClass(spec, ""); class != "" {
		spec.Properties[job.PropKeyClass] = class
	}
	if what := untranslatable(spec); what != "" {
		return nil, fmt.Errorf("--engine hadoop cannot translate %s; change the job, or run it on hrun's own engine", what)
	}
	for _, name := range spec.CopyEnv {
		if value, set := os.LookupEnv(name); set {
			spec.Env = slices.Insert(spec.Env, 0, name+"="+value)
		}
	}
	// The nodes' PATH is not known, so the job is checked without one.
	if err := attempt.Check(spec); err != nil {
		return nil, err
	}
	spec.Files = append(spec.Files, attempt.RelayFiles(spec)...)
	var err error
	if s.self, err = os.Executable(); err != nil {
		return nil, err
	}
	s.bundle, err = filepath.Abs(filepath.Join(os.TempDir(), "hrun-"+spec.ID+".tgz"))
	return s, err
}

func (s *Submission) findHadoop(prefix string) (err error) {
	if prefix == "" {
		return errors.New("--engine hadoop needs to know where Hadoop is; give --hadoop-prefix DIR, or set HADOOP_HOME")
	}
	if s.home, err = filepath.Abs(prefix); err != nil {
		return err
	}
	s.task.Hadoop = filepath.Join(s.home, "bin", "hadoop")
	if _, err := os.Stat(s.task.Hadoop); err != nil {
		return fmt.Errorf("%s has no bin/hadoop; give Hadoop's own directory with --hadoop-prefix", prefix)
	}
	for _, dir := range []string{"share/hadoop/tools/lib", "contrib/streaming", ".", "../hadoop-mapreduce"} {
		entries, _ := os.ReadDir(s.home + "/" + dir)
		for _, entry := range entries {
			if ok, _ := filepath.Match("hadoop*streaming*.jar", entry.Name()); ok && !strings.Contains(entry.Name(), "sources") {
				s.jar = s.home + "/" + dir + "/" + entry.Name()
				return nil
			}
		}
	}
	return fmt.Errorf("%s has no hadoop-streaming jar in share/hadoop/tools/lib; ask its administrator for Hadoop's tools", prefix)
}

// untranslatable names a part of the job that Hadoop could not give the same meaning, or returns "".
func untranslatable(spec *job.Spec) string {
	p := spec.Properties.Read()
	programs := append([]job.Program{spec.Combiner, spec.Reducer}, spec.Mappers...)
	hasComma := func(input string) bool { return len(hadoop.SplitList(input)) != 1 || strings.HasSuffix(input, ",") }
	hasBrace := func(input string) bool { return strings.Contains(input, "{") }
	const unknown = "the input's"
	for _, check := range []struct {
		found bool
		what  string
	}{
		{slices.ContainsFunc(programs, func(p job.Program) bool { return p.Kind == job.Go }), "a Go job"},
		{spec.Overwrite, "--overwrite"},
		{spec.KeepGoing, "--keep-going"},
		{spec.MaxFailures > 0, "--max-failures"},
		{p.Bool(job.PropTotalOrder, false), "--total-order"},
		{p.Bool(job.PropHeader, false), "--header"},
		{p.Int(job.PropRecordLines, 1, 1) > 1, "--record-lines"},
		{slices.ContainsFunc(spec.Inputs, hasComma), "an input with a comma in its name"},
		{len(spec.Inputs) > 1 && slices.ContainsFunc(spec.Inputs, hasBrace), "braces in one of several inputs"},
		{slices.ContainsFunc(append([]string{spec.Output}, spec.Inputs...), func(path string) bool { return path[0] == '-' }),
			"a path that starts with a dash"},
		{inputKind(spec) == sequenceInput && spec.Reducers > 0 && p.String(job.PropKeyClass, "") == "" && builtin.KeyClass(spec, unknown) == unknown,
			"sorting by a SequenceFile's keys without -D " + job.PropKeyClass},
	} {
		if check.found {
			return check.what
		}
	}
	return ""
}

// The input formats that Hadoop is asked for. The wrapper cuts key-value lines itself.
const (
	textInput     = "org.apache.hadoop.mapred.TextInputFormat"
	combinedInput = "org.apache.hadoop.mapred.lib.CombineTextInputFormat"
	nLineInput    = "org.apache.hadoop.mapred.lib.NLineInputFormat"
	sequenceInput = "org.apache.hadoop.mapred.SequenceFileAsTextInputFormat"
)

func inputIs(spec *job.Spec, word string) bool {
	return strings.Contains(strings.ToLower(spec.Properties[job.PropInputFormat]), word)
}

func inputKind(spec *job.Spec) string {
	switch {
	case inputIs(spec, "sequencefile"):
		return sequenceInput
	case inputIs(spec, "combine"):
		return combinedInput
	case format.IsNLine(spec.Properties):
		return nLineInput
	}
	return textInput
}

// wrapperPrefixes begin the properties that the wrapper honours, and Hadoop must not.
var wrapperPrefixes = []string{"hrun.", "stream.", "mapreduce.output.", "mapreduce.job.output", "mapreduce.map.output.value.", job.PropInputFormat}

func (s *Submission) properties() job.Properties {
	spec := &s.task.Spec
	p := maps.Clone(spec.Properties)
	maps.DeleteFunc(p, func(name, _ string) bool {
		return slices.Contains(order.Properties, name) || name == job.PropReducers ||
			slices.ContainsFunc(wrapperPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	})
	p[job.PropName], p["stream.map.input"] = spec.Name, "rawbytes"
	p[job.PropTimeout] = "0" // The wrapper keeps the time, as it sees progress that Hadoop does not.
	if size := spec.Properties[job.PropSplitSize]; size != "" {
		p[propMinSplit] = cmp.Or(p[propMinSplit], size)
	}
	if spec.Properties.Read().Bool(job.PropNoSplit, false) {
		p[propMinSplit], p[job.PropLinesPerMap] = strconv.FormatInt(math.MaxInt64, 10), strconv.Itoa(math.MaxInt32)
	}
	if spec.Reducers > 0 {
		p["mapreduce.map.output.key.field.separator"], p[job.PropPartitionOptions] = string(tokenEnd), "-k1,1"
	}
	return p
}

// Command is what submits the job.
func (s *Submission) Command() []string {
	spec, p := &s.task.Spec, s.properties()
	args := []string{s.task.Hadoop, "jar", s.jar}
	for _, name := range slices.Sorted(maps.Keys(p)) {
		args = append(args, "-D", name+"="+p[name])
	}
	args = append(args, "-files", shipped(s.self, wrapperName), "-archives", shipped(s.bundle, bundleName))
	for _, input := range spec.Inputs {
		args = append(args, "-input", input)
	}
	wrapper := func(role program.Role) string { return wrapperName + " hadoop " + TaskVerb + " " + string(role) }
	args = append(args, "-output", spec.Output, "-inputformat", inputKind(spec), "-lazyOutput",
		"-numReduceTasks", strconv.Itoa(spec.Reducers), "-mapper", wrapper(program.Mapper))
	if spec.Reducers > 0 {
		args = append(args, "-partitioner", "org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner", "-reducer", wrapper(program.Reducer))
		if spec.Combiner.Kind != job.Absent {
			args = append(args, "-combiner", wrapper(program.Combiner))
		}
	}
	if s.background {
		args = append(args, "-background")
	}
	return args
}

func shipped(path, name string) string {
	uri := url.URL{Scheme: "file", Path: path, Fragment: name}
	return strings.ReplaceAll(uri.String(), ",", "%2C")
}
