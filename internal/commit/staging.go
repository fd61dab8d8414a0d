// Package commit turns the winning attempts of a job into its output, all at once or not at all.
//
// Attempts write in a hidden staging directory beside the output. The job ends with one write-once
// Outcome there, for which masters old and new and Ctrl-C compete. Anyone may carry it out, any number
// of times, even at once. Staging is renamed before it is removed or reused, and nothing here makes
// parent directories, so a process that has outlived its job finds no path to write to.
package commit

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/proc"
	"github.com/hrun/hrun/internal/vfs"
)

const (
	stagingMark = ".hrun-"
	trashSuffix = ".trash"
	// tasksPerShard keeps directories small enough for a metadata server.
	tasksPerShard = 1000
	// maxStem leaves room for the job's id within a file name's 255 bytes.
	maxStem = 200
)

// Staging is a job's staging directory.
type Staging struct {
	FS   vfs.FS
	Spec *job.Spec
}

// StagingPath names the staging directory of a job.
func StagingPath(output, jobID string) string {
	return filepath.Join(filepath.Dir(output), stagingPrefix(output)+jobID)
}

func stagingPrefix(output string) string {
	stem := filepath.Base(output)
	return "." + stem[:min(len(stem), maxStem)] + stagingMark
}

// FindJobs lists the jobs that have a staging directory beside output, oldest first.
func FindJobs(fsys vfs.FS, output string) ([]string, error) {
	entries, err := fsys.ReadDir(filepath.Dir(output))
	if vfs.Missing(err) {
		return nil, nil
	}
	var ids []string
	for _, entry := range entries {
		if id, ok := strings.CutPrefix(entry.Name(), stagingPrefix(output)); ok {
			ids = append(ids, strings.TrimSuffix(id, trashSuffix))
		}
	}
	return ids, err
}

// Create makes the staging directory. It inherits a setgid parent's group, or takes that of a directory
// which waits for the output, and hands it on.
func (s Staging) Create() error {
	if err := s.FS.Mkdir(s.Spec.Staging, 0o700); err != nil {
		return err
	}
	info, err := s.FS.Lstat(s.Spec.Output)
	if err != nil {
		return nil
	}
	stat, ok := info.Sys().(*syscall.Stat_t)
	if !ok || info.Mode()&fs.ModeSetgid == 0 && int(stat.Gid) == os.Getegid() {
		return nil
	}
	if os.Chown(s.Spec.Staging, -1, int(stat.Gid)) != nil {
		return nil // The user is not in that group.
	}
	return os.Chmod(s.Spec.Staging, fs.ModeSetgid|0o700)
}

// Inherit takes over the staging directory of an earlier job, with the attempts in it.
func (s Staging) Inherit(earlier *job.Spec) error {
	return rename(s.FS, earlier.Staging, s.Spec.Staging)
}

// Remove deletes the staging directory.
func (s Staging) Remove() error {
	trash := s.Spec.Staging + trashSuffix
	if err := rename(s.FS, s.Spec.Staging, trash); err != nil && !vfs.Missing(err) {
		return err
	}
	s.removeAttempts(trash)
	return s.FS.RemoveAll(trash)
}

// removeAttempts only saves time, as each of a million directories is a wait for the disk or the server.
// Whatever it fails at is met again by the removal of the whole.
func (s Staging) removeAttempts(trash string) {
	var removers errgroup.Group
	removers.SetLimit(moversAtOnce)
	shards, _ := s.FS.ReadDir(trash)
	for _, shard := range shards {
		if !shard.IsDir() || !strings.HasPrefix(shard.Name(), "maps-") && !strings.HasPrefix(shard.Name(), "reduces-") {
			continue
		}
		attempts, _ := s.FS.ReadDir(filepath.Join(trash, shard.Name()))
		for _, attempt := range attempts {
			removers.Go(func() error { return s.FS.RemoveAll(filepath.Join(trash, shard.Name(), attempt.Name())) })
		}
	}
	_ = removers.Wait()
}

// Remains says whether Remove has anything to do.
func (s Staging) Remains() bool {
	staged, _ := vfs.Exists(s.FS, s.Spec.Staging)
	trashed, _ := vfs.Exists(s.FS, s.Spec.Staging+trashSuffix)
	return staged || trashed
}

// AttemptPath is an attempt's directory or, for a map whose job has reducers, its saved output.
func (s Staging) AttemptPath(id job.AttemptID) string {
	shard := id.Task.Phase.String() + "s-" + strconv.Itoa(id.Task.Index/tasksPerShard)
	return filepath.Join(s.Spec.Staging, shard, id.String())
}

// MakeAttemptDir makes an attempt's directory.
func (s Staging) MakeAttemptDir(id job.AttemptID) (string, error) {
	dir := s.AttemptPath(id)
	return dir, s.inShard(dir, func() error { return s.mkdir(dir) })
}

// SaveMapOutput stores size bytes of a map's output.
func (s Staging) SaveMapOutput(id job.AttemptID, content io.Reader, size int64) error {
	path := s.AttemptPath(id)
	draft, rest := vfs.DraftOf(path), &io.LimitedReader{R: content, N: size}
	err := s.inShard(path, func() error { return vfs.Write(s.FS, draft, 0o600, rest) })
	if err == nil && rest.N > 0 {
		err = fmt.Errorf("the output of %s ended %d bytes early", id, rest.N)
	}
	if err == nil {
		err = rename(s.FS, draft, path)
	}
	if err != nil {
		return errors.Join(err, s.FS.RemoveAll(draft))
	}
	return s.FS.Sync(filepath.Dir(path))
}

// inShard runs create, making path's shard only if that proves necessary.
func (s Staging) inShard(path string, create func() error) error {
	if err := create(); !vfs.Missing(err) {
		return err
	}
	if err := vfs.EnsureDir(s.FS, filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return vfs.Await(s.FS, filepath.Dir(path), create)
}

func (s Staging) mkdir(path string) error {
	return proc.WithUmask(s.Spec.Umask, func() error { return s.FS.Mkdir(path, 0o777) })
}

// rename succeeds if from has become to, whoever did it and whatever the server replied.
func rename(fsys vfs.FS, from, to string) error {
	err := fsys.Rename(from, to)
	if err == nil {
		return nil
	}
	if remains, statErr := vfs.Exists(fsys, from); remains || statErr != nil {
		return err
	}
	if arrived, _ := vfs.Exists(fsys, to); arrived {
		return nil
	}
	return err
}
