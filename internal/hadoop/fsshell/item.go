package fsshell

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/hrun/hrun/internal/format"
	"github.com/hrun/hrun/internal/hadoop"
)

// An item is a path that may or may not exist.
type item struct {
	hadoop.Path
	name string      // as it is shown
	info fs.FileInfo // of what a link points to, if that exists; nil if nothing is there
	link bool
}

func (it item) isDir() bool { return it.info != nil && it.info.IsDir() }

// isChecksum tells the files that a real Hadoop leaves beside local data, and hides from its own verbs.
func isChecksum(it item) bool {
	matches, _ := filepath.Match(".*.crc", base(it))
	return matches && !it.isDir()
}

func isErrno(err error) bool {
	_, ok := errors.AsType[syscall.Errno](err)
	return ok
}

func absent(err error) bool { return errors.Is(err, syscall.ENOENT) || errors.Is(err, syscall.ENOTDIR) }

// look is the one way to an item, so that none in HDFS lies outside its root.
func (s *shell) look(path hadoop.Path, name string) (item, error) {
	it := item{Path: path, name: name}
	if err := s.Confine(path); err != nil {
		return it, err
	}
	info, err := os.Lstat(path.Local)
	if absent(err) {
		return it, nil
	} else if err != nil {
		return it, err
	}
	if it.info, it.link = info, info.Mode().Type() == fs.ModeSymlink; it.link {
		if target, err := os.Stat(path.Local); err == nil {
			it.info = target
		}
	}
	return it, nil
}

// find takes a path as it is written.
func (s *shell) find(n hadoop.Namespace, text string) (item, error) {
	path, err := n.Resolve(text)
	if err != nil {
		return item{name: text}, err
	}
	if path.HDFS {
		// Scripts take the user's home for granted. A verb that needs it reports its absence.
		_ = os.MkdirAll(n.Home(), 0o777)
	}
	return s.look(path, text)
}

// match returns what exists under a name or, failing that, matches it as a pattern.
func (s *shell) match(n hadoop.Namespace, pattern string) ([]item, error) {
	literal, err := s.find(n, pattern)
	if err != nil {
		return nil, err
	} else if literal.info != nil {
		return []item{literal}, nil
	}
	paths, err := format.Glob(literal.Local)
	if !inTrash(literal.Local) {
		paths = slices.DeleteFunc(paths, inTrash)
	}
	if err == nil && len(paths) == 0 {
		err = syscall.ENOENT
	}
	var items []item
	for _, local := range paths {
		path := hadoop.Path{Local: local, HDFS: literal.HDFS}
		if it, err := s.look(path, n.Spell(path, pattern)); s.check(pattern, err) && it.info != nil {
			items = append(items, it)
		}
	}
	return items, err
}

func (s *shell) expand(n hadoop.Namespace, patterns []string) (items []item) {
	for _, pattern := range patterns {
		matches, err := s.match(n, pattern)
		s.check(pattern, err)
		items = append(items, slices.DeleteFunc(matches, func(it item) bool { return it.name != pattern && isChecksum(it) })...)
	}
	return items
}

func (s *shell) child(dir item, name string) (item, error) {
	return s.look(hadoop.Path{Local: filepath.Join(dir.Local, name), HDFS: dir.HDFS}, join(dir.name, name))
}

// children are in the order of their names.
func (s *shell) children(dir item) (items []item) {
	entries, err := os.ReadDir(dir.Local)
	s.check(dir.name, err)
	for _, entry := range entries {
		if it, err := s.child(dir, entry.Name()); s.check(it.name, err) && it.info != nil && !isChecksum(it) {
			items = append(items, it)
		}
	}
	return items
}

func same(a, b item) bool { return a.info != nil && b.info != nil && os.SameFile(a.info, b.info) }

// holds says whether path is the item or lies in it.
func holds(it item, path string) bool {
	return hadoop.Within(hadoop.Physical(it.Local), hadoop.Physical(path))
}
