package fsshell

import (
	"cmp"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/hrun/hrun/internal/format"
	"github.com/hrun/hrun/internal/hadoop"
	"github.com/hrun/hrun/internal/vfs"
)

const successMark = "_SUCCESS"

func (s *shell) cat(patterns []string) { s.print(patterns, copyOut) }

func (s *shell) text(patterns []string) {
	s.print(patterns, func(w io.Writer, it item) error {
		if length(it) == 0 {
			return nil
		}
		return format.Cat(w, it.Local)
	})
}

func (s *shell) print(patterns []string, write func(io.Writer, item) error) {
	for _, it := range s.expand(s.Namespace, patterns) {
		if it.isDir() {
			s.check(it.name, syscall.EISDIR)
		} else {
			s.check(it.name, write(s.stdout, it))
		}
	}
}

func copyOut(w io.Writer, it item) error {
	file, err := os.Open(it.Local)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(w, file)
	return err
}

func isStream(it item) bool {
	return it.info != nil && !it.info.Mode().IsRegular() || strings.HasPrefix(it.Local, "/dev/") && it.link
}

func isStdout(it item) bool {
	stdout, _ := os.Stdout.Stat()
	return isStream(it) && same(it, item{info: stdout})
}

// create makes a file appear whole or not at all. A device or a pipe, such as /dev/stdout, is written as it is.
func create(target item, perm os.FileMode, fill func(io.Writer) error) error {
	write := func(path string, flag int) error {
		file, err := os.OpenFile(path, os.O_WRONLY|flag, perm)
		if err != nil {
			return err
		}
		return cmp.Or(fill(file), file.Close())
	}
	if isStdout(target) {
		return fill(os.Stdout) // Opened again, it would have an offset of its own.
	} else if isStream(target) {
		return write(target.Local, os.O_APPEND)
	}
	path := hadoop.Physical(target.Local)
	draft := vfs.DraftOf(path)
	defer os.Remove(draft)
	if err := write(draft, os.O_CREATE|os.O_EXCL); err != nil {
		return err
	}
	return os.Rename(draft, path)
}

func (s *shell) getmerge(operands []string) {
	patterns, destination := split(operands)
	var files []item
	for _, it := range s.expand(s.Namespace, patterns) {
		if it.isDir() {
			files = append(files, slices.DeleteFunc(s.children(it), item.isDir)...)
		} else {
			files = append(files, it)
		}
	}
	target, err := s.find(s.LocalFirst(), destination)
	if err == nil && slices.ContainsFunc(files, func(it item) bool { return same(it, target) }) {
		err = errors.New("it is one of the files to merge; name one outside them")
	}
	if !s.check(destination, err) || s.status != 0 || !s.check(destination, os.MkdirAll(filepath.Dir(target.Local), 0o777)) {
		return
	}
	err = create(target, 0o666, func(w io.Writer) error {
		for _, it := range files {
			err := copyOut(w, it)
			if err == nil && s.flags["nl"] && (length(it) > 0 || !s.flags["skip-empty-file"]) {
				_, err = io.WriteString(w, "\n")
			}
			if err != nil {
				return errors.New("cannot add " + it.name + ": " + err.Error())
			}
		}
		return nil
	})
	if s.check(destination, err) && target.info != nil && !isStream(target) && length(target) > 0 {
		s.say(s.stderr, "getmerge: replaced `%s'", destination)
	}
}

// split takes the destination from the end. A source alone goes to the working directory.
func split(operands []string) (sources []string, destination string) {
	if len(operands) == 1 {
		return operands, "."
	}
	return operands[:len(operands)-1], operands[len(operands)-1]
}

func (s *shell) put(operands []string) {
	if len(operands) != 2 || operands[0] != "-" {
		s.transfer(s.LocalFirst(), s.Namespace, operands, s.copy)
		return
	}
	target, err := s.find(s.Namespace, operands[1])
	if err == nil && target.info != nil && !s.flags["f"] {
		err = syscall.EEXIST
	}
	if s.check(target.name, err) {
		s.check(target.name, create(target, 0o666, func(w io.Writer) error {
			_, err := io.Copy(w, os.Stdin)
			return err
		}))
	}
}

func (s *shell) get(operands []string) {
	if sources, destination := split(operands); destination == "-" {
		s.cat(sources)
	} else {
		s.transfer(s.Namespace, s.LocalFirst(), operands, s.copy)
	}
}

func (s *shell) cp(operands []string) { s.transfer(s.Namespace, s.Namespace, operands, s.copy) }
func (s *shell) mv(operands []string) { s.transfer(s.Namespace, s.Namespace, operands, s.move) }

// transfer pairs each source with its target: the destination, or a name in it if that is a directory.
func (s *shell) transfer(from, to hadoop.Namespace, operands []string, carry func(source, target item)) {
	patterns, name := split(operands)
	sources := s.expand(from, patterns)
	destination, err := s.find(to, name)
	if err == nil && !destination.isDir() && (len(sources) > 1 || strings.HasSuffix(name, "/")) {
		if err = syscall.ENOTDIR; destination.info == nil {
			err = syscall.ENOENT
		}
	}
	if !s.check(name, err) {
		return
	}
	for _, source := range sources {
		target, err := destination, error(nil)
		if destination.isDir() && !same(source, destination) {
			target, err = s.child(destination, base(source))
		}
		switch {
		case !s.check(target.name, err):
		case same(source, target) && (s.verb == "put" || s.verb == "copyFromLocal"):
			// `-put in in` has nothing to do when HDFS and the local filesystem are one.
		case same(source, target) && (s.verb == "get" || s.verb == "copyToLocal"):
			s.check(source.name, s.keep(source))
		case holds(source, target.Local):
			s.check(source.name, errors.New("it is, or holds, its own destination "+target.name))
		default:
			carry(source, target)
		}
	}
}

func (s *shell) copy(source, target item) { s.copyBelow(nil, source, target) }

// copyBelow is given the directories that are being read or filled, since a link to one would never end.
func (s *shell) copyBelow(open []item, source, target item) {
	var err error
	switch {
	case source.link && slices.ContainsFunc(open, func(dir item) bool { return holds(source, dir.Local) }):
		s.check(source.name, syscall.ELOOP)
		return
	case source.isDir():
		if !target.isDir() && !s.check(target.name, os.Mkdir(target.Local, 0o777)) {
			return
		}
		// _SUCCESS goes last, and only into a complete copy.
		items := s.children(source)
		if at := slices.IndexFunc(items, func(it item) bool { return base(it) == successMark }); at >= 0 {
			items = slices.Concat(items[:at], items[at+1:], items[at:at+1])
		}
		for _, it := range items {
			if inside, err := s.child(target, base(it)); s.check(inside.name, err) && (base(it) != successMark || s.status == 0) {
				s.copyBelow(append(open, source, target), it, inside)
			}
		}
	case target.info != nil && !s.flags["f"]:
		err = syscall.EEXIST
	default:
		err = create(target, source.info.Mode().Perm()|0o600, func(w io.Writer) error { return copyOut(w, source) })
	}
	if err == nil && s.flags["p"] {
		err = cmp.Or(os.Chmod(target.Local, source.info.Mode().Perm()), os.Chtimes(target.Local, time.Time{}, source.info.ModTime()))
	}
	s.check(target.name, err)
}

func (s *shell) move(source, target item) {
	if target.info != nil {
		s.check(target.name, syscall.EEXIST)
	} else if s.check(source.name, s.mayRemove(source)) {
		s.check(target.name, os.Rename(source.Local, target.Local))
	}
}
