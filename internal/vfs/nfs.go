package vfs

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// patience outlasts the 60 seconds for which an NFS client may remember that a name is missing.
const patience = 70 * time.Second

// Await runs op, which uses a path that another node is known to have made, until it finds the path.
func Await(fsys FS, path string, op func() error) error {
	for waited, pause := time.Duration(0), 10*time.Millisecond; ; pause = min(2*pause, 2*time.Second) {
		err := op()
		if !Missing(err) || waited > patience || !fsys.CatchUp(path, pause) {
			return err
		}
		_, _ = fsys.ReadDir(filepath.Dir(path)) // A listing refreshes the client's cache.
		waited += pause
	}
}

// Missing says whether err means that a path is not there, as far as this node can see.
func Missing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ESTALE)
}

// Exists tells a missing path from one that could not be examined.
func Exists(fsys FS, path string) (bool, error) {
	_, err := fsys.Lstat(path)
	if Missing(err) {
		return false, nil
	}
	return err == nil, err
}

// EnsureDir makes a directory unless it is there. It never makes parents, so that a process which has
// outlived its job cannot bring a removed tree back.
func EnsureDir(fsys FS, path string, perm fs.FileMode) error {
	if err := fsys.Mkdir(path, perm); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// ReadFile returns a file's bytes.
func ReadFile(fsys FS, path string) ([]byte, error) {
	file, err := fsys.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file)
}

// Numbered lists, in ascending order, the numbers of a directory's entries that are prefix and a number.
func Numbered(fsys FS, dir, prefix string) ([]int, error) {
	entries, err := fsys.ReadDir(dir)
	var numbers []int
	for _, entry := range entries {
		digits, ok := strings.CutPrefix(entry.Name(), prefix)
		if number, err := strconv.Atoi(digits); ok && err == nil {
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	return numbers, err
}

// Write makes a new, durable file.
func Write(fsys FS, path string, perm fs.FileMode, content io.Reader) error {
	file, err := fsys.Create(path, perm)
	if err != nil {
		return err
	}
	if _, err = io.Copy(file, content); err == nil {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}

// replace sets a private file's content in one step. The file is not durable: it is for what is
// written again and again.
func replace(fsys FS, path string, data []byte) error {
	draft := DraftOf(path)
	file, err := fsys.Create(draft, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err = errors.Join(err, file.Close()); err == nil {
		err = fsys.Rename(draft, path)
	}
	if err != nil {
		_ = fsys.RemoveAll(draft)
	}
	return err
}

const onceFile = "record"

// writeOnce offers data as a write-once record, and returns the record that stands: data, or what
// another process wrote first. The record is a directory with one file, because renaming onto a
// directory that is not empty fails atomically on every filesystem, with or without hard links.
func writeOnce(fsys FS, path string, data []byte) ([]byte, error) {
	draft := DraftOf(path)
	if err := fsys.Mkdir(draft, 0o700); err != nil {
		return nil, err
	}
	defer func() { _ = fsys.RemoveAll(draft) }()
	if err := Write(fsys, filepath.Join(draft, onceFile), 0o600, bytes.NewReader(data)); err != nil {
		return nil, err
	}
	if err := fsys.Sync(draft); err != nil {
		return nil, err
	}
	if renameErr := fsys.Rename(draft, path); renameErr != nil {
		read := func() (err error) { data, err = ReadFile(fsys, filepath.Join(path, onceFile)); return err }
		err := read()
		if err != nil && errors.Is(renameErr, fs.ErrExist) {
			err = Await(fsys, path, read)
		}
		if err != nil {
			return nil, renameErr
		}
	}
	return data, fsys.Sync(filepath.Dir(path))
}

// DraftOf names a hidden, unique file beside path.
func DraftOf(path string) string {
	return filepath.Join(filepath.Dir(path), fmt.Sprintf(".%s.%s", filepath.Base(path), rand.Text()[:10]))
}

// Names lists a directory's visible entries in order. A missing directory has none.
func Names(fsys FS, dir string) ([]string, error) {
	entries, err := fsys.ReadDir(dir)
	if Missing(err) {
		return nil, nil
	}
	var names []string
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ".") {
			names = append(names, entry.Name())
		}
	}
	return names, err
}
