// Package memfs is a filesystem in memory that tests can make fail, lag and crash.
package memfs

import (
	"bytes"
	"io"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/hrun/hrun/internal/vfs"
)

// FS is one client's view of a server. Changes to directories are durable at once, as on NFS; the bytes
// of a file only when it is synced.
type FS struct {
	*server
	// Intercept, unless nil, stands around every operation. It may skip do, or hide its result.
	Intercept func(op, path string, do func() error) error
	// Waited, unless nil, is told how long the client waits for others' changes to show.
	Waited func(time.Duration)
}

type server struct {
	mu    sync.Mutex
	root  *inode
	clock int64
}

type inode struct {
	children map[string]*inode // nil for a file
	data     []byte
	synced   int
	mode     fs.FileMode
	modified time.Time
}

// New returns an empty filesystem.
func New() *FS {
	return &FS{server: &server{root: &inode{children: map[string]*inode{}, mode: fs.ModeDir}}}
}

// Client returns another view of the same files, without faults.
func (f *FS) Client() *FS { return &FS{server: f.server} }

// Crash loses what has not been synced, but for its first keep bytes in each file.
func (f *FS) Crash(keep int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	var cut func(*inode)
	cut = func(n *inode) {
		n.data = n.data[:min(n.synced+keep, len(n.data))]
		for _, child := range n.children {
			cut(child)
		}
	}
	cut(f.root)
}

// Tree returns the content of every file under dir by relative path, or nil if dir is not there.
func (f *FS) Tree(dir string) map[string]string {
	f.mu.Lock()
	defer f.mu.Unlock()
	top := f.find(dir)
	if top == nil {
		return nil
	}
	tree := map[string]string{}
	var collect func(string, *inode)
	collect = func(path string, n *inode) {
		if n.children == nil {
			tree[path] = string(n.data)
		}
		for name, child := range n.children {
			collect(filepath.Join(path, name), child)
		}
	}
	collect("", top)
	return tree
}

func (f *FS) run(op, path string, action func() error) error {
	do := func() error {
		f.mu.Lock()
		defer f.mu.Unlock()
		if err := action(); err != nil {
			return &fs.PathError{Op: op, Path: path, Err: err}
		}
		return nil
	}
	if f.Intercept == nil {
		return do()
	}
	return f.Intercept(op, path, do)
}

// on runs an operation on something that must exist.
func (f *FS) on(op, path string, action func(*inode)) error {
	return f.run(op, path, func() error {
		n := f.find(path)
		if n == nil {
			return syscall.ENOENT
		}
		action(n)
		return nil
	})
}

func (s *server) find(path string) *inode {
	n := s.root
	for name := range strings.SplitSeq(path, "/") {
		if name != "" && n != nil {
			n = n.children[name]
		}
	}
	return n
}

func (s *server) add(path string, n *inode) error {
	parent := s.find(filepath.Dir(path))
	switch {
	case parent == nil || parent.children == nil:
		return syscall.ENOENT
	case parent.children[filepath.Base(path)] != nil:
		return syscall.EEXIST
	}
	s.clock++
	n.modified = time.Unix(s.clock, 0)
	parent.children[filepath.Base(path)] = n
	return nil
}

func (f *FS) Mkdir(path string, perm fs.FileMode) error {
	return f.run("mkdir", path, func() error { return f.add(path, &inode{children: map[string]*inode{}, mode: fs.ModeDir | perm}) })
}

func (f *FS) Create(path string, perm fs.FileMode) (vfs.File, error) {
	n := &inode{mode: perm}
	if err := f.run("create", path, func() error { return f.add(path, n) }); err != nil {
		return nil, err
	}
	return &file{f, path, n}, nil
}

func (f *FS) Open(path string) (io.ReadSeekCloser, error) {
	var data []byte
	if err := f.on("open", path, func(n *inode) { data = slices.Clone(n.data) }); err != nil {
		return nil, err
	}
	return reader{bytes.NewReader(data)}, nil
}

func (f *FS) ReadDir(path string) ([]fs.DirEntry, error) {
	var entries []fs.DirEntry
	err := f.on("readdir", path, func(n *inode) {
		for _, name := range slices.Sorted(maps.Keys(n.children)) {
			entries = append(entries, fs.FileInfoToDirEntry(info{name, *n.children[name]}))
		}
	})
	if err != nil {
		return nil, err
	}
	return entries, nil
}

func (f *FS) Lstat(path string) (fs.FileInfo, error) {
	var found info
	if err := f.on("lstat", path, func(n *inode) { found = info{filepath.Base(path), *n} }); err != nil {
		return nil, err
	}
	return found, nil
}

func (f *FS) Rename(from, to string) error {
	return f.run("rename", to, func() error {
		n, parent, old := f.find(from), f.find(filepath.Dir(to)), f.find(to)
		switch {
		case n == nil || parent == nil:
			return syscall.ENOENT
		case old != nil && len(old.children) > 0:
			return syscall.ENOTEMPTY
		}
		delete(f.find(filepath.Dir(from)).children, filepath.Base(from))
		parent.children[filepath.Base(to)] = n
		return nil
	})
}

func (f *FS) RemoveAll(path string) error {
	return f.run("remove", path, func() error {
		if parent := f.find(filepath.Dir(path)); parent != nil {
			delete(parent.children, filepath.Base(path))
		}
		return nil
	})
}

func (f *FS) Sync(path string) error {
	return f.on("sync", path, func(n *inode) { n.synced = len(n.data) })
}

func (f *FS) CatchUp(_ string, d time.Duration) bool {
	if f.Waited != nil {
		f.Waited(d)
	}
	return f.Waited != nil
}

type file struct {
	fs   *FS
	path string
	n    *inode
}

func (f *file) Write(p []byte) (int, error) {
	if err := f.fs.run("write", f.path, func() error { f.n.data = append(f.n.data, p...); return nil }); err != nil {
		return 0, err
	}
	return len(p), nil
}

func (f *file) Sync() error {
	return f.fs.run("sync", f.path, func() error { f.n.synced = len(f.n.data); return nil })
}

func (f *file) Close() error { return f.fs.run("close", f.path, func() error { return nil }) }

type reader struct{ *bytes.Reader }

func (reader) Close() error { return nil }

type info struct {
	name string
	n    inode
}

func (i info) Name() string       { return i.name }
func (i info) Size() int64        { return int64(len(i.n.data)) }
func (i info) Mode() fs.FileMode  { return i.n.mode }
func (i info) ModTime() time.Time { return i.n.modified }
func (i info) IsDir() bool        { return i.n.mode.IsDir() }
func (i info) Sys() any           { return nil }
