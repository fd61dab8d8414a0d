package attempt

import (
	"fmt"
	"io"
	"strings"
	"sync"
)

const (
	logHead   = 64 << 10
	logTail   = 16 << 10
	maxStatus = 512
)

// A Monitor shows a running attempt to any goroutine.
type Monitor struct {
	mutex    sync.Mutex
	measure  func() float64 // while there is an input to ask
	fraction float64
	status   string

	logged  int64
	untaken []byte
	tail    tail
	forward io.Writer // if set, takes the log instead
}

// NewMonitor returns a Monitor for one attempt.
func NewMonitor() *Monitor { return &Monitor{tail: tail{limit: logTail}} }

// NewForwardingMonitor returns a Monitor that keeps no log, and writes all of it to w as it comes.
func NewForwardingMonitor(w io.Writer) *Monitor { return &Monitor{forward: w} }

// Fraction is how much of its input the attempt has read, from 0 to 1.
func (m *Monitor) Fraction() float64 {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.measure != nil {
		return min(m.measure(), 1)
	}
	return m.fraction
}

// Status is what the program last reported.
func (m *Monitor) Status() string {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return m.status
}

// TakeLog returns the stderr that was not taken yet: the first 64 KiB as they come and, once Run has
// returned, the last 16 KiB, after a marker if anything is left out.
func (m *Monitor) TakeLog() []byte {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	taken := m.untaken
	m.untaken = nil
	return taken
}

// follow takes the fraction from measure until the function that it returns is called.
func (m *Monitor) follow(measure func() float64) (stop func()) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.measure = measure
	return func() { m.setFraction(m.Fraction()) }
}

func (m *Monitor) setFraction(fraction float64) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.measure, m.fraction = nil, fraction
}

func (m *Monitor) setStatus(status string) {
	status = strings.ToValidUTF8(strings.Clone(status[:min(len(status), maxStatus)]), "\ufffd")
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.status = status
}

func (m *Monitor) log(text []byte) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.forward != nil {
		_, _ = m.forward.Write(text)
		return
	}
	head := min(int64(len(text)), max(logHead-m.logged, 0))
	m.untaken = append(m.untaken, text[:head]...)
	m.tail.add(text[head:])
	m.logged += int64(len(text))
}

func (m *Monitor) end() {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if gap := m.logged - logHead - logTail; gap > 0 {
		m.untaken = fmt.Appendf(m.untaken, "\n[hrun: %d bytes left out]\n", gap)
	}
	m.untaken = append(m.untaken, m.tail.bytes()...)
}

// A tail keeps the last bytes that it is given.
type tail struct {
	limit int
	held  []byte
}

func (t *tail) add(text []byte) {
	if len(t.held) > 2*t.limit {
		t.held = append(t.held[:0], t.bytes()...)
	}
	t.held = append(t.held, text[max(len(text)-t.limit, 0):]...)
}

func (t *tail) bytes() []byte { return t.held[max(len(t.held)-t.limit, 0):] }
