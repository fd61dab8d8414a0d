package attempt

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hrun/hrun/internal/job"
)

// maxBorrowed is the size up to which a Streaming task gets links to all of the submitting directory.
const maxBorrowed = 1000

// A workspace is the working directory of an attempt's programs.
type workspace struct {
	dir   string
	links map[string]bool // in a private one
}

func (d Description) hasPrivateDir() bool { return d.Shipped != "" || d.Relayed }

func (d Description) workDir() string {
	if d.hasPrivateDir() {
		return filepath.Join(d.Scratch, "work")
	}
	return d.Spec.Dir
}

func (a *attempt) makeWorkspace() (*workspace, error) {
	w := &workspace{dir: a.workDir()}
	if !a.hasPrivateDir() || a.native != nil {
		return w, nil
	}
	w.links = map[string]bool{}
	err := os.MkdirAll(w.dir, 0o700)
	if a.Shipped != "" {
		var shipped []string
		for _, file := range a.Spec.Files {
			shipped = append(shipped, file.Name)
		}
		err = errors.Join(err, w.link(a.Shipped, shipped))
	}
	if err == nil && !a.Relayed {
		err = w.link(a.Spec.Dir, borrowed(a.Spec))
	}
	if err != nil {
		return nil, failf(job.BadNode, "cannot make the task's working directory: %v", strings.Split(err.Error(), "\n")[0])
	}
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.private = w
	return w, nil
}

// link makes the paths that lie inside dir reachable under the same names, unless those are taken.
func (w *workspace) link(dir string, paths []string) error {
	for _, path := range paths {
		name, _, _ := strings.Cut(filepath.Clean(path), "/")
		if !filepath.IsLocal(path) || name == "." || w.links[name] {
			continue
		}
		if err := os.Symlink(filepath.Join(dir, name), filepath.Join(w.dir, name)); err != nil {
			return err
		}
		w.links[name] = true
	}
	return nil
}

// borrowed lists what a task gets from the submitting directory although it was not shipped.
func borrowed(spec *job.Spec) []string {
	if spec.Streaming {
		return append(ProgramFiles(spec), submittedNames(spec)...)
	}
	return ProgramFiles(spec)
}

// submittedNames lists the submitting directory, unless it is large or this node lacks it.
func submittedNames(spec *job.Spec) []string {
	dir, err := os.Open(spec.Dir)
	if err != nil {
		return nil
	}
	defer dir.Close()
	if names, _ := dir.Readdirnames(maxBorrowed + 1); len(names) <= maxBorrowed {
		return names
	}
	return nil
}

// shippedCopy returns the node's copy of a file that was shipped, alone or in a directory, or else path.
func (a *attempt) shippedCopy(path string) string {
	if a.Shipped == "" {
		return path
	}
	full := filepath.Clean(absolute(a.Spec.Dir, path))
	for _, file := range a.Spec.Files {
		if rest, ok := within(file.Path, full); ok && !file.Archive {
			return filepath.Join(a.Shipped, file.Name, rest)
		}
	}
	return path
}

// within says whether path is top or lies in it, and where. Both are clean.
func within(top, path string) (rest string, ok bool) {
	return strings.CutPrefix(path+"/", top+"/")
}

func (a *attempt) warnOfLeftFiles() {
	a.mutex.Lock()
	w := a.private
	a.mutex.Unlock()
	if w == nil {
		return
	}
	entries, _ := os.ReadDir(w.dir)
	entries = slices.DeleteFunc(entries, func(entry fs.DirEntry) bool {
		return w.links[entry.Name()] && entry.Type() == fs.ModeSymlink || entry.Name() == "__pycache__"
	})
	if len(entries) == 0 {
		return
	}
	// The names go to the log alone, so that all tasks give the same warning.
	a.warn("files that a task left in its private working directory are lost; to keep them, write them in $HADOOP_WORK_OUTPUT_PATH")
	for _, entry := range entries[:min(len(entries), shownLines)] {
		a.monitor.log([]byte("hrun: lost: " + entry.Name() + "\n"))
	}
}
