package format

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hrun/hrun/internal/job"
)

// A lister finds a job's input files, each as one chunk.
type lister struct {
	*inputSettings
	input int
	files []job.Chunk
}

// listInputs returns the input files by argument, then by name.
func listInputs(spec *job.Spec, s *inputSettings) ([]job.Chunk, error) {
	l := lister{inputSettings: s}
	for i, argument := range spec.Inputs {
		l.input = i
		for _, pattern := range patternsOf(spec, argument) {
			first := len(l.files)
			if err := l.addPattern(pattern); err != nil {
				return nil, err
			}
			slices.SortFunc(l.files[first:], func(a, b job.Chunk) int { return strings.Compare(a.Path, b.Path) })
		}
	}
	return l.files, nil
}

// patternsOf takes apart Streaming's comma lists, whose later members may still be relative.
func patternsOf(spec *job.Spec, argument string) []string {
	if !spec.Streaming || exists(argument) {
		return []string{argument}
	}
	patterns := splitAtCommas(strings.TrimPrefix(argument, spec.Dir+"/"))
	patterns = slices.DeleteFunc(patterns, func(pattern string) bool { return pattern == "" })
	for i, pattern := range patterns {
		if !filepath.IsAbs(pattern) {
			patterns[i] = filepath.Join(spec.Dir+"/", pattern)
		}
	}
	return patterns
}

func hidden(path string) bool {
	name := filepath.Base(path)
	return name[0] == '_' || name[0] == '.'
}

func (l *lister) addPattern(pattern string) error {
	pattern = filepath.Clean(pattern)
	literal := exists(pattern)
	if !strings.ContainsAny(pattern, globCharacters) || literal && !l.streaming {
		return l.addNamed(pattern)
	}
	matches, err := Glob(pattern)
	matches = slices.DeleteFunc(matches, hidden)
	switch {
	case len(matches) == 0 && literal:
		return l.addNamed(pattern)
	case err != nil:
		return fmt.Errorf("cannot expand the input pattern %s: %w", pattern, err)
	case len(matches) == 0:
		return fmt.Errorf("the input pattern %s matches no files (names that start with _ or . are skipped)", pattern)
	}
	for _, path := range matches {
		if err := l.add(path, nil); err != nil {
			return err
		}
	}
	return nil
}

// addNamed adds a path that the user spelled out.
func (l *lister) addNamed(path string) error {
	if !hidden(path) || l.namedHidden {
		return l.add(path, nil)
	}
	info, err := statInput(path)
	switch {
	case err != nil:
		return err
	case info.IsDir():
		return fmt.Errorf("input %s is skipped, as its name starts with _ or a dot; give '%[1]s/*' instead", path)
	case info.Mode().IsRegular() && info.Size() == 0:
		return nil // such as the _SUCCESS in a shell's expansion of out/*
	}
	return fmt.Errorf("input %s is skipped, as its name starts with _ or a dot; rename it or link to it", path)
}

// add adds a file, or what a directory holds. The directories that were entered to reach it are its parents.
func (l *lister) add(path string, parents []fs.FileInfo) error {
	info, err := statInput(path)
	switch {
	case err != nil:
		return err
	case info.Mode().IsRegular():
		l.files = append(l.files, job.Chunk{
			Path: path, Input: l.input, Length: info.Size(), FileSize: info.Size(), ModTime: info.ModTime().UnixNano(),
		})
		return nil
	case !info.IsDir():
		return fmt.Errorf("input %s is a pipe, socket or device, which tasks cannot read again; save its data in a file", path)
	case len(parents) > 0 && !l.recursive && l.ignoreSubdirs:
		return nil
	case len(parents) > 0 && !l.recursive:
		return fmt.Errorf("input %s is a subdirectory; read it with --recursive (-D %s=true), or name the files with a pattern", path, job.PropRecursive)
	case slices.ContainsFunc(parents, func(parent fs.FileInfo) bool { return os.SameFile(parent, info) }):
		return fmt.Errorf("input %s links to a directory that holds it; remove the link", path)
	}
	names, err := readNames(path)
	if err != nil {
		return unreadable(path, err)
	}
	slices.Sort(names)
	for _, name := range slices.DeleteFunc(names, hidden) {
		if err := l.add(filepath.Join(path, name), append(parents, info)); err != nil {
			return err
		}
	}
	return nil
}

func statInput(path string) (fs.FileInfo, error) {
	info, err := os.Stat(path)
	if err == nil {
		return info, nil
	}
	if !absent(err) {
		return nil, unreadable(path, err)
	}
	if target, err := os.Readlink(path); err == nil {
		return nil, fmt.Errorf("input %s is a link to %s, which does not exist; mend or remove the link", path, target)
	}
	return nil, fmt.Errorf("input %s does not exist", path)
}

func unreadable(path string, err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	return fmt.Errorf("cannot read input %s: %w", path, err)
}
