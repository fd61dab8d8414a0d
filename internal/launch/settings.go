package launch

import (
	"errors"
	"fmt"
	"slices"

	"github.com/hrun/hrun/internal/config"
	"github.com/hrun/hrun/scheduler"
	"github.com/hrun/hrun/scheduler/local"
	"github.com/hrun/hrun/sge"
	"github.com/hrun/hrun/slurm"
	"github.com/hrun/hrun/ssh"
)

const masterHere = "here"

// checkSettings refuses what contradicts itself, and settles the scheduler: none for a local run.
func checkSettings(s *config.Settings, detach bool) error {
	switch {
	case s.Cluster > 0 && s.Jobtracker != "":
		return errors.New("-c starts a cluster and -jt uses a running one; give one of them")
	case s.Wait > 0 && s.Cluster == 0:
		return errors.New("-w keeps the machines that -c starts; add -c N, or leave -w out")
	case s.MaxWait > 0 && s.Wait > s.MaxWait:
		return fmt.Errorf("-w %s is more than this site allows; give at most %s", s.Wait, s.MaxWait)
	case s.Scheduler == "local" && s.MaxLocalSlots > 0 && s.Cluster > s.MaxLocalSlots:
		return fmt.Errorf("-c %d with --scheduler local is more than this site allows; give at most %d", s.Cluster, s.MaxLocalSlots)
	case !slices.Contains([]string{"", "sge", "slurm", "ssh", "local"}, s.Scheduler):
		return fmt.Errorf("--scheduler %s is unknown; give sge, slurm, ssh or local", s.Scheduler)
	case !slices.Contains([]string{"", "auto", "node", masterHere}, s.Master):
		return fmt.Errorf("--master %s is unknown; give here, node or auto", s.Master)
	case !slices.Contains([]string{"", "local", "shared"}, s.Shuffle):
		return fmt.Errorf("--shuffle %s is unknown; give local or shared", s.Shuffle)
	case s.Jobtracker != "":
		return nil
	case s.Cluster == 0 && detach:
		s.Cluster, s.Scheduler, s.Master, s.Time = 1, "local", "", 0
		return nil
	case s.Cluster == 0:
		s.Scheduler = ""
		return nil
	case s.Master == masterHere:
		if err := refuseOutliving(s, detach, "--master here"); err != nil {
			return err
		}
	}
	return detectScheduler(s)
}

func refuseOutliving(s *config.Settings, detach bool, why string) error {
	if s.Wait > 0 || detach {
		return fmt.Errorf("with %s the master runs in this process and the cluster ends with it, "+
			"so -w, --detach and `cluster start` cannot work; leave them out, or use a shared filesystem", why)
	}
	return nil
}

func detectScheduler(s *config.Settings) error {
	if s.Scheduler != "" {
		return nil
	}
	switch hasSGE, hasSlurm := sge.Detect(), slurm.Detect(); {
	case len(s.Hosts) > 0 || s.Hostfile != "":
		s.Scheduler = "ssh"
	case hasSGE && hasSlurm:
		return errors.New("both Grid Engine and Slurm are here; choose with --scheduler sge or --scheduler slurm, or set HRUN_SCHEDULER")
	case hasSGE:
		s.Scheduler = "sge"
	case hasSlurm:
		s.Scheduler = "slurm"
	default:
		return unreachable("neither qsub nor sbatch is on PATH; load your scheduler's module, name machines with --hosts, or leave out -c to run here")
	}
	return nil
}

// backEnd returns nil for a local run.
func backEnd(s *config.Settings) (scheduler.Scheduler, error) {
	switch s.Scheduler {
	case "sge":
		return sge.New(sge.Options{PE: s.PE, MemoryResource: s.MemoryResource, GPUResource: s.GPUResource}), nil
	case "slurm":
		return slurm.New(), nil
	case "local":
		return local.New(), nil
	case "ssh":
		return ssh.New(ssh.Options{Hosts: s.Hosts, Hostfile: s.Hostfile, Command: s.SSHCommand, RemoteDir: s.RemoteDir})
	}
	return nil, nil
}
