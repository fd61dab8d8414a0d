// Package doctor checks a site by running one tiny job on it.
package doctor

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/hrun/hrun/internal/cluster"
	"github.com/hrun/hrun/internal/config"
	"github.com/hrun/hrun/internal/hostlist"
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/launch"
)

//go:embed probe.sh
var probeScript []byte

const (
	// The job asks for these unless told otherwise, so that every part of a request is tried.
	defaultCPUs     = 2
	defaultMemory   = 256 << 20
	defaultWalltime = 10 * time.Minute
	// patience is how long the first machine waits for the others.
	patience = time.Minute
)

// A Request says what to check.
type Request struct {
	Settings   config.Settings
	CPUs, GPUs int
	// Dirs are absolute directories that the machines should see.
	Dirs []string
}

// A Checkup is a job that is ready to be started and followed, with the Checkup as its observer.
type Checkup struct {
	*launch.Prepared
	launch.Observer
	request Request
	dir     string
	// own are the files and directories to remove afterwards.
	own []string

	mu         sync.Mutex
	firstBegan time.Time
	opened     bool
	// unanswered is why the master could not be reached from here.
	unanswered error
}

// Prepare plans the job. Close must follow, unless there is an error.
func Prepare(ctx context.Context, request Request, observer launch.Observer) (*Checkup, error) {
	c := &Checkup{Observer: observer, request: request}
	if err := c.prepare(ctx); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func (c *Checkup) prepare(ctx context.Context) error {
	if c.request.Settings.Cluster == 0 {
		return launch.Wrong("there is nothing to check without machines; give -c 1 or more")
	}
	settings, err := jobSettings(c.request.Settings)
	if err != nil {
		return launch.Wrong("%w", err)
	}
	home, err := cluster.Home()
	if err == nil {
		c.dir, err = os.MkdirTemp(home, "doctor-")
	}
	if err != nil {
		return launch.Wrong("%w", err)
	}
	c.own = append(c.own, c.dir)
	spec := job.Spec{
		Name: "doctor", Dir: c.dir, Inputs: []string{"machines"}, Output: "facts",
		Mappers: []job.Program{{Kind: job.Command, Text: "sh probe.sh"}}, Files: []job.File{{Path: "probe.sh", Name: "probe.sh"}},
		Env: []string{"DOCTOR_GATE=" + c.file("gate")}, CPUs: cmp.Or(c.request.CPUs, defaultCPUs), GPUs: c.request.GPUs,
		Properties: job.Properties{job.PropInputFormat: "nline", job.PropReducers: strconv.Itoa(settings.Cluster)},
	}
	for index, dir := range c.request.Dirs {
		marker, err := c.mark(dir)
		if err != nil {
			return launch.Wrong("%w; name directories that the machines should see", err)
		}
		spec.Env = append(spec.Env, fmt.Sprintf("DOCTOR_MARKER_%d=%s", index, marker))
	}
	err = errors.Join(
		os.WriteFile(c.file("probe.sh"), probeScript, 0o600),
		os.WriteFile(c.file("machines"), []byte(strings.Repeat("one\n", settings.Cluster)), 0o600),
		os.WriteFile(c.file("gate"), []byte("closed\n"), 0o600))
	if err == nil {
		c.Prepared, err = launch.Prepare(ctx, launch.Request{Spec: spec, Settings: settings})
	}
	return err
}

// jobSettings give each machine one slot, so that each gets one map and one reducer.
func jobSettings(s config.Settings) (config.Settings, error) {
	s.Slots, s.Wait, s.Jobtracker = 1, 0, ""
	s.Mem, s.Time = cmp.Or(s.Mem, defaultMemory), cmp.Or(s.Time, defaultWalltime)
	if s.Scheduler != "" && s.Scheduler != "ssh" {
		return s, nil
	}
	hosts, err := hostlist.Read(s.Hosts, s.Hostfile)
	s.Hosts, s.Hostfile = nil, ""
	for _, host := range hosts {
		s.Hosts = append(s.Hosts, host.String())
	}
	return s, err
}

func (c *Checkup) file(name string) string { return filepath.Join(c.dir, name) }

// mark returns a path whose presence tells dir from a machine's own directory of that name. Where no
// file can be made, one that is there must do.
func (c *Checkup) mark(dir string) (string, error) {
	if marker, err := os.CreateTemp(dir, ".hrun-doctor-"); err == nil {
		c.own = append(c.own, marker.Name())
		return marker.Name(), marker.Close()
	}
	entries, err := os.ReadDir(dir)
	if len(entries) == 0 {
		return dir, err
	}
	return filepath.Join(dir, entries[0].Name()), nil
}

// Update lets the maps end once all of them run, having tried to reach the master meanwhile.
func (c *Checkup) Update(view launch.View) {
	c.Observer.Update(view)
	c.mu.Lock()
	defer c.mu.Unlock()
	maps := view.Status.Phases[job.Map]
	if c.opened || maps.Running == 0 {
		return
	}
	if c.firstBegan.IsZero() {
		c.firstBegan = time.Now()
	}
	if maps.Running >= c.granted() || time.Since(c.firstBegan) > patience {
		c.opened, c.unanswered = true, c.Cluster.Nudge(context.Background())
		_ = os.Truncate(c.file("gate"), 0) // The maps end by themselves in the end.
	}
}

// granted is how many machines the scheduler has promised.
func (c *Checkup) granted() int {
	if submissions, _, _ := c.Cluster.Submissions(); len(submissions) > 0 {
		return submissions[0].Nodes
	}
	return c.Cluster.Settings.Cluster
}

// Close removes the job's input and output, and the markers.
func (c *Checkup) Close() (err error) {
	for _, path := range c.own {
		err = errors.Join(err, os.RemoveAll(path))
	}
	return err
}
