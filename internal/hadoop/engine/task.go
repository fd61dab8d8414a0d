package engine

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hrun/hrun/env"
	"github.com/hrun/hrun/internal/attempt"
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/order"
	"github.com/hrun/hrun/internal/proc"
	"github.com/hrun/hrun/internal/program"
	"github.com/hrun/hrun/internal/vfs"
)

// TaskVerb follows `hrun hadoop` when Hadoop starts hrun as a task's program.
const TaskVerb = "task"

const bufferSize = 128 << 10

// RunTask is the wrapper: it runs the programs of one role between its standard input and output.
func RunTask(ctx context.Context, args []string) error {
	file, err := vfs.Load[taskFile](vfs.OS{}, filepath.Join(bundleName, taskFileName))
	if err != nil || len(args) != 1 {
		return errors.Join(errors.New("only a Hadoop task of `hrun --engine hadoop` runs this command"), err)
	}
	scratch, err := os.MkdirTemp("", "hrun-task-")
	if err == nil {
		scratch, err = filepath.Abs(scratch)
	}
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	processes, err := proc.NewSupervisor(scratch)
	if err != nil {
		return err
	}
	defer processes.Close()
	w := &wrapper{taskFile: file, role: program.Role(args[0]), scratch: scratch, processes: processes}
	return w.run(ctx)
}

type wrapper struct {
	*taskFile
	role      program.Role
	scratch   string
	processes *proc.Supervisor
}

func (w *wrapper) run(ctx context.Context) error {
	d, rank, err := w.describe()
	if err != nil {
		return err
	}
	stdin, stdout := bufio.NewReaderSize(os.Stdin, bufferSize), bufio.NewWriterSize(os.Stdout, bufferSize)
	stage := attempt.Stage{Role: w.role, In: newInputReader(d.Spec, stdin)}
	if stage.Order, err = order.New(d.Spec.Properties); err != nil {
		return err
	}
	sorted := &shuffleReader{in: stdin, order: stage.Order}
	out := &shuffleWriter{out: stdout, order: stage.Order, partitions: d.Spec.Reducers, rank: rank}
	if w.role != program.Mapper {
		stage.In, out.source = sorted, sorted
	}
	if d.OutputDir == "" {
		stage.Out = out
	}

	monitor := attempt.NewForwardingMonitor(os.Stderr)
	defer relayStatus(monitor)()
	var counters job.Counters
	runStage := func() error {
		defer os.RemoveAll(d.Scratch)
		result := attempt.RunStage(ctx, d, stage, attempt.Node{Processes: w.processes}, monitor)
		if counters.Add(&result.Counters, 1); result.Failure != nil {
			return result.Failure
		}
		return out.flush()
	}
	if w.role == program.Combiner {
		err = eachPartition(sorted, runStage)
	} else {
		err = runStage()
	}
	if err != nil {
		return err
	}
	// Hadoop fails a task that leaves input unread, as head does.
	if _, err := io.Copy(io.Discard, stdin); err != nil {
		return err
	}
	if w.role == program.Reducer {
		counters.Framework[job.ReduceInputGroups] = sorted.groups
	}
	reportCounters(&counters)
	return w.upload(ctx, d.OutputDir)
}

// eachPartition keeps a combiner's output in the partition of its input, also if it is given several at once.
func eachPartition(sorted *shuffleReader, run func() error) error {
	for {
		if err := sorted.nextPartition(); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := run(); err != nil {
			return err
		}
	}
}

