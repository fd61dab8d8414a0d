package core

import (
	"fmt"
	"maps"
	"slices"

	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/journal"
	"github.com/hrun/hrun/internal/shuffle"
	"github.com/hrun/hrun/internal/wire"
)

// holder is the node that has a map's output, if one has.
func (t *Tasks) holder(index int) string {
	if w := t.tasks[job.Map][index].winner; w != nil && !w.gone {
		return w.holder
	}
	return ""
}

func (t *Tasks) mapAttempt(index int) job.AttemptID { return t.tasks[job.Map][index].winner.attempt }

// refreshTable brings the table for reducers up to date, and says whether all map output can be read.
func (c *Core) refreshTable(j *jobState) bool {
	if len(j.saving) > 0 {
		return false
	}
	if j.tableVersion == j.placement {
		return true
	}
	for id := range j.held {
		if n := c.nodes[id]; n != nil && n.state == Expected {
			return false
		}
	}
	table := &wire.Table{Maps: make([]wire.Location, len(j.splits))}
	holders := map[string]int{"": wire.InStaging}
	var samples []job.Sample
	for index, task := range j.tasks[job.Map] {
		w := task.winner
		if w == nil {
			table.Maps[index].Holder = wire.Nowhere
			continue
		}
		if _, known := holders[w.holder]; !known {
			holders[w.holder] = len(table.Holders)
			table.Holders = append(table.Holders, c.nodes[w.holder].Node)
		}
		table.Maps[index] = wire.Location{Holder: holders[w.holder], Term: w.attempt.Term, Try: w.attempt.Try}
		if w.result.MapOutput != nil {
			samples = append(samples, w.result.MapOutput.Samples...)
		}
	}
	if config, err := shuffle.Configure(j.spec); err == nil && config.TotalOrder {
		table.Boundaries = shuffle.Boundaries(config, samples)
	}
	j.table, j.tableVersion = table, j.placement
	return true
}

// saveHeld has a node copy the map output that it holds to staging.
func (c *Core) saveHeld(j *jobState, n *node) {
	if !n.present() {
		return
	}
	for _, index := range j.held[n.ID] {
		if index := int(index); j.holder(index) == n.ID && !j.saving[index] {
			j.saving[index] = true
			c.orderSave(j, n, index)
		}
	}
}

func (c *Core) repeatSaves(j *jobState, n *node) {
	for _, index := range slices.Sorted(maps.Keys(j.saving)) {
		if j.holder(index) == n.ID {
			c.orderSave(j, n, index)
		}
	}
}

func (c *Core) orderSave(j *jobState, n *node, index int) {
	c.send(n, wire.Order{Save: &wire.Ref{Job: j.spec.ID, Attempt: j.mapAttempt(index)}})
}

func (c *Core) saved(n *node, saved *wire.Saved) {
	j, attempt := c.job(saved.Ref.Job), saved.Ref.Attempt
	if j == nil || j.standing(attempt) == nil || j.standing(attempt).holder != n.ID {
		return
	}
	if saved.Error != "" {
		j.warn(fmt.Sprintf("could not save map output from %s: %s", n.Host, saved.Error))
		c.discard(j, attempt.Task.Index, saved.Error)
		return
	}
	delete(j.saving, attempt.Task.Index)
	c.decide(j, journal.Entry{Saved: &attempt})
}

func (c *Core) dropHeld(j *jobState, nodeID string) {
	for _, index := range j.held[nodeID] {
		if j.holder(int(index)) == nodeID {
			c.drop(j, int(index))
		}
	}
	delete(j.held, nodeID)
}

func (c *Core) drop(j *jobState, index int) {
	attempt := j.mapAttempt(index)
	delete(j.saving, index)
	c.decide(j, journal.Entry{Dropped: &attempt})
}

// discard drops map output that has gone bad, and fails the job if that keeps happening.
func (c *Core) discard(j *jobState, index int, reason string) {
	c.drop(j, index)
	w := j.tasks[job.Map][index].troubles()
	if w.damage++; w.damage >= maxDamage {
		c.fail(j, fmt.Sprintf("the output of map-%d was made %d times and never reached its reducers: %s", index, w.damage, reason))
	}
}

// recoverMap acts on a reducer's word that it could not read a map's output.
func (c *Core) recoverMap(reducer *run, failure *job.Failure) {
	j, index := reducer.job, failure.Map
	blamed := j.task(job.TaskID{Phase: job.Map, Index: index})
	if blamed == nil || blamed.state != done || reducer.tableVersion != j.placement {
		return // The news is older than the last change; the next attempt will tell.
	}
	holder := c.nodes[j.holder(index)]
	if holder != nil && failure.Cause == job.Unreachable {
		// Either the node is about to be found lost, or a firewall stands between it and its peers.
		c.saveHeld(j, holder)
		return
	}
	j.warn(fmt.Sprintf("map-%d runs again: %s", index, failure.Message))
	c.discard(j, index, failure.Message)
	if holder != nil {
		if j.damaged[holder.ID]++; j.damaged[holder.ID] > 1 {
			c.dropHeld(j, holder.ID) // Its scratch space was wiped, or its disk is failing.
		}
	}
}
