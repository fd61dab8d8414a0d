//go:build cluster

package integration

import (
	"os/exec"
	"testing"
)

func TestWordCountOfRealText(t *testing.T) {
	s := newSite(t)
	// Four copies of Go's sources make more than 200 MB, and many files to a map.
	prepare := exec.Command("sh", "-ec", `mkdir "$0/in"; cd "$(go env GOROOT)/src"
		find . -name '*.go' -not -path '*/testdata/*' -print0 | sort -z | xargs -0 cat >"$0/in/1"
		for i in 2 3 4; do [ "$(cat "$0"/in/* | wc -c)" -ge 200000000 ] || cp "$0/in/1" "$0/in/$i"; done
		chown -R hpc: "$0/in"`, s.dir)
	if output, err := prepare.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	s.sh(`test "$(cat in/* | wc -c)" -ge 200000000
		cp "$EXAMPLES"/wordcount/*.py .
		hrun -c 3 --cpus 4 --scheduler sge -r 4 --mapper ./map.py --reducer ./reduce.py --json in out >job.json
		grep -q '"REMOTE_SHUFFLE_BYTES":[1-9]' job.json`)
	s.awaitNothingLeft()
	s.sh(`export LC_ALL=C
		test "$(cat .home/clusters/*/*.log | grep -o 'host=node.' | sort -u | wc -l)" -ge 2
		hrun -r 4 --mapper ./map.py --reducer ./reduce.py in local
		diff -r out local
		cat in/* | tr -s ' \t\r\v\f' '\n' | grep -a . | sort -S 1G | uniq -c | sed -E 's/^ *([0-9]+) (.*)/\2\t\1/' | sort >expected
		sort out/part-* | cmp - expected
		rm -r in`)
}

func TestADetachedJobThatCanNeverStartIsSeenToEnd(t *testing.T) {
	s := newSite(t)
	s.sh("echo a >in; hrun --detach -c 1 --scheduler sge --scheduler-arg '-i /nonexistent/x' in out")
	s.await(`(hrun status --json || true) | grep -v '"state":"running"' | grep -q 'cannot start the nodes.*nonexistent'`)
	s.awaitNothingLeft()
}

func TestTheBareJobSortsOnMoreNodesThanFit(t *testing.T) {
	s := newSite(t)
	s.sh(`export LC_ALL=C HRUN_SCHEDULER=sge
		seq 100000 | rev >in
		hrun -c 10 -r 4 in out
		hrun -c 20 -r 4 in twenty
		for part in out/part-0000{0,1,2,3}; do test -s $part; sort -c $part; done
		sort -m out/part-* | cmp - <(sort in)
		diff -r out twenty`)
	s.awaitNothingLeft()
}

func TestOnlyTheSecondAttemptsSideFilesAppear(t *testing.T) {
	s := newSite(t)
	s.script("reduce.sh", `try=${mapreduce_task_attempt_id##*_}
		cat >"$HADOOP_WORK_OUTPUT_PATH/side-$HADOOP_TASK_ID-try$try"
		[ "$try" = 1 ]`)
	got := s.sh(`seq 10 >in; hrun -c 3 --scheduler sge -r 2 --reducer ./reduce.sh in out; cd out; echo side*`)
	if got != "side-0-try1 side-1-try1" {
		t.Errorf("the side files are %q", got)
	}
	s.awaitNothingLeft()
}

func TestTheEnvironmentArrivesWholeUnderAMemoryLimit(t *testing.T) {
	for _, scheduler := range []string{"sge", "slurm"} {
		t.Run(scheduler, func(t *testing.T) {
			s := newSite(t)
			s.script("show.sh", `greet; printf '%s' "$ODD$LONG" | md5sum; echo "$OMP_NUM_THREADS $FROM_SITE"; test -d "${TMPDIR:-/tmp}"`)
			// As under `go run`, the binary lies where no node sees it.
			s.sh(`private=$(mktemp -d); trap 'rm -r $private' EXIT; cp "$(which hrun)" $private
				greet() { echo hello; }; export -f greet
				export ODD=$'a,b\nc\xff' LONG=$(head -c 100000 /dev/zero | tr '\0' x) HRUN_PROLOGUE='export FROM_SITE=yes' TMPDIR=$private
				mkdir 'a b, "é"'; echo x >in; seq 4000000 | rev >big
				$private/hrun -c 1 --scheduler ` + scheduler + ` --slots 2 --cpus 2 --mem 512M --time 10m --mapper ./show.sh in 'a b, "é"/out'
				OMP_NUM_THREADS=2 FROM_SITE=yes ./show.sh | diff - 'a b, "é"/out/part-00000'
				$private/hrun -c 1 --scheduler ` + scheduler + ` --mem 512M big sorted
				LC_ALL=C sort big | cmp - sorted/part-00000`)
			s.awaitNothingLeft()
		})
	}
}

func TestASchedulersRefusalEndsWithItsOwnWords(t *testing.T) {
	s := newSite(t)
	s.sh("echo a >in")
	s.want(s.try("hrun -c 2 in out"), 2, "both Grid Engine and Slurm")
	s.want(s.try("hrun -c 2 --scheduler sge --queue nosuch.q in out"), 3, "nosuch.q")
	s.want(s.try("hrun -c 2 --scheduler slurm --queue nosuch in out"), 3, "nvalid partition")
	// The nodes cannot enter this directory, which leaves them in Eqw.
	s.want(s.try(`export HRUN_HOME=$(mktemp -d); trap 'rm -r $HRUN_HOME' EXIT; hrun -c 2 --scheduler sge in out`), 3, "No such file")
	s.want(s.try(`out=$(mktemp -d); trap 'rm -r $out' EXIT; hrun -c 1 --scheduler sge in $out/out`), 1, "does not see", "--master here")
	s.sh("test ! -e out")
	s.awaitNothingLeft()
}

func TestAQueuedJobSaysWhyAndLeavesTheQueueOnASignal(t *testing.T) {
	for scheduler, test := range map[string]struct{ hold, reason, signal string }{
		"sge":   {"-h", "hold", "INT"},
		"slurm": {"--hold", "JobHeldUser", "TERM"},
	} {
		t.Run(scheduler, func(t *testing.T) {
			s := newSite(t)
			s.want(s.try(`echo a >in
				hrun -c 2 --scheduler `+scheduler+` --scheduler-arg=`+test.hold+` in out 2>log &
				until grep -qsE '`+test.reason+`|held' log; do kill -0 $!; sleep 0.1; done
				kill -s `+test.signal+` $!
				wait $!`), 130)
			s.sh("test ! -e out")
			s.awaitNothingLeft()
		})
	}
}
