package ui

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/journal"
)

const (
	attemptsPerPage = 100
	logsPerPage     = 20
	// logShown is how much of a log's end is shown among those of other tasks.
	logShown = 16 << 10
)

type attemptRow struct {
	Task, Host, Message            string
	Number                         int
	Outcome                        outcome
	Cause                          job.Cause
	Twin                           bool
	Start, Elapsed                 int64
	Fraction                       float64
	RecordsIn, RecordsOut, BytesIn int64
	PeakMemory                     int64
}

type logRow struct {
	attemptRow
	Text    string
	Omitted int // bytes before Text

	id job.AttemptID
}

// find returns the attempts that the query's "show" and "search" ask for. A search is a task or part of a host.
func (h *history) find(query url.Values) []*attempt {
	show, search := query.Get("show"), strings.TrimSpace(query.Get("search"))
	task, notTask := job.ParseTaskID(search)
	var found []*attempt
	for _, a := range h.attempts {
		outcome, _ := h.settled(a)
		switch {
		case show == "failed" && outcome != failed && outcome != lost:
		case show == "running" && outcome != underWay:
		case show == "twins" && !a.twin:
		case notTask == nil && a.id.Task == task, search == a.id.Task.Phase.String(), notTask != nil && strings.Contains(a.host(), search):
			found = append(found, a)
		}
	}
	if show == "slowest" {
		slices.SortStableFunc(found, func(a, b *attempt) int { return cmp.Compare(h.elapsed(b), h.elapsed(a)) })
	}
	return found
}

func (a *attempt) host() string {
	if a.node == nil {
		return ""
	}
	return a.node.host
}

func (h *history) elapsed(a *attempt) int64 {
	_, end := h.settled(a)
	return end - a.start
}

func (h *history) row(a *attempt) attemptRow {
	row := attemptRow{
		Task: a.id.Task.String(), Number: a.id.Number(), Host: a.host(), Twin: a.twin, Start: a.start, Elapsed: h.elapsed(a),
		RecordsIn: a.recordsIn, RecordsOut: a.recordsOut, BytesIn: a.bytesIn, PeakMemory: a.peakMemory,
	}
	row.Outcome, _ = h.settled(a)
	if a.failure != nil {
		row.Cause, row.Message = a.failure.Cause, redact(a.failure.Message)
	}
	if i := slices.IndexFunc(h.status.Attempts, func(live job.LiveAttempt) bool { return live.ID == a.id }); i >= 0 && row.Outcome == underWay {
		row.Fraction, row.Message = h.status.Attempts[i].Fraction, h.status.Attempts[i].Status
	}
	return row
}

func (h *history) table(query url.Values) (any, error) {
	return paginate(h.find(query), query, attemptsPerPage, h.row), nil
}

// logs returns the stderr of the attempts that wrote any or failed, or of all attempts of one task.
// Only the sizes of the logs stay in memory.
func (h *history) logs(query url.Values) (any, error) {
	if err := h.dir.Logs(h.logSeen, func(piece journal.Log) { h.logSizes[piece.Attempt] += len(piece.Text) }); err != nil {
		return nil, err
	}
	_, notTask := job.ParseTaskID(strings.TrimSpace(query.Get("search")))
	found := slices.DeleteFunc(h.find(query), func(a *attempt) bool {
		return notTask != nil && h.logSizes[a.id] == 0 && a.outcome != failed && a.outcome != lost
	})
	texts := map[job.AttemptID]*strings.Builder{}
	p := paginate(found, query, logsPerPage, func(a *attempt) *logRow {
		texts[a.id] = new(strings.Builder)
		return &logRow{attemptRow: h.row(a), id: a.id}
	})
	err := h.dir.Logs(map[int]int64{}, func(piece journal.Log) {
		if text := texts[piece.Attempt]; text != nil {
			text.Write(piece.Text)
		}
	})
	for _, row := range p.Rows {
		if row.Text = texts[row.id].String(); notTask != nil {
			row.Omitted = max(len(row.Text)-logShown, 0)
			row.Text = row.Text[row.Omitted:]
		}
	}
	return p, err
}
