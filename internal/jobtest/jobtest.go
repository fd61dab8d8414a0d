// Package jobtest lets a test run whole jobs through a program's real command line.
package jobtest

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hrun/hrun/internal/job"
)

// programVariable tells a test binary, and the nodes and tasks that it starts, which program to be.
const programVariable = "JOBTEST_PROGRAM"

// Main is a TestMain under which the test binary can also be each of the programs, given as their main functions.
func Main(m *testing.M, programs map[string]func()) {
	if main := programs[os.Getenv(programVariable)]; main != nil {
		main()
		os.Exit(0)
	}
	os.Exit(m.Run())
}

// A Result is how a job ended.
type Result struct {
	Status   int
	Stderr   string
	Counters job.Groups
	Files    map[string]string // of the output directory; nil if there is none
	Parts    []string          // the contents of the part files, in order
}

// Run runs one of Main's programs with these arguments and a new output directory.
func Run(t *testing.T, program string, args ...string) Result {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	home := t.TempDir()
	output := filepath.Join(home, "out")
	command := exec.Command(self, append(args, "--json", output)...)
	command.Env = append(os.Environ(), programVariable+"="+program, "HRUN_HOME="+filepath.Join(home, "state"),
		"XDG_CONFIG_HOME="+home, "GORACE=atexit_sleep_ms=0 halt_on_error=1")
	var stdout, stderr bytes.Buffer
	command.Stdout, command.Stderr = &stdout, &stderr
	if err := command.Run(); command.ProcessState == nil {
		t.Fatal(err)
	}

	result := Result{Status: command.ProcessState.ExitCode(), Stderr: stderr.String()}
	if stdout.Len() > 0 {
		var report struct{ Counters job.Groups }
		if err := json.Unmarshal(stdout.Bytes(), &report); err != nil {
			t.Fatalf("%v in %s", err, &stdout)
		}
		result.Counters = report.Counters
	}
	if entries, err := os.ReadDir(output); err == nil {
		result.Files = map[string]string{}
		for _, entry := range entries {
			result.Files[entry.Name()] = Read(t, filepath.Join(output, entry.Name()))
			if strings.HasPrefix(entry.Name(), "part-") {
				result.Parts = append(result.Parts, result.Files[entry.Name()])
			}
		}
	}
	return result
}

// Succeed is Run for a job that must succeed.
func Succeed(t *testing.T, program string, args ...string) Result {
	t.Helper()
	result := Run(t, program, args...)
	if _, marked := result.Files["_SUCCESS"]; result.Status != 0 || !marked {
		t.Fatalf("%s %q: status %d, _SUCCESS %v\n%s", program, args, result.Status, marked, result.Stderr)
	}
	return result
}

// Fail is Run for a job that must end with this status and message, and without output.
func Fail(t *testing.T, status int, message, program string, args ...string) {
	t.Helper()
	result := Run(t, program, args...)
	if result.Status != status || !strings.Contains(result.Stderr, message) || result.Files != nil {
		t.Errorf("%s %q: want status %d, %q and no output; got status %d, %d files and\n%s",
			program, args, status, message, result.Status, len(result.Files), result.Stderr)
	}
}

// Input makes a file of text, and returns its path.
func Input(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "input")
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

// Read returns a file's text.
func Read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}
