package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/hrun/hrun/internal/builtin"
	"github.com/hrun/hrun/internal/config"
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/launch"
	"github.com/hrun/hrun/internal/order"
)

// jobFlags say what a job does. Most are short for properties, and win over -D.
type jobFlags struct {
	spec    job.Spec
	defined job.Properties // by -D
	// mapperAt holds how many arguments came before each --mapper.
	mapperAt []int
}

func (j *jobFlags) addTo(flags *pflag.FlagSet) {
	spec := &j.spec
	spec.Properties, j.defined = job.Properties{}, job.Properties{}
	flags.Func("mapper", "the mapper: a shell `COMMAND` or a built-in such as @tokencount; repeat to chain", func(text string) error {
		spec.Mappers, j.mapperAt = append(spec.Mappers, job.Program{}), append(j.mapperAt, flags.NArg())
		return setProgram(&spec.Mappers[len(spec.Mappers)-1])(text)
	})
	flags.Func("combiner", "the combiner, a `COMMAND` or built-in", setProgram(&spec.Combiner))
	flags.Func("reducer", "the reducer, a `COMMAND` or built-in such as @sum", setProgram(&spec.Reducer))
	flags.FuncP("reducers", "r", "`N` reducers (default 1; none for a mapper alone)", j.property(count(0), job.PropReducers))
	flags.FuncP("define", "D", "set a Hadoop property, as `NAME=VALUE`", func(text string) error {
		name, value, ok := strings.Cut(text, "=")
		if !ok || name == "" {
			return errors.New("write -D name=value")
		}
		j.defined.Set(name, value)
		return nil
	})
	flags.Func("name", "the job's `NAME`", j.property(verbatim, job.PropName))

	flags.Func("input-format", "`FORMAT`: text, keyvalue, nline, sequencefile or a Hadoop class", j.property(verbatim, job.PropInputFormat))
	flags.Func("split-size", "input per map, a `SIZE` (default 32M)", j.property(size, job.PropSplitSize))
	flags.Func("maps", "about `N` maps", j.property(count(1), job.PropMaps))
	flags.BoolFunc("no-split", "one map per file", j.property(verbatim, job.PropNoSplit))
	flags.Func("record-lines", "split only between records of `N` lines (4 for FASTQ)", j.property(count(1), job.PropRecordLines))
	flags.BoolFunc("header", "give every map its file's first line (CSV)", j.property(verbatim, job.PropHeader))
	flags.BoolFunc("recursive", "read subdirectories of the inputs", j.property(verbatim, job.PropRecursive))

	flags.Func("partition-by", "partition by the key's `FIELDS`, as in -k1,1", j.property(keyFields, job.PropPartitionOptions))
	flags.Func("sort-by", "sort by the key's `FIELDS`, as in '-k1,1 -k2,2nr'", j.property(keyFields, job.PropComparatorOptions))
	flags.BoolFunc("total-order", "the part files, joined in order, are sorted", j.property(verbatim, job.PropTotalOrder))
	flags.Func("output-format", "`FORMAT`: text or sequencefile", j.property(verbatim, job.PropOutputFormat))
	flags.Func("compress", "compress the output with `CODEC`: gzip, zstd, bzip2, ...", func(codec string) error {
		spec.Properties[job.PropCompress], spec.Properties[job.PropCodec] = "true", codec
		return nil
	})
	flags.BoolVar(&spec.Overwrite, "overwrite", false, "replace an earlier job's output")

	flags.Func("file", "ship `PATH[#NAME]` to the tasks' working directory", j.addFile)
	flags.Func("env", "set a variable for the tasks, as `NAME=VALUE`", func(text string) error {
		if name, _, ok := strings.Cut(text, "="); !ok || name == "" {
			return errors.New("write --env NAME=value")
		}
		spec.Env = append(spec.Env, text)
		return nil
	})
	flags.StringSliceVar(&spec.CopyEnv, "copy-env", nil, "carry the variable `NAME` to a -jt cluster")

	flags.Func("task-timeout", "fail a task that makes no progress for `DURATION` (default 10m; 0 is never)", j.property(milliseconds, job.PropTimeout))
	flags.Func("attempts", "try each task `N` times (default 4)", j.property(count(1), job.PropMapAttempts, job.PropReduceAttempts))
	flags.BoolVar(&spec.KeepGoing, "keep-going", false, "finish the other tasks before failing")
	flags.Var(parsedBy(&spec.MaxFailures, atLeast(0)), "max-failures", "publish the output without up to `N` failed tasks")
}

func setProgram(program *job.Program) func(string) error {
	return func(text string) error {
		switch {
		case strings.TrimSpace(text) == "":
			return errors.New("it is empty; is a shell variable unset?")
		case program.Kind != job.Absent:
			return errors.New("it is given twice; join commands with | instead")
		case builtin.Names(text):
			*program = job.Program{Kind: job.Builtin, Text: text}
		default:
			*program = job.Program{Kind: job.Command, Text: text}
		}
		return nil
	}
}

func (j *jobFlags) property(convert func(string) (string, error), names ...string) func(string) error {
	return func(text string) error {
		value, err := convert(text)
		for _, name := range names {
			j.spec.Properties[name] = value
		}
		return err
	}
}

func verbatim(text string) (string, error) { return text, nil }

func keyFields(text string) (string, error) { return text, order.CheckOptions(text) }

func count(least int) func(string) (string, error) {
	return func(text string) (string, error) {
		n, err := atLeast(least)(text)
		return strconv.Itoa(n), err
	}
}

func size(text string) (string, error) {
	bytes, err := config.ParseSize(text)
	return strconv.FormatInt(bytes, 10), err
}

func milliseconds(text string) (string, error) {
	d, err := config.ParseDuration(text)
	return strconv.FormatInt(d.Milliseconds(), 10), err
}

func (j *jobFlags) addFile(text string) error {
	path, name := text, ""
	if _, err := os.Stat(text); err != nil { // A # in the name of a file that exists is part of that name.
		if at := strings.LastIndexByte(text, '#'); at >= 0 {
			path, name = text[:at], text[at+1:]
		}
	}
	if name == "" {
		absolute, err := filepath.Abs(path)
		if err != nil {
			return err
		}
		name = filepath.Base(absolute)
	}
	if path == "" || !filepath.IsLocal(name) {
		return fmt.Errorf("write PATH or PATH#NAME, with a name inside the working directory")
	}
	j.spec.Files = append(j.spec.Files, job.File{Path: path, Name: filepath.Clean(name)})
	return nil
}

// describe returns the job for INPUT... OUTPUT.
func (j *jobFlags) describe(args []string) (job.Spec, error) {
	spec := j.spec
	if len(args) < 2 {
		return spec, launch.Wrong("a job needs an input and an output, as in `hrun in out`; see `hrun --help`")
	}
	if len(j.mapperAt) > 1 && j.mapperAt[0] != j.mapperAt[len(j.mapperAt)-1] {
		return spec, launch.Wrong("an input stands between two --mapper flags, but repeated mappers form a chain that reads all inputs; " +
			"for a join, use one mapper that looks at HRUN_INPUT_INDEX, as examples/join does")
	}
	for name, value := range j.defined {
		if _, flagged := spec.Properties[name]; !flagged {
			spec.Properties[name] = value
		}
	}
	var err error
	spec.Inputs, spec.Output = args[:len(args)-1], args[len(args)-1]
	if spec.Dir, err = os.Getwd(); err != nil {
		return spec, launch.Wrong("the current directory is gone: %w", err)
	}
	return spec, nil
}
