// Package archive unpacks zip, jar, tar and gzipped tar files into a directory, outside which they can write nothing.
package archive

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/dustin/go-humanize"
)

// maxEntries bounds the inodes that an archive of empty files could take.
const maxEntries = 1_000_000

// ErrTooLarge is in the error for an archive that unpacks to more than the limit.
var ErrTooLarge = errors.New("its contents are larger than the limit")

// A Refusal is a fault of the archive, not of the disk.
type Refusal struct{ error }

func (r *Refusal) Unwrap() error { return r.error }

func refusef(format string, args ...any) error { return &Refusal{fmt.Errorf(format, args...)} }

// An entry is a file, directory or link. Others, such as devices, are left out.
type entry struct {
	name     string
	mode     fs.FileMode
	size     int64
	link     string
	hardLink bool
	open     func() (io.ReadCloser, error)
}

// Check looks for what Unpack would refuse, as far as the archive's list of entries shows it.
func Check(file string, limit int64) error {
	return walkChecked(file, limit, func(entry) error { return nil })
}

// Unpack makes dir and fills it with at most limit bytes. As in Hadoop, files are read-only and executable.
func Unpack(file, dir string, limit int64) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return walkChecked(file, limit, func(e entry) error { return blame(create(root, e)) })
}

// blame makes a Refusal of any error but those of the disk.
func blame(err error) error {
	errno, ok := errors.AsType[syscall.Errno](err)
	switch {
	case err == nil:
		return nil
	case !ok, errno == syscall.EEXIST, errno == syscall.ENOTDIR, errno == syscall.ENOENT, errno == syscall.ELOOP:
		return &Refusal{err}
	}
	return err
}

// walkChecked lets a symbolic link point outside, as a virtual environment's python does, but nothing go through it.
func walkChecked(file string, limit int64, visit func(entry) error) error {
	entries, room, outward := 0, limit, map[string]bool{}
	return walk(file, func(e entry) error {
		e.name = filepath.Clean(e.name)
		switch entries++; {
		case !filepath.IsLocal(e.name):
			return refusef("the entry %q lies outside the archive's directory; pack it with relative paths", e.name)
		case e.hardLink && !filepath.IsLocal(e.link):
			return refusef("the hard link %q to %q leads outside the archive; pack it with relative paths", e.name, e.link)
		case entries > maxEntries:
			return refusef("it has more than the limit of %d entries", maxEntries)
		case e.size < 0 || e.size > room:
			return refusef("%w of %s", ErrTooLarge, humanize.IBytes(uint64(limit)))
		}
		for dir := filepath.Dir(e.name); dir != "." && len(outward) > 0; dir = filepath.Dir(dir) {
			if outward[dir] {
				return refusef("the entry %q lies behind the link %q, which leads outside the archive; pack what that points to instead (tar -h)", e.name, dir)
			}
		}
		if e.link != "" && !e.hardLink && (filepath.IsAbs(e.link) || !filepath.IsLocal(filepath.Join(filepath.Dir(e.name), e.link))) {
			outward[e.name] = true
		}
		room -= e.size
		return visit(e)
	})
}

func create(root *os.Root, e entry) error {
	if e.mode.IsDir() {
		return root.MkdirAll(e.name, 0o700)
	}
	if err := root.MkdirAll(filepath.Dir(e.name), 0o700); err != nil {
		return err
	}
	// A later entry of the same name replaces an earlier one.
	if err := root.Remove(e.name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	switch {
	case e.hardLink:
		return root.Link(e.link, e.name)
	case e.link != "":
		return root.Symlink(e.link, e.name)
	case !e.mode.IsRegular():
		return nil
	}
	in, err := e.open()
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := root.OpenFile(e.name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o500)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in) // both readers fail rather than go past the entry's size
	if closeErr := out.Close(); err == nil {
		err = closeErr
	}
	return err
}
