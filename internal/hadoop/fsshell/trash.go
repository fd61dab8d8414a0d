package fsshell

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/hrun/hrun/internal/commit"
	"github.com/hrun/hrun/internal/vfs"
)

// trashName is the directory that takes what may be the only copy of something.
const trashName = ".hrun-trash"

func inTrash(path string) bool { return strings.Contains(path+"/", "/"+trashName+"/") }

// remove spares a file that a script may take for its copy in HDFS, as in `-rm -r in` before `-put in in`.
func (s *shell) remove(it item, guessed bool) error {
	if !guessed || it.link || inTrash(it.Local) || s.isUntouchedOutput(it.Local) || s.total(it) == 0 {
		err := os.RemoveAll(it.Local)
		if err == nil {
			s.say(s.stdout, "Deleted %s", it.name)
		}
		return err
	}
	kept, err := moveToTrash(it, s.Dir)
	if err != nil { // The working directory may be read-only, or on another filesystem.
		kept, err = moveToTrash(it, filepath.Dir(it.Local))
	}
	if err != nil {
		// Not wrapped, since check would show the cause alone.
		return fmt.Errorf("it may be the only copy, and cannot be moved to %s (%s); to delete it, write file:%s", trashName, err.Error(), it.Local)
	}
	s.say(s.stdout, "Moved: '%s' to trash at: %s", it.name, kept)
	return nil
}

// isUntouchedOutput does not trust a _SUCCESS alone, which data that was fetched from a real HDFS has too.
func (s *shell) isUntouchedOutput(path string) bool {
	return commit.CheckOutput(vfs.OS{}, path, true) == nil && s.wroteHere(path)
}

// keep is a -get onto itself. It dates an output's files as a copy would, so that -rm no longer takes them for untouched.
func (s *shell) keep(it item) error {
	if !s.isUntouchedOutput(it.Local) && !s.isUntouchedOutput(filepath.Dir(it.Local)) {
		return nil
	}
	return filepath.WalkDir(it.Local, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || entry.Name() == successMark {
			return err
		}
		return os.Chtimes(path, time.Time{}, time.Now())
	})
}

func moveToTrash(it item, dir string) (string, error) {
	trash := filepath.Join(dir, trashName)
	made := os.MkdirAll(trash, 0o700)
	slot, err := os.MkdirTemp(trash, time.Now().Format("20060102-150405-"))
	if err != nil {
		return "", cmp.Or(made, err)
	}
	// Both go only if they stay empty.
	defer os.Remove(trash)
	defer os.Remove(slot)
	kept := filepath.Join(slot, base(it))
	return kept, os.Rename(it.Local, kept)
}
