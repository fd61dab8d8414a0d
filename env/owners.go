package env

import (
	"slices"
	"strings"
)

// The variables that describe one host, login or batch job.
var (
	localPrefixes = []string{"SGE_", "SLURM_", "SLURMD_", "SRUN_", "PMI_", "PMIX_", "SSH_", "XDG_SESSION_", "HRUN_PROCESS_"}
	localNames    = []string{
		"HOSTNAME", "HOST", "TMPDIR", "TMP", "TEMP",
		"XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS", "KRB5CCNAME",
		"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL", "ZE_AFFINITY_MASK",
		"NSLOTS", "NHOSTS", "NQUEUES", "PE_HOSTFILE",
	}
	// Outside a Grid Engine job, variables with these names are the user's own.
	gridEngineNames = []string{"JOB_ID", "JOB_NAME", "JOB_SCRIPT", "QUEUE", "PE", "REQUEST", "REQNAME", "RESTARTED", "ENVIRONMENT", "ARC"}
	// These say where a scheduler is, which holds for the whole site.
	siteSettings = []string{"SGE_ROOT", "SGE_CELL", "SGE_CLUSTER_NAME", "SGE_QMASTER_PORT", "SGE_EXECD_PORT", "SLURM_CONF", "SLURM_CONF_SERVER"}
)

// A place is where an environment was taken.
type place struct {
	user          string
	gridEngineJob bool
}

func placeOf(environ []string) place {
	return place{user: lookup(environ, "USER"), gridEngineJob: lookup(environ, "SGE_TASK_ID") != ""}
}

// owns says whether a variable would be wrong anywhere else.
func (p place) owns(name string) bool {
	hasPrefix := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
	return slices.Contains(localNames, name) ||
		slices.ContainsFunc(localPrefixes, hasPrefix) && !isSiteSetting(name) ||
		p.gridEngineJob && slices.Contains(gridEngineNames, name)
}

func isSiteSetting(name string) bool { return slices.Contains(siteSettings, name) }

// isAccount is true of what differs when an SSH host is entered under another user name.
func isAccount(name string) bool { return name == "USER" || name == "LOGNAME" || name == "HOME" }

// isInternal is true of what a launcher tells its nodes.
func isInternal(entry string) bool { return strings.HasPrefix(entry, "HRUN_NODE") }

func (p place) otherUser(than place) bool {
	return p.user != "" && than.user != "" && p.user != than.user
}
