package cli

import (
	"errors"
	"fmt"
	"os"
	"strconv"

	"github.com/spf13/pflag"

	"github.com/hrun/hrun/internal/config"
	"github.com/hrun/hrun/internal/hostlist"
	"github.com/hrun/hrun/internal/launch"
)

// parsed is a flag whose text goes through a parser, and whose default is shown as none.
type parsed[T any] struct {
	value *T
	parse func(string) (T, error)
}

func (p parsed[T]) String() string { return "" }
func (p parsed[T]) Type() string   { return "value" }

func (p parsed[T]) Set(text string) (err error) {
	*p.value, err = p.parse(text)
	return err
}

func parsedBy[T any](value *T, parse func(string) (T, error)) pflag.Value {
	return parsed[T]{value, parse}
}

func atLeast(least int) func(string) (int, error) {
	return func(text string) (int, error) {
		n, err := strconv.Atoi(text)
		if err != nil || n < least {
			return 0, errors.New("it must be a whole number, at least " + strconv.Itoa(least))
		}
		return n, nil
	}
}

// clusterFlags say where a job runs. They lie over the user's settings.
type clusterFlags struct {
	flags      *pflag.FlagSet
	given      config.Settings
	profile    string
	cpus, gpus int
}

func (c *clusterFlags) addTo(flags *pflag.FlagSet) {
	c.flags = flags
	s := &c.given
	flags.VarP(parsedBy(&s.Cluster, atLeast(0)), "cluster", "c", "start `N` machines")
	flags.VarP(parsedBy(&s.Wait, config.ParseDuration), "wait", "w", "keep them until they have been idle for `SECS` (600 or 10m)")
	flags.StringVar(&s.Scheduler, "scheduler", "", "`NAME`: sge, slurm, ssh or local; detected when only one fits")
	flags.StringArrayVar(&s.Hosts, "hosts", nil, "SSH hosts, as in `A,B` or node[1-9]")
	flags.StringVar(&s.Hostfile, "hostfile", "", "a `FILE` of SSH hosts")
	flags.StringVar(&s.SSHCommand, "ssh-command", "", "use the system's SSH client, as in `ssh`")
	flags.Var(parsedBy(&s.Slots, atLeast(1)), "slots", "run `N` tasks at once on each machine")
	flags.Var(parsedBy(&s.Mem, config.ParseMemory), "mem", "memory per slot, a `SIZE` such as 2G")
	flags.Var(parsedBy(&s.Time, config.ParseDuration), "time", "each machine's walltime, a `DURATION` such as 12h")
	flags.Var(parsedBy(&c.cpus, atLeast(1)), "cpus", "`N` cores per task")
	flags.Var(parsedBy(&c.gpus, atLeast(0)), "gpus", "`N` GPUs per task")
	flags.StringVar(&s.Queue, "queue", "", "the `QUEUE` or partition")
	flags.StringVar(&s.PE, "pe", "", "Grid Engine's parallel environment, by `NAME`")
	flags.StringArrayVar(&s.SchedulerArgs, "scheduler-arg", nil, "pass `ARG` to qsub or sbatch")
	flags.StringVar(&s.Master, "master", "", "run the master `here`, in this process, for nodes that do not see the input or output")
	flags.StringVar(&c.profile, "profile", "", "use the settings of the profile `NAME`")
}

// needMachines are the flags that would do nothing in a local run, which must not start in silence.
var needMachines = []string{"queue", "pe", "scheduler-arg", "time", "ssh-command", "hosts", "hostfile"}

// fixedByCluster are the flags that a running cluster has settled already.
var fixedByCluster = []string{"queue", "pe", "scheduler-arg", "time", "mem", "slots", "master"}

func (c *clusterFlags) settings() (config.Settings, error) {
	s, err := config.Load(c.profile)
	if err != nil {
		return s, launch.Wrong("%w", err)
	}
	given, changed := c.given, c.flags.Changed
	hosts := changed("hosts") || changed("hostfile")
	switch {
	case changed("jobtracker"):
		s.Cluster, s.Wait = 0, 0
	case changed("cluster") && given.Cluster == 0:
		s.Jobtracker, s.Wait = "", 0
	case changed("cluster") || hosts:
		s.Jobtracker = ""
	case s.Cluster == 0:
		s.Wait = 0
	}
	if hosts {
		if given.Scheduler != "" && given.Scheduler != "ssh" {
			return s, launch.Wrong("--hosts and --hostfile are for SSH, not for --scheduler %s; leave one out", given.Scheduler)
		}
		s.Scheduler, s.Hosts, s.Hostfile = "ssh", given.Hosts, given.Hostfile
	}
	overlay(changed("cluster"), &s.Cluster, given.Cluster)
	overlay(changed("wait"), &s.Wait, given.Wait)
	overlay(changed("jobtracker"), &s.Jobtracker, given.Jobtracker)
	overlay(changed("scheduler"), &s.Scheduler, given.Scheduler)
	overlay(changed("ssh-command"), &s.SSHCommand, given.SSHCommand)
	overlay(changed("slots"), &s.Slots, given.Slots)
	overlay(changed("mem"), &s.Mem, given.Mem)
	overlay(changed("time"), &s.Time, given.Time)
	overlay(changed("queue"), &s.Queue, given.Queue)
	overlay(changed("pe"), &s.PE, given.PE)
	overlay(changed("master"), &s.Master, given.Master)
	overlay(changed("shuffle"), &s.Shuffle, given.Shuffle)
	s.SchedulerArgs = append(s.SchedulerArgs, given.SchedulerArgs...)

	if changed("jobtracker") && s.Jobtracker == "" {
		return s, launch.Wrong("-jt is an empty string; is a shell variable unset?")
	}
	if s.Jobtracker != "" {
		if hosts {
			return s, launch.Wrong("--hosts and --hostfile start a cluster and -jt uses a running one; give one of them")
		}
		for _, name := range fixedByCluster {
			if changed(name) {
				fmt.Fprintf(os.Stderr, "hrun: warning: --%s does nothing with -jt; it is set when a cluster starts\n", name)
			}
		}
	}
	if hosts && !changed("cluster") && s.Jobtracker == "" {
		all, err := hostlist.Read(s.Hosts, s.Hostfile)
		if s.Cluster = len(all); err != nil {
			return s, launch.Wrong("%w", err)
		}
	}
	if s.Cluster == 0 && s.Jobtracker == "" {
		for _, name := range needMachines {
			if changed(name) {
				return s, launch.Wrong("--%s is for the machines that -c starts; add -c N, or leave it out to run here", name)
			}
		}
		if given.Scheduler != "" && given.Scheduler != "local" {
			return s, launch.Wrong("--scheduler %s needs to know how many machines to ask for; add -c N", given.Scheduler)
		}
	}
	return s, nil
}

func overlay[T any](changed bool, setting *T, given T) {
	if changed {
		*setting = given
	}
}
