//go:build cluster

package schedulers

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hrun/hrun/internal/schedulertest"
	"github.com/hrun/hrun/scheduler"
	"github.com/hrun/hrun/slurm"
)

func TestSlurmConforms(t *testing.T) {
	if !slurm.Detect() {
		t.Error("Slurm is not detected")
	}
	schedulertest.Run(t, backend(slurm.New()))
}

func TestSlurmGrantsCoresAndMemory(t *testing.T) {
	b := backend(slurm.New())
	request := b.Request(t, 1, `echo "granted=$SLURM_CPUS_ON_NODE $SLURM_NNODES $SLURM_MEM_PER_NODE $SLURM_JOB_PARTITION"
scontrol show job "$SLURM_JOB_ID" | grep -o 'Requeue=.'; echo done`)
	request.Slots, request.CPUs, request.Memory, request.Queue = 2, 2, 512<<20, "batch"
	wantValues(t, report(t, b, request), map[string]string{"granted": "4 1 1024 batch", "Requeue": "0", "walltime": ""})
}

func TestSlurmWalltimeIsTheOneInForce(t *testing.T) {
	b := backend(slurm.New())
	for limit, want := range map[string]int{"9": 540, "2:08:00": 7680, "2-00:09:00": 173340} {
		t.Setenv("SBATCH_TIMELIMIT", limit)
		walltime := schedulertest.Value(report(t, b, b.Request(t, 1, "echo done")), "walltime")
		if got, _ := strconv.Atoi(walltime); got > want || got < want-60 {
			t.Errorf("with a default of %s, walltime = %q, want about %d", limit, walltime, want)
		}
	}
	request := b.Request(t, 1, "echo done")
	request.Time = 90 * time.Second
	wantValues(t, report(t, b, request), map[string]string{"walltime": "120"})
}

func TestSlurmFromInsideAnAllocation(t *testing.T) {
	outer := output(t, "srun", "--cpus-per-task=2", "--mem=77", "--time=5", "env")
	for line := range strings.Lines(outer) {
		if name, value, _ := strings.Cut(strings.TrimSpace(line), "="); strings.HasPrefix(name, "SLURM") {
			t.Setenv(name, value)
		}
	}
	b := backend(slurm.New())
	request := b.Request(t, 1, `echo "inherited=$SLURM_MEM_PER_NODE$SLURM_STEP_ID$CUDA_VISIBLE_DEVICES"; echo "tmp=$TMPDIR"; `+schedulertest.Linger)
	for name, value := range map[string]string{
		"CUDA_VISIBLE_DEVICES": "3", "TMPDIR": request.Dir, "SBATCH_WAIT": "1", "SBATCH_ARRAY_INX": "7-8", "SBATCH_ERROR": "/missing/error",
		"SQUEUE_PARTITION": "other", "SQUEUE_STATES": "CD", "SCANCEL_STATE": "PENDING", "SCANCEL_INTERACTIVE": "true",
	} {
		t.Setenv(name, value)
	}
	submission := b.Submit(t, request)
	b.AwaitNodes(t, submission, 1, scheduler.Running)
	log := schedulertest.AwaitLog(t, request, 1, "lingering\n")
	if schedulertest.Value(log, "inherited") != "" || schedulertest.Value(log, "tmp") == request.Dir {
		t.Errorf("the node inherited from the allocation:\n%s", log)
	}
	if err := b.New(t).Cancel(t.Context(), []scheduler.Submission{submission}); err != nil {
		t.Fatal(err)
	}
	b.AwaitEnd(t, submission)
	schedulertest.AwaitLog(t, request, 1, "CANCELLED")
}

func TestSlurmRefusals(t *testing.T) {
	b := backend(slurm.New())
	for words, change := range map[string]func(*scheduler.Request){
		"invalid partition specified: nowhere":    func(r *scheduler.Request) { r.Queue = "nowhere" },
		"Invalid generic resource":                func(r *scheduler.Request) { r.GPUs = 1 },
		"CPU count per node can not be satisfied": func(r *scheduler.Request) { r.Slots = 9 },
		"Memory specification can not be":         func(r *scheduler.Request) { r.Memory = 1 << 40 },
	} {
		request := b.Request(t, 2, "")
		change(&request)
		wantRefusal(t, b, request, words)
	}
}

func TestSlurmSaysWhyNodesWait(t *testing.T) {
	b := backend(slurm.New())
	request := b.Request(t, 2, "")
	request.Args = []string{"--begin=now+1hour"}
	awaitReason(t, b, b.Submit(t, request), scheduler.Queued, "BeginTime")

	failed := b.Submit(t, b.Request(t, 1, "exit 1"))
	request = b.Request(t, 1, "")
	request.Args = []string{"--dependency=afterok:" + failed.IDs[0]}
	awaitReason(t, b, b.Submit(t, request), scheduler.Stuck, "DependencyNeverSatisfied")
}

func TestSlurmSplitsArrayAboveMaxArraySize(t *testing.T) {
	b := backend(slurm.New())
	request := b.Request(t, 1001, "echo done")
	request.Args = []string{"--hold"}
	submission := b.Submit(t, request)
	labels := map[string]bool{}
	for _, node := range b.Query(t, submission) {
		labels[node.Label] = true
	}
	if submission.Nodes != 1001 || len(submission.IDs) != 2 || len(labels) != 1001 || !labels[request.Name+".1001"] {
		t.Fatalf("submission = %+v with %d labels, want 1001 nodes in two arrays", submission, len(labels))
	}
	id, _, _ := strings.Cut(submission.IDs[1], "+")
	output(t, "scontrol", "release", id+"_500")
	schedulertest.AwaitLog(t, request, 1001, "started "+request.Name+".1001 ")
}

func TestSlurmWithoutArrays(t *testing.T) {
	b := backend(slurm.New())
	wrap(t, "sbatch", `case $* in *--array=*) exec "$real" "$@" --array=1-9999 ;; esac; exec "$real" "$@"`)
	request := b.Request(t, 2, schedulertest.Linger)
	for i, node := range b.AwaitNodes(t, b.Submit(t, request), 2, scheduler.Running) {
		if node.Label != schedulertest.Label(request, i+1) {
			t.Errorf("node %d = %+v", i+1, node)
		}
		schedulertest.AwaitLog(t, request, i+1, "started "+node.Label+" ")
	}
}

func TestSlurmLostReplyIsFoundByName(t *testing.T) {
	b := backend(slurm.New())
	request := b.Request(t, 2, "")
	request.Args = []string{"--hold", "--quiet"}
	submission := b.Submit(t, request)
	if listed := strings.Fields(output(t, "squeue", "--noheader", "--format=%F", "--name="+request.Name)); len(listed) != 1 || listed[0] != submission.IDs[0] {
		t.Errorf("submission = %+v, but the queue holds %q", submission, listed)
	}
}

func TestSlurmUnreachableIsUnknown(t *testing.T) {
	b := backend(slurm.New())
	// The cluster has no accounting database, so no other cluster can be looked up.
	submissions := []scheduler.Submission{{Name: "test-elsewhere", IDs: []string{"1;elsewhere"}}}
	if nodes, err := b.New(t).Query(t.Context(), submissions); err == nil {
		t.Errorf("Query = %+v, want an error", nodes)
	}
	if err := b.New(t).Cancel(t.Context(), submissions); err == nil {
		t.Error("Cancel succeeded")
	}
}

func TestSlurmDescriptionIsWhatRuns(t *testing.T) {
	describedRuns(t, backend(slurm.New()))
}
