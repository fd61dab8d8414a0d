package proc

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func (p *Process) attributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, PidFD: &p.handle}
}

// awaitExit waits in the runtime's poller where the kernel allows it. A thread that blocks in wait4
// keeps its processor from the goroutines that serve the child's pipes.
func (p *Process) awaitExit() {
	if p.handle < 0 {
		return
	}
	_, _ = unix.FcntlInt(uintptr(p.handle), unix.F_SETFL, unix.O_NONBLOCK)
	handle := os.NewFile(uintptr(p.handle), "pidfd")
	defer handle.Close()
	if conn, err := handle.SyscallConn(); err == nil {
		_ = conn.Read(func(fd uintptr) bool {
			ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
			return ready != 0
		})
	}
}

// peakMemory is 0 unless the child outgrew this process, whose peak the kernel charges to it at exec.
func peakMemory(child *syscall.Rusage) int64 {
	var own syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &own); err != nil || child.Maxrss <= own.Maxrss {
		return 0
	}
	return child.Maxrss << 10
}

// SampleMemory notes the resident size of the process and its descendants, for Exit.PeakMemory.
func (p *Process) SampleMemory() {
	var total, largest int64
	for family := []string{strconv.Itoa(p.pid)}; len(family) > 0; family = family[1:] {
		dir := "/proc/" + family[0]
		status, _ := os.ReadFile(dir + "/status")
		total += kibibytes(status, "VmRSS:")
		largest = max(largest, kibibytes(status, "VmHWM:"))
		children, _ := os.ReadFile(dir + "/task/" + family[0] + "/children")
		family = append(family, strings.Fields(string(children))...)
	}
	p.peak.Store(max(p.peak.Load(), total<<10, largest<<10))
}

func kibibytes(status []byte, field string) (n int64) {
	_, rest, _ := bytes.Cut(status, []byte(field))
	_, _ = fmt.Sscan(string(rest), &n)
	return n
}

// killSurvivors signals the live processes that are in p's group or carry its marker, and reports
// whether there were any.
func (p *Process) killSurvivors() (found bool) {
	own := syscall.Getpgrp()
	for _, pid := range p.youngerProcesses() {
		group, err := syscall.Getpgid(pid)
		switch {
		case err != nil || group == 0 || group == own:
		case group == p.pid:
			found = found || alive(pid)
		case !p.supervisor.leads(group) && carries(pid, p.marker):
			found = true
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	}
	_ = syscall.Kill(-p.pid, syscall.SIGKILL)
	return found
}

// youngerProcesses lists at least the processes started since p. Ids rise, so that after a short task,
// during which they cannot have come full circle, there are only a few to try.
func (p *Process) youngerProcesses() (pids []int) {
	if last := lastPID(); time.Since(p.born) < time.Second && p.pid <= last && last < p.pid+1000 {
		// The margin is for a process that forks and exits while the list is worked through.
		for pid := p.pid; pid <= last+8; pid++ {
			pids = append(pids, pid)
		}
		return pids
	}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

// lastPID is the id most recently given to a process, or 0.
func lastPID() int {
	fd, err := syscall.Open("/proc/loadavg", syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return 0
	}
	defer syscall.Close(fd)
	var buffer [128]byte
	n, _ := syscall.Read(fd, buffer[:])
	line := bytes.TrimSpace(buffer[:max(n, 0)])
	pid, _ := strconv.Atoi(string(line[bytes.LastIndexByte(line, ' ')+1:]))
	return pid
}

// alive is false for zombies and kernel threads, which have no program.
func alive(pid int) bool {
	_, err := os.Readlink("/proc/" + strconv.Itoa(pid) + "/exe")
	return !errors.Is(err, os.ErrNotExist) && !errors.Is(err, syscall.ESRCH)
}

func carries(pid int, marker string) bool {
	// The environment reads as empty in the middle of an exec.
	for pause := time.Millisecond; ; pause *= 2 {
		environ, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/environ")
		if err != nil || len(environ) > 0 || !alive(pid) || pause > 16*time.Millisecond {
			return bytes.Contains(environ, []byte(marker+"\x00"))
		}
		time.Sleep(pause)
	}
}

const unreadRequest = unix.TIOCINQ

func openPipe(ends []int) error { return syscall.Pipe2(ends, syscall.O_CLOEXEC) }

// growPipe may fail: the pipe then keeps its size.
func growPipe(fd, size int) { _, _ = unix.FcntlInt(uintptr(fd), unix.F_SETPIPE_SZ, size) }
