package commit

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/proc"
	"github.com/hrun/hrun/internal/vfs"
)

// moversAtOnce hides the latency of a network filesystem.
const moversAtOnce = 8

// Publish carries out a successful outcome. It passes through three states, each entered by one rename:
// the assembly is filled and checked; it moves into a directory "checked", which then stays for good as
// proof of that; and it leaves from there to become the output.
func (s Staging) Publish(outcome *Outcome) error {
	checked := s.own("checked")
	result := filepath.Join(checked, "result")
	if done, err := vfs.Exists(s.FS, checked); err != nil {
		return err
	} else if !done {
		if err := s.assemble(outcome); err != nil {
			// Another process may have finished the assembly under our hands.
			if done, _ := vfs.Exists(s.FS, checked); !done {
				return err
			}
		}
	}
	if err := s.replaceOutput(result); err != nil {
		if published, _ := s.isPublished(); !published {
			return err
		}
	}
	return s.FS.Sync(filepath.Dir(s.Spec.Output))
}

// isPublished says whether the result has become the output.
func (s Staging) isPublished() (bool, error) {
	entries, err := s.FS.ReadDir(s.own("checked"))
	if vfs.Missing(err) {
		return false, nil
	}
	// Sorted by name, "result" would come before the file that keeps the directory from being replaced.
	return len(entries) > 0 && entries[0].Name() == sealName, err
}

const sealName = "seal"

func (s Staging) assemble(outcome *Outcome) error {
	assembly := s.own("assembly")
	result := filepath.Join(assembly, "result")
	if err := vfs.EnsureDir(s.FS, assembly, 0o700); err != nil {
		return err
	}
	dirs, err := s.makeDirs(result, outcome.Winners)
	if err != nil {
		return err
	}
	var movers errgroup.Group
	movers.SetLimit(moversAtOnce)
	for _, winner := range outcome.Winners {
		movers.Go(func() error { return s.move(winner, result) })
	}
	if err := movers.Wait(); err != nil {
		return err
	}
	if err := s.mark(result, outcome.Status.FailedTasks); err != nil {
		return err
	}
	if err := s.write(filepath.Join(assembly, sealName), ""); err != nil {
		return err
	}
	for _, dir := range append(dirs, assembly) {
		if err := s.FS.Sync(dir); err != nil {
			return err
		}
	}
	return rename(s.FS, assembly, s.own("checked"))
}

// makeDirs makes the result and the tasks' directories in it, merged by name, and lists them.
func (s Staging) makeDirs(result string, winners []Winner) ([]string, error) {
	dirs := []string{result}
	mode := fs.FileMode(0o777 &^ s.Spec.Umask)
	if info, err := s.FS.Lstat(s.Spec.Output); err == nil && info.IsDir() {
		mode = info.Mode().Perm() | 0o700 // Its owner may have made it to keep others out.
	}
	if err := proc.WithUmask(0, func() error { return vfs.EnsureDir(s.FS, result, mode) }); err != nil {
		return nil, err
	}
	made := map[string]bool{}
	for _, winner := range winners {
		for _, entry := range winner.Manifest {
			if !filepath.IsLocal(entry.Path) {
				return nil, fmt.Errorf("%s reported the path %q, which leaves its directory", winner.Attempt, entry.Path)
			}
			if !entry.Mode.IsDir() || made[entry.Path] {
				continue
			}
			made[entry.Path] = true
			dir := filepath.Join(result, entry.Path)
			dirs = append(dirs, dir)
			err := proc.WithUmask(0, func() error { return vfs.EnsureDir(s.FS, dir, entry.Mode.Perm()|0o700) })
			if err != nil {
				return nil, err
			}
		}
	}
	return dirs, nil
}

