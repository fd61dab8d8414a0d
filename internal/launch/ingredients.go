package launch

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hrun/hrun/env"
	"github.com/hrun/hrun/internal/attempt"
	"github.com/hrun/hrun/internal/job"
)

// maxHashed is the size past which a file is known by its size and time, not by its content.
const maxHashed = 64 << 20

// ingredients digests what a job's results depend on besides its input and properties: its programs,
// the files and variables that they name, and its shipped files.
func ingredients(spec *job.Spec) (map[string]job.Ingredient, error) {
	found, firstUse := map[string]job.Ingredient{}, map[string]job.Phase{}
	variables := map[string]string{}
	for _, entry := range env.Build(spec.Environ, nil, spec.Env) {
		name, value, _ := strings.Cut(entry, "=")
		variables[name] = value
	}
	for _, role := range []struct {
		name     string
		phase    job.Phase
		programs []job.Program
	}{{"the mapper", job.Map, spec.Mappers}, {"the combiner", job.Map, []job.Program{spec.Combiner}}, {"the reducer", job.Reduce, []job.Program{spec.Reducer}}} {
		add := func(name, content string) {
			if _, known := found[name]; !known {
				found[name] = job.Ingredient{Digest: fmt.Sprintf("%x", sha256.Sum256([]byte(content))), Phase: role.phase}
			}
		}
		var texts []string
		for _, program := range role.programs {
			if program.Kind == job.Go { // `go run` builds in a new place each time.
				program.Text, _ = digestTree(program.Text)
			}
			texts = append(texts, program.Text)
			for _, file := range spec.Files {
				if _, used := firstUse[file.Name]; !used && strings.Contains(program.Text, file.Name) {
					firstUse[file.Name] = role.phase
				}
			}
			for _, path := range namedFiles(spec, program, variables) {
				digest, _ := digestTree(absolute(spec.Dir, path)) // A program that may be run need not be readable.
				add(role.name+"'s file "+path, digest)
			}
			if program.Kind != job.Command {
				continue
			}
			os.Expand(program.Text, func(name string) string {
				if value, set := variables[name]; set {
					add("the variable "+name, value)
				}
				return ""
			})
			if len(spec.Files) == 0 {
				add("the working directory", spec.Dir)
			}
		}
		add(role.name, fmt.Sprintf("%q", texts))
	}
	for _, file := range spec.Files {
		digest, err := digestTree(file.Path)
		if err != nil {
			return nil, fmt.Errorf("cannot ship %s: %w", file.Path, err)
		}
		// A file that only the reducer's command names is taken to be the reducer's.
		found["the shipped file "+file.Name] = job.Ingredient{Digest: digest, Phase: firstUse[file.Name]}
	}
	return found, nil
}

var looseWord = regexp.MustCompile(`[^\s'"|;&<>()=]+`)

// namedFiles lists the files that a program is given, and the user's own executables that a command may
// reach through quotes, variables or PATH.
func namedFiles(spec *job.Spec, program job.Program, variables map[string]string) []string {
	if program.Kind == job.Go {
		return nil
	}
	files := attempt.ProgramFiles(&job.Spec{Dir: spec.Dir, Streaming: spec.Streaming, Mappers: []job.Program{program}})
	if program.Kind != job.Command {
		return files
	}
	for _, word := range looseWord.FindAllString(os.Expand(program.Text, func(name string) string { return variables[name] }), -1) {
		if rest, ok := strings.CutPrefix(word, "~/"); ok {
			word = filepath.Join(variables["HOME"], rest)
		}
		paths := []string{word}
		if !strings.Contains(word, "/") {
			paths = nil
			for _, dir := range filepath.SplitList(variables["PATH"]) {
				paths = append(paths, filepath.Join(dir, word))
			}
		}
		at := slices.IndexFunc(paths, func(path string) bool {
			info, err := os.Stat(absolute(spec.Dir, path))
			return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
		})
		// An update of the system is no reason to repeat days of work.
		if at >= 0 && !strings.HasPrefix(paths[at], "/usr/") && !strings.HasPrefix(paths[at], "/bin/") && !slices.Contains(files, paths[at]) {
			files = append(files, paths[at])
		}
	}
	return files
}

func digestTree(root string) (string, error) {
	sum := sha256.New()
	err := walkShipped(root, ".", func(name string, info os.FileInfo) error {
		if fmt.Fprintf(sum, "%q", name); info.IsDir() {
			return nil
		}
		if fmt.Fprintln(sum, info.Size()); info.Size() > maxHashed {
			fmt.Fprintln(sum, info.ModTime().UnixNano())
			return nil
		}
		file, err := os.Open(filepath.Join(root, name))
		if err != nil {
			return err
		}
		defer file.Close()
		_, err = io.Copy(sum, file)
		return err
	})
	return fmt.Sprintf("%x", sum.Sum(nil)), err
}
