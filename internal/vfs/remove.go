package vfs

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// RemoveAll also removes read-only directories, such as tasks make by copying reference data.
func (OS) RemoveAll(path string) error {
	if err := os.RemoveAll(path); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	_ = filepath.WalkDir(path, func(dir string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(dir, 0o700) // The second try reports what is still in the way.
		}
		return nil
	})
	return os.RemoveAll(path)
}
