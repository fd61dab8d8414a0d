package attempt

import (
	"bytes"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"
)

const (
	// maxReport bounds a reporter: line. A longer one is logged as text.
	maxReport = 64 << 10
	// A failure shows at most this much of stderr.
	shownLines, shownBytes = 20, 4 << 10
)

var stderrBuffers = sync.Pool{New: func() any { return new([32 << 10]byte) }}

// A stderrLog obeys a process's reporter: lines and logs the rest as it comes, even half a line.
type stderrLog struct {
	attempt *attempt
	prefix  []byte
	held    []byte // the start of a line that may be a report
	midLine bool   // the start of the line was logged

	mutex sync.Mutex
	tail  tail
}

func newStderrLog(a *attempt) *stderrLog {
	return &stderrLog{attempt: a, prefix: []byte(a.settings.reporterPrefix), tail: tail{limit: shownBytes}}
}

func (l *stderrLog) readAll(stderr io.Reader) {
	buffer := stderrBuffers.Get().(*[32 << 10]byte)
	defer stderrBuffers.Put(buffer)
	for {
		n, err := stderr.Read(buffer[:])
		for piece := range bytes.Lines(buffer[:n]) {
			l.attempt.Progress()
			l.take(piece)
		}
		if err != nil {
			l.endLine()
			return
		}
	}
}

// take gets a line or a part of one.
func (l *stderrLog) take(piece []byte) {
	ends := piece[len(piece)-1] == '\n'
	if l.midLine {
		l.log(piece)
		l.midLine = !ends
		return
	}
	l.held = append(l.held, piece...)
	mayReport := len(l.held) <= maxReport && (bytes.HasPrefix(l.held, l.prefix) || bytes.HasPrefix(l.prefix, l.held))
	if !mayReport {
		l.log(l.held)
		l.held, l.midLine = l.held[:0], !ends
	} else if ends {
		l.endLine()
	}
}

func (l *stderrLog) endLine() {
	if report, ok := bytes.CutPrefix(l.held, l.prefix); !ok {
		l.log(l.held)
	} else if !l.obey(string(report)) {
		l.log(fmt.Appendf(nil, "hrun: warning: ignored %q; write %[2]scounter:GROUP,NAME,AMOUNT or %[2]sstatus:TEXT\n", bytes.TrimSpace(l.held), l.prefix))
	}
	l.held = l.held[:0]
}

func (l *stderrLog) obey(report string) bool {
	kind, text, ok := strings.Cut(report, ":")
	text = strings.TrimSpace(text)
	if ok && kind == "status" {
		l.attempt.SetStatus(text)
		return true
	}
	group, rest, _ := strings.Cut(strings.TrimRight(text, ","), ",")
	name, number, _ := strings.Cut(rest, ",")
	amount, err := strconv.ParseInt(number, 10, 64)
	if kind != "counter" || err != nil {
		return false
	}
	_ = l.attempt.Count(group, name, amount) // fails the attempt by itself
	return true
}

func (l *stderrLog) log(text []byte) {
	if len(text) == 0 {
		return
	}
	l.attempt.monitor.log(text)
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.tail.add(text)
}

func (l *stderrLog) lastLines() string {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	lines := strings.Split(strings.TrimRight(string(l.tail.bytes()), "\r\n"), "\n")
	return strings.Join(lines[max(len(lines)-shownLines, 0):], "\n")
}
