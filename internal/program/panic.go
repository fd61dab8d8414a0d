package program

import (
	"fmt"
	"runtime"
	"strings"
)

// PanicSite is the innermost line outside the runtime that a panic came through.
// The deferred function that recovers from it must be the caller.
func PanicSite() string {
	const ownFrames = 3 // Callers, PanicSite and the deferred function
	callers := make([]uintptr, 16)
	frames := runtime.CallersFrames(callers[:runtime.Callers(ownFrames, callers)])
	for {
		frame, more := frames.Next()
		if !more || !strings.HasPrefix(frame.Function, "runtime.") && !strings.HasPrefix(frame.Function, "internal/runtime/") {
			return fmt.Sprintf("%s:%d", frame.File, frame.Line)
		}
	}
}
