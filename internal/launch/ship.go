package launch

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/vfs"
)

const maxShippedDepth = 64

// copyFiles keeps shipped files as they are now, whatever the user edits while the job runs.
func copyFiles(files []job.File, dir string) error {
	if len(files) == 0 {
		return nil
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	for i, file := range files {
		err := walkShipped(file.Path, ".", func(name string, info os.FileInfo) error {
			to := filepath.Join(dir, strconv.Itoa(i), name)
			if info.IsDir() {
				return os.Mkdir(to, 0o700)
			}
			source, err := os.Open(filepath.Join(file.Path, name))
			if err != nil {
				return err
			}
			return errors.Join(vfs.Write(vfs.OS{}, to, 0o700, source), source.Close())
		})
		if err != nil {
			return fmt.Errorf("cannot ship %s: %w", file.Path, err)
		}
	}
	return nil
}

// walkShipped visits root/name and all below it. It follows links, since what they point to may not exist
// on a node.
func walkShipped(root, name string, visit func(name string, info os.FileInfo) error) error {
	path := filepath.Join(root, name)
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return err
	case strings.Count(name, "/") > maxShippedDepth:
		return fmt.Errorf("%s lies over %d directories deep; is there a link to a directory above it?", path, maxShippedDepth)
	case info.Mode().IsRegular():
		return visit(name, info)
	case !info.IsDir():
		return fmt.Errorf("%s is not a file or a directory", path)
	}
	entries, err := os.ReadDir(path)
	if err == nil {
		err = visit(name, info)
	}
	for _, entry := range entries {
		if err == nil {
			err = walkShipped(root, filepath.Join(name, entry.Name()), visit)
		}
	}
	return err
}
