package commit

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"

	"github.com/hrun/hrun/internal/vfs"
)

// A TakenError is an output that holds something.
type TakenError struct{ message string }

func (e *TakenError) Error() string { return e.message }

func taken(format string, args ...any) error { return &TakenError{fmt.Sprintf(format, args...)} }

// CheckOutput says whether a job may publish at output: it must be absent, an empty directory or, with
// overwrite, an earlier job's output to which nothing has been added.
func CheckOutput(fsys vfs.FS, output string, overwrite bool) error {
	info, err := fsys.Lstat(output)
	switch {
	case vfs.Missing(err):
		return nil
	case err != nil:
		return fmt.Errorf("the output cannot be written: %w; choose another place", err)
	case info.Mode().Type() == fs.ModeSymlink:
		return taken("the output %s is a symbolic link; name the directory that it points to", output)
	case !info.IsDir():
		return taken("the output %s is a file; name a new directory as the output", output)
	}
	entries, err := fsys.ReadDir(output)
	if err != nil || len(entries) == 0 {
		return err
	}
	mark := findMark(fsys, output)
	switch {
	case mark == nil:
		return taken("the output %s already holds %s and is not an earlier job's output; choose a new directory", output, entries[0].Name())
	case !overwrite:
		return taken("the output %s holds an earlier job's result; choose a new directory, or replace it with --overwrite", output)
	case info.Mode().Perm()&0o200 == 0:
		return taken("the output %s is write-protected, so --overwrite leaves it alone; run chmod u+w on it, or choose a new directory", output)
	}
	return findAddition(fsys, output, mark)
}

// findMark returns the file that shows a directory to be a job's output, or nil.
func findMark(fsys vfs.FS, output string) fs.FileInfo {
	for _, name := range []string{successMark, failedMark} {
		if info, err := fsys.Lstat(filepath.Join(output, name)); err == nil {
			return info
		}
	}
	return nil
}

// findAddition looks for what came after the mark, which is the last file that a job writes. mv and cp -p
// keep a file's time, so its change time counts too; but not a part file's, which chmod -R moves as well.
func findAddition(fsys vfs.FS, output string, mark fs.FileInfo) error {
	return walk(fsys, output, "", func(name string, info fs.FileInfo) error {
		when := vfs.ChangeTime(info)
		if partFile.MatchString(name) || name == mark.Name() {
			when = info.ModTime()
		}
		if !when.After(mark.ModTime()) || hadoopChecksum.MatchString(info.Name()) {
			return nil
		}
		return taken("%s was added or changed after the earlier job ended, so --overwrite leaves it alone; move it away, or remove %s yourself",
			filepath.Join(output, name), output)
	})
}

var (
	partFile       = regexp.MustCompile(`^part-([mr]-)?\d{5,}(\.(gz|deflate|bz2|zst|snappy|lz4))?$`)
	hadoopChecksum = regexp.MustCompile(`^\..+\.crc$`)
)
