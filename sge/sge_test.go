package sge

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/hrun/hrun/internal/schedulertest"
	"github.com/hrun/hrun/scheduler"
)

// The stand-ins here give replies that the test cluster cannot be made to give without changing it.

func TestDescribeWithoutGridEngine(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	if Detect() {
		t.Error("Grid Engine is detected")
	}
	for want, r := range map[string]scheduler.Request{
		"qsub -hard -terse -N job -t 1-3 -r n ":                  {},
		"-hard -q long.q -l h_vmem=2048M -l h_rt=26:00:01 -P x ": {Queue: "long.q", Memory: 512 << 20, Time: 26*time.Hour + 1, Args: []string{"-P x"}},
		"-pe PE 4 -l h_vmem=896M -l gpu=1 ":                      {Slots: 4, Memory: 512 << 20, GPUs: 1},
		"qsub -clear -hard -pe mine 4 -terse":                    {CPUs: 4, Args: []string{"-pe mine 4", "-clear"}},
	} {
		r.Name, r.Nodes, r.Dir = "job", 3, "/missing"
		if text, err := New(Options{}).Describe(t.Context(), r); err != nil || !strings.Contains(text, want) {
			t.Errorf("Describe = %v, want %q in\n%s", err, want, text)
		}
	}
}

func TestResourcesFollowTheSiteDefinitions(t *testing.T) {
	schedulertest.StandIn(t, "qconf", `cat <<END
#name    shortcut type   relop requestable consumable default urgency
h_vmem   hv       MEMORY <=    YES         JOB        0       0
h_rss    h_rss    MEMORY <=    YES         NO         0       0
mem_free mf       MEMORY <=    YES         YES        0       0
gpu      g        INT    <=    YES         YES        0       0
share    share    DOUBLE <=    YES         YES        0       0
cards    cards    RSMAP  <=    YES         HOST       0       0
END`)
	for _, test := range []struct{ memory, gpu, want, warning string }{
		{"hv", "cards", "-l h_vmem=2736M -l cards=2 ", ""},
		{"h_rss, mf", "share", "-l h_rss=200M -l mem_free=200M -l share=0.3333 ", ""},
		{"s_vmem", "", "-l s_vmem=456M -l gpu=1 ", "asks for 6 GPUs, not 2"},
	} {
		var warning string
		r := scheduler.Request{Name: "job", Nodes: 1, Slots: 2, CPUs: 3, GPUs: 1, Memory: 600 << 20, Warn: func(m string) { warning += m }}
		text, err := New(Options{"smp", test.memory, test.gpu}).Describe(t.Context(), r)
		if err != nil || !strings.Contains(text, "-pe smp 6 "+test.want) || !strings.Contains(warning, test.warning) || (warning == "") != (test.warning == "") {
			t.Errorf("Describe = %v with the warning %q, want %+v in\n%s", err, warning, test, text)
		}
	}
}

func TestParallelEnvironmentIsChosen(t *testing.T) {
	schedulertest.StandIn(t, "qconf", `[ "$1" = -spl ] && exec printf '%s\n' $NAMES
for name; do
	rule='$pe_slots' users=NONE slots=99
	case $name in -sp) continue ;; mpi) rule='$fill_up' ;; staff) users=staff ;; closed) slots=0 ;; esac
	printf 'pe_name %s\nslots %s\nuser_lists %s\nallocation_rule %s\n' $name $slots $users $rule
done`)
	schedulertest.StandIn(t, "qselect", `[ "$2" != unused ] && echo all.q@node`)
	r := scheduler.Request{Name: "job", Nodes: 1, Slots: 2}
	t.Setenv("NAMES", "closed mpi staff unused threads")
	if text, err := New(Options{}).Describe(t.Context(), r); err != nil || !strings.Contains(text, "-pe threads 2 ") {
		t.Errorf("Describe = %s, %v, want the environment threads", text, err)
	}
	t.Setenv("NAMES", "mpi")
	if _, err := New(Options{}).Describe(t.Context(), r); err == nil || !strings.Contains(err.Error(), "--pe") {
		t.Errorf("Describe = %v, want advice to use --pe", err)
	}
}

