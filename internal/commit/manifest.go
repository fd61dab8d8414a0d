package commit

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/vfs"
)

// Seal makes an attempt's directory durable and lists what it holds.
func Seal(fsys vfs.FS, dir string) ([]job.Entry, error) { return Manifest(fsys, dir, fsys.Sync) }

// makeMovable mends what would not survive the move into the output: a read-only directory, out of which
// nothing can be renamed, and a link that names the attempt's directory.
func makeMovable(dir string, entry job.Entry) error {
	path := filepath.Join(dir, entry.Path)
	if entry.Mode.IsDir() && entry.Mode.Perm()&0o700 != 0o700 {
		return os.Chmod(path, entry.Mode|0o700)
	}
	if entry.Mode.Type() != fs.ModeSymlink {
		return nil
	}
	target, err := os.Readlink(path)
	if inside, relErr := filepath.Rel(dir, target); err != nil || relErr != nil || !filepath.IsLocal(inside) {
		return err
	}
	target, err = filepath.Rel(filepath.Dir(path), target)
	return errors.Join(err, os.Remove(path), os.Symlink(target, path))
}

// nfsLeftover is the name under which NFS keeps a deleted file that is still open.
var nfsLeftover = regexp.MustCompile(`^\.nfs\.?[0-9a-fA-F.]{4,}$`)

// Manifest lists what an attempt's directory holds, makes it fit to be moved, and calls visit
// with every file and directory.
func Manifest(fsys vfs.FS, dir string, visit func(path string) error) ([]job.Entry, error) {
	var manifest []job.Entry
	err := walk(fsys, dir, "", func(name string, info fs.FileInfo) error {
		entry := job.Entry{Path: name, Mode: info.Mode()}
		if err := makeMovable(dir, entry); err != nil {
			return err
		}
		switch info.Mode().Type() {
		case 0:
			entry.Size = info.Size()
		case fs.ModeDir:
		case fs.ModeSymlink:
			manifest = append(manifest, entry)
			return nil
		default:
			return &job.Failure{Cause: job.ProgramError, Message: fmt.Sprintf(
				"%s in HADOOP_WORK_OUTPUT_PATH is not a file, directory or link; remove it before the task ends", name)}
		}
		manifest = append(manifest, entry)
		return visit(filepath.Join(dir, name))
	})
	if err != nil {
		return nil, err
	}
	return manifest, visit(dir)
}

// walk visits everything under root/dir, parents first, but for what NFS keeps of deleted files.
func walk(fsys vfs.FS, root, dir string, visit func(name string, info fs.FileInfo) error) error {
	entries, err := fsys.ReadDir(filepath.Join(root, dir))
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if nfsLeftover.MatchString(entry.Name()) {
			continue
		}
		name := filepath.Join(dir, entry.Name())
		info, err := fsys.Lstat(filepath.Join(root, name))
		if err == nil {
			err = visit(name, info)
		}
		if err == nil && info.IsDir() {
			err = walk(fsys, root, name, visit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
