// Package slurm starts nodes as a Slurm array job.
package slurm

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hrun/hrun/internal/batch"
	"github.com/hrun/hrun/scheduler"
)

// New returns a Scheduler that runs sbatch, squeue and scancel.
func New() scheduler.Scheduler { return &backend{batch.NewClient(inherited)} }

// Detect reports whether Slurm's commands are on the PATH.
func Detect() bool {
	_, sbatch := exec.LookPath("sbatch")
	_, squeue := exec.LookPath("squeue")
	return sbatch == nil && squeue == nil
}

type backend struct {
	client batch.Client
}

var (
	reply     = regexp.MustCompile(`(?m)^(?:Submitted batch job )?(\d+(?:;\S+)?)\r?$`)
	arraySize = regexp.MustCompile(`Invalid job array specification`)
	// submitLimit covers the limits of associations and of qualities of service.
	submitLimit = regexp.MustCompile(`SubmitJob|job submit limit`)

	siteVariable = regexp.MustCompile(`^SLURM_(CONF|CONF_SERVER|CLUSTERS|JWT)$`)
	jobVariable  = regexp.MustCompile(`^(SLURMD?_|SRUN_|SQUEUE_|SCANCEL_|SBATCH_(WAIT|ARRAY_INX|INPUT|ERROR|REQUEUE|GET_USER_ENV|(CPU|MEM)_BIND.*)$)`)
)

// inherited selects what an allocation that we run in has set, filters that would hide our jobs, and
// defaults that would break them. Other SBATCH_ defaults, such as the account, stay.
func inherited(name string) bool {
	return jobVariable.MatchString(name) && !siteVariable.MatchString(name)
}

// PollInterval is long because every query takes a lock in the controller.
func (*backend) PollInterval() time.Duration { return 30 * time.Second }

func (b *backend) Describe(_ context.Context, r scheduler.Request) (string, error) {
	if err := batch.Check(r); err != nil {
		return "", err
	}
	return array(r, 0, r.Nodes, true).String(), nil
}

// Submit asks for all nodes in one array. It learns the site's limits only from refusals, halving the
// array after each, so that the usual case costs one command.
func (b *backend) Submit(ctx context.Context, r scheduler.Request) (scheduler.Submission, error) {
	submission := scheduler.Submission{Name: r.Name, Dir: r.Dir}
	if err := batch.Check(r); err != nil {
		return submission, err
	}
	for size, arrays := r.Nodes, true; submission.Nodes < r.Nodes; {
		size = min(size, r.Nodes-submission.Nodes)
		a := array(r, submission.Nodes, size, arrays)
		a.Find = func(ctx context.Context) (string, error) { return b.findNew(ctx, submission, requestedClusters(r)) }
		id, err := b.client.Submit(ctx, a)
		switch {
		case err == nil:
			if id != "" {
				submission.IDs = append(submission.IDs, withOffset(id, submission.Nodes))
			}
			submission.Nodes += size
		case errors.Is(err, batch.ErrUnanswered):
			return batch.Settle(r, submission, err)
		case size > 1 && (arraySize.MatchString(err.Error()) || submitLimit.MatchString(err.Error())):
			size = batch.DivideUp(size, 2)
		case arrays && arraySize.MatchString(err.Error()):
			arrays = false
		default:
			return batch.Settle(r, submission, err)
		}
	}
	return submission, nil
}

// array builds the submission of the nodes after offset, as a plain job where arrays are disabled. Of
// two options the later wins, so the user's arguments override the resources and nothing else.
func array(r scheduler.Request, offset, size int, arrays bool) batch.Array {
	command := slices.Concat([]string{"sbatch"}, resources(r), batch.Args(r), []string{
		"--parsable", "--job-name=" + r.Name, "--no-requeue", "--chdir=" + r.Dir,
		"--open-mode=append", "--output=" + outputPattern(r, offset, size),
	})
	number := strconv.Itoa(offset + 1)
	if arrays {
		command = append(command, "--array=1-"+strconv.Itoa(size))
		number = fmt.Sprintf("$((SLURM_ARRAY_TASK_ID + %d))", offset)
	}
	return batch.Array{
		Request: r, Offset: offset, Size: size, Command: command, Reply: reply,
		Script: batch.Script(r, number, walltimeCommands(r)),
	}
}

// resources also exports the environment, since anything less makes Slurm run a login shell first.
func resources(r scheduler.Request) []string {
	options := []string{"--export=ALL", "--nodes=1", "--ntasks=1", "--cpus-per-task=" + strconv.Itoa(batch.Cores(r))}
	if r.Queue != "" {
		options = append(options, "--partition="+r.Queue)
	}
	if r.Memory > 0 {
		options = append(options, fmt.Sprintf("--mem=%dM", batch.DivideUp(int64(batch.Slots(r))*r.Memory, 1<<20)))
	}
	if r.GPUs > 0 {
		options = append(options, fmt.Sprintf("--gres=gpu:%d", batch.Slots(r)*r.GPUs))
	}
	if r.Time > 0 {
		options = append(options, "--time="+batch.Clock(walltime(r)))
	}
	return options
}

// outputPattern sends Slurm's own messages, such as why it ended a node, to the node's log. A pattern
// cannot add an offset, and a backslash switches it off.
func outputPattern(r scheduler.Request, offset, size int) string {
	escape := strings.NewReplacer("%", "%%").Replace
	switch {
	case strings.Contains(r.Dir, `\`):
		return os.DevNull
	case size == 1:
		return escape(batch.LogPath(r, offset+1))
	case offset == 0:
		return escape(filepath.Join(r.Dir, r.Name)) + ".%a.log"
	default:
		return escape(filepath.Join(r.Dir, r.Name)) + ".slurm"
	}
}

// walltime is the request's time in seconds, rounded up to a minute as Slurm does.
func walltime(r scheduler.Request) int { return 60 * int(batch.DivideUp(r.Time, time.Minute)) }

// walltimeCommands find the time limit. Older versions of Slurm do not export it, so the node asks the
// controller, unless the request settles it.
func walltimeCommands(r scheduler.Request) string {
	if r.Time > 0 && len(r.Args) == 0 {
		return "seconds=" + strconv.Itoa(walltime(r))
	}
	return `if [ -n "$SLURM_JOB_END_TIME" ]; then
	seconds=$((SLURM_JOB_END_TIME - SLURM_JOB_START_TIME))
	# No limit is reported as a year.
	if [ "$seconds" -ge 31536000 ]; then seconds=; fi
else
	job=${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}${SLURM_ARRAY_TASK_ID:+_$SLURM_ARRAY_TASK_ID}
	seconds=$(timeout 10 squeue --noheader --jobs="$job" --format=%L 2>/dev/null |
		awk -F '[-:]' '/^[0-9:-]+$/ { print $NF + 60 * $(NF-1) + (NF > 2) * 3600 * $(NF-2) + (NF > 3) * 86400 * $1; exit }')
	seconds=${seconds:-` + strconv.Itoa(walltime(r)) + `}
fi`
}
