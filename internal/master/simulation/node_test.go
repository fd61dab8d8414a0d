package simulation

import (
	"fmt"
	"hash/fnv"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hrun/hrun/internal/commit"
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/vfs"
	"github.com/hrun/hrun/internal/wire"
)

type attempt struct {
	*wire.Assignment
	stepsLeft int
}

type node struct {
	*world
	id       string
	link     *link
	running  []*attempt
	unacked  []*wire.Done
	held     map[job.AttemptID]string
	draining string

	dead, frozen, cut bool
}

func (w *world) addNode() {
	w.nodes = append(w.nodes, &node{world: w, id: fmt.Sprint("node", len(w.nodes)), held: map[job.AttemptID]string{}})
}

func (n *node) crash() {
	n.dead = true
	if n.chance(2) { // A power cut closes no connection.
		n.hangUp()
	}
}

func (n *node) hangUp() {
	if n.link != nil {
		n.link.closed = true
	}
}

func (n *node) report(report wire.Report) {
	if n.link != nil {
		n.link.up = append(n.link.up, report)
	}
}

func (n *node) step(tick bool) {
	if n.dead || n.frozen {
		return
	}
	if !n.cut {
		n.listen()
	}
	if tick {
		report := wire.Report{Draining: n.draining}
		for _, a := range n.running {
			report.Progress = append(report.Progress, wire.Progress{Ref: a.Ref})
		}
		n.report(report)
	}
	n.running = slices.DeleteFunc(n.running, func(a *attempt) bool {
		if a.stepsLeft--; a.stepsLeft > 0 {
			return false
		}
		done := &wire.Done{Ref: a.Ref}
		done.Result.Failure = n.execute(a, done)
		n.unacked = append(n.unacked, done)
		n.report(wire.Report{Done: done})
		return true
	})
}

func (n *node) listen() {
	for n.link != nil && len(n.link.down) > 0 && !n.link.closed && !n.dead && !n.chance(3) {
		n.obey(n.link.down[0])
		n.link.down = n.link.down[1:]
	}
	latest := n.masters[len(n.masters)-1]
	if n.link != nil && !n.link.closed || latest.over || n.dead || !n.chance(4) {
		return
	}
	hello := &wire.Hello{Node: wire.Node{ID: n.id, Host: n.id, Slots: 2}, Draining: n.draining}
	n.link = &link{master: latest, node: n, hello: hello}
	for _, a := range n.running {
		hello.Attempts = append(hello.Attempts, a.Ref)
	}
	for _, done := range n.unacked {
		hello.Attempts = append(hello.Attempts, done.Ref)
		n.report(wire.Report{Done: done})
	}
	latest.incoming = append(latest.incoming, n.link)
}

func (n *node) obey(order wire.Order) {
	switch {
	case order.Run != nil:
		steps := 1 + n.random.IntN(30)
		if n.chance(15) {
			steps = 400 // A straggler.
		}
		n.running = append(n.running, &attempt{order.Run, steps})
	case order.Cancel != nil && n.chance(2): // Otherwise it is too late, and the attempt runs to its end.
		n.running = slices.DeleteFunc(n.running, func(a *attempt) bool { return a.Ref == *order.Cancel })
	case order.Ack != nil:
		n.unacked = slices.DeleteFunc(n.unacked, func(done *wire.Done) bool { return done.Ref == *order.Ack })
	case order.Save != nil:
		saved := &wire.Saved{Ref: *order.Save}
		if err := n.save(order.Save.Attempt); err != nil {
			saved.Error = err.Error()
		}
		n.report(wire.Report{Saved: saved})
	case order.Leave != "":
		n.dead = true
		n.hangUp()
	}
}

func (n *node) save(id job.AttemptID) error {
	content, held := n.held[id]
	if !held {
		return fmt.Errorf("%s is gone", id)
	}
	return n.dir.Staging().SaveMapOutput(id, strings.NewReader(content), int64(len(content)))
}

func (n *node) execute(a *attempt, done *wire.Done) *job.Failure {
	id, spec := a.Ref.Attempt, a.Spec
	author := fmt.Sprint(n.random.Uint64())
	content := fmt.Sprintf("[%d]", id.Task.Index)
	if id.Task.Phase == job.Reduce {
		var failure *job.Failure
		if content, failure = n.gather(a.Table); failure != nil {
			return failure
		}
	} else if done.Result.Counters.Framework[job.MapInputRecords] = 1; n.fickle {
		content += author
	}

	var err error
	if id.Task.Phase == spec.LastPhase() {
		done.Result.Manifest, err = n.write(id, author, content)
	} else {
		sum := fnv.New64()
		if !n.noChecksums {
			sum.Write([]byte(content))
		}
		n.held[id], done.Result.MapOutput = content, &job.MapOutput{Checksum: sum.Sum64()}
		if done.Shared = spec.SharedShuffle; done.Shared {
			err = n.save(id)
		}
	}
	if err != nil {
		return &job.Failure{Cause: job.StorageError, Message: err.Error()}
	}
	if n.stormy && n.chance(12) {
		return &job.Failure{Cause: job.ProgramError, Message: "it failed after writing its files"}
	}
	return nil
}

func (n *node) gather(table *wire.Table) (string, *job.Failure) {
	var all string
	for index, at := range table.Maps {
		id := table.Attempt(index)
		data, err := vfs.ReadFile(n.fs, n.dir.Staging().AttemptPath(id))
		content, found := string(data), err == nil
		if at.Holder >= 0 {
			holder := n.nodes[slices.IndexFunc(n.nodes, func(other *node) bool { return other.id == table.Holders[at.Holder].ID })]
			if holder != n && (holder.dead || holder.frozen || holder.cut || n.cut) {
				return "", &job.Failure{Cause: job.Unreachable, Map: index}
			}
			content, found = holder.held[id]
		}
		if !found {
			return "", &job.Failure{Cause: job.Corrupt, Map: index}
		}
		all += content
	}
	return all, nil
}

func (n *node) write(id job.AttemptID, author, content string) ([]job.Entry, error) {
	dir, err := n.dir.Staging().MakeAttemptDir(id)
	if err != nil {
		if n.dir.Staging().Remains() && !vfs.Missing(err) {
			n.broken("two attempts were given one directory: %v", err)
		}
		return nil, err
	}
	must(n.fs.Mkdir(filepath.Join(dir, "side"), 0o777))
	must(vfs.Write(n.fs, filepath.Join(dir, fmt.Sprint("part-", id.Task.Index)), 0o666, strings.NewReader(author+":"+content)))
	must(vfs.Write(n.fs, filepath.Join(dir, fmt.Sprintf("side/%d-%s", id.Task.Index, author)), 0o666, strings.NewReader("")))
	return commit.Seal(n.fs, dir)
}
