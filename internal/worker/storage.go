package worker

import (
	"context"
	"fmt"
	"os"

	"github.com/hrun/hrun/internal/commit"
	"github.com/hrun/hrun/internal/format"
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/jobdir"
	"github.com/hrun/hrun/internal/vfs"
)

// Storage is how a node reaches a job's files: on a shared filesystem, or through the master.
type Storage interface {
	// Relayed says that the submitter's paths mean nothing on this node.
	Relayed() bool
	// Prepare checks that the job's files can be reached, and returns the directory of those it ships.
	Prepare(ctx context.Context, spec *job.Spec, scratch string) (string, error)
	// Open opens an input file or a saved map output.
	Open(ctx context.Context, spec *job.Spec, path string) (format.File, int64, error)
	// OutputDir makes the directory in which an attempt writes.
	OutputDir(spec *job.Spec, id job.AttemptID, scratch string) (string, error)
	// Deliver makes that directory durable in staging, and lists it.
	Deliver(ctx context.Context, spec *job.Spec, id job.AttemptID, dir string) ([]job.Entry, error)
	// Save copies a map's output to staging.
	Save(ctx context.Context, spec *job.Spec, id job.AttemptID, path string) error
}

// Shared is the Storage of a node that sees the submitter's files.
type Shared struct {
	FS   vfs.FS
	Home string
}

func (Shared) Relayed() bool { return false }

func (s Shared) Prepare(_ context.Context, spec *job.Spec, _ string) (string, error) {
	err := vfs.Await(s.FS, spec.Staging, func() error { _, err := s.FS.Lstat(spec.Staging); return err })
	if err != nil {
		return "", fmt.Errorf("it does not see the directory of the output %s (%w); use a shared filesystem, or --master here",
			spec.Output, err)
	}
	return jobdir.FilesPath(s.Home, spec.ID), nil
}

func (s Shared) Open(_ context.Context, _ *job.Spec, path string) (file format.File, size int64, err error) {
	err = vfs.Await(s.FS, path, func() (err error) {
		file, size, err = format.OpenLocal(path)
		return err
	})
	return file, size, err
}

func (s Shared) OutputDir(spec *job.Spec, id job.AttemptID, _ string) (string, error) {
	return commit.Staging{FS: s.FS, Spec: spec}.MakeAttemptDir(id)
}

func (s Shared) Deliver(_ context.Context, _ *job.Spec, _ job.AttemptID, dir string) ([]job.Entry, error) {
	return commit.Seal(s.FS, dir)
}

func (s Shared) Save(_ context.Context, spec *job.Spec, id job.AttemptID, path string) error {
	file, size, err := openSized(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return commit.Staging{FS: s.FS, Spec: spec}.SaveMapOutput(id, file, size)
}

func openSized(path string) (*os.File, int64, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, 0, err
	}
	file, err := os.Open(path)
	return file, info.Size(), err
}
