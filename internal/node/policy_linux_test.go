package node

import (
	"runtime"
	"testing"

	"golang.org/x/sys/unix"
)

func TestBatchSchedulingKeepsTheNiceness(t *testing.T) {
	runtime.LockOSThread() // for good, so that the changed thread ends with the test
	if err := unix.Setpriority(unix.PRIO_PROCESS, unix.Gettid(), 19); err != nil {
		t.Fatal(err)
	}
	before, err := unix.SchedGetAttr(0, 0)
	if err != nil {
		t.Fatal(err)
	}
	want := before.Policy
	if want == unix.SCHED_NORMAL {
		want = unix.SCHED_BATCH
	}
	scheduleAsBatch()
	if after, err := unix.SchedGetAttr(0, 0); err != nil || after.Policy != want || after.Nice != 19 {
		t.Errorf("the thread has %+v (%v), want the policy %d and a niceness of 19", after, err, want)
	}
}