// move brings a winner's files into the result, and checks them against its manifest.
func (s Staging) move(winner Winner, result string) error {
	for _, entry := range winner.Manifest {
		if entry.Mode.IsDir() {
			continue
		}
		from, to := filepath.Join(s.AttemptPath(winner.Attempt), entry.Path), filepath.Join(result, entry.Path)
		var info fs.FileInfo
		err := vfs.Await(s.FS, from, func() (err error) {
			if err = rename(s.FS, from, to); err == nil {
				info, err = s.FS.Lstat(to)
			}
			if vfs.Missing(err) && !s.stillAssembling() {
				return errors.New("the assembly was taken over")
			}
			return err
		})
		if err != nil {
			return fmt.Errorf("collecting the output of %s: %w", winner.Attempt.Task, err)
		}
		if !matches(info, entry) {
			return fmt.Errorf("%s of %s has %d bytes, but had %d when the task ended", entry.Path, winner.Attempt.Task, info.Size(), entry.Size)
		}
	}
	return nil
}

func (s Staging) stillAssembling() bool {
	staged, _ := vfs.Exists(s.FS, s.Spec.Staging)
	checked, _ := vfs.Exists(s.FS, s.own("checked"))
	return staged && !checked
}

// mark writes _SUCCESS, or _FAILED with the tasks that are missing.
func (s Staging) mark(result string, failed []job.TaskFailure) error {
	if len(failed) == 0 {
		if !s.Spec.Properties.Read().Bool(job.PropMarkSuccess, true) {
			return nil
		}
		return s.write(filepath.Join(result, successMark), "")
	}
	var list strings.Builder
	for _, failure := range failed {
		fmt.Fprintf(&list, "%s\t%s\n", failure.Attempt.Task, failure.Failure.Message)
	}
	return s.write(filepath.Join(result, failedMark), list.String())
}

// write puts a whole file at path, whatever an earlier try left there.
func (s Staging) write(path, text string) error {
	draft := vfs.DraftOf(s.own("mark"))
	err := proc.WithUmask(s.Spec.Umask, func() error { return vfs.Write(s.FS, draft, 0o666, strings.NewReader(text)) })
	if err != nil {
		return err
	}
	return rename(s.FS, draft, path)
}

func (s Staging) replaceOutput(result string) error {
	if s.Spec.Overwrite {
		if err := s.setAsideOutput(); err != nil {
			return err
		}
	}
	err := s.FS.Rename(result, s.Spec.Output)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s was filled by something else while the job ran; the job's result is in %s", s.Spec.Output, result)
	}
	return err
}

// setAsideOutput moves an earlier output into staging. Afterwards "replaced" is never empty, so that a
// process that lags behind cannot move the new output there too.
func (s Staging) setAsideOutput() error {
	replaced := s.own("replaced")
	if done, err := vfs.Exists(s.FS, replaced); err != nil {
		return err
	} else if !done {
		if err := CheckOutput(s.FS, s.Spec.Output, true); err != nil {
			return err
		}
		if err := rename(s.FS, s.Spec.Output, replaced); err != nil && !vfs.Missing(err) && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return errors.Join(vfs.EnsureDir(s.FS, replaced, 0o700), vfs.EnsureDir(s.FS, filepath.Join(replaced, ".hrun"), 0o700))
}

// PutBack returns an earlier output that was set aside for a result which then could not be published.
func (s Staging) PutBack() error {
	replaced := s.own("replaced")
	if published, err := s.isPublished(); published || findMark(s.FS, replaced) == nil {
		return err
	}
	if err := errors.Join(s.FS.RemoveAll(filepath.Join(replaced, ".hrun")), rename(s.FS, replaced, s.Spec.Output)); err != nil {
		return fmt.Errorf("the earlier output is now in %s, so move it away before `hrun clean`: %w", replaced, err)
	}
	return nil
}

// Restore takes a winner's files back out of a result that could not be published, and says whether the
// attempt's directory then matches its manifest.
func (s Staging) Restore(winner Winner) bool {
	for _, entry := range winner.Manifest {
		path := filepath.Join(s.AttemptPath(winner.Attempt), entry.Path)
		info, err := s.FS.Lstat(path)
		for _, stage := range []string{"assembly", "checked"} {
			if vfs.Missing(err) && s.FS.Rename(filepath.Join(s.own(stage), "result", entry.Path), path) == nil {
				info, err = s.FS.Lstat(path)
			}
		}
		if err != nil || !matches(info, entry) {
			return false
		}
	}
	return true
}

func matches(info fs.FileInfo, entry job.Entry) bool {
	return info.Mode().Type() == entry.Mode.Type() && (!info.Mode().IsRegular() || info.Size() == entry.Size)
}
