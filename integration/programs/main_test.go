// Package programs tests Perl and Go jobs as users run them: on this machine with core Perl alone and, under the
// tag cluster, with Moose, on Grid Engine and over SSH.
package programs

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// hrun is the binary under test. It is not on PATH.
var hrun string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "hrun-programs-test-")
	if err == nil {
		hrun = filepath.Join(dir, "hrun")
		err = build(hrun, "../../cmd/hrun")
	}
	status := 1
	if err == nil {
		status = m.Run()
	} else {
		fmt.Fprintln(os.Stderr, err)
	}
	os.RemoveAll(dir)
	os.Exit(status)
}

func build(binary, source string) error {
	cmd := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s", "-o", binary, source)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("building %s: %w\n%s", source, err, output)
	}
	return nil
}

// A workspace is a directory in which a user runs commands.
type workspace struct {
	*testing.T
	dir    string
	prefix []string // the command that reaches the user's host
}

// files are contents by relative path.
type files map[string]string

func newWorkspace(t *testing.T, contents files) *workspace {
	t.Parallel()
	w := &workspace{T: t, dir: t.TempDir()}
	w.write(contents)
	return w
}

func (w *workspace) write(contents files) {
	for name, content := range contents {
		path := filepath.Join(w.dir, name)
		w.must(os.MkdirAll(filepath.Dir(path), 0o755))
		w.must(os.WriteFile(path, []byte(content), 0o644))
	}
}

func (w *workspace) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// command takes NAME=value words and then a command, as env does.
func (w *workspace) command(words ...string) *exec.Cmd {
	args := append(w.prefix[:len(w.prefix):len(w.prefix)], "sh", "-c", `cd "$0" && exec env HRUN_HOME="$0/home" "$@"`, w.dir)
	return exec.CommandContext(w.Context(), args[0], append(args[1:], words...)...)
}

// run returns the output of a command that must end with the given status.
func (w *workspace) run(status int, words ...string) (stdout, stderr string) {
	w.Helper()
	var out, log strings.Builder
	cmd := w.command(words...)
	cmd.Stdout, cmd.Stderr = &out, &log
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != status {
		w.Fatalf("%q: got %v, want status %d\n%s%s", words, err, status, &out, &log)
	}
	return out.String(), log.String()
}

type report struct {
	Job      string
	Counters map[string]map[string]int64
}

// job runs a command that submits one job.
func (w *workspace) job(words ...string) report {
	w.Helper()
	stdout, _ := w.run(0, append(words, "--json")...)
	var r report
	w.must(json.Unmarshal([]byte(stdout), &r))
	return r
}

// output reads a published directory, without its _SUCCESS.
func (w *workspace) output(name string) files {
	w.Helper()
	dir, found := os.DirFS(filepath.Join(w.dir, name)), files{}
	w.must(fs.WalkDir(dir, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(dir, path)
		found[path] = string(content)
		return err
	}))
	if _, ok := found["_SUCCESS"]; !ok {
		w.Errorf("%s has no _SUCCESS", name)
	}
	delete(found, "_SUCCESS")
	return found
}

// manualsProgram is the first block of code in a language's page of the manual.
func (w *workspace) manualsProgram(language string) string {
	w.Helper()
	return w.fromManual(language, "(?s)```"+language+"\n(.*?)```")
}

func (w *workspace) fromManual(page, pattern string) string {
	w.Helper()
	manual, err := os.ReadFile("../../docs/" + page + ".md")
	w.must(err)
	match := regexp.MustCompile(pattern).FindSubmatch(manual)
	if match == nil {
		w.Fatalf("%s.md has nothing like %s", page, pattern)
	}
	return string(match[1])
}

func (w *workspace) exists(name string) bool {
	_, err := os.Lstat(filepath.Join(w.dir, name))
	return err == nil
}

func (w *workspace) equal(got, want any) {
	w.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		w.Errorf("(-want +got):\n%.3000s", diff)
	}
}

func (w *workspace) contains(text string, parts ...string) {
	w.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			w.Errorf("%q is not in:\n%s", part, text)
		}
	}
}
