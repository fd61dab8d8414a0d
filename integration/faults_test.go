//go:build cluster

package integration

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

// heldJob has nine maps and three reducers. Those that match $HOLD wait for the file "go".
const heldJob = `-r 3 --mapper './task.sh map' --reducer './task.sh reduce' -D mapreduce.map.speculative=false -D mapreduce.reduce.speculative=false in out`

func newFaultSite(t *testing.T) *site {
	s := newSite(t)
	s.script("task.sh", `task=$1-$HADOOP_TASK_ID
		echo "$task $(hostname) $PPID ${SLURM_JOB_ID:-$JOB_ID.$SGE_TASK_ID}" >>ran
		cat
		case $task in $HOLD) until [ -e go ]; do sleep 0.1; done ;; esac
		sleep "${PAUSE:-0}"`)
	s.sh(`mkdir in; for i in $(seq 9); do seq 2000 | sed "s/$/\t$i/" >in/$i; done; hrun -r 3 in undisturbed`)
	return s
}

// A run is a task's line in the file "ran".
type run struct{ task, host, nodePID, element string }

func (s *site) runs(prefixes ...string) []run {
	var runs []run
	for line := range strings.Lines(s.sh("cat ran 2>/dev/null || true")) {
		var r run
		if _, err := fmt.Sscan(line, &r.task, &r.host, &r.nodePID, &r.element); err != nil {
			continue
		}
		if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(r.task, prefix) }) {
			runs = append(runs, r)
		}
	}
	return runs
}

func (s *site) masterHost() string {
	host, _, _ := strings.Cut(s.sh("hrun cluster list | awk 'NR == 2 { print $4 }'"), ":")
	return host
}

// A fault strikes the node that made a run, and returns what undoes it.
type fault func(s *site, victim run) (mend func())

var faults = map[string]fault{
	"killed": func(s *site, victim run) func() {
		s.control("on", victim.host, "kill", "-KILL", victim.nodePID)
		return func() {}
	},
	"powered off": func(s *site, victim run) func() {
		s.control("crash", victim.host)
		return func() { s.control("boot", victim.host) }
	},
	"cut off": func(s *site, victim run) func() {
		s.control("cut", victim.host)
		return func() { s.control("heal", victim.host) }
	},
	"suspended": func(s *site, victim run) func() {
		s.sh("qmod -sj " + victim.element)
		return func() { s.try("qmod -usj " + victim.element) }
	},
}

func TestAJobSurvivesTheLossOfANode(t *testing.T) {
	for _, test := range []struct{ who, fault, phase string }{
		{"worker", "killed", "reduce"}, {"worker", "powered off", "map"}, {"worker", "cut off", "reduce"}, {"worker", "suspended", "map"},
		{"master", "killed", "map"}, {"master", "powered off", "reduce"}, {"master", "cut off", "map"}, {"master", "suspended", "reduce"},
	} {
		t.Run(fmt.Sprintf("%s %s in the %s phase", test.who, test.fault, test.phase), func(t *testing.T) {
			s := newFaultSite(t)
			hold, held := "reduce-*", []string{"reduce"}
			if test.phase == "map" {
				hold, held = "map-[678]", []string{"map-6", "map-7", "map-8"}
			}
			s.awaitQueuesReady()
			// Each node fills a host.
			address := s.sh("hrun cluster start -c 3 --slots 2 --cpus 2 --scheduler sge")
			s.await("hrun cluster list | grep -q 3/3")
			job := s.start("hrun -jt " + address + " --env 'HOLD=" + hold + "' " + heldJob)
			s.until("the tasks are held", func() bool { return len(s.runs(held...)) == 3 && len(s.runs("map")) == 9 })

			master, candidates := s.masterHost(), s.runs(held...)
			if test.who == "master" {
				candidates = s.runs("map")
			}
			victim := candidates[slices.IndexFunc(candidates, func(r run) bool { return (r.host == master) == (test.who == "master") })]
			before, struck := s.runs("map", "reduce"), time.Now()
			mend := faults[test.fault](s, victim)
			mended := false
			defer func() {
				if !mended {
					mend()
				}
			}()
			if test.who == "master" {
				s.until("another node is master", func() bool { return s.masterHost() != master })
				t.Logf("a new master after %.0f s", time.Since(struck).Seconds())
			}
			if slices.ContainsFunc(s.runs(held...)[:3], func(r run) bool { return r.host == victim.host }) {
				s.until("the lost task runs again", func() bool { return len(s.runs(held...)) > 3 })
				t.Logf("lost work runs again after %.0f s", time.Since(struck).Seconds())
			}
			mend()
			mended = true
			s.sh("touch go")
			s.want(job(), 0)
			s.sh("diff -r undisturbed out")
			for _, r := range before {
				if again := s.runs(r.task); r.host != victim.host && len(again) > 1 {
					t.Errorf("%s ran again, though its node was sound: %v", r.task, again)
				}
			}
			s.sh("hrun cluster stop " + address)
			s.awaitNothingLeft()
		})
	}
}

// awaitQueuesReady waits for Grid Engine to get over an earlier test's fault.
func (s *site) awaitQueuesReady() {
	s.await(`test "$(qstat -f | grep -cE ' 0/0/4 +[0-9.]+ +[^ ]+ *$')" = 3`)
}

