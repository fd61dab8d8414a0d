//go:build cluster

package integration

import (
	"strings"
	"testing"
)

func TestDoctorDescribesEachSiteAndPrintsItsProfile(t *testing.T) {
	for name, want := range map[string][]string{
		"sge":   {"sge started 2 of 2 machines", "2 cores from the parallel environment smp", "as h_vmem; a process may have 1.8 GiB"},
		"slurm": {"slurm started 2 of 2 machines", "each machine got 2 cores", "each machine got 256 MiB"},
		"ssh":   {"ssh started 3 of 3 machines, on node1, node2, node3", "node1, node2, node3 fetched map output"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			checkup := s.try(`mkdir hrun; hrun doctor ` + backEnds[name] + ` . /tmp >hrun/config.toml`)
			s.want(checkup, 0, append(want, "/tmp is not shared with node", "every machine sees HRUN_HOME, "+s.dir, "this machine reaches the master")...)
			if left := s.sh(`ls -A . .home | grep doctor || true`); left != "" {
				t.Errorf("the check left %s", left)
			}
			plan := s.sh(`echo a >in; XDG_CONFIG_HOME=$PWD hrun --profile ` + name + ` -c 1 --dry-run --json in out`)
			if !strings.Contains(plan, `"scheduler":"`+name+`"`) {
				t.Errorf("with the profile, the plan is %s", plan)
			}
		})
	}
	s := newSite(t)
	s.want(s.try("hrun doctor --scheduler sge --pe nothing"), 3, "nothing", "This site may need")
}
