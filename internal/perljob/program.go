// Package perljob runs Hadoop::Runner scripts: it turns what a script's run describes into a job, and
// runs the script as that job's programs.
package perljob

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"

	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/program"
	"github.com/hrun/hrun/internal/record"
)

const (
	propInterpreter    = "hrun.perl.interpreter"
	propFingerprint    = "hrun.perl.fingerprint" // of the programs' state, so that --resume notices another
	propClassPrefix    = "hrun.perl.class."      // and a role
	propReplaceInvalid = "hrun.perl.replace.invalid.utf8"

	defaultInterpreter = "perl"
	partitionerRole    = "partitioner"
)

var roles = []string{string(program.Mapper), string(program.Combiner), string(program.Reducer), partitionerRole}

// Properties are those that this package sets or honours.
var Properties = []string{
	propInterpreter, propFingerprint, propReplaceInvalid, PropHadoopPrefix, propClassPrefix + roles[0],
	propClassPrefix + roles[1], propClassPrefix + roles[2], propClassPrefix + roles[3],
}

// Program runs the object that script gives to its first Hadoop::Runner for the task's role.
func Program(script string) program.Func {
	return func(ctx context.Context, task program.Task, in record.Reader, out record.Writer) error {
		spec := task.Spec()
		properties := spec.Properties.Read()
		feeder := feeder{lenient: properties.Bool(propReplaceInvalid, false)}
		if task.Role() != program.Mapper {
			feeder.sameGroup = task.SameGroup
		}
		drainer := drainer{task: task, out: out, maxRecord: properties.MaxRecord()}
		if err := properties.Err(); err != nil {
			return err
		}
		args, variable := withLibrary(interpreter(spec), "require Hadoop::Runner::Task; Hadoop::Runner::Task->start_from_hrun",
			script, entryPoint(task))
		err := task.Exec(ctx, program.Process{
			Args: args,
			Env:  []string{variable},
			Name: filepath.Base(script),
			Feed: func(stdin io.Writer) error {
				feeder.w = stdin
				return feeder.feed(settings(task), in)
			},
			Drain: drainer.drain,
		})
		if err == nil && !drainer.finished {
			return &job.Failure{Cause: job.ProgramError, Message: fmt.Sprintf(
				"the %s %s exited before its work was done; a task must reach the script's first run, and not call exit",
				task.Role(), filepath.Base(script))}
		}
		return err
	}
}

// interpreter is the perl that submitted the job, or on a node without it, the one on PATH.
func interpreter(spec *job.Spec) string {
	path := spec.Properties.Read().String(propInterpreter, defaultInterpreter)
	if _, err := os.Stat(path); filepath.IsAbs(path) && errors.Is(err, os.ErrNotExist) {
		return defaultInterpreter
	}
	return path
}

func entryPoint(task program.Task) []string {
	switch task.Role() {
	case program.Mapper:
		return []string{"--map", strconv.Itoa(task.Spec().Reducers)}
	case program.Combiner:
		return []string{"--combine"}
	default:
		return []string{"--reduce"}
	}
}

// settings are names and values in turn, for Hadoop::Runner::Task.
func settings(task program.Task) []string {
	spec := task.Spec()
	var fields []string
	add := func(name string, values ...string) {
		for _, value := range values {
			fields = append(fields, name, value)
		}
	}
	add("role", string(task.Role()))
	add("argument", spec.Script.Args...)
	add("include", spec.Script.Include...)
	add("variable", spec.Script.Changed...)
	if spec.Script.Dir != "" && len(spec.Files) == 0 {
		add("directory", spec.Script.Dir)
	}
	// The script's first job may have a partitioner that this one lacks.
	if spec.OwnPartitioner {
		add("partitions", strconv.Itoa(spec.Reducers))
	} else {
		add("partitions", "1")
	}
	for _, role := range roles {
		if class := spec.Properties[propClassPrefix+role]; class != "" {
			add("class", role, class)
		}
	}
	return fields
}
