// Package batch is what the back ends that start nodes through other programs have in common.
package batch

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hrun/hrun/scheduler"
)

// Label names node n of a request.
func Label(name string, n int) string { return name + "." + strconv.Itoa(n) }

// LogPath is where node n of the request writes its output.
func LogPath(r scheduler.Request, n int) string { return filepath.Join(r.Dir, Label(r.Name, n)+".log") }

// Slots is how many tasks a node runs at once.
func Slots(r scheduler.Request) int { return max(r.Slots, 1) }

// Cores is how many cores a node needs on its host.
func Cores(r scheduler.Request) int { return Slots(r) * max(r.CPUs, 1) }

// DivideUp divides and rounds up.
func DivideUp[T ~int | ~int64](a, b T) T { return (a + b - 1) / b }

// Seconds is d in whole seconds, rounded up.
func Seconds(d time.Duration) int { return int(DivideUp(d, time.Second)) }

// Warn passes a message to the request's Warn, if it has one.
func Warn(r scheduler.Request, message string) {
	if r.Warn != nil {
		r.Warn(message)
	}
}

// Environ is this process's environment without the variables that drop selects, and without those
// that would make a new node take itself for the one that this process runs in.
func Environ(drop func(name string) bool) []string {
	own := []string{scheduler.EnvNode, scheduler.EnvSlots, scheduler.EnvWalltime, scheduler.EnvTunnel}
	return slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(own, name) || drop(name)
	})
}
