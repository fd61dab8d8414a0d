package attempt

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hrun/hrun/internal/job"
)

// maxVariable is the size from which Linux refuses to start a program with a variable.
const maxVariable = 128 << 10

// partialVariables are set in some tasks only, and must not come from a task that submitted the job.
var partialVariables = []string{
	"HADOOP_WORK_OUTPUT_PATH", "mapreduce_task_output_dir", "mapred_work_output_dir", "HRUN_INPUT_INDEX",
	"mapreduce_map_input_file", "mapreduce_map_input_start", "mapreduce_map_input_length",
	"map_input_file", "map_input_start", "map_input_length",
}

// Variables are the task's own, as NAME=value: the job's properties, then what describes the task.
func Variables(d Description) []string {
	defaults := propertyVariables(d.Spec)
	if d.Spec.CPUs > 0 {
		defaults = append(defaults, "OMP_NUM_THREADS="+strconv.Itoa(d.Spec.CPUs))
	}
	defaults = slices.DeleteFunc(defaults, func(entry string) bool {
		_, explicit := lookupEnv(d.Spec.Env, nameOf(entry))
		return explicit
	})
	return slices.DeleteFunc(with(defaults, taskVariables(d)), func(entry string) bool {
		return len(entry) >= maxVariable || strings.Contains(entry, "\x00")
	})
}

func environment(d Description) []string {
	inherited := slices.DeleteFunc(slices.Clone(d.Environ), func(entry string) bool {
		return slices.Contains(partialVariables, nameOf(entry))
	})
	own := Variables(d)
	if dir, _ := lookupEnv(inherited, "TMPDIR"); dir == "" && d.Spec.Streaming {
		own = append(own, "TMPDIR=/tmp") // Hadoop always sets it, to Java's default.
	}
	if d.hasPrivateDir() {
		own = append(own, "PWD="+d.workDir())
	}
	return with(inherited, own)
}

func nameOf(entry string) string {
	name, _, _ := strings.Cut(entry, "=")
	return name
}

// with returns environ with more variables, which replace those of the same names.
func with(environ, more []string) []string {
	if len(more) == 0 {
		return environ
	}
	names := make(map[string]bool, len(more))
	for _, entry := range more {
		names[nameOf(entry)] = true
	}
	result := make([]string, 0, len(environ)+len(more))
	for _, entry := range environ {
		if !names[nameOf(entry)] {
			result = append(result, entry)
		}
	}
	return append(result, more...)
}

func taskVariables(d Description) []string {
	spec, index := d.Spec, d.ID.Task.Index
	variables := make([]string, 0, 40)
	set := func(value string, names ...string) {
		for _, name := range names {
			variables = append(variables, name+"="+value)
		}
	}
	scheme := ""
	if spec.Streaming {
		scheme = "file:"
		set("", "HADOOP_ROOT_LOGGER")
	}
	jobID := spec.HadoopID()
	taskID := fmt.Sprintf("%s_%c_%06d", strings.TrimPrefix(jobID, "job_"), d.ID.Task.Phase.String()[0], index)

	set(strconv.Itoa(index), "HADOOP_TASK_ID", "mapreduce_task_partition", "mapred_task_partition")
	set(strconv.FormatBool(d.ID.Task.Phase == job.Map), "mapreduce_task_ismap", "mapred_task_is_map")
	set(jobID, "mapreduce_job_id", "mapred_job_id")
	set("task_"+taskID, "mapreduce_task_id", "mapred_tip_id")
	set(fmt.Sprintf("attempt_%s_%d", taskID, d.ID.Number()), "mapreduce_task_attempt_id", "mapred_task_id")
	set(strconv.Itoa(spec.Maps), "mapreduce_job_maps", "mapred_map_tasks")
	set(strconv.Itoa(spec.Reducers), "mapreduce_job_reduces", "mapred_reduce_tasks")
	set(spec.Name, "mapreduce_job_name")
	set(spec.User, "mapreduce_job_user_name", "user_name")
	set(scheme+spec.Output, "mapreduce_output_fileoutputformat_outputdir")
	if len(spec.Inputs) <= maxListedInputs {
		set(scheme+strings.Join(spec.Inputs, ","+scheme), "mapreduce_input_fileinputformat_inputdir")
	}
	if d.OutputDir != "" {
		set(d.OutputDir, "HADOOP_WORK_OUTPUT_PATH")
		set(scheme+d.OutputDir, "mapreduce_task_output_dir", "mapred_work_output_dir")
	}
	if d.ID.Task.Phase == job.Map && len(d.Split.Chunks) > 0 {
		chunk := d.Split.Chunks[0]
		set(strconv.Itoa(chunk.Input), "HRUN_INPUT_INDEX")
		set(scheme+chunk.Path, "mapreduce_map_input_file", "map_input_file")
		set(strconv.FormatInt(chunk.Start, 10), "mapreduce_map_input_start", "map_input_start")
		set(strconv.FormatInt(chunk.Length, 10), "mapreduce_map_input_length", "map_input_length")
	}
	return variables
}

// maxListedInputs keeps a job with an input for each task from costing the square of their number.
const maxListedInputs = 1000

func propertyVariables(spec *job.Spec) []string {
	limit := valueLimit(spec.Properties.Read())
	var variables []string
	for _, name := range slices.Sorted(maps.Keys(spec.Properties)) {
		value := Expand(spec.Properties[name], spec.Properties)
		if limit >= 0 {
			value = value[:min(len(value), limit)]
		}
		variables = append(variables, strings.Map(variableRune, name)+"="+value)
	}
	return variables
}

func variableRune(r rune) rune {
	if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
		return r
	}
	return '_'
}

var reference = regexp.MustCompile(`\$\{[^${} ]+\}`)

// Expand replaces ${name} by that property, if it is set. As in Hadoop, it gives up after 20 replacements.
func Expand(value string, properties job.Properties) string {
	budget := 20
	for before := 0; before != budget && strings.Contains(value, "${"); {
		before = budget
		value = reference.ReplaceAllStringFunc(value, func(written string) string {
			if other, ok := properties[job.CurrentName(written[2:len(written)-1])]; ok && budget > 0 {
				budget--
				return other
			}
			return written
		})
	}
	return value
}
