package env

import (
	"os"
	"slices"
	"strings"
	"testing"
)

func expect(t *testing.T, got, want []string) {
	t.Helper()
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		t.Errorf("got  %.60q\nwant %.60q", got, want)
	}
}

var awkward = []string{"LINES_=a\nb,c", "BYTES=\xff='\"$(x)", "EMPTY=", "odd.name=1", "BASH_FUNC_f%%=() { echo; }", "BIG=" + strings.Repeat("x", 100_000)}

func TestLayers(t *testing.T) {
	for name, c := range map[string]struct{ submitter, node, explicit, want string }{
		"the submitter's wins over the node's":   {"PATH=mine", "PATH=node OTHER=node", "", "PATH=mine"},
		"the node keeps what is its own":         {"TMPDIR=a HOSTNAME=a", "TMPDIR=b HOSTNAME=b SGE_TASK_ID=2 JOB_ID=9", "", "TMPDIR=b HOSTNAME=b SGE_TASK_ID=2 JOB_ID=9"},
		"the submitter's host does not travel":   {"TMPDIR=a CUDA_VISIBLE_DEVICES=0 HIP_VISIBLE_DEVICES=0 SLURM_JOB_ID=1 SSH_AUTH_SOCK=s", "", "", ""},
		"a site's settings travel":               {"SGE_ROOT=a SLURM_CONF=a", "SGE_ROOT=b", "", "SGE_ROOT=b SLURM_CONF=a"},
		"JOB_ID is the user's outside a job":     {"JOB_ID=mine", "JOB_ID=x", "", "JOB_ID=mine"},
		"JOB_ID of a submitting job is dropped":  {"SGE_TASK_ID=undefined JOB_ID=1", "", "", ""},
		"another account keeps its home":         {"USER=a HOME=/a", "USER=b HOME=/b", "", "USER=b HOME=/b"},
		"the same account keeps the submitter's": {"USER=a HOME=/scratch", "USER=a HOME=/a", "", "USER=a HOME=/scratch"},
		"explicit ones win":                      {"A=1", "TMPDIR=b", "A=2 TMPDIR=c A=3", "A=3 TMPDIR=c"},
		"a launcher's own are dropped":           {"HRUN_NODE_KEY=k", "HRUN_NODE_KEY=k", "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			expect(t, Build(strings.Fields(c.submitter), strings.Fields(c.node), strings.Fields(c.explicit)), strings.Fields(c.want))
		})
	}
	expect(t, Build(awkward, nil, nil), awkward)
}

func TestAPrologueChangesOnlyWhatItSets(t *testing.T) {
	path := "PATH=" + os.Getenv("PATH")
	got, err := AfterPrologue(t.Context(), slices.Concat(awkward, []string{path, "GONE=1", "LIST=a"}),
		"echo noise; cat\r\nunset GONE\r\nexport LIST=\"b:$LIST\" NEW='it'\"'\"'s\n'; LOCAL=1")
	if err != nil {
		t.Fatal(err)
	}
	expect(t, got, slices.Concat(awkward, []string{path, "LIST=b:a", "NEW=it's\n"}))
}

func TestAPrologueThatFailsSaysWhy(t *testing.T) {
	for prologue, want := range map[string]string{"echo no such module; false": "no such module", "exit 0": "remove its exit", "if": "syntax error"} {
		if _, err := AfterPrologue(t.Context(), nil, prologue); err == nil || !strings.Contains(strings.ToLower(err.Error()), want) {
			t.Errorf("%s gives %v, want %q", prologue, err, want)
		}
	}
}
