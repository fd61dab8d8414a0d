//go:build cluster

package schedulers

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hrun/hrun/internal/schedulertest"
	"github.com/hrun/hrun/scheduler"
	"github.com/hrun/hrun/sge"
)

func gridEngine() schedulertest.Backend { return backend(sge.New(sge.Options{})) }

func TestGridEngineConforms(t *testing.T) {
	if !sge.Detect() {
		t.Error("Grid Engine is not detected")
	}
	schedulertest.Run(t, gridEngine())
}

func TestGridEngineGrantsCoresAndMemory(t *testing.T) {
	b := gridEngine()
	request := b.Request(t, 1, `echo "granted=$NSLOTS $NHOSTS $PE $QUEUE"; echo "space=$(ulimit -v)"; echo done`)
	request.Slots, request.CPUs, request.Memory, request.Queue = 2, 2, 512<<20, "all.q"
	wantValues(t, report(t, b, request), map[string]string{"granted": "4 1 smp all.q", "space": fmt.Sprint((2*512 + 1536) << 10)})
}

func TestGridEngineAsksForLoadValueInFull(t *testing.T) {
	b := backend(sge.New(sge.Options{MemoryResource: "mf"}))
	request := b.Request(t, 1, "")
	request.Slots, request.Memory, request.Args = 2, 64<<20, []string{"-h"}
	if details := output(t, "qstat", "-j", b.Submit(t, request).IDs[0]); !strings.Contains(details, "mem_free=128M") {
		t.Errorf("want mem_free=128M in\n%s", details)
	}
}

func TestGoProgramGetsItsMemoryUnderHVmem(t *testing.T) {
	b := gridEngine()
	ticket := b.Root + "/allocate 2>&1 | head -n 3; echo done"
	request := b.Request(t, 1, ticket)
	request.Memory = 512 << 20
	wantValues(t, report(t, b, request), map[string]string{"held": "512M"})

	request = b.Request(t, 1, ticket)
	request.Args = []string{"-l h_vmem=512M"}
	if log := report(t, b, request); strings.Contains(log, "held=") || !strings.Contains(log, "limited to 512 MiB") {
		t.Errorf("without the runtime's share, want a failure that is explained, got:\n%s", log)
	}
}

