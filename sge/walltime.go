package sge

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hrun/hrun/internal/batch"
	"github.com/hrun/hrun/scheduler"
)

// Grid Engine does not tell a job its time limit, and nodes often may not ask. So unless the request
// states it, the launcher asks once while the job waits in the queue, and leaves the nodes a file with
// a line for each queue instance that has a limit, and a last line for any other.

func statesWalltime(r scheduler.Request) bool {
	return r.Time > 0 && !slices.ContainsFunc(r.Args, func(arg string) bool { return strings.Contains(arg, "_rt") })
}

func walltimesPath(r scheduler.Request) string { return filepath.Join(r.Dir, r.Name+".walltimes") }

// writeWalltimes is first called before any node starts, because NFS would remember a missing name.
func writeWalltimes(r scheduler.Request, lines string) error {
	return os.WriteFile(walltimesPath(r), []byte(lines), 0o600)
}

// walltimeCommands wait about as long as publishWalltimes does.
func walltimeCommands(r scheduler.Request) string {
	if statesWalltime(r) {
		return "seconds=" + strconv.Itoa(batch.Seconds(r.Time))
	}
	return `tries=0
while [ $((tries += 1)) -le 100 ]; do
	while read -r instance limit; do
		case $instance in "$QUEUE@$HOSTNAME" | any) seconds=$limit; break 2 ;; esac
	done <` + batch.Quote(walltimesPath(r)) + `
	sleep 0.05
done`
}

func (b *backend) publishWalltimes(ctx context.Context, r scheduler.Request) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	status, _ := b.qstat(ctx, "-r", "-F", "h_rt,s_rt") // Without an answer, nodes go by the request.
	if err := writeWalltimes(r, walltimes(r, status)); err != nil {
		batch.Warn(r, "nodes will not know their time limit: "+err.Error())
	}
}

func walltimes(r scheduler.Request, s status) string {
	requested, jobs := batch.Seconds(r.Time), s.jobs()
	if i := slices.IndexFunc(jobs, func(j job) bool { return j.Name == r.Name }); i >= 0 {
		requested = tighten(0, jobs[i].Requests)
	}
	var lines strings.Builder
	for _, q := range s.Queues {
		if seconds := tighten(requested, q.Resources); seconds != requested {
			fmt.Fprintln(&lines, q.Name, seconds)
		}
	}
	fmt.Fprintln(&lines, "any", requested)
	return lines.String()
}

// tighten lowers a limit, where 0 is none, to the time limits among resources. Passing s_rt also ends
// a job, after the queue's notify time.
func tighten(seconds int, resources []resource) int {
	for _, r := range resources {
		if limit := parseTime(r.Value); (r.Name == "h_rt" || r.Name == "s_rt") && limit > 0 && (seconds == 0 || limit < seconds) {
			seconds = limit
		}
	}
	return seconds
}

// parseTime reads [[[days:]hours:]minutes:]seconds, where a blank field is 0. Infinity is 0.
func parseTime(text string) (seconds int) {
	fields := strings.Split(strings.TrimSpace(text), ":")
	slices.Reverse(fields)
	for i, unit := range []int{1, 60, 3600, 86400} {
		if i < len(fields) {
			n, _ := strconv.Atoi(fields[i])
			seconds += n * unit
		}
	}
	return seconds
}
