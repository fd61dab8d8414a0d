package main

import (
	"bytes"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/hrun/hrun/internal/cluster"
	"github.com/hrun/hrun/internal/codec"
	"github.com/hrun/hrun/internal/commit"
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/journal"
	"github.com/hrun/hrun/internal/vfs"
	"github.com/hrun/hrun/scheduler"
)

// Each directory of testdata/stored is what one format version left in sampleDir after this job's second
// reducer had failed. The keys in it are those of a cluster that is gone.
const (
	sampleDir = "/tmp/sample"
	sampleJob = "-r 2 --file reduce.sh --env A=b --reducer ./reduce.sh in out"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func glob(t *testing.T, pattern string) []string {
	t.Helper()
	paths, _ := filepath.Glob(pattern)
	if len(paths) == 0 {
		t.Fatalf("nothing matches %s", pattern)
	}
	return paths
}

func TestNoStoredFieldIsForgotten(t *testing.T) {
	for pattern, kind := range map[string]any{
		"home/jobs/*/plan": job.Plan{}, "home/jobs/*/splits": []job.Split{}, "home/jobs/*/status": job.Status{},
		"home/jobs/*/end/record": job.Status{}, "home/jobs/*/journal.1": journal.Entry{}, "home/jobs/*/log.1": journal.Log{},
		"home/clusters/*/ticket": cluster.Ticket{}, "home/clusters/*/master.1/record": cluster.Master{},
		"home/clusters/*/beat.1": cluster.Beat{}, "home/clusters/*/submission.1/granted": scheduler.Submission{},
		".out.hrun-*/outcome.*/record": commit.Outcome{},
	} {
		for _, path := range glob(t, "testdata/stored/*/"+pattern) {
			data, err := os.ReadFile(path)
			check(t, err)
			frames := bytes.NewReader(data)
			_, err = codec.ReadFrame(frames, len(data), new(any)) // The version.
			check(t, err)
			for frames.Len() > 0 {
				var stored, kept any
				typed := reflect.New(reflect.TypeOf(kind)).Interface()
				start := frames.Size() - int64(frames.Len())
				_, err := codec.ReadFrame(io.NewSectionReader(frames, start, frames.Size()), len(data), &stored)
				_, typedErr := codec.ReadFrame(frames, len(data), typed)
				check(t, errors.Join(err, typedErr, codec.Unmarshal(codec.Marshal(typed), &kept)))
				if !covers(kept, stored) {
					t.Errorf("%s holds\n%v\nwhich is read as\n%v", path, stored, kept)
				}
			}
		}
	}
}

// covers says whether whole has all that part has.
func covers(whole, part any) bool {
	switch part := part.(type) {
	case map[any]any:
		whole, _ := whole.(map[any]any)
		for key, value := range part {
			if !covers(whole[key], value) {
				return false
			}
		}
	case []any:
		whole, _ := whole.([]any)
		for i, value := range part {
			if i >= len(whole) || !covers(whole[i], value) {
				return false
			}
		}
	default:
		return reflect.DeepEqual(whole, part)
	}
	return true
}

// unpack copies a sample, and makes its job believe that it ran in the copy.
func unpack(t *testing.T, sample string) (dir string, hrun func(args string) (string, error)) {
	dir = t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS(sample)))
	move := func(path *string) { *path = strings.Replace(*path, sampleDir, dir, 1) }
	stored := glob(t, dir+"/home/jobs/*")[0]
	plan, err := vfs.Load[job.Plan](vfs.OS{}, stored+"/plan")
	check(t, err)
	splits, err := vfs.Load[[]job.Split](vfs.OS{}, stored+"/splits")
	check(t, err)
	for _, path := range []*string{&plan.Spec.Dir, &plan.Spec.Output, &plan.Spec.Staging, &plan.Spec.Inputs[0], &plan.Spec.Files[0].Path} {
		move(path)
	}
	for _, split := range *splits {
		chunk := &split.Chunks[0]
		move(&chunk.Path)
		check(t, os.Chtimes(chunk.Path, time.Time{}, time.Unix(0, chunk.ModTime)))
	}
	check(t, errors.Join(vfs.Store(vfs.OS{}, stored+"/plan", plan), vfs.Store(vfs.OS{}, stored+"/splits", splits)))
	return dir, func(args string) (string, error) {
		command := exec.Command("hrun", strings.Fields(args)...)
		command.Dir, command.Env = dir, append(os.Environ(), "HRUN_HOME="+dir+"/home")
		output, err := command.CombinedOutput()
		return string(output), err
	}
}

func TestAStoredJobOfEachVersionIsShownAndResumed(t *testing.T) {
	for _, sample := range glob(t, "testdata/stored/*") {
		dir, hrun := unpack(t, sample)
		check(t, os.WriteFile(dir+"/reduce.sh", []byte("#!/bin/sh\ncat\n"), 0o755))
		for _, step := range []struct{ args, want string }{
			{"status", "exited with status 1"},
			{"logs --failed", "reducer 1"},
			{"--resume=keep " + sampleJob, "keeping 2 of 2 maps and 1 of 2 reducers"},
			{"cat out", "a\t1\na\t3\nb\t2\n"},
		} {
			if output, err := hrun(step.args); !strings.Contains(output, step.want) {
				t.Errorf("%s: hrun %s lacks %q: %v\n%s", sample, step.args, step.want, err, output)
			}
		}
	}
}

func TestANewerFormatIsRefusedByName(t *testing.T) {
	for file, args := range map[string]string{"jobs/*/plan": "status", "clusters/*/ticket": "cluster stop 1d5f5d90"} {
		dir, hrun := unpack(t, "testdata/stored/v1")
		check(t, os.WriteFile(glob(t, dir+"/home/"+file)[0], codec.AppendFrame(nil, 99), 0o600))
		if output, err := hrun(args); err == nil || !strings.Contains(output, "format version 99") {
			t.Errorf("hrun %s: %v\n%s", args, err, output)
		}
	}
}
