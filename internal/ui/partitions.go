package ui

import (
	"net/url"
	"slices"

	"github.com/hrun/hrun/internal/job"
)

const maxColumns = 128

// partitions are the sizes of what the finished reducers read. They are compared in records, because the
// shuffle's compression hides a hot key's bytes.
type partitions struct {
	Finished, PerColumn int
	Total, Median       int64
	// Columns has the largest of every PerColumn partitions, or nil if none of them has finished.
	Columns []*partition
}

type partition struct {
	Task           string
	Bytes, Records int64
}

func (h *history) partitions(url.Values) (any, error) {
	reducers := h.dir.Spec.Reducers
	winners := make([]*attempt, reducers)
	for _, a := range h.attempts {
		if task := a.id.Task; task.Phase == job.Reduce && task.Index < reducers && (a.outcome == succeeded || a.outcome == kept) {
			winners[task.Index] = a
		}
	}
	p := partitions{PerColumn: max((reducers+maxColumns-1)/maxColumns, 1)}
	p.Columns = make([]*partition, (reducers+p.PerColumn-1)/p.PerColumn)
	var sizes []int64
	for index, a := range winners {
		if a == nil {
			continue
		}
		sizes, p.Total = append(sizes, a.recordsIn), p.Total+a.recordsIn
		if column := &p.Columns[index/p.PerColumn]; *column == nil || a.recordsIn > (*column).Records {
			*column = &partition{Task: a.id.Task.String(), Bytes: a.bytesIn, Records: a.recordsIn}
		}
	}
	if p.Finished = len(sizes); p.Finished > 0 {
		slices.Sort(sizes)
		p.Median = (sizes[(p.Finished-1)/2] + sizes[p.Finished/2]) / 2
	}
	return p, nil
}