func TestGridEngineDefaultsAreOverridden(t *testing.T) {
	b := gridEngine()
	request := b.Request(t, 2, `echo "job=$JOB_NAME $TMPDIR"; echo done`)
	defaults := "-cwd -V -S /bin/csh -b y -N other -j n -o /missing/out -e /missing/err -r y -l h_rt=1:00:00 -soft\n"
	t.Chdir(request.Dir)
	if err := os.WriteFile(".sge_request", []byte(defaults), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("SGE_TASK_ID", "9")
	t.Setenv("TMPDIR", "/missing")
	t.Setenv("AWKWARD", "a,b\n"+strings.Repeat("x", 100_000))
	submission := b.Submit(t, request)
	log := schedulertest.AwaitLog(t, request, 2, "done\n")
	wantValues(t, log, map[string]string{"walltime": "3600", "job": fmt.Sprintf("%s /tmp/%s.2.all.q", request.Name, submission.IDs[0])})
}

func TestGridEngineWalltimeIsTheOneInForce(t *testing.T) {
	b := gridEngine()
	request := b.Request(t, 1, "echo done")
	wantValues(t, report(t, b, request), map[string]string{"walltime": ""})

	request = b.Request(t, 1, "echo done")
	request.Time, request.Args = time.Hour, []string{"-l", "h_rt=0:20:0,s_rt=1100"}
	wantValues(t, report(t, b, request), map[string]string{"walltime": "1100"})

	// The queue is shared, so its limit is put into qstat's reply instead.
	wrap(t, "qstat", `"$real" "$@" | sed '/name="h_rt"/s/infinity/1:00:10:00/'`)
	wantValues(t, report(t, b, b.Request(t, 1, "echo done")), map[string]string{"walltime": "87000"})
}

func TestGridEngineRefusals(t *testing.T) {
	b := gridEngine()
	for words, change := range map[string]func(*scheduler.Request){
		`unknown queue "nowhere"`: func(r *scheduler.Request) { r.Queue = "nowhere" },
		`unknown resource "gpu"`:  func(r *scheduler.Request) { r.GPUs = 1 },
		`-nonsense`:               func(r *scheduler.Request) { r.Args = []string{"-nonsense"} },
		`no suitable queues`:      func(r *scheduler.Request) { r.Slots, r.Args = 9, []string{"-w e"} },
	} {
		request := b.Request(t, 1, "")
		change(&request)
		wantRefusal(t, b, request, words)
	}
}

func TestGridEngineSaysWhyNodesWait(t *testing.T) {
	b := gridEngine()
	request := b.Request(t, 2, "")
	request.Slots = 9
	awaitReason(t, b, b.Submit(t, request), scheduler.Queued, "no suitable queues, even if the cluster were empty")

	request = b.Request(t, 2, "")
	request.Args = []string{"-h"}
	awaitReason(t, b, b.Submit(t, request), scheduler.Queued, "hold")
}

func TestGridEngineErrorStateIsStuck(t *testing.T) {
	b := gridEngine()
	// The login host's /tmp is its own.
	submission := b.Submit(t, schedulertest.NewRequest(t, t.TempDir(), 2, ""))
	for _, node := range b.AwaitNodes(t, submission, 2, scheduler.Stuck) {
		if !strings.Contains(node.Reason, "can't chdir to "+submission.Dir) {
			t.Errorf("node = %+v, want Grid Engine's reason", node)
		}
	}
}

func TestGridEngineSuspendedNodeIsRunning(t *testing.T) {
	b := gridEngine()
	request := b.Request(t, 2, schedulertest.Linger)
	submission := b.Submit(t, request)
	schedulertest.AwaitLog(t, request, 1, "lingering")
	schedulertest.AwaitLog(t, request, 2, "lingering")
	output(t, "qdel", submission.IDs[0]+".1")
	output(t, "qmod", "-sj", submission.IDs[0]+".2")
	if node := b.AwaitNodes(t, submission, 1, scheduler.Running)[0]; node.Label != request.Name+".2" {
		t.Errorf("node = %+v, want the second", node)
	}
}

func TestGridEngineGrantsFewerAtTaskLimit(t *testing.T) {
	b := gridEngine()
	request := b.Request(t, 75001, "")
	var warnings string
	request.Args, request.Warn = []string{"-h"}, func(message string) { warnings += message }
	if submission := b.Submit(t, request); submission.Nodes != 75000 || !strings.Contains(warnings, "more than 75000 tasks") {
		t.Errorf("got %d nodes and the warnings %q", submission.Nodes, warnings)
	}
}

func TestGridEngineLostReplyIsFoundByName(t *testing.T) {
	b := gridEngine()
	request := b.Request(t, 2, "")
	request.Args = []string{"-h"}
	wrap(t, "qsub", `"$real" "$@" >/dev/null; echo "failed receiving gdi request response for mid=1" >&2; exit 1`)
	submission := b.Submit(t, request)
	if len(submission.IDs) != 1 || !strings.Contains(output(t, "qstat", "-j", submission.IDs[0]), request.Name) {
		t.Errorf("submission = %+v, want the job's id", submission)
	}
	if n := strings.Count(output(t, "qstat", "-j", request.Name), "job_number:"); n != 1 {
		t.Errorf("%d jobs were submitted", n)
	}
}

func TestGridEngineUnreachableIsUnknown(t *testing.T) {
	b := gridEngine()
	request := b.Request(t, 1, "")
	request.Args = []string{"-h"}
	submissions := []scheduler.Submission{b.Submit(t, request)}
	t.Setenv("SGE_CELL", "missing")
	if nodes, err := b.New(t).Query(t.Context(), submissions); err == nil {
		t.Errorf("Query = %+v, want an error", nodes)
	}
	if err := b.New(t).Cancel(t.Context(), submissions); err == nil {
		t.Error("Cancel succeeded")
	}
}

func TestGridEngineDescriptionIsWhatRuns(t *testing.T) {
	describedRuns(t, gridEngine())
}

// describedRuns gives the description to a shell, which must start the same node as Submit would.
func describedRuns(t *testing.T, b schedulertest.Backend) {
	request := schedulertest.NewRequest(t, filepath.Join(b.Request(t, 1, "").Dir, "it's here"), 1, "echo done")
	request.Slots, request.Time = 2, time.Minute
	text, err := b.New(t).Describe(t.Context(), request)
	if err != nil {
		t.Fatal(err)
	}
	if reply, err := exec.Command("sh", "-c", text).CombinedOutput(); err != nil {
		t.Fatalf("%s\n%v: %s", text, err, reply)
	}
	wantValues(t, schedulertest.AwaitLog(t, request, 1, "done\n"), map[string]string{"walltime": "60"})
}
