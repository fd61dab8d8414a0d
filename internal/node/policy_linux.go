package node

import (
	"os"
	"strconv"
	"unsafe"

	"golang.org/x/sys/unix"
)

// scheduleAsBatch tells the kernel that this process, and what it starts, need not preempt others on waking.
// A program that prints 4 KiB at a time would otherwise lose its core at every write. Priorities stay as they are.
func scheduleAsBatch() {
	threads, _ := os.ReadDir("/proc/self/task")
	for _, thread := range threads {
		id, _ := strconv.Atoi(thread.Name())
		if attr, err := unix.SchedGetAttr(id, 0); err == nil && attr.Policy == unix.SCHED_NORMAL {
			var priority int32
			// Unlike sched_setattr, this leaves the time slice alone. It is only a hint, so it may fail.
			_, _, _ = unix.Syscall(unix.SYS_SCHED_SETSCHEDULER, uintptr(id), unix.SCHED_BATCH, uintptr(unsafe.Pointer(&priority)))
		}
	}
}
