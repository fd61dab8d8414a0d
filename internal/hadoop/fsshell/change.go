package fsshell

import (
	"errors"
	"fmt"
	"os"
	"syscall"
)

func (s *shell) mkdir(paths []string) {
	mkdir := os.Mkdir
	if s.flags["p"] {
		mkdir = os.MkdirAll
	}
	for _, path := range paths {
		if it, err := s.find(s.Namespace, path); s.check(path, err) {
			s.check(path, mkdir(it.Local, 0o777))
		}
	}
}

func (s *shell) touchz(paths []string) {
	for _, path := range paths {
		switch it, err := s.find(s.Namespace, path); {
		case !s.check(path, err):
		case it.isDir():
			s.check(path, syscall.EISDIR)
		case it.info != nil && length(it) > 0:
			s.check(path, errors.New("it is not a zero-length file"))
		default:
			s.check(path, os.WriteFile(it.Local, nil, 0o666))
		}
	}
}

func (s *shell) rmdir(patterns []string) {
	for _, it := range s.expand(s.Namespace, patterns) {
		err := s.mayRemove(it)
		if err == nil {
			err = syscall.Rmdir(it.Local)
		}
		if !errors.Is(err, syscall.ENOTEMPTY) || !s.flags["ignore-fail-on-non-empty"] {
			s.check(it.name, err)
		}
	}
}

func (s *shell) rm(patterns []string) {
	for _, pattern := range patterns {
		items, err := s.match(s.Namespace, pattern)
		if !absent(err) || !s.flags["f"] {
			s.check(pattern, err)
		}
		for _, it := range items {
			if it.isDir() && !s.flags["r"] && !s.flags["R"] {
				s.check(it.name, syscall.EISDIR)
			} else if s.check(it.name, s.mayRemove(it)) {
				s.check(it.name, s.remove(it, s.Guessed(pattern)))
			}
		}
	}
}

// mayRemove stops what an unset variable makes of `-rm -r /$OUT` or `-rm -r ./$OUT`.
func (s *shell) mayRemove(it item) error {
	home, _ := os.UserHomeDir()
	for _, kept := range [][2]string{
		{s.Dir, "the working directory"}, {home, "your home directory"}, {s.Root, "the root of HDFS"}, {s.Home(), "your home in HDFS"},
	} {
		if kept[0] != "" && !it.link && holds(it, kept[0]) {
			return fmt.Errorf("it is or holds %s, which hrun leaves alone; is a shell variable unset?", kept[1])
		}
	}
	return nil
}
