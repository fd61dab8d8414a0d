package attempt

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hrun/hrun/internal/archive"
	"github.com/hrun/hrun/internal/builtin"
	"github.com/hrun/hrun/internal/command"
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/proc"
	"github.com/hrun/hrun/internal/shuffle"
)

// Check says, before a job is submitted, why its attempts could not run: a property that does not
// parse, a file that cannot be shipped, a program that cannot start. It runs none of the user's code.
func Check(spec *job.Spec) error {
	s, err := readSettings(spec)
	if err != nil {
		return err
	}
	if _, err := shuffle.Configure(spec); err != nil {
		return err
	}
	if err := checkFiles(spec.Files, s.archiveLimit); err != nil {
		return err
	}
	for _, c := range slices.Concat(castings(spec), mappers(spec)) {
		if _, err := command.NewProtocol(spec, c.role); err != nil {
			return err
		}
		if err := checkProgram(spec, c); err != nil {
			return err
		}
	}
	return nil
}

func checkFiles(files []job.File, archiveLimit int64) error {
	for _, file := range files {
		_, err := os.Stat(file.Path)
		if err == nil && file.Archive {
			err = archive.Check(file.Path, archiveLimit)
		}
		if err != nil {
			return shipFailure(file, err)
		}
	}
	return checkNames(files)
}

func checkProgram(spec *job.Spec, c casting) error {
	var err error
	switch c.Kind {
	case job.Builtin:
		_, err = builtin.Lookup(spec, c.role, c.Text)
		return err
	case job.Perl, job.Go:
		_, err = os.Stat(absolute(spec.Dir, c.Text))
	case job.Command:
		err = checkCommand(spec, c.Text)
	}
	if err != nil {
		return fmt.Errorf("the %s cannot run: %w", c.role, err)
	}
	return nil
}

func checkCommand(spec *job.Spec, text string) error {
	parsed, err := command.Parse(text, spec.Streaming)
	if err != nil {
		return err
	}
	environ := slices.Concat(spec.Environ, spec.Env)
	path, pathKnown := lookupEnv(environ, "PATH")
	site := command.Site{
		OnPath:        func(name string) string { return proc.LookPath(name, path, spec.Dir) },
		InDir:         func(name string) string { return sourceOf(spec, name) },
		PathMayChange: spec.Prologue != "" || !pathKnown || len(spec.Files) > 0 && hasRelative(path),
		Streaming:     spec.Streaming,
	}
	for _, word := range parsed.Words {
		if word.Program && (spec.Streaming || !isFunction(environ, word.Text)) {
			err := site.Diagnose(word.Text)
			if _, absent := os.Stat(site.InDir(text)); err != nil && absent == nil && strings.Contains(text, " ") && len(parsed.Words) > 1 {
				return fmt.Errorf(`a command is split at spaces; put the path in quotes of its own, as in "'%s'"`, text)
			} else if err != nil {
				return err
			}
		}
	}
	// expand gives "" where it cannot tell.
	expand := func(path string) string {
		rest, atHome := strings.CutPrefix(path, "~/")
		if !atHome || spec.Streaming {
			return path
		} else if home, _ := lookupEnv(environ, "HOME"); home != "" {
			return filepath.Join(home, rest)
		}
		return ""
	}
	for _, program := range parsed.AtHome {
		if file := expand(program); file != "" {
			err = cmp.Or(err, site.Diagnose(file))
		}
	}
	for _, script := range parsed.Scripts {
		if file := expand(script); file != "" {
			err = cmp.Or(err, site.DiagnoseScript(file))
		}
	}
	return err
}

// hasRelative says whether PATH may lead into a shipped directory or archive.
func hasRelative(path string) bool {
	return slices.ContainsFunc(filepath.SplitList(path), func(dir string) bool { return dir != "" && dir != "." && !filepath.IsAbs(dir) })
}

// sourceOf is the submitter's file that a task will find under a name, or "" for one inside an archive.
func sourceOf(spec *job.Spec, name string) string {
	for _, file := range spec.Files {
		if rest, ok := within(filepath.Clean(file.Name), filepath.Clean(name)); ok && file.Archive {
			return ""
		} else if ok {
			return filepath.Join(file.Path, rest)
		}
	}
	return absolute(spec.Dir, name)
}
