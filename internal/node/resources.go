package node

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hrun/hrun/internal/batch"
	"github.com/hrun/hrun/internal/cluster"
	"github.com/hrun/hrun/internal/config"
	"github.com/hrun/hrun/scheduler"
)

const leastMemory = 32 << 20

func number(variable string) int {
	n, _ := strconv.Atoi(os.Getenv(variable))
	return max(n, 0)
}

func queued(ticket *cluster.Ticket) bool {
	return ticket.Settings.Scheduler == "sge" || ticket.Settings.Scheduler == "slurm"
}

// grantedSlots is how many tasks run at once. Outside a batch scheduler the default is to use every core
// that affinity, or the allocation in which hrun was started, allows.
func grantedSlots(ticket *cluster.Ticket, devices int) int {
	settings, slots := ticket.Settings, number(scheduler.EnvSlots)
	switch {
	case slots > 0:
	case settings.Slots > 0 || queued(ticket):
		slots = settings.Slots
	default:
		cores := runtime.GOMAXPROCS(0)
		for _, variable := range []string{"NSLOTS", "SLURM_CPUS_ON_NODE"} {
			if granted := number(variable); granted > 0 {
				cores = min(cores, granted)
			}
		}
		slots = cores / max(ticket.CPUs, 1)
		if ticket.GPUs > 0 {
			slots = min(slots, devices/ticket.GPUs)
		}
	}
	if ticket.OnThisMachine() && settings.MaxLocalSlots > 0 {
		slots = min(slots, settings.MaxLocalSlots/max(settings.Cluster, 1))
	}
	return max(slots, 1)
}

// CheckDevices says whether this machine has the GPUs for a local run.
func CheckDevices(settings *config.Settings, each int) error {
	have, want := len(visibleDevices(&cluster.Ticket{Settings: *settings})), each*max(settings.Slots, 1)
	if have < want {
		return fmt.Errorf("--gpus needs %d GPUs here, and this machine offers %d; set CUDA_VISIBLE_DEVICES, lower --slots, or use -c", want, have)
	}
	return nil
}

// grantedDevices lists the GPUs that are this node's to divide.
func grantedDevices(ticket *cluster.Ticket) []string {
	devices := visibleDevices(ticket)
	if ticket.Settings.Scheduler != "local" {
		return devices
	}
	label := os.Getenv(scheduler.EnvNode)
	n, _ := strconv.Atoi(label[strings.LastIndexByte(label, '.')+1:])
	nodes := max(ticket.Settings.Cluster, 1)
	share := len(devices) / nodes
	return devices[max(n-1, 0)%nodes*share:][:share]
}

// visibleDevices lists this process's GPUs. On a shared host only the scheduler can say which they are.
func visibleDevices(ticket *cluster.Ticket) []string {
	for _, variable := range []string{"CUDA_VISIBLE_DEVICES", "SGE_HGR_" + ticket.Settings.GPUResource, "SGE_HGR_gpu"} {
		if list, set := os.LookupEnv(variable); set {
			return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' })
		}
	}
	var devices []string
	if paths, _ := filepath.Glob("/dev/nvidia[0-9]*"); !queued(ticket) {
		for i := range paths {
			devices = append(devices, strconv.Itoa(i))
		}
	}
	return devices
}

// grantedMemory is a slot's share of the tightest limit in force.
func grantedMemory(ticket *cluster.Ticket, slots int) int64 {
	memory := cmp.Or(ticket.Settings.Mem, config.DefaultMem)
	var space unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_AS, &space) == nil && space.Cur < math.MaxInt64 {
		memory = min(memory, (int64(space.Cur)-batch.RuntimeAddressSpace)/int64(slots))
	}
	megabytes := max(number("SLURM_MEM_PER_NODE"), number("SLURM_MEM_PER_CPU")*number("SLURM_CPUS_ON_NODE"))
	if megabytes > 0 {
		memory = min(memory, int64(megabytes)<<20/int64(slots))
	}
	return max(memory, leastMemory)
}

func grantedWalltime() time.Duration {
	return time.Duration(number(scheduler.EnvWalltime)) * time.Second
}

// describeLimits is for the log, since Slurm passes on the limits of the submitting shell.
func describeLimits() string {
	var limits []string
	for _, resource := range []struct {
		name string
		id   int
	}{{"address-space", unix.RLIMIT_AS}, {"open-files", unix.RLIMIT_NOFILE}, {"cpu-seconds", unix.RLIMIT_CPU}, {"file-size", unix.RLIMIT_FSIZE}} {
		var limit unix.Rlimit
		if unix.Getrlimit(resource.id, &limit) == nil && limit.Cur < math.MaxInt64 {
			limits = append(limits, fmt.Sprintf("%s=%d", resource.name, limit.Cur))
		}
	}
	return strings.Join(limits, " ")
}
