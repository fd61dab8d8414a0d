//go:build cluster

package integration

import (
	"strings"
	"testing"
)

var backEnds = map[string]string{"sge": "--scheduler sge", "slurm": "--scheduler slurm", "ssh": "--hosts 'node[1-3]'"}

func TestOneJobGivesTheSameBytesEverywhere(t *testing.T) {
	s := newSite(t)
	s.script("job.sh", `exec hrun -r 3 --split-size 200K --mapper ./map.py --file map.py --file reduce.py \
		--reducer './reduce.py | tee "$HADOOP_WORK_OUTPUT_PATH/copy-$HADOOP_TASK_ID"' "$@"`)
	s.sh(`cp "$EXAMPLES"/wordcount/*.py .; seq 300000 | cut -c2-5 >in; ./job.sh in local; test -s local/copy-2`)
	for name, flags := range backEnds {
		s.sh("./job.sh -c 3 " + flags + " in " + name + "; diff -r local " + name)
	}
	s.sh("./job.sh -c 2 --scheduler sge --master here in here; diff -r local here")
	s.sh("sbatch --wait -o nested.log --wrap './job.sh -c 2 --scheduler slurm in nested'; diff -r local nested")

	const private = `shared=$PWD; cd "$(mktemp -d)"; trap 'rm -r $PWD' EXIT; cp $shared/{in,job.sh,*.py} .; export HRUN_HOME=$PWD/home; `
	s.want(s.try(private+`./job.sh -c 3 --hosts 'node[1-3]' in out; diff -r $shared/local out`), 0, "master runs here")
	s.want(s.try(private+`./job.sh -c 3 --hosts 'node[1-3]' -w 60 in out`), 2, "ends with it")
	s.awaitNothingLeft()
}

func TestKMeansWaitsInTheQueueOnce(t *testing.T) {
	s := newSite(t)
	got := s.sh(`cd "$EXAMPLES/kmeans"; work=$OLDPWD; cp * $work; cd $work; ./kmeans.sh points.txt centres.txt rounds -c 3 --scheduler sge`)
	if got != "a\t1 1\nb\t11 11\nc\t31 1" {
		t.Errorf("the centres are %q", got)
	}
	s.sh(`test "$(echo .home/clusters/*/submission.* | wc -w) $(ls .home/jobs | wc -l)" = "1 10"`)
	s.awaitNothingLeft()
}

func TestEachWayOfStoppingLeavesNothing(t *testing.T) {
	const id = `id=$(ls .home/clusters); `
	for name, stop := range map[string]string{
		"sge/file": "rm hrun.c*", "sge/qdel": id + `qdel "hrun-$id-1"`,
		"slurm/scancel": id + `scancel -n "hrun-$id-1"`, "slurm/stop": "hrun cluster stop $(cat master)",
		"ssh/file": "rm hrun.c*", "ssh/stop": id + "hrun cluster stop $id",
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			backEnd, _, _ := strings.Cut(name, "/")
			s.sh("echo a >in; hrun -c 3 -w 10m " + backEnds[backEnd] + " in first >master; head -n 1 hrun.c* | cmp - master")
			job := s.start(`hrun -jt "$(cat master)" --mapper 'setsid sleep 600 & touch started; sleep 600' in out`)
			s.await("test -e started")
			s.sh(stop)
			s.want(job(), 1)
			s.awaitNothingLeft()
			s.want(s.try(`hrun -jt "$(cat master)" in late`), 3)
			s.sh("test ! -e out; ! ls hrun.c*")
		})
	}
	for name, flags := range backEnds {
		t.Run(name+"/idle", func(t *testing.T) {
			s := newSite(t)
			s.sh("echo a >in; hrun -c 3 -w 1 " + flags + " in out")
			s.awaitNothingLeft()
		})
	}
}

func TestOnlyTheOwnerReachesAMaster(t *testing.T) {
	s := newSite(t)
	master := s.sh("echo a >in; hrun cluster start -c 1 --scheduler sge")
	s.want(s.try("HRUN_HOME=$PWD/stranger hrun -jt "+master+" in out"), 3, "only its owner")
	s.sh(`test "$(stat -c %a .home/clusters .home/clusters/*/ticket | xargs)" = "700 600"`)
	host, port, _ := strings.Cut(master, ":")
	s.sh(`exec 3<>/dev/tcp/` + host + `/` + port + `; printf 'GET / HTTP/1.0\r\n\r\n' >&3; test -z "$(cat <&3)"
		https_proxy=http://127.0.0.1:9 hrun -jt ` + master + ` in out`)
}

func TestAFirewallBeforeTheNodesChangesNothing(t *testing.T) {
	s := newSite(t)
	user := s.sh("id -u")
	for _, address := range []string{"10.77.0.11", "10.77.0.12", "10.77.0.13"} {
		rule := []string{"uidrange", user + "-" + user, "to", address, "prohibit"}
		s.control(append([]string{"root", "login", "ip", "rule", "add"}, rule...)...)
		defer s.control(append([]string{"root", "login", "ip", "rule", "del"}, rule...)...)
	}
	s.sh(`if ssh node1 true; then exit 1; fi
		seq 10 >in
		master=$(hrun -c 2 -w 10m --scheduler sge in first)
		hrun -jt "$master" in second
		diff -r first second
		hrun cluster stop "$master"`)
	s.awaitNothingLeft()
}

func TestNodesThatCannotReachEachOtherShuffleThroughTheFilesystem(t *testing.T) {
	s := newSite(t)
	user := s.sh("id -u")
	for _, node := range nodes {
		rule := []string{"uidrange", user + "-" + user, "to", "10.77.0.12/31", "prohibit"}
		s.control(append([]string{"root", node, "ip", "rule", "add"}, rule...)...)
		defer s.control(append([]string{"root", node, "ip", "rule", "del"}, rule...)...)
	}
	// Each map waits until all three run, so each node holds one.
	s.script("meet.sh", `cd "$WHERE"; touch "met.$(hostname)"; until [ "$(echo met.*)" = "met.node1 met.node2 met.node3" ]; do sleep 0.1; done; cat`)
	s.sh(`seq 1000 >part; hrun -r 3 part part part local
		hrun -c 3 --cpus 4 --scheduler sge --master here -r 3 --mapper "$PWD/meet.sh" --env WHERE=$PWD part part part out
		diff -r local out`)
}
