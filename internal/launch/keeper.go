package launch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hrun/hrun/internal/cluster"
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/master/core"
	"github.com/hrun/hrun/scheduler"
)

const (
	// silentMaster is how long a master may be silent before the scheduler is asked about it, and
	// deadMaster how long before all its nodes are taken for lost, as none of them has taken over.
	silentMaster = 4 * time.Second
	deadMaster   = 40 * time.Second
	// settling is how long nodes have to find a new master before they are missed.
	settling = 10 * time.Second
	// maxRounds bounds the replacements that may follow each other without a task finishing in between.
	maxRounds = 6
)

// A keeper watches a cluster's nodes for a launcher: it says why they wait, replaces those that are lost
// or expire, and notices when none is left.
type keeper struct {
	*Cluster
	observer Observer
	queue    atomic.Pointer[Queue]

	master      *cluster.Master
	beat        *cluster.Beat
	beatSince   time.Time
	masterSince time.Time
	// joined holds the labels of the nodes that any master has seen.
	joined map[string]bool

	nextQuery time.Time
	gap       time.Duration // between queries; it doubles up to the scheduler's own
	unsure    bool

	rounds    int
	finished  int // tasks, at the last replacement
	nextRound time.Time
}

func newKeeper(c *Cluster, observer Observer) *keeper {
	k := &keeper{Cluster: c, observer: observer, beat: &cluster.Beat{}, joined: map[string]bool{}, gap: time.Second}
	k.queue.Store(&Queue{})
	if c.fresh && c.backEnd != nil {
		k.queue.Store(&Queue{Waiting: c.Settings.Cluster})
	}
	return k
}

// start runs keep in the background. stop waits for it, so that a submission under way is on record
// before the cluster is cancelled.
func (k *keeper) start(ctx context.Context, status func() *job.Status) (gone <-chan error, stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	result := make(chan error, 1)
	var running sync.WaitGroup
	running.Go(func() { result <- k.keep(ctx, status) })
	running.Go(func() { k.showLife(ctx) })
	return result, func() { cancel(); running.Wait() }
}

// showLife keeps `hrun status` and `hrun clean` from burying a cluster between two rounds of nodes.
func (k *keeper) showLife(ctx context.Context) {
	if k.Launcher != nil || !sleep(ctx, time.Second) {
		return
	}
	for ok := true; ok; ok = sleep(ctx, cluster.KeeperBeat) {
		_ = k.ShowKeeper() // Tried again soon.
	}
	_ = k.HideKeeper() // It expires anyway.
}

