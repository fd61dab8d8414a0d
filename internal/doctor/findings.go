package doctor

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/hrun/hrun/internal/config"
	"github.com/hrun/hrun/internal/launch"
	"github.com/hrun/hrun/internal/report"
)

// littleScratch is too little for the map output of an ordinary job.
const littleScratch = 1 << 30

// A Diagnosis is what `hrun doctor` prints. The keys of its JSON must stay as they are.
type Diagnosis struct {
	Job       string    `json:"job"`
	Scheduler string    `json:"scheduler"`
	Findings  []Finding `json:"findings"`
	// Profile is a table for the settings file, named for the scheduler.
	Profile string `json:"profile"`
}

// A Finding is the result of one check. One that is not OK needs the user's attention.
type Finding struct {
	Check  string `json:"check"`
	OK     bool   `json:"ok"`
	Detail string `json:"detail"`
}

// An examination turns facts into findings.
type examination struct {
	*facts
	// used are the job's settings, and saved those for the profile.
	used, saved config.Settings
	cpus        int
	relayed     bool
	dirs        []string
	unanswered  error
	findings    []Finding
}

// Diagnose reads the result of the job, which has succeeded.
func (c *Checkup) Diagnose(j *launch.Job) (*Diagnosis, error) {
	facts, err := readFacts(j)
	if err != nil {
		return nil, err
	}
	e := &examination{
		facts: facts, used: c.Cluster.Settings, saved: c.request.Settings, cpus: j.Spec.CPUs,
		relayed: c.Cluster.Relayed, dirs: c.request.Dirs, unanswered: c.unanswered,
	}
	diagnosis := e.diagnose()
	diagnosis.Job = j.Spec.ID
	return diagnosis, nil
}

func (e *examination) diagnose() *Diagnosis {
	e.saved.Scheduler, e.saved.Cluster, e.saved.Wait, e.saved.Jobtracker = e.used.Scheduler, 0, 0, ""
	e.checkScheduler()
	if e.used.Scheduler == "sge" || e.used.Scheduler == "slurm" {
		e.checkCores()
		e.checkMemory()
	}
	e.checkPaths()
	e.checkScratch()
	e.checkNetwork()
	return &Diagnosis{Scheduler: e.used.Scheduler, Findings: e.findings, Profile: e.saved.Profile(e.used.Scheduler)}
}

func (e *examination) find(check string, ok bool, format string, args ...any) {
	e.findings = append(e.findings, Finding{check, ok, fmt.Sprintf(format, args...)})
}

func list(items []string) string { return report.Some(items, 8) }

func (e *examination) checkScheduler() {
	text := fmt.Sprintf("%s started %d of %s, on %s", e.used.Scheduler, e.nodes, report.Count(e.used.Cluster, "machine"), list(e.hosts()))
	if e.nodes < e.used.Cluster {
		text += "; the others did not start in time, or could not reach the master"
	}
	e.find("scheduler", e.nodes >= e.used.Cluster, "%s", text)
}

func (e *examination) checkCores() {
	cores, _ := e.least("cores")
	text := "each machine got " + report.Count(cores, "core")
	if environments := e.all("pe"); len(environments) == 1 {
		e.saved.PE = environments[0]
		text += " from the parallel environment " + e.saved.PE
	}
	if cores < int64(e.cpus) {
		text += fmt.Sprintf(", not the %d asked for; look at --pe and --scheduler-arg", e.cpus)
	}
	e.find("cores", cores >= int64(e.cpus), "%s", text)
}

func (e *examination) checkMemory() {
	text := fmt.Sprintf("a request for %s was accepted", report.Size(e.used.Mem))
	if e.used.Scheduler == "sge" {
		text += " as " + cmp.Or(e.used.MemoryResource, "h_vmem")
	}
	if megabytes, found := e.least("slurm-memory"); found {
		text += ", and each machine got " + report.Size(megabytes<<20)
	}
	if kilobytes, limited := e.least("address-space"); limited {
		text += "; a process may have " + report.Size(kilobytes<<10) + " of address space"
	}
	e.find("memory", true, "%s", text)
}

func (e *examination) checkPaths() {
	if e.relayed {
		e.find("paths", true, "the master runs here and all data passes through it, so -w and --detach cannot work")
		return
	}
	remedy := "keep jobs' files elsewhere, or use --master here"
	if e.used.Scheduler == "ssh" {
		remedy = "data from there will pass through this machine"
	}
	seen := []string{"HRUN_HOME"}
	for index, dir := range e.dirs {
		if blind := e.hostsThatSaid("unseen", strconv.Itoa(index)); len(blind) > 0 {
			e.find("paths", false, "%s is not shared with %s; %s", dir, list(blind), remedy)
		} else {
			seen = append(seen, dir)
		}
	}
	e.find("paths", true, "every machine sees %s", strings.Join(seen, ", "))
}

func (e *examination) checkScratch() {
	const remedy = `; name a large local disk in the setting "scratch"`
	kilobytes, measured := e.least("scratch-free")
	text := list(e.all("scratch"))
	if measured {
		text += ", with at least " + report.Size(kilobytes<<10) + " free"
	}
	inMemory := e.hostsThatSaid("scratch-type", "tmpfs", "ramfs")
	remote := e.hostsThatSaid("scratch-type", "nfs", "lustre", "gpfs", "fhgfs", "ceph", "cifs", "smb2", "panfs", "afs")
	switch {
	case len(inMemory) > 0:
		e.find("scratch", false, "%s, takes up memory on %s%s", text, list(inMemory), remedy)
	case len(remote) > 0:
		e.find("scratch", false, "%s, is a network filesystem on %s%s", text, list(remote), remedy)
	case measured && kilobytes<<10 < littleScratch:
		e.find("scratch", false, "%s, which is little%s", text, remedy)
	default:
		e.find("scratch", true, "%s", text)
	}
}

func (e *examination) checkNetwork() {
	switch {
	case e.relayed:
		e.find("network", true, "the machines reach the master here")
	case e.unanswered != nil:
		e.find("network", false, "this machine cannot reach the master (%v); jobs work all the same, with slower news of them", e.unanswered)
	default:
		e.find("network", true, "this machine reaches the master")
	}
	switch {
	case e.used.Shuffle == "shared":
		e.find("shuffle", true, "map output goes through the shared filesystem, as the settings say")
	case len(e.blocked) > 0:
		e.saved.Shuffle = "shared"
		e.find("shuffle", false, `%s; the profile sends map output through the shared filesystem, but open "ports" would be faster`, e.blocked[0])
	case len(e.hosts()) < 2:
		e.find("shuffle", false, "untested between hosts, as all maps ran on %s; to spread them, ask for over half of a host's cores with --cpus", list(e.hosts()))
	default:
		e.find("shuffle", true, "%s fetched map output from every machine", list(e.fetchers))
	}
}
