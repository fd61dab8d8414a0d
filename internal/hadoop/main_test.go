package hadoop_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/hrun/hrun/internal/cli"
)

func TestMain(m *testing.M) {
	main := func() { os.Exit(cli.Main(cli.Options{})) }
	testscript.Main(m, map[string]func(){"hrun": main, "hadoop": main, "mapred": main, "hdfs": main, "hrun-wrapper": main})
}

func environ(home string) []string {
	return []string{"HRUN_HOME=" + home, "XDG_CONFIG_HOME=" + home, "USER=ada", "GORACE=atexit_sleep_ms=0 halt_on_error=1"}
}

func TestScripts(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata",
		RequireExplicitExec: true,
		Cmds:                map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "await": await},
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, environ(filepath.Join(env.WorkDir, ".hrun"))...)
			return nil
		},
	})
}

// exits STATUS COMMAND... runs a command that must end with that status.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	status, err := 0, ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status, err = exit.ExitCode(), nil
	}
	if ts.Check(err); strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}

// await CONDITION waits until a shell command succeeds.
func await(ts *testscript.TestScript, _ bool, args []string) {
	for deadline := time.Now().Add(3 * time.Minute); ts.Exec("sh", "-c", args[0]) != nil; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			ts.Fatalf("still not true: %s", args[0])
		}
	}
}

func TestRecordedJobs(t *testing.T) {
	t.Parallel()
	data, err := os.ReadFile("testdata/streaming-cases.jsonl")
	if err != nil || len(data) == 0 {
		t.Fatal("no cases:", err)
	}
	for line := range bytes.Lines(data) {
		var c struct {
			Name          string
			Files, Output map[string]string
			Args          []string
			Status        int
		}
		if err := json.Unmarshal(line, &c); err != nil {
			t.Fatal(err)
		}
		t.Run(c.Name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			for name, text := range c.Files {
				path := filepath.Join(dir, name)
				if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(text), 0o666)); err != nil {
					t.Fatal(err)
				}
			}
			before := tree(t, filepath.Join(dir, "out"))
			command := exec.Command("hadoop", append([]string{"jar", "hadoop-streaming.jar"}, c.Args...)...)
			command.Dir, command.Env = dir, append(environ(t.TempDir()), "PATH="+os.Getenv("PATH"))
			said, _ := command.CombinedOutput()
			failed := bytes.HasSuffix(said, []byte("Streaming Command Failed!\n"))
			if status := command.ProcessState.ExitCode(); status != c.Status || failed != (c.Status != 0) {
				t.Fatalf("exit status %d, want %d:\n%s", status, c.Status, said)
			}
			if failed {
				c.Output = before
			}
			if diff := cmp.Diff(c.Output, tree(t, filepath.Join(dir, "out"))); diff != "" {
				t.Errorf("output (-Hadoop +hrun):\n%s", diff)
			}
		})
	}
}

func tree(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(filepath.Join(dir, path))
		files[path] = string(data)
		return err
	})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		t.Fatal(err)
	}
	return files
}
