// Package sge starts nodes as a Grid Engine array job.
package sge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hrun/hrun/internal/batch"
	"github.com/hrun/hrun/scheduler"
)

// Options are the names that a site chooses for itself.
type Options struct {
	// PE is the parallel environment for nodes of several cores. If it is empty, one that keeps a job
	// on one host is looked for.
	PE string
	// MemoryResource is the resource that asks for memory, or several with commas between. The default
	// is h_vmem.
	MemoryResource string
	// GPUResource is the resource that asks for GPUs. The default is gpu.
	GPUResource string
}

// New returns a Scheduler that runs qsub, qstat and qdel.
func New(options Options) scheduler.Scheduler {
	options.MemoryResource = cmp.Or(options.MemoryResource, "h_vmem")
	options.GPUResource = cmp.Or(options.GPUResource, "gpu")
	return &backend{options, batch.NewClient(func(string) bool { return false })}
}

// Detect reports whether Grid Engine's commands are on the PATH. PBS has a qsub too, but no qconf.
func Detect() bool {
	_, qsub := exec.LookPath("qsub")
	_, qconf := exec.LookPath("qconf")
	return qsub == nil && qconf == nil
}

type backend struct {
	Options
	client batch.Client
}

// tooManyJobs is qsub's exit status at max_u_jobs or max_jobs.
const tooManyJobs = 25

var (
	reply     = regexp.MustCompile(`(?m)^(\d+)(?:\.\d+-\d+:\d+)?\r?$`)
	taskLimit = regexp.MustCompile(`job with more than (\d+) tasks`)
)

func (*backend) PollInterval() time.Duration { return 10 * time.Second }

func (b *backend) Describe(ctx context.Context, r scheduler.Request) (string, error) {
	if err := batch.Check(r); err != nil {
		return "", err
	}
	resources, err := b.resources(ctx, r)
	if errors.Is(err, exec.ErrNotFound) {
		assumed := *b
		assumed.PE = "PE"
		text, err := assumed.Describe(ctx, r)
		return "# PE stands for a parallel environment of the site whose allocation rule is $pe_slots.\n" + text, err
	}
	if err != nil {
		return "", err
	}
	return b.array(r, resources, r.Nodes).String(), nil
}

func (b *backend) Submit(ctx context.Context, r scheduler.Request) (scheduler.Submission, error) {
	submission := scheduler.Submission{Name: r.Name, Dir: r.Dir}
	if err := batch.Check(r); err != nil {
		return submission, err
	}
	resources, err := b.resources(ctx, r)
	if err != nil {
		return submission, err
	}
	if !statesWalltime(r) {
		if err := writeWalltimes(r, ""); err != nil {
			return submission, err
		}
	}
	id, size, err := b.qsub(ctx, r, resources)
	if err != nil {
		return submission, err
	}
	if submission.Nodes = size; id != "" {
		submission.IDs = []string{id}
	}
	if !statesWalltime(r) {
		b.publishWalltimes(ctx, r)
	}
	return submission, nil
}

// qsub submits as many nodes as the site allows, and tries again only after a refusal.
func (b *backend) qsub(ctx context.Context, r scheduler.Request, resources []string) (id string, size int, err error) {
	size, pauses := r.Nodes, b.client.Pauses
	for {
		id, err = b.client.Submit(ctx, b.array(r, resources, size))
		var refusal *batch.CommandError
		if errors.Is(err, batch.ErrUnanswered) || !errors.As(err, &refusal) {
			return id, size, err
		}
		most := 0
		if match := taskLimit.FindStringSubmatch(refusal.Words); match != nil {
			most, _ = strconv.Atoi(match[1])
		}
		switch {
		case 0 < most && most < size:
			size = most
			batch.Warn(r, fmt.Sprintf("asking for %d of %d machines: %v", size, r.Nodes, err))
		case refusal.Status == tooManyJobs && len(pauses) > 0:
			batch.Warn(r, fmt.Sprintf("trying again in %v: %v", pauses[0], err))
			if !batch.Sleep(ctx, pauses[0]) {
				return "", 0, ctx.Err()
			}
			pauses = pauses[1:]
		default:
			return "", 0, err
		}
	}
}

// array builds the submission. Of two options the later wins, so the user's arguments override the
// resources, and what nodes depend on overrides both those and every sge_request file.
func (b *backend) array(r scheduler.Request, resources []string, size int) batch.Array {
	command, args := []string{"qsub"}, batch.Args(r)
	if i := slices.Index(args, "-clear"); i >= 0 {
		command, args = append(command, "-clear"), slices.Delete(args, i, i+1)
	}
	dir, log := r.Dir, r.Name+".$TASK_ID.log"
	if strings.ContainsAny(dir, "$\n") { // Grid Engine expands the one, and ends its settings at the other.
		dir, log = "/", "/dev/null"
	}
	command = slices.Concat(command, resources, args, []string{
		"-terse", "-N", r.Name, "-t", "1-" + strconv.Itoa(size), "-r", "n", "-sync", "n",
		"-b", "n", "-S", "/bin/sh", "-wd", dir, "-j", "y", "-o", log,
	})
	return batch.Array{
		Request: r, Size: size, Command: command, Reply: reply,
		Script: batch.Script(r, "$SGE_TASK_ID", walltimeCommands(r)),
		Find: func(ctx context.Context) (string, error) {
			status, err := b.qstat(ctx)
			for _, job := range status.jobs() {
				if job.Name == r.Name {
					return job.ID, nil
				}
			}
			return "", err
		},
	}
}

// Cancel goes by name, which also finds a job whose id was lost and never one that has reused an id.
func (b *backend) Cancel(ctx context.Context, submissions []scheduler.Submission) error {
	command := []string{"qdel"}
	for _, submission := range submissions {
		if submission.Name != "" {
			command = append(command, submission.Name)
		}
	}
	if len(command) == 1 {
		return nil
	}
	_, err := b.client.Run(ctx, command...)
	if err == nil {
		return nil
	}
	// qdel also fails for a job that has ended, in words that differ between versions.
	status, unknown := b.qstat(ctx)
	remains := func(j job) bool { return slices.Contains(command[1:], j.Name) && !strings.Contains(j.State, "d") }
	if unknown != nil || slices.ContainsFunc(status.jobs(), remains) {
		return err
	}
	return nil
}