func TestSubmitBacksOffAtJobLimit(t *testing.T) {
	for pauses, wantErr := range map[int]bool{1: true, 2: false} {
		qsub := schedulertest.StandIn(t, "qsub", `[ $call -gt 2 ] && exec printf '%s\n' 'jsv: 3 changes' 41.1-2:1
echo "job rejected: only 5 jobs are allowed per user" >&2; exit 25`)
		schedulertest.StandIn(t, "qstat", "echo '<job_info/>'")
		b := New(Options{}).(*backend)
		b.client.Pauses = make([]time.Duration, pauses)
		submission, err := b.Submit(t.Context(), schedulertest.NewRequest(t, t.TempDir(), 2, ""))
		if wantErr && (err == nil || !strings.Contains(err.Error(), "only 5 jobs")) || !wantErr && !slices.Equal(submission.IDs, []string{"41"}) || len(qsub()) != pauses+1 {
			t.Errorf("with %d pauses, Submit = %+v, %v after %d calls", pauses, submission, err, len(qsub()))
		}
	}
}

func TestRequestWithTimeCostsOneCommand(t *testing.T) {
	schedulertest.StandIn(t, "qsub", "echo 41")
	qstat, qconf := schedulertest.StandIn(t, "qstat", ""), schedulertest.StandIn(t, "qconf", "")
	r := schedulertest.NewRequest(t, t.TempDir(), 2, "")
	r.Time, r.Memory = time.Hour, 1<<30
	if _, err := New(Options{}).Submit(t.Context(), r); err != nil || qstat() != nil || qconf() != nil {
		t.Errorf("Submit = %v, and ran qstat %q and qconf %q", err, qstat(), qconf())
	}
}

func TestOnlyAListOfJobsIsAnAnswer(t *testing.T) {
	for _, reply := range []string{"", "<comunication_error><AN_text>no qmaster</AN_text></comunication_error>", "<job_info><queue_info>"} {
		schedulertest.StandIn(t, "qstat", "echo '"+reply+"'")
		if nodes, err := New(Options{}).Query(t.Context(), []scheduler.Submission{{Name: "job"}}); err == nil {
			t.Errorf("for the reply %q, Query = %+v, want an error", reply, nodes)
		}
	}
}

func TestQueryReadsStates(t *testing.T) {
	element := func(name, state, queue, task string) string {
		return "<job_list><JB_job_number>7</JB_job_number><JB_name>" + name + "</JB_name><state>" + state +
			"</state><queue_name>" + queue + "</queue_name><tasks>" + task + "</tasks></job_list>"
	}
	schedulertest.StandIn(t, "qstat", `[ "$1" = -j ] && exec cat <<END
error reason    4:          no home
scheduling info:            queue instance "a@b" dropped because it is full
                            All queues dropped because of overload or full
version:                    1
END
echo 'a banner
<job_info xmlns:xsd="another fork"><queue_info>`+element("job", "dr", "a@b.example", "1")+element("caf\xe9 & co", "r", "a@b", "")+element("job", "RtS", "a@c", "2")+
		"</queue_info><job_info>"+element("job", "Rq", "", "3")+element("job", "Eqw", "", "4")+"</job_info></job_info>'")
	nodes, err := New(Options{}).Query(t.Context(), []scheduler.Submission{{Name: "job"}})
	want := []scheduler.Node{
		{Label: "job.1", State: scheduler.Ending, Host: "b.example"},
		{Label: "job.2", State: scheduler.Running, Host: "c"},
		{Label: "job.3", State: scheduler.Queued, Reason: `queue instance "a@b" dropped because it is full; All queues dropped because of overload or full`},
		{Label: "job.4", State: scheduler.Stuck, Reason: "no home"},
	}
	if diff := cmp.Diff(want, nodes); err != nil || diff != "" {
		t.Errorf("error %v, nodes (-want +got):\n%s", err, diff)
	}
}
