package report

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/jobdir"
	"github.com/hrun/hrun/internal/journal"
)

// A LogFilter chooses attempts. The zero value takes all.
type LogFilter struct {
	Task   *job.TaskID
	Failed bool
}

// Logs reads the stderr of a job's attempts, a batch at a time.
type Logs struct {
	dir    *jobdir.Dir
	filter LogFilter
	seen   map[int]int64
	// held is text that waits for the end of its line or, under Failed, of its attempt.
	held map[job.AttemptID][]byte
	told map[job.AttemptID]bool // failures
	due  time.Time
}

// A LogBatch is what attempts have written since the batch before, in the order of their tasks.
type LogBatch struct {
	Job      string       `json:"job"`
	Attempts []AttemptLog `json:"attempts"`
}

// An AttemptLog is a piece of one attempt's stderr. Cause and Message come once, when it has failed.
type AttemptLog struct {
	Task    string    `json:"task"`
	Attempt int       `json:"attempt"`
	Host    string    `json:"host"`
	Stderr  string    `json:"stderr"`
	Cause   job.Cause `json:"cause,omitempty"`
	Message string    `json:"message,omitempty"`
}

// NewLogs starts at the beginning of a job's log.
func NewLogs(dir *jobdir.Dir, filter LogFilter) *Logs {
	return &Logs{dir: dir, filter: filter, seen: map[int]int64{}, held: map[job.AttemptID][]byte{}, told: map[job.AttemptID]bool{}}
}

// Due is the time until the next batch is worth asking for. It grows with what a batch costs, to spare the
// shared filesystem.
func (l *Logs) Due() time.Duration { return time.Until(l.due) }

// fate is what the journal says of an attempt.
type fate struct {
	host    string
	ended   bool
	failure *job.Failure
}

func (l *Logs) wants(id job.AttemptID) bool { return l.filter.Task == nil || *l.filter.Task == id.Task }

func (l *Logs) fates() (map[job.AttemptID]fate, error) {
	fates := map[job.AttemptID]fate{}
	_, err := journal.Read(l.dir.FS, l.dir.Path, func(entry journal.Entry) {
		if start := entry.Start; start != nil && l.wants(start.Attempt) {
			fates[start.Attempt] = fate{host: start.Host}
		}
		if end := entry.End; end != nil && l.wants(end.Attempt) {
			f := fate{host: fates[end.Attempt].host, ended: true}
			if failure := end.Result.Failure; failure != nil && failure.Cause != job.Cancelled {
				f.failure = failure
			}
			fates[end.Attempt] = f
		}
	})
	return fates, err
}

// Next returns what is new. Unless the batch is the last, half a line is left for the next.
func (l *Logs) Next(last bool) (*LogBatch, error) {
	began := time.Now()
	defer func() { l.due = time.Now().Add(max(20*time.Since(began), 500*time.Millisecond)) }()
	fates, err := l.fates()
	if err != nil {
		return nil, err
	}
	err = l.dir.Logs(l.seen, func(piece journal.Log) {
		if l.wants(piece.Attempt) {
			l.held[piece.Attempt] = append(l.held[piece.Attempt], piece.Text...)
		}
	})
	for id, f := range fates {
		if _, holding := l.held[id]; f.failure != nil && !l.told[id] && !holding {
			l.held[id] = nil
		}
	}
	batch := &LogBatch{Job: l.dir.Spec.ID, Attempts: []AttemptLog{}}
	for _, id := range slices.SortedFunc(maps.Keys(l.held), compareAttempts) {
		if log := l.take(id, fates[id], last); log.Stderr != "" || log.Cause != "" {
			batch.Attempts = append(batch.Attempts, log)
		}
	}
	return batch, err
}

func (l *Logs) take(id job.AttemptID, f fate, last bool) AttemptLog {
	log, text := AttemptLog{Task: id.Task.String(), Attempt: id.Number(), Host: f.host}, l.held[id]
	if f.ended || last {
		delete(l.held, id)
	}
	if l.filter.Failed && f.failure == nil {
		return log
	}
	if !f.ended && !last {
		whole := bytes.LastIndexAny(text, "\r\n") + 1
		text, l.held[id] = text[:whole], text[whole:]
	}
	if log.Stderr = string(text); f.failure != nil && !l.told[id] {
		log.Cause, log.Message, l.told[id] = f.failure.Cause, f.failure.Message, true
	}
	return log
}

func compareAttempts(a, b job.AttemptID) int {
	return cmp.Or(cmp.Compare(a.Task.Phase, b.Task.Phase), cmp.Compare(a.Task.Index, b.Task.Index), cmp.Compare(a.Number(), b.Number()))
}

// String starts each line with its task and attempt, so that grep keeps them.
func (b *LogBatch) String() string {
	var text strings.Builder
	for _, log := range b.Attempts {
		for _, line := range quote(log.Stderr) {
			fmt.Fprintf(&text, "%s.%d %s\n", log.Task, log.Attempt, Printable(line))
		}
		if log.Cause != "" {
			fmt.Fprintf(&text, "%s.%d %s\n", log.Task, log.Attempt, oneLine(fmt.Sprintf("failed on %s: %s: %s", log.Host, log.Cause, log.Message)))
		}
	}
	return text.String()
}