// keep returns when ctx ends, or with the reason why the cluster can do no more for the job.
func (k *keeper) keep(ctx context.Context, status func() *job.Status) error {
	for stoppedFor := 0; sleep(ctx, time.Second); {
		if reason, stopped := k.Stopped(); stopped {
			if stoppedFor++; stoppedFor > 3 { // The master ends the job, if it is there to do so.
				return errors.New(reason)
			}
			continue
		}
		if _, err := os.Lstat(k.Handle); k.fresh && k.Handle != "" && errors.Is(err, os.ErrNotExist) {
			_ = k.Stop(k.Handle + " was deleted") // Tried again in a second.
			continue
		}
		k.readBeat()
		var err error
		switch {
		case k.Launcher != nil && !k.fresh:
			if time.Since(k.beatSince) > silentMaster && k.Dead(ctx) {
				err = errors.New("the process in which the job's master ran has ended")
			}
		case !k.LocalRun() && time.Now().After(k.nextQuery):
			err = k.inspect(ctx, status())
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// readBeat follows the heartbeat, and brings the next query forward when it shows that nodes have gone.
func (k *keeper) readBeat() {
	current, _ := k.Master()
	if current == nil {
		return
	}
	beat, err := k.Beat(current.Epoch)
	if err != nil {
		return
	}
	now, before := time.Now(), k.working()
	if k.master == nil || k.master.Epoch != current.Epoch {
		k.master, k.masterSince, k.beatSince = current, now, now
	}
	if !beat.Time.Equal(k.beat.Time) {
		k.beatSince = now
	}
	k.beat = beat
	queue := *k.queue.Load()
	for _, n := range beat.Nodes {
		if !k.joined[n.Label] {
			k.joined[n.Label], queue.Waiting = true, max(queue.Waiting-1, 0)
		}
	}
	k.queue.Store(&queue)
	if silent := now.Sub(k.beatSince); len(k.working()) < len(before) || silent > silentMaster && silent < silentMaster+1500*time.Millisecond {
		k.nextQuery, k.gap = now, 2*time.Second
	}
}

// working maps the label of each node that takes work to its slots.
func (k *keeper) working() map[string]int {
	slots := map[string]int{}
	if k.beat.Resigned || time.Since(k.beatSince) > deadMaster {
		return slots
	}
	for _, n := range k.beat.Nodes {
		if n.State == core.Active {
			slots[n.Label] = n.Slots
		}
	}
	return slots
}

func (k *keeper) inspect(ctx context.Context, status *job.Status) error {
	nodes, err := k.Nodes(ctx)
	if k.backEnd != nil {
		k.gap = min(2*k.gap, k.backEnd.PollInterval())
	}
	k.nextQuery = time.Now().Add(k.gap + rand.N(k.gap/4))
	if err != nil {
		if !k.unsure && ctx.Err() == nil {
			k.observer.Note(fmt.Sprintf("warning: the scheduler does not answer, which does not affect running nodes: %v", err))
		}
		k.unsure = true
		return nil
	}
	k.unsure = false
	k.readBeat() // Nodes may have come and gone while the scheduler was asked.

	var queue Queue
	var stuck string
	coming := 0
	for _, n := range nodes {
		switch {
		case n.State == scheduler.Stuck:
			stuck = cmp.Or(stuck, n.Reason, "the scheduler gives no reason")
		case n.State == scheduler.Queued:
			queue.Waiting, queue.Reason = queue.Waiting+1, cmp.Or(queue.Reason, n.Reason)
			coming++
		case !k.joined[n.Label]:
			coming++
		}
	}
	k.queue.Store(&queue)

	left := slices.ContainsFunc(nodes, func(n scheduler.Node) bool { return n.State != scheduler.Stuck })
	switch {
	case left || k.expired():
		return k.replace(ctx, status, coming)
	case stuck != "":
		return unreachable("the scheduler cannot start the nodes: %s", stuck)
	case k.master == nil || k.Launcher != nil && len(k.joined) == 0:
		return unreachable("the nodes ended before they joined the cluster%s", k.lastWords())
	}
	// Whoever removed every node at once does not want new ones.
	return errors.New("all the job's nodes were ended, by the scheduler or by hand" + k.lastWords())
}

// expired says whether the last nodes left because their walltime ran out.
func (k *keeper) expired() bool {
	var last []core.NodeStatus
	for _, n := range k.beat.Nodes {
		if n.ID == k.master.Node || k.Launcher != nil {
			last = append(last, n)
		}
	}
	return len(last) > 0 && last[len(last)-1].Reason == cluster.Expiring
}

// replace asks for as many nodes as are missing, if the job has tasks for them.
func (k *keeper) replace(ctx context.Context, status *job.Status, coming int) error {
	if status == nil || len(k.joined) == 0 || k.master.Epoch > 1 && !k.beat.Resigned && time.Since(k.masterSince) < settling {
		return nil
	}
	submissions, number, err := k.Submissions()
	if err != nil || len(submissions) == 0 {
		return nil
	}
	working, slotsEach := k.working(), 1
	tasks, finished := 0, 0
	for _, phase := range status.Phases {
		tasks, finished = max(tasks, phase.Running+phase.Waiting()), finished+phase.Done
	}
	for _, n := range k.beat.Nodes {
		slotsEach = max(slotsEach, n.Slots)
	}
	// Even a job with no task left needs a master to publish it.
	wanted := min(submissions[0].Nodes, max((tasks+slotsEach-1)/slotsEach, 1))
	missing := wanted - len(working) - coming
	if finished > k.finished {
		k.rounds, k.finished, k.nextRound = 0, finished, time.Time{}
	}
	switch {
	case missing <= 0 || time.Now().Before(k.nextRound):
		return nil
	case k.rounds >= maxRounds && len(working)+coming == 0:
		return fmt.Errorf("nodes were replaced %d times and no task finished%s", k.rounds, k.lastWords())
	case k.rounds >= maxRounds:
		return nil
	}
	k.nextRound = time.Now().Add(time.Second << k.rounds)
	k.rounds++
	k.observer.Note(fmt.Sprintf("asking for %d more of the cluster's nodes, in place of lost or expiring ones", missing))
	if err := k.submit(ctx, number, missing, k.observer); err != nil && !errors.Is(err, os.ErrExist) && ctx.Err() == nil {
		k.observer.Note(fmt.Sprintf("warning: no replacement could be had: %v", err))
	}
	return nil
}

// lastWords quotes what a node has logged beside its routine lines.
func (k *keeper) lastWords() string {
	logs, _ := fs.Glob(os.DirFS(k.Path), "*.log")
	if len(logs) == 0 || len(logs) == 1 && k.Launcher != nil {
		return fmt.Sprintf("; none wrote a log, so they may not see %s; set HRUN_HOME to a directory on a shared filesystem", k.Home)
	}
	for _, name := range slices.Backward(logs) {
		path := filepath.Join(k.Path, name)
		text, _ := os.ReadFile(path)
		var lines []string
		for line := range strings.Lines(string(text)) {
			if !strings.HasPrefix(line, "time=") && strings.TrimSpace(line) != "" && len(lines) < 8 {
				lines = append(lines, strings.TrimRight(line, "\n"))
			}
		}
		if len(lines) == 0 {
			continue
		}
		if strings.Contains(string(text), "failed to reserve page summary memory") {
			return "; the limit on their address space is too low for hrun to start, so ask for more with --mem"
		}
		return fmt.Sprintf("; %s says:\n%s", path, strings.Join(lines, "\n"))
	}
	return "; their logs are in " + k.Path
}

// awaitMaster waits for the first node of a cluster that has no job.
func (c *Cluster) awaitMaster(ctx context.Context, observer Observer) (*cluster.Master, error) {
	k := newKeeper(c, observer)
	gone, stop := k.start(ctx, func() *job.Status { return nil })
	defer stop()
	for started := time.Now(); ; {
		if current, _ := c.Master(); current != nil {
			return current, c.WriteHandle(current.Name, 0)
		}
		observer.Update(View{Queue: *k.queue.Load()})
		select {
		case err := <-gone:
			return nil, ClusterError{err}
		case <-time.After(pollInterval(started)):
		}
	}
}
