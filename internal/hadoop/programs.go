package hadoop

import (
	"archive/zip"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hrun/hrun/internal/builtin"
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/program"
)

func (j *Job) setPrograms() (err error) {
	o, spec := j.options, &j.Spec
	if o.Has("numReduceTasks") {
		spec.Properties[job.PropReducers] = o.first("numReduceTasks")
	}
	mapper, err := j.program(program.Mapper)
	if err != nil {
		return err
	} else if mapper.Kind != job.Absent {
		spec.Mappers = []job.Program{mapper}
	}
	if o.first("reducer") == "NONE" {
		spec.Properties[job.PropReducers] = "0"
	}
	if strings.TrimSpace(spec.Properties[job.PropReducers]) == "0" {
		return nil // Hadoop never looks at the other programs then.
	}
	if spec.Reducer, err = j.program(program.Reducer); err != nil || strings.EqualFold(spec.Reducer.Text, aggregate) {
		return err // The aggregate reducer is its own combiner.
	}
	spec.Combiner, err = j.program(program.Combiner)
	return err
}

const aggregate = "aggregate"

// classPattern leaves out scripts such as map.R.
var classPattern = regexp.MustCompile(`^([a-z_]\w*\.)+[A-Z][\w$]{2,}$|^[A-Z][\w$]*(Mapper|Combiner|Reducer)$`)

func (j *Job) program(role program.Role) (job.Program, error) {
	text := j.options.first(string(role))
	switch {
	case !j.options.Has(string(role)):
		return job.Program{}, nil
	case strings.TrimSpace(text) == "":
		return job.Program{}, fmt.Errorf("-%s is empty; is a shell variable unset?", role)
	case strings.EqualFold(text, aggregate) && role == program.Mapper:
	case builtin.Names(text):
		return job.Program{Kind: job.Builtin, Text: text}, nil
	case classPattern.MatchString(text) && !j.isProgram(text):
		_, err := builtin.Lookup(&j.Spec, role, text)
		return job.Program{}, fmt.Errorf("-%s: hrun runs no Java, and %w", role, err)
	}
	return job.Program{Kind: job.Command, Text: j.rewrite(text)}, nil
}

func (j *Job) isProgram(name string) bool {
	_, err := exec.LookPath(name)
	return err == nil || exists(filepath.Join(j.Spec.Dir, name)) ||
		slices.ContainsFunc(j.Spec.Files, func(file job.File) bool { return file.Name == name })
}

// rewrite makes a command that begins with the path of a -file file run the shipped copy.
func (j *Job) rewrite(command string) string {
	first, _, _ := strings.Cut(command, " ")
	local := j.namespace.LocalFirst()
	written, err := local.Resolve(first)
	for _, text := range j.options["file"] {
		if file, _ := shippedFile(local, text); err == nil && Physical(file.Path) == Physical(written.Local) {
			return file.Name + command[len(first):]
		}
	}
	return command
}

// StreamingArgs returns the options in `hadoop jar JAR ARGS`, and refuses a jar that is not Streaming. The
// jar need not exist, since a script may name one of an installation that is gone.
func StreamingArgs(jar string, args []string) ([]string, error) {
	const streamingPackage = "org.apache.hadoop.streaming."
	if len(args) > 0 && slices.Contains([]string{"streamjob", streamingPackage + "HadoopStreaming", streamingPackage + "StreamJob"}, args[0]) {
		args = args[1:]
	}
	foreign := ""
	if len(args) > 0 && optionName(args[0]) == "" {
		foreign = args[0] + " in " + jar
	} else if classes, err := zip.OpenReader(jar); err == nil {
		defer classes.Close()
		isStreaming := func(f *zip.File) bool { return strings.HasPrefix(f.Name, "org/apache/hadoop/streaming/") }
		if !slices.ContainsFunc(classes.File, isStreaming) {
			foreign = jar
		}
	}
	if foreign == "" {
		return args, nil
	}
	return nil, fmt.Errorf("%s is not a Streaming job, and hrun runs no Java; write it as commands, or with the built-ins "+
		"@identity, @inverse, @regex, @tokencount, @fieldsel, @sum and @aggregate", foreign)
}
