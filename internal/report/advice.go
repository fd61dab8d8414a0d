package report

import (
	"fmt"
	"slices"
	"time"

	"github.com/hrun/hrun/internal/format"
	"github.com/hrun/hrun/internal/job"
)

// Below these, a change would gain too little to be worth the reader's time.
const (
	leastSkewedRecords = 10_000
	leastIdleTime      = 5 * time.Second
	leastMemoryAdvised = 512 << 20
)

// advice is what would make a job that has succeeded quicker, cheaper or safer next time.
func (o *outcome) advice() []string {
	if o.status.State != job.Succeeded {
		return nil
	}
	return slices.DeleteFunc([]string{o.adviseOnStraggler(), o.adviseOnSkew(), o.adviseOnMemory()}, func(text string) bool { return text == "" })
}

func (o *outcome) adviseOnSkew() string {
	reducers := o.history.phases[job.Reduce].winners
	var total int64
	largest := 0
	for index, w := range reducers {
		if total += w.records; w.records > reducers[largest].records {
			largest = index
		}
	}
	most, others := reducers[largest], total-reducers[largest].records
	if len(reducers) < 2 || most.records < leastSkewedRecords || most.records <= others || most.records < 4*others/int64(len(reducers)-1) {
		return ""
	}
	remedy := "add a --combiner, or split up the commonest keys"
	if o.plan.Spec.Combiner.Kind != job.Absent || o.plan.Spec.Reducer.Kind == job.Absent {
		remedy = "split up the commonest keys"
	}
	if o.plan.Spec.OwnPartitioner || o.plan.Spec.Properties[job.PropPartitionOptions] != "" {
		remedy = "partition by something with more distinct values"
	}
	return fmt.Sprintf("reduce-%d got %d%% of the records, under %s, so more reducers would not help; %s",
		largest, 100*most.records/total, Count(most.groups, "key"), remedy)
}

// A straggler is a map that ran alone for most of the map phase.
type straggler struct {
	index int
	alone time.Duration
	idle  string
}

func (h *history) straggler(nodes int) *straggler {
	phase := &h.phases[job.Map]
	if phase.began.IsZero() {
		return nil
	}
	nodes = max(nodes, min(len(h.nodes), h.slots)) // Idle ones may have left before the end.
	last, others := -1, phase.began
	for index, w := range phase.winners {
		if last < 0 && w.ended.Equal(phase.ended) {
			last = index
		} else if w.ended.After(others) {
			others = w.ended
		}
	}
	if began := phase.winners[last].began; began.After(others) {
		others = began
	}
	s := &straggler{index: last, alone: phase.ended.Sub(others), idle: Count(nodes-1, "machine")}
	if nodes < 2 {
		s.idle = Count(h.slots-1, "slot")
	}
	// A map that was made again after a fault ends late for that reason.
	remade := !h.phases[job.Reduce].began.IsZero() && h.phases[job.Reduce].began.Before(phase.ended)
	if last < 0 || remade || max(nodes, h.slots) < 2 || s.alone < leastIdleTime || 2*s.alone <= phase.ended.Sub(phase.began) {
		return nil
	}
	return s
}

func (o *outcome) adviseOnStraggler() string {
	s := o.history.straggler(o.status.Nodes)
	if s == nil {
		return ""
	}
	text := fmt.Sprintf("map-%d kept %s idle for %s", s.index, s.idle, span(s.alone))
	switch {
	case format.IsNLine(o.plan.Spec.Properties) && s.index == 0:
		return text + "; cut the work of its line into several"
	case format.IsNLine(o.plan.Spec.Properties):
		return text + "; put the slowest lines first"
	case s.index >= len(o.plan.Splits):
		return text
	}
	split := o.plan.Splits[s.index]
	text += ", on " + describeSplit(split)
	if chunks := split.Chunks; len(chunks) == 1 && chunks[0].Length == chunks[0].FileSize {
		return text + "; make smaller tasks with --split-size or, if the file cannot be split (gzip, --no-split), cut it into several"
	}
	return text + "; make smaller tasks with --split-size or --maps"
}

func (o *outcome) adviseOnMemory() string {
	peak := o.status.PeakMemory
	// Twice the peak leaves room for hrun's own sorting.
	enough := max((2*peak+leastMemoryAdvised-1)/leastMemoryAdvised, 1) * leastMemoryAdvised
	switch {
	case o.memory == 0:
		return ""
	case peak > o.memory/10*9:
		return fmt.Sprintf("a task used %s against --mem %s, and may be killed for it next time; ask for --mem %s", Size(peak), memFlag(o.memory), memFlag(enough))
	case peak > 0 && 2*enough <= o.memory && o.history.causes()[job.OutOfMemory] == 0:
		return fmt.Sprintf("no task's programs used more than %s of --mem %s; --mem %s would do, and may leave the queue sooner", Size(peak), memFlag(o.memory), memFlag(enough))
	}
	return ""
}

func memFlag(bytes int64) string {
	if bytes%(1<<30) == 0 {
		return fmt.Sprintf("%dG", bytes>>30)
	}
	return fmt.Sprintf("%dM", bytes>>20)
}