func TestAnElementThatTheSchedulerRemovesIsReplaced(t *testing.T) {
	for scheduler, remove := range map[string]string{"sge": "qdel", "slurm": "scancel"} {
		t.Run(scheduler, func(t *testing.T) {
			s := newFaultSite(t)
			job := s.start("HOLD='reduce-*' hrun -c 3 --scheduler " + scheduler + " " + heldJob)
			s.until("three reducers run", func() bool { return len(s.runs("reduce")) == 3 })
			victim := s.runs("reduce")[0].element
			if scheduler == "slurm" { // The last element shares its number with the whole array.
				victim = s.sh("squeue -h -r -o '%A %i' | awk '$1 == " + victim + " { print $2 }'")
			}
			s.sh(remove + " " + victim)
			// The other two nodes are busy, so only a new one can take the task.
			s.until("the reducer runs again", func() bool { return len(s.runs("reduce")) > 3 })
			s.sh("touch go")
			s.want(job(), 0, "in place of")
			s.sh("diff -r undisturbed out")
			s.awaitNothingLeft()
		})
	}
}

func TestAJobLongerThanItsWalltimeCompletes(t *testing.T) {
	s := newFaultSite(t)
	tooLong := s.start(`echo a >line; hrun -c 1 --scheduler sge --time 12 --mapper 'sleep 600' line never`)
	s.want(s.try("PAUSE=3 hrun -c 2 --scheduler sge --time 16 "+heldJob), 0, "in place of")
	s.sh("diff -r undisturbed out")
	s.want(tooLong(), 1, "--time")
	s.awaitNothingLeft()
}

func TestWithoutALauncherAJobStopsAtItsWalltimeReadyToResume(t *testing.T) {
	s := newFaultSite(t)
	s.sh("HOLD='reduce-2' hrun -c 1 --scheduler sge --time 20 --detach " + heldJob)
	s.await(`hrun status --json | grep -q '"state":"failed"'`)
	s.want(s.try("touch go; hrun -c 2 --scheduler slurm --resume "+heldJob), 0, "keeping 9 of 9 maps and 2 of 3 reducers")
	s.sh("diff -r undisturbed out")
	if runs := s.runs("map", "reduce"); len(runs) != 13 {
		t.Errorf("more than the missing reducer ran again: %v", runs)
	}
	s.awaitNothingLeft()
}

func TestAJobWhoseNodesAllGoAtOnceResumes(t *testing.T) {
	s := newFaultSite(t)
	job := s.start("HOLD='reduce-2' hrun -c 1 --scheduler sge " + heldJob)
	s.await(`test "$(grep -ao Won .home/jobs/$(ls .home/jobs | tail -n 1)/journal.1 | wc -l)" = 11`)
	element, _, _ := strings.Cut(s.runs("map")[0].element, ".")
	s.sh("qdel " + element)
	s.want(job(), 1, "--resume")
	s.want(s.try("touch go; hrun --resume -c 1 --scheduler sge "+heldJob), 0, "0 of 9 maps and 2 of 3 reducers")
	s.sh("diff -r undisturbed out")
	if runs := s.runs("reduce"); len(runs) != 4 {
		t.Errorf("finished reducers ran again: %v", runs)
	}
	s.awaitNothingLeft()
}

func TestASilentSchedulerCostsNothing(t *testing.T) {
	s := newFaultSite(t)
	// The real qmaster cannot be made to fail at once, so a stand-in qstat is put in front while "down" exists.
	s.sh("mkdir bin")
	s.script("bin/qstat", `[ -e `+s.dir+`/down ] || exec /usr/bin/qstat "$@"
		echo asked >>`+s.dir+`/asked; echo 'error: failed receiving gdi request response (got syncron message receive timeout error).' >&2; exit 1`)
	job := s.start("touch down; PATH=$PWD/bin:$PATH HOLD='reduce-*' hrun -c 3 --scheduler sge " + heldJob)
	s.await(`test "$(wc -l <asked)" -ge 3`)
	s.sh("rm down; touch go")
	s.want(job(), 0, "does not answer")
	s.sh(`diff -r undisturbed out; test "$(echo .home/clusters/*/submission.* | wc -w)" = 1`)
	s.awaitNothingLeft()
}

func TestABadNodeIsLeftOutAndAStragglerGetsATwin(t *testing.T) {
	s := newSite(t)
	// Only node2 lacks the interpreter, and the first attempt at the last map never ends.
	for _, node := range []string{"node1", "node3"} {
		s.control("on", node, "ln", "-sf", "/bin/bash", "/tmp/interpreter")
		defer s.control("on", node, "rm", "/tmp/interpreter")
	}
	s.sh(`ln -sf /bin/bash /tmp/interpreter; trap 'rm /tmp/interpreter' EXIT
		printf '%s\n' '#!/tmp/interpreter' 'if [ $HADOOP_TASK_ID = 5 ] && mkdir slow; then sleep 600; fi 2>/dev/null' cat >map.sh; chmod +x map.sh
		seq 6 | split -l 1 - in.
		master=$(hrun cluster start -c 3 --hosts 'node[1-3]' --slots 1)
		until hrun cluster list | grep -q 3/3; do sleep 0.1; done
		hrun -jt $master --attempts 1 --mapper ./map.sh in.* out 2>log
		grep -q 'left out a node on node2' log
		cat out/part-* | cmp - <(seq 6)
		hrun cluster stop $master`)
	s.awaitNothingLeft()
}
