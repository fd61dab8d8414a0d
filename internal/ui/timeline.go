package ui

import (
	"cmp"
	"net/url"
	"slices"

	"github.com/hrun/hrun/internal/job"
)

const (
	// maxLanes is about how many lanes all nodes share. Beyond it, several slots are drawn in one.
	maxLanes = 200
	// finest is the number of bars that can be told apart in a lane, if there are few lanes.
	finest = 300
	// maxBars is about how many bars of one kind are sent.
	maxBars = 20_000
)

type timeline struct {
	Start, End int64 // of the job
	From, To   int64 // what is shown
	Nodes      []*timelineNode
}

type timelineNode struct {
	Host  string
	Lanes int
	Bars  []*bar

	busyUntil []int64 // by slot
	growing   map[barKind]*bar
}

// A bar is one attempt, or a run of like ones that are too short to tell apart.
type bar struct {
	barKind
	Start, End int64
	Count      int
	Task       string    `json:",omitempty"`
	Cause      job.Cause `json:",omitempty"`
}

type barKind struct {
	Lane    int
	Phase   job.Phase
	Outcome outcome
	Twin    bool `json:",omitempty"`
}

// timeline lays the attempts between the query's "from" and "to" out on their nodes.
func (h *history) timeline(query url.Values) (any, error) {
	t := timeline{Start: h.now, End: h.now, Nodes: []*timelineNode{}}
	for _, n := range h.nodes {
		t.Nodes = append(t.Nodes, &timelineNode{Host: n.host, growing: map[barKind]*bar{}})
	}
	for _, a := range h.attempts {
		if a.node != nil {
			t.Start = min(t.Start, a.start)
		}
	}
	t.From = cmp.Or(number(query, "from"), t.Start)
	t.To = max(cmp.Or(number(query, "to"), t.End), t.From+1)

	// Slots are dealt out over the whole job, so that zooming moves no attempt to another lane.
	slots := make([]int, len(h.attempts))
	for i, a := range h.attempts {
		if a.node != nil {
			_, end := h.settled(a)
			slots[i] = t.Nodes[a.node.index].occupy(a.start, end)
		}
	}
	lanes := 0
	for _, n := range t.Nodes {
		n.Lanes = min(len(n.busyUntil), max(maxLanes/len(t.Nodes), 1))
		lanes += n.Lanes
	}
	grain := float64(t.To-t.From) / max(min(finest, maxBars/float64(lanes)), 1)
	for i, a := range h.attempts {
		if outcome, end := h.settled(a); a.node != nil && end >= t.From && a.start <= t.To {
			n := t.Nodes[a.node.index]
			n.draw(a, barKind{Lane: slots[i] % n.Lanes, Phase: a.id.Task.Phase, Outcome: outcome, Twin: a.twin}, end, grain)
		}
	}
	slices.SortStableFunc(t.Nodes, func(a, b *timelineNode) int {
		return cmp.Or(cmp.Compare(len(a.Host), len(b.Host)), cmp.Compare(a.Host, b.Host)) // node9 before node10
	})
	return t, nil
}

// occupy returns the first slot that is free at start.
func (n *timelineNode) occupy(start, end int64) int {
	slot := slices.IndexFunc(n.busyUntil, func(until int64) bool { return until <= start })
	if slot < 0 {
		slot, n.busyUntil = len(n.busyUntil), append(n.busyUntil, 0)
	}
	n.busyUntil[slot] = end
	return slot
}

// draw adds an attempt to the last bar of its kind if they begin within a grain of each other, or overlap.
func (n *timelineNode) draw(a *attempt, kind barKind, end int64, grain float64) {
	if b := n.growing[kind]; b != nil && (a.start < b.End || float64(max(a.start, end-int64(grain))-b.Start) < grain) {
		b.End, b.Count, b.Task, b.Cause = max(b.End, end), b.Count+1, "", ""
		return
	}
	b := &bar{barKind: kind, Start: a.start, End: end, Count: 1, Task: a.id.Task.String()}
	if a.failure != nil {
		b.Cause = a.failure.Cause
	}
	n.growing[kind], n.Bars = b, append(n.Bars, b)
}
