package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"hrun": main}) }

// TestScripts runs the scripts in testdata, each of which specifies one behaviour of the command line.
func TestScripts(t *testing.T) {
	examples, err := filepath.Abs("../../examples")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata",
		RequireExplicitExec: true,
		Cmds:                map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "await": await},
		Setup: func(env *testscript.Env) error {
			home := filepath.Join(env.WorkDir, ".hrun")
			env.Setenv("HRUN_HOME", home)
			env.Setenv("EXAMPLES", examples)
			env.Setenv("GORACE", "atexit_sleep_ms=0 halt_on_error=1")
			env.Defer(func() { stopClusters(home) })
			return nil
		},
	})
}

// stopClusters ends the nodes of a script that failed half way.
func stopClusters(home string) {
	clusters, _ := os.ReadDir(filepath.Join(home, "clusters"))
	for _, cluster := range clusters {
		if _, err := os.Stat(filepath.Join(home, "clusters", cluster.Name(), "stop")); err != nil {
			stop := exec.Command("hrun", "cluster", "stop", cluster.Name())
			stop.Env = append(os.Environ(), "HRUN_HOME="+home)
			_ = stop.Run()
		}
	}
}

// exits STATUS COMMAND... runs a command that must end with that status.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	status := 0
	var exit *exec.ExitError
	if err := ts.Exec(args[1], args[2:]...); errors.As(err, &exit) {
		status = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(status) != args[0] {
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
