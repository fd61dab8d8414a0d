// Package vfs is hrun's view of the shared filesystem: the few operations that it relies on, behind an
// interface that tests can make fail, and the idioms that make them safe on NFS. It uses no locks.
package vfs

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"syscall"
	"time"
)

// FS is a filesystem.
type FS interface {
	Mkdir(path string, perm fs.FileMode) error
	// Create makes a new file, and fails if there is one.
	Create(path string, perm fs.FileMode) (File, error)
	Open(path string) (io.ReadSeekCloser, error)
	ReadDir(path string) ([]fs.DirEntry, error)
	Lstat(path string) (fs.FileInfo, error)
	// Rename replaces a file or an empty directory. On NFS it can happen and still return an error.
	Rename(from, to string) error
	RemoveAll(path string) error
	// Sync makes a file or a directory durable.
	Sync(path string) error
	// CatchUp waits for other nodes' changes near path to show. It returns false at once where they
	// show without delay.
	CatchUp(path string, d time.Duration) bool
}

// A File is open for writing. A full disk may show only in Sync or Close.
type File interface {
	io.WriteCloser
	Sync() error
}

// OS is the real filesystem.
type OS struct{}

func (OS) Mkdir(path string, perm fs.FileMode) error   { return os.Mkdir(path, perm) }
func (OS) Open(path string) (io.ReadSeekCloser, error) { return os.Open(path) }
func (OS) ReadDir(path string) ([]fs.DirEntry, error)  { return os.ReadDir(path) }
func (OS) Lstat(path string) (fs.FileInfo, error)      { return os.Lstat(path) }

func (OS) CatchUp(path string, d time.Duration) bool {
	if onLocalDisk(path) {
		return false
	}
	time.Sleep(d)
	return true
}

func (OS) Create(path string, perm fs.FileMode) (File, error) {
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
}

// Rename uses the system call, since os.Rename will not replace an empty directory.
func (OS) Rename(from, to string) error {
	if err := syscall.Rename(from, to); err != nil {
		return &os.LinkError{Op: "rename", Old: from, New: to, Err: err}
	}
	return nil
}

func (OS) Sync(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	err = file.Sync()
	if errors.Is(err, syscall.EINVAL) {
		err = nil // Some network filesystems cannot sync a directory, and need not.
	}
	return errors.Join(err, file.Close())
}

// SameFile says whether two paths of the real filesystem lead to one file or directory that exists.
func SameFile(a, b string) bool {
	first, err := os.Stat(a)
	second, secondErr := os.Stat(b)
	return err == nil && secondErr == nil && os.SameFile(first, second)
}
