package command

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// A Site is where programs are looked for.
type Site struct {
	// OnPath returns the file that PATH gives for a name, or "".
	OnPath func(name string) string
	// InDir returns the file that a path stands for in the working directory, or "" if that is not known yet.
	InDir func(path string) string
	// PathMayChange says that a program missing from PATH may be there when the task runs.
	PathMayChange bool
	// Streaming prefers the working directory to PATH, and needs no execute bit or #! line.
	Streaming bool
}

// Find returns the path by which to start a program from the working directory, or "".
func (s Site) Find(name string) string {
	if strings.Contains(name, "/") {
		return name
	}
	if !s.Streaming {
		if file := s.OnPath(name); file != "" {
			return file
		}
	}
	if info, err := os.Stat(s.InDir(name)); err == nil && info.Mode().IsRegular() {
		return "./" + name
	}
	return s.OnPath(name)
}

// Diagnose says why a program could not start, and what to do. It runs nothing.
func (s Site) Diagnose(name string) error {
	file := s.Find(name)
	if file == "" {
		if s.PathMayChange {
			return nil
		}
		return fmt.Errorf("%s is neither on PATH nor in the working directory; check its name, or give its path", name)
	}
	if !filepath.IsAbs(file) {
		if file = s.InDir(file); file == "" {
			return nil
		}
	}
	info, err := os.Stat(file)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s does not exist; check its path", name)
	case err != nil:
		return err
	case info.IsDir():
		return fmt.Errorf("%s is a directory; name a program", name)
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not an ordinary file; name a program", name)
	case info.Mode()&0o111 == 0 && !s.Streaming:
		return fmt.Errorf("%s is not executable; run chmod +x on it, or put its interpreter before it", name)
	}
	return s.diagnoseHead(name, file)
}

// DiagnoseScript says whether a file that an interpreter is given is missing. A shell looks on PATH too.
func (s Site) DiagnoseScript(name string) error {
	file := s.InDir(name)
	if _, err := os.Stat(file); file == "" || !errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if !strings.Contains(name, "/") && (s.OnPath(name) != "" || s.PathMayChange && filepath.Ext(name) == ".sh") {
		return nil
	}
	return fmt.Errorf("the script %s does not exist; check its path", name)
}

func (s Site) diagnoseHead(name, file string) error {
	line, binary := firstLine(file)
	switch {
	case strings.HasPrefix(line, "\xff\xfe"), strings.HasPrefix(line, "\xfe\xff"):
		return fmt.Errorf("%s is in UTF-16; save it as UTF-8", name)
	case binary:
		return nil
	case strings.HasPrefix(line, "\ufeff#!"):
		return fmt.Errorf("%s has a byte-order mark before its #!; save it as UTF-8 without one", name)
	case !strings.HasPrefix(line, "#!") && s.Streaming:
		return nil
	case !strings.HasPrefix(line, "#!"):
		return fmt.Errorf("%s has no #! line; begin it with one, such as #!/bin/sh, or put its interpreter before it", name)
	case strings.Contains(line, "\r"):
		return fmt.Errorf("the #! line of %s ends in a carriage return (CRLF); save it with Unix line ends, or run dos2unix on it", name)
	}
	words := strings.Fields(line[2:])
	if len(words) == 0 {
		return fmt.Errorf("the #! line of %s names no interpreter; write one, such as #!/bin/sh", name)
	}
	if _, err := os.Stat(words[0]); err != nil && filepath.IsAbs(words[0]) {
		return fmt.Errorf("%s needs the interpreter %s, which does not exist; correct its #! line", name, words[0])
	}
	if filepath.Base(words[0]) == "env" && len(words) > 1 && !strings.ContainsAny(words[1], "/=") &&
		words[1][0] != '-' && !s.PathMayChange && s.OnPath(words[1]) == "" {
		return fmt.Errorf("%s needs the interpreter %s, which is not on PATH; correct its #! line, or PATH", name, words[1])
	}
	return nil
}

// Interpreter returns the words that go before a script to run it as the kernel would, with /bin/sh
// for a script without a #! line. It returns nil for a binary.
func Interpreter(file string) []string {
	line, binary := firstLine(file)
	if binary {
		return nil
	}
	line, ok := strings.CutPrefix(line, "#!")
	if line = strings.Trim(line, " \t"); !ok || line == "" {
		return []string{"/bin/sh"}
	}
	if end := strings.IndexAny(line, " \t"); end >= 0 {
		return []string{line[:end], strings.TrimLeft(line[end:], " \t")}
	}
	return []string{line}
}

// firstLine takes a file that cannot be read for a binary, as only those run without being read.
func firstLine(file string) (line string, binary bool) {
	f, err := os.Open(file)
	if err != nil {
		return "", true
	}
	defer f.Close()
	head := make([]byte, 256)
	n, _ := f.Read(head)
	head, _, _ = bytes.Cut(head[:n], []byte("\n"))
	return string(head), bytes.IndexByte(head, 0) >= 0
}
