package format

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

const (
	globCharacters = `*?[{\`
	// maxAlternatives bounds what braces expand to, which grows exponentially with their number.
	maxAlternatives = 100_000
)

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// absent tells a path that is not there from one that could not be looked at.
func absent(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) }

// Glob returns the paths that match an absolute pattern, in byte order. Leading directories that exist as
// they are written are not patterns, so that a working directory may have brackets in its name.
func Glob(pattern string) ([]string, error) {
	base := filepath.Dir(pattern)
	for !exists(base) && base != filepath.Dir(base) {
		base = filepath.Dir(base)
	}
	rest, err := filepath.Rel(base, pattern)
	if err != nil {
		return nil, err
	}
	alternatives, err := expandBraces(rest)
	if err != nil {
		return nil, err
	}
	var matches []string
	for _, alternative := range alternatives {
		paths := []string{base}
		for component := range strings.SplitSeq(alternative, "/") {
			if paths, err = matchIn(paths, component); err != nil {
				return nil, err
			}
		}
		matches = append(matches, paths...)
	}
	slices.Sort(matches)
	return slices.Compact(matches), nil
}

// matchIn returns the entries of dirs whose names match pattern.
func matchIn(dirs []string, pattern string) ([]string, error) {
	pattern = caretForBang(pattern)
	var matches []string
	for _, dir := range dirs {
		names, err := candidates(dir, pattern)
		if err != nil && !absent(err) {
			return nil, err
		}
		for _, name := range names {
			if ok, err := filepath.Match(pattern, name); err != nil {
				return nil, err
			} else if ok {
				matches = append(matches, filepath.Join(dir, name))
			}
		}
	}
	return matches, nil
}

// candidates lists dir, unless pattern can match only one name.
func candidates(dir, pattern string) ([]string, error) {
	if !strings.ContainsAny(pattern, globCharacters) {
		if _, err := os.Lstat(filepath.Join(dir, pattern)); err != nil {
			return nil, err
		}
		return []string{pattern}, nil
	}
	return readNames(dir)
}

func readNames(dir string) ([]string, error) {
	// Without O_DIRECTORY, opening a FIFO would wait for a writer.
	f, err := os.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return f.Readdirnames(0)
}

// caretForBang rewrites [!a] as [^a].
func caretForBang(pattern string) string {
	text := []byte(pattern)
	for i := 0; i+1 < len(text); i++ {
		if text[i] == '\\' {
			i++
		} else if text[i] == '[' && text[i+1] == '!' {
			text[i+1] = '^'
		}
	}
	return string(text)
}

// expandBraces turns a{b,c{d,e}} into ab, acd and ace.
func expandBraces(pattern string) ([]string, error) {
	var expanded []string
	for pending := []string{pattern}; len(pending) > 0; pending = pending[1:] {
		text := pending[0]
		open := indexOutsideBraces(text, '{')
		if open < 0 {
			expanded = append(expanded, text)
			continue
		}
		length := indexOutsideBraces(text[open+1:], '}')
		if length < 0 {
			return nil, errors.New("a { is not closed")
		}
		for _, choice := range splitAtCommas(text[open+1 : open+1+length]) {
			pending = append(pending, text[:open]+choice+text[open+length+2:])
		}
		if len(expanded)+len(pending) > maxAlternatives {
			return nil, fmt.Errorf("its braces give more than %d alternatives", maxAlternatives)
		}
	}
	return expanded, nil
}

// splitAtCommas cuts text at the commas that are outside braces.
func splitAtCommas(text string) []string {
	var parts []string
	for {
		i := indexOutsideBraces(text, ',')
		if i < 0 {
			return append(parts, text)
		}
		parts, text = append(parts, text[:i]), text[i+1:]
	}
}

func indexOutsideBraces(text string, wanted byte) int {
	depth := 0
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == wanted && depth == 0:
			return i
		case c == '\\':
			i++
		case c == '{':
			depth++
		case c == '}' && depth > 0:
			depth--
		}
	}
	return -1
}
