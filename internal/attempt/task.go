package attempt

import (
	"context"
	"slices"
	"strings"

	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/order"
	"github.com/hrun/hrun/internal/program"
)

// A task is an attempt as one of its programs sees it.
type task struct {
	*attempt
	role  program.Role
	order *order.Order
}

func (t task) Spec() *job.Spec            { return t.Description.Spec }
func (t task) Attempt() job.AttemptID     { return t.ID }
func (t task) Role() program.Role         { return t.role }
func (t task) SameGroup(a, b []byte) bool { return t.order.SameGroup(a, b) }

func (t task) Exec(ctx context.Context, process program.Process) error {
	return t.exec(ctx, launch{Process: process, title: "the " + string(t.role) + " " + process.Name})
}

func (a *attempt) SetStatus(status string) {
	a.monitor.setStatus(status)
	a.Progress()
}

func (a *attempt) Progress() { _ = a.pulse.beat() }

func (a *attempt) Getenv(name string) string {
	value, _ := lookupEnv(a.environ(), name)
	return value
}

func lookupEnv(environ []string, name string) (string, bool) {
	prefix := name + "="
	for _, entry := range slices.Backward(environ) {
		if value, ok := strings.CutPrefix(entry, prefix); ok {
			return value, true
		}
	}
	return "", false
}

// maxCounterName bounds what a counter costs every message and journal record.
const maxCounterName = 1024

func (a *attempt) Count(group, name string, amount int64) error {
	a.Progress()
	return a.fail(a.count(group, name, amount))
}

func (a *attempt) count(group, name string, amount int64) error {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	user := &a.result.Counters.User
	if _, known := (*user)[group][name]; !known {
		if len(group) > maxCounterName || len(name) > maxCounterName {
			return failf(job.ProgramError, "the counter %.40q of group %.40q has a name of more than %d bytes; shorten it", name, group, maxCounterName)
		}
		if a.counters == job.MaxCounters {
			return failf(job.ProgramError, "the counter %q of group %q is one more than the limit of %d; write such figures as output instead", name, group, job.MaxCounters)
		}
		a.counters++
	}
	user.Add(group, name, amount)
	return nil
}
