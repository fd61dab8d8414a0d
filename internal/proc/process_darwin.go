package proc

import "syscall"

func (p *Process) attributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

func (p *Process) awaitExit() {}

func peakMemory(child *syscall.Rusage) int64 { return child.Maxrss }

// SampleMemory does nothing here, as the figure at the process's exit is its own.
func (p *Process) SampleMemory() {}

func (p *Process) killSurvivors() bool { return syscall.Kill(-p.pid, syscall.SIGKILL) == nil }

const unreadRequest = 0x4004667f // FIONREAD

func openPipe(ends []int) error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	err := syscall.Pipe(ends)
	if err == nil {
		syscall.CloseOnExec(ends[0])
		syscall.CloseOnExec(ends[1])
	}
	return err
}

func growPipe(int, int) {}
