// Package runner makes a MapReduce job of a Go program. A program that calls [Main] has hrun's whole
// command line, and copies itself to the machines that it runs on:
//
//	go run ./myjob in out
//	go run ./myjob -c 10 -r 4 in out
//
// Every attempt at a task starts the program again, and runs it up to Main. So what comes before Main
// should be quick, and must build the same [Job] without looking at the arguments. Pass settings with
// -D, and read them with the Property method of [task.Context].
package runner

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"reflect"

	"github.com/hrun/hrun/internal/attempt"
	"github.com/hrun/hrun/internal/cli"
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/order"
	"github.com/hrun/hrun/task"
)

// OnePerCPU, as [Job.Goroutines], follows the job's --cpus.
const OnePerCPU = -1

// A Job is the code of a MapReduce job. Any field may be left out, and the command line may then supply
// that part, as in --reducer @sum. Name the fields that you set: later releases may add more.
type Job struct {
	// Mapper is the identity by default. Mapper and Reducer may also be a [task.SetupHook] and a
	// [task.CleanupHook].
	Mapper task.Mapper
	// Combiner shrinks a map's output before the shuffle. It runs any number of times over any part of
	// that output, its own included, each time between its Setup and Cleanup. A call gets the records
	// of one key, whatever Group says, and must keep that key.
	Combiner task.Reducer
	// Reducer is the identity by default. A job with a Mapper, but no Reducer and no way of
	// partitioning or sorting, is map-only unless -r is given.
	Reducer task.Reducer
	// Partitioner is Hadoop's hash of the key by default.
	Partitioner task.Partitioner

	// Compare orders keys as bytes.Compare does, which is the default.
	Compare func(a, b []byte) int
	// Group says whether key b goes to the call of Reduce that began with key a. By default it does if
	// they compare equal. The keys of a group must sort together and have the same partition.
	Group func(a, b []byte) bool

	// Goroutines is how many calls of Map may run at once in each task, or OnePerCPU. Above one, Map must
	// be safe for concurrent use. The output is the same as if the calls had run in turn.
	Goroutines int

	// Properties are defaults, which -D and the other flags override.
	Properties map[string]string
}

// Main obeys the command line in os.Args and exits with hrun's status. It does not return.
func Main(j Job) {
	if attempt.Serve(j.native()) {
		os.Exit(0)
	}
	os.Exit(cli.Main(cli.Options{Define: j.define}))
}

func (j Job) native() attempt.Native {
	native := attempt.Native{
		Mapper:   mapperProgram(j.Mapper, j.Goroutines),
		Combiner: reducerProgram(j.Combiner),
		Reducer:  reducerProgram(j.Reducer),
		Order:    order.Order{Compare: j.Compare, Group: j.Group},
	}
	if j.Partitioner != nil {
		native.Order.Partition = j.Partitioner.Partition
	}
	return native
}

// define adds the job to what the flags have said.
func (j Job) define(spec *job.Spec) error {
	if j.Goroutines < OnePerCPU {
		return fmt.Errorf("the job's Goroutines is %d; it must be a count or runner.OnePerCPU", j.Goroutines)
	}
	for name, value := range j.Properties {
		if _, given := spec.Properties[job.CurrentName(name)]; !given {
			spec.Properties.Set(name, value)
		}
	}
	if err := cmp.Or(j.refuseRivals(spec), checkHooks(j.Mapper), checkHooks(j.Combiner), checkHooks(j.Reducer)); err != nil {
		return err
	}
	path, err := os.Executable()
	if err != nil {
		return fmt.Errorf("this program cannot find its own file, which the tasks must run: %w", err)
	}
	self := job.Program{Kind: job.Go, Text: path}
	if j.Mapper != nil {
		spec.Mappers = []job.Program{self}
	}
	if j.Combiner != nil {
		spec.Combiner = self
	}
	spec.OwnPartitioner, spec.OwnOrder = j.Partitioner != nil, j.Compare != nil || j.Group != nil
	// Tasks run this binary only if it is one of the job's programs, so a job that sorts supplies an identity.
	sorts := spec.OwnPartitioner || spec.OwnOrder
	if j.Reducer != nil || sorts && spec.Reducer.Kind == job.Absent {
		spec.Reducer = self
	} else if sorts && j.Mapper == nil {
		spec.Mappers = append(spec.Mappers, self)
	}
	spec.Name = cmp.Or(spec.Name, filepath.Base(path))
	return nil
}

// refuseRivals fails if a flag names a part that the job has, since one of the two would be ignored.
func (j Job) refuseRivals(spec *job.Spec) error {
	p := spec.Properties
	for _, part := range []struct {
		field, flag string
		has, given  bool
	}{
		{"Mapper", "--mapper", j.Mapper != nil, len(spec.Mappers) > 0},
		{"Combiner", "--combiner", j.Combiner != nil, spec.Combiner.Kind != job.Absent},
		{"Reducer", "--reducer", j.Reducer != nil, spec.Reducer.Kind != job.Absent},
		{"Partitioner", "--partition-by", j.Partitioner != nil, p[job.PropPartitionOptions]+p[job.PropPartitioner] != ""},
		{"Compare", "--sort-by", j.Compare != nil, p[job.PropComparatorOptions]+p[job.PropComparator] != ""},
	} {
		if part.has && part.given {
			return fmt.Errorf("this job has its own %s; leave out %s", part.field, part.flag)
		}
	}
	return nil
}

// checkHooks fails if code has a Setup or Cleanup that would never be called, which the compiler does not notice.
func checkHooks(code any) error {
	if code == nil {
		return nil
	}
	withPointer := reflect.TypeOf(code)
	if withPointer.Kind() != reflect.Pointer {
		withPointer = reflect.PointerTo(withPointer)
	}
	const advice = "%T's %s would never be called; declare it as %[2]s(task.Context) error, and give the job a pointer if its receiver is one"
	_, setsUp := code.(task.SetupHook)
	if _, declared := withPointer.MethodByName("Setup"); declared && !setsUp {
		return fmt.Errorf(advice, code, "Setup")
	}
	_, cleansUp := code.(task.CleanupHook)
	if _, declared := withPointer.MethodByName("Cleanup"); declared && !cleansUp {
		return fmt.Errorf(advice, code, "Cleanup")
	}
	return nil
}
