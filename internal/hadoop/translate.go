package hadoop

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hrun/hrun/internal/format"
	"github.com/hrun/hrun/internal/job"
)

// A Job is a Streaming command line, translated.
type Job struct {
	Spec     job.Spec
	Warnings []string

	options   Options
	namespace Namespace
	inputs    []Path
	output    Path
}

// Translate describes the job that a Streaming command line asks for.
func Translate(o Options, n Namespace) (*Job, error) {
	for _, name := range []string{"input", "output"} {
		if !o.Has(name) {
			return nil, fmt.Errorf("-%s is required; see `hrun hadoop --help`", name)
		}
	}
	p, err := o.Properties()
	if err != nil {
		return nil, err
	}
	j := &Job{Spec: job.Spec{Name: "streamjob", Dir: n.Dir, Properties: p, Streaming: true}, options: o, namespace: n.With(p)}
	for _, step := range []func() error{j.setFiles, j.setPrograms, j.setFormats, j.setPaths} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	j.setEnvironment()
	j.reviewOptions()
	j.reviewProperties()
	return j, nil
}

// OutputURI names the output as Hadoop's log does.
func (j *Job) OutputURI() string { return j.namespace.URI(j.output) }

// MayMeanHDFS says whether an absolute input without a scheme is missing along with its directory, as /user/ada/in would be.
func (j *Job) MayMeanHDFS() bool {
	return slices.ContainsFunc(j.options["input"], func(input string) bool {
		return j.namespace.Guessed(input) && filepath.IsAbs(input) && !exists(filepath.Dir(input))
	})
}

// Confine refuses planned input that a pattern or a link has led out of HDFS.
func (j *Job) Confine(splits []job.Split) error {
	for _, split := range splits {
		for _, chunk := range split.Chunks {
			if chunk.Start > 0 {
				continue
			}
			if err := j.namespace.Confine(Path{Local: chunk.Path, HDFS: j.inputs[chunk.Input].HDFS}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (j *Job) warn(format string, args ...any) {
	j.Warnings = append(j.Warnings, fmt.Sprintf(format, args...))
}

func (j *Job) setPaths() (err error) {
	for _, list := range j.options["input"] {
		members := SplitList(list)
		if whole, err := j.namespace.Resolve(list); list == "" || err == nil && exists(whole.Local) {
			members = []string{list}
		}
		for _, member := range members {
			input, err := j.namespace.Resolve(member)
			if err != nil {
				return fmt.Errorf("-input: %w", err)
			}
			j.inputs, j.Spec.Inputs = append(j.inputs, input), append(j.Spec.Inputs, input.Local)
		}
	}
	if len(j.inputs) == 0 {
		return errors.New("-input names no path; is a shell variable unset?")
	}
	if j.output, err = j.namespace.Resolve(j.options.first("output")); err != nil {
		return fmt.Errorf("-output: %w", err)
	}
	j.Spec.Output = j.output.Local
	return nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func (j *Job) setFiles() error {
	o, p, local := j.options, j.Spec.Properties, j.namespace.LocalFirst()
	members := func(lists ...string) []string {
		return strings.FieldsFunc(strings.Join(lists, ","), func(r rune) bool { return r == ',' })
	}
	for _, source := range []struct {
		uris      []string
		namespace Namespace
		archive   bool
	}{
		{slices.Concat(members(o["files"]...), members(p["tmpfiles"]), o["file"]), local, false},
		{slices.Concat(members(o["archives"]...), members(p["tmparchives"])), local, true},
		{slices.Concat(members(o["cacheFile"]...), members(p[propCacheFiles])), j.namespace, false},
		{slices.Concat(members(o["cacheArchive"]...), members(p[propCacheArchives])), j.namespace, true},
	} {
		for _, uri := range source.uris {
			file, err := shippedFile(source.namespace, uri)
			if err != nil {
				return err
			}
			if file.Archive = source.archive; !slices.Contains(j.Spec.Files, file) {
				j.Spec.Files = append(j.Spec.Files, file)
			}
		}
	}
	return nil
}

// shippedFile reads URI#NAME. Unlike Hadoop's other paths it may be percent-encoded.
func shippedFile(n Namespace, text string) (job.File, error) {
	uri, name, _ := strings.Cut(text, "#")
	readings := [][2]string{{text, ""}, {uri, name}}
	if decoded, err := url.PathUnescape(uri); err == nil {
		readings = append(readings, [2]string{decoded, name})
	}
	for _, reading := range readings {
		path, err := n.Resolve(reading[0])
		if err != nil {
			return job.File{}, fmt.Errorf("cannot ship %s: %w", text, err)
		}
		if name = reading[1]; name == "" {
			name = filepath.Base(path.Local)
		}
		if exists(path.Local) {
			return job.File{Path: path.Local, Name: name}, n.confineTree(path)
		}
	}
	return job.File{}, fmt.Errorf("cannot ship %s: it does not exist", uri)
}

func (j *Job) setFormats() error {
	o, p := j.options, j.Spec.Properties
	if o.Has("inputreader") {
		class, _, _ := strings.Cut(o.first("inputreader"), ",")
		return fmt.Errorf("hrun has no record reader %s: it runs no Java; its input formats are text, keyvalue, nline and sequencefile, "+
			"and -D textinputformat.record.delimiter=TEXT ends a record at any text", class)
	}
	for option, names := range map[string][]string{
		"inputformat": {job.PropInputFormat}, "outputformat": {job.PropOutputFormat}, "partitioner": {job.PropPartitioner},
		"io": {"stream.map.input", "stream.map.output", "stream.reduce.input", "stream.reduce.output"},
	} {
		for _, name := range names {
			if o.Has(option) {
				p[name] = o.first(option)
			}
		}
	}
	if strings.HasSuffix(p[job.PropOutputFormat], ".LazyOutputFormat") {
		p[job.PropOutputFormat], p[job.PropLazyOutput] = p[propLazyFormat], "true"
	}
	if o.Has("lazyOutput") {
		p[job.PropLazyOutput] = "true"
	}
	// Hadoop tells a wrong class from a missing input by its exit status.
	_, err := format.Plan(&job.Spec{Properties: p, Streaming: true})
	return err
}

func (j *Job) setEnvironment() {
	entries := j.options["cmdenv"]
	if list := j.Spec.Properties[propChildEnv]; list != "" {
		entries = slices.Concat(strings.Split(os.ExpandEnv(list), ","), entries)
	}
	for _, entry := range entries {
		if name, _, ok := strings.Cut(entry, "="); ok && name != "" {
			j.Spec.Env = append(j.Spec.Env, entry)
		} else {
			j.warn("the variable %q is ignored; write NAME=value", entry)
		}
	}
}

func (j *Job) reviewOptions() {
	for _, name := range slices.Sorted(maps.Keys(j.options)) {
		values := j.options[name]
		switch {
		case streamingOptions[name] == single && len(values) > 1:
			j.warn("-%s is given more than once; as in Hadoop, only the first counts: %s", name, values[0])
		case name == "mapdebug" || name == "reducedebug":
			j.warn("-%s is ignored; `hrun rerun` runs a failed task again", name)
		case name == "D" || name == "jobconf":
			for _, definition := range values {
				if !strings.Contains(definition, "=") {
					j.warn("-%s %s is ignored; write name=value", name, definition)
				}
			}
		}
	}
}
