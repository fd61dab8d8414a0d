package slurm

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/hrun/hrun/internal/schedulertest"
	"github.com/hrun/hrun/scheduler"
)

// The stand-ins here give replies that need an accounting database or another version of Slurm.

func TestDescribeWithoutSlurm(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	if Detect() {
		t.Error("Slurm is detected")
	}
	r := scheduler.Request{
		Name: "job", Nodes: 3, Dir: "/100%", Slots: 2, CPUs: 4, GPUs: 2, Memory: 1 << 30,
		Time: 26*time.Hour + time.Second, Queue: "long", Args: []string{"-A lab"},
	}
	const want = "sbatch --export=ALL --nodes=1 --ntasks=1 --cpus-per-task=8 --partition=long --mem=2048M --gres=gpu:4 --time=26:01:00 -A lab " +
		"--parsable --job-name=job --no-requeue --chdir=/100% --open-mode=append --output=/100%%/job.%a.log --array=1-3 <<'END'\n#!/bin/sh\n"
	if text, err := New().Describe(t.Context(), r); err != nil || !strings.HasPrefix(text, want) {
		t.Errorf("Describe = %v,\n%s\nwant\n%s", err, text, want)
	}
}

func TestSubmitAcceptsFewerUnderLimit(t *testing.T) {
	for room, want := range map[string][]string{"7": {"2", "5+5"}, "0": nil} {
		t.Setenv("ROOM", room)
		schedulertest.StandIn(t, "squeue", "")
		schedulertest.StandIn(t, "sbatch", `for last; do :; done
size=${last#--array=1-} used=$(cat "$0.used" 2>/dev/null)
[ $((used + size)) -le $ROOM ] && echo $((used + size)) >"$0.used" && exec echo $call
echo "sbatch: error: QOSMaxSubmitJobPerUserLimit" >&2; exit 1`)
		r := schedulertest.NewRequest(t, t.TempDir(), 10, "")
		var warning string
		r.Warn = func(message string) { warning += message }
		submission, err := New().Submit(t.Context(), r)
		switch {
		case want == nil && (err == nil || !strings.Contains(err.Error(), "QOSMaxSubmit")):
			t.Errorf("with no room, Submit = %v", err)
		case want != nil && (err != nil || submission.Nodes != 7 || !strings.Contains(warning, "got 7 of 10")):
			t.Errorf("Submit = %+v, %v with the warning %q", submission, err, warning)
		case !slices.Equal(submission.IDs, want):
			t.Errorf("IDs = %q, want %q", submission.IDs, want)
		}
	}
}

func TestAnotherClusterIsRemembered(t *testing.T) {
	for name, sbatch := range map[string]string{"answered": "echo '12;far'", "lost": "echo 'Socket timed out' >&2; exit 1"} {
		t.Run(name, func(t *testing.T) {
			r := schedulertest.NewRequest(t, t.TempDir(), 1, "")
			r.Name, r.Args = "job", []string{"-M", "near,far"}
			schedulertest.StandIn(t, "sbatch", sbatch)
			schedulertest.StandIn(t, "squeue", `case $* in *--clusters=*far*) printf 'CLUSTER: far\njob|12|1|RUNNING|n1|None\n' ;; esac`)
			scancel := schedulertest.StandIn(t, "scancel", "")
			submission, err := New().Submit(t.Context(), r)
			if err != nil || !slices.Equal(submission.IDs, []string{"12;far"}) {
				t.Fatalf("Submit = %+v, %v", submission, err)
			}
			submissions := []scheduler.Submission{submission}
			if nodes, err := New().Query(t.Context(), submissions); err != nil || len(nodes) != 1 {
				t.Errorf("Query = %+v, %v", nodes, err)
			}
			if err := New().Cancel(t.Context(), submissions); err != nil || len(scancel()) != 1 || !strings.Contains(scancel()[0], "--name=job --clusters=far ") {
				t.Errorf("Cancel = %v after scancel %q", err, scancel())
			}
		})
	}
}

func TestQueryReadsStates(t *testing.T) {
	schedulertest.StandIn(t, "squeue", `cat <<END
job|5|1|SUSPENDED|n1|None
job|5|2|PENDING||PartitionTimeLimit
job|5|3|PENDING||QOSMaxWallDurationPerJobLimit
job|9|1|PENDING||QOSMaxJobsPerUserLimit
job|9|2|PENDING||launch failed requeued held
job|9|3|COMPLETING|n2|None
job|14|1|PENDING||ReqNodeNotAvail, UnavailableNodes:n[1-2]
job|14|2|PENDING||None
END`)
	nodes, err := New().Query(t.Context(), []scheduler.Submission{{Name: "job", IDs: []string{"5", "9+3"}, Nodes: 6}})
	want := []scheduler.Node{
		{Label: "job.1", State: scheduler.Running, Host: "n1"},
		{Label: "job.2", State: scheduler.Stuck, Reason: "PartitionTimeLimit"},
		{Label: "job.3", State: scheduler.Stuck, Reason: "QOSMaxWallDurationPerJobLimit"},
		{Label: "job.4", State: scheduler.Queued, Reason: "QOSMaxJobsPerUserLimit"},
		{Label: "job.5", State: scheduler.Stuck, Reason: "launch failed requeued held"},
		{Label: "job.6", State: scheduler.Ending, Host: "n2"},
		{Label: "job.7", State: scheduler.Queued, Reason: "ReqNodeNotAvail, UnavailableNodes:n[1-2]"},
		{Label: "job.8", State: scheduler.Queued},
	}
	if diff := cmp.Diff(want, nodes); err != nil || diff != "" {
		t.Errorf("error %v, nodes (-want +got):\n%s", err, diff)
	}
}

func TestWalltimeFromExportedEndTime(t *testing.T) {
	for end, want := range map[string]string{"1600": "600", "31537000": ""} {
		r := schedulertest.NewRequest(t, t.TempDir(), 1, "echo done")
		node := exec.Command("sh", "-c", array(r, 0, 1, false).Script)
		node.Env = []string{"SLURM_JOB_START_TIME=1000", "SLURM_JOB_END_TIME=" + end}
		if err := node.Run(); err != nil {
			t.Fatal(err)
		}
		if got := schedulertest.Value(schedulertest.AwaitLog(t, r, 1, "done"), "walltime"); got != want {
			t.Errorf("walltime = %q, want %q", got, want)
		}
	}
}