func (w *wrapper) describe() (d attempt.Description, rank []byte, err error) {
	spec := &w.Spec
	d = attempt.Description{Spec: spec, Scratch: filepath.Join(w.scratch, "attempt"), Relayed: true}
	d.Environ = env.Build(nil, nil, slices.Concat(os.Environ(), spec.Env))
	if d.Shipped, err = filepath.Abs(filepath.Join(bundleName, filesName)); err != nil {
		return d, nil, err
	}
	if d.ID.Task.Index, err = strconv.Atoi(os.Getenv("mapreduce_task_partition")); err != nil {
		return d, nil, errors.New("the variable mapreduce_task_partition is not set; --engine hadoop needs Hadoop 2 or later")
	}
	id := os.Getenv("mapreduce_task_attempt_id")
	d.ID.Try, _ = strconv.Atoi(id[strings.LastIndexByte(id, '_')+1:])
	spec.Maps, _ = strconv.Atoi(os.Getenv("mapreduce_job_maps"))
	if os.Getenv("mapreduce_task_ismap") == "true" {
		var chunk job.Chunk
		chunk, rank = currentChunk()
		d.Split.Chunks = []job.Chunk{chunk}
	} else {
		d.ID.Task.Phase = job.Reduce
	}
	if w.role == program.Reducer || spec.Reducers == 0 {
		d.OutputDir = filepath.Join(w.scratch, "output")
		err = os.Mkdir(d.OutputDir, 0o700)
	}
	return d, rank, err
}

// relayStatus passes the programs' status on to Hadoop until stop is called.
func relayStatus(monitor *attempt.Monitor) (stop func()) {
	stopped, done := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		for shown := ""; ; {
			select {
			case <-stopped:
				return
			case <-time.After(time.Second):
			}
			if status := monitor.Status(); status != shown {
				shown = status
				fmt.Fprintf(os.Stderr, "\nreporter:status:%s\n", oneLine.Replace(status))
			}
		}
	}()
	return func() {
		close(stopped)
		<-done
	}
}

var (
	oneLine = strings.NewReplacer("\n", " ", "\r", " ")
	// oneField keeps a name from breaking a reporter: line.
	oneField = strings.NewReplacer("\n", " ", "\r", " ", ",", ";")
)

// wrapperGroup holds the framework's counters that Hadoop cannot know.
const wrapperGroup = "hrun-wrapper"

func reportCounters(counters *job.Counters) {
	groups := counters.User
	for _, framework := range (&job.Counters{Framework: counters.Framework}).Named() {
		for name, amount := range framework {
			if amount != 0 {
				groups.Add(wrapperGroup, name, amount)
			}
		}
	}
	var lines strings.Builder
	for group, names := range groups {
		for name, amount := range names {
			fmt.Fprintf(&lines, "reporter:counter:%s,%s,%d\n", oneField.Replace(group), oneField.Replace(name), amount)
		}
	}
	if lines.Len() > 0 {
		fmt.Fprint(os.Stderr, "\n", &lines) // A program may have left half a line.
	}
}

// upload puts the part file and side files where Hadoop commits them from, which may be in HDFS.
func (w *wrapper) upload(ctx context.Context, dir string) error {
	if dir == "" {
		return nil
	}
	entries, err := os.ReadDir(dir)
	if err != nil || len(entries) == 0 {
		return err
	}
	// The nodes may have Hadoop in another place than the submitter has.
	command, err := exec.LookPath(w.Hadoop)
	if err != nil {
		command = "hadoop"
		if home := cmp.Or(os.Getenv("HADOOP_HOME"), os.Getenv("HADOOP_COMMON_HOME")); home != "" {
			command = filepath.Join(home, "bin", "hadoop")
		}
	}
	target := os.Getenv("mapreduce_task_output_dir")
	calls := [][]string{{"fs", "-mkdir", "-p", target}}
	for batch := range slices.Chunk(entries, 1000) {
		call := []string{"fs", "-put"}
		for _, entry := range batch {
			call = append(call, "./"+entry.Name())
		}
		calls = append(calls, append(call, target))
	}
	for _, call := range calls {
		fs := exec.CommandContext(ctx, command, call...)
		fs.Dir, fs.Stdout, fs.Stderr = dir, os.Stderr, os.Stderr
		if err := fs.Run(); err != nil {
			return fmt.Errorf("cannot put the task's output in %s with `%s fs`: %w", target, command, err)
		}
	}
	return nil
}
