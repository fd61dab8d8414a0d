package local

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hrun/hrun/internal/schedulertest"
	"github.com/hrun/hrun/scheduler"
)

var suite = schedulertest.Backend{New: func(*testing.T) scheduler.Scheduler { return New() }}

func TestConformance(t *testing.T) { schedulertest.Run(t, suite) }

func TestNodesOutliveTheirLauncher(t *testing.T) {
	if dir := os.Getenv("LAUNCH_IN"); dir != "" {
		submission, err := New().Submit(t.Context(), schedulertest.NewRequest(t, dir, 1, schedulertest.Linger))
		if err != nil {
			t.Fatal(err)
		}
		fmt.Printf("name=%s\nid=%s\n", submission.Name, submission.IDs[0])
		t.Fatal(syscall.Kill(0, syscall.SIGKILL))
	}
	launcher := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	launcher.Env = append(os.Environ(), "LAUNCH_IN="+t.TempDir())
	launcher.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	output, _ := launcher.Output()
	submission := scheduler.Submission{Name: schedulertest.Value(string(output), "name"), IDs: []string{schedulertest.Value(string(output), "id")}}
	if nodes := suite.Query(t, submission); len(nodes) != 1 {
		t.Errorf("after the launcher's group was killed, nodes = %+v, want one", nodes)
	}
	if err := New().Cancel(t.Context(), []scheduler.Submission{submission}); err != nil {
		t.Fatal(err)
	}
	if nodes := suite.Query(t, submission); len(nodes) != 0 {
		t.Errorf("after Cancel, nodes = %+v", nodes)
	}
}

func TestReusedPidIsLeftAlone(t *testing.T) {
	current := suite.Submit(t, suite.Request(t, 1, schedulertest.Linger))
	p, _, err := find(current.IDs[0])
	if err != nil {
		t.Fatal(err)
	}
	p.birth += "0"
	earlier := scheduler.Submission{Name: "earlier", IDs: []string{p.String()}}
	if err := New().Cancel(t.Context(), []scheduler.Submission{earlier}); err != nil {
		t.Fatal(err)
	}
	if nodes := suite.Query(t, earlier, current); len(nodes) != 1 || nodes[0].Label != current.Name+".1" {
		t.Errorf("nodes = %+v, want the current one alone", nodes)
	}
}

func TestNodesThatCannotBeSeenAreUnknown(t *testing.T) {
	for id, want := range map[string]string{"4242/x-1/another-login": "started on another-login", "4242": "does not name", "-1/x/y": "does not name"} {
		_, err := New().Query(t.Context(), []scheduler.Submission{{IDs: []string{id}}})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Query(%q) = %v, want %q", id, err, want)
		}
	}
}

func TestCancelKillsNodeThatIgnoresTermination(t *testing.T) {
	request := suite.Request(t, 1, "trap '' TERM; "+schedulertest.Linger)
	submission := suite.Submit(t, request)
	schedulertest.AwaitLog(t, request, 1, "lingering")
	if err := (backend{grace: time.Millisecond}).Cancel(t.Context(), []scheduler.Submission{submission}); err != nil {
		t.Fatal(err)
	}
	if nodes := suite.Query(t, submission); len(nodes) != 0 {
		t.Errorf("nodes = %+v, want none", nodes)
	}
}

func TestCancelLetsSuspendedNodeCleanUp(t *testing.T) {
	request := suite.Request(t, 1, "trap 'echo cleaned; exit' TERM; echo ready; while :; do sleep 0.1; done")
	submission := suite.Submit(t, request)
	pid, _ := strconv.Atoi(schedulertest.Value(schedulertest.AwaitLog(t, request, 1, "ready"), "pid"))
	if err := syscall.Kill(pid, syscall.SIGSTOP); err != nil {
		t.Fatal(err)
	}
	if err := New().Cancel(t.Context(), []scheduler.Submission{submission}); err != nil {
		t.Fatal(err)
	}
	schedulertest.AwaitLog(t, request, 1, "cleaned")
}

func TestMissingProgramIsNamed(t *testing.T) {
	request := suite.Request(t, 2, "")
	request.Program += "-missing"
	if _, err := New().Submit(t.Context(), request); err == nil || !strings.Contains(err.Error(), request.Program) {
		t.Errorf("Submit = %v, want an error that names the program", err)
	}
}
