package proc

import (
	"errors"
	"io"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// PipeSize is the capacity asked for a pipe that carries data. Linux shrinks all of a user's new pipes
// once they add up to 64 MiB, which this leaves room for with a hundred tasks on a host.
const PipeSize = 256 << 10

// A Pipe connects this process to a child. Only this process's end is non-blocking.
type Pipe struct {
	ours   *os.File
	theirs int
}

// PipeTo returns a pipe for a child to read. A size of 0 is the system's.
func PipeTo(size int) (*Pipe, error) { return newPipe(1, size) }

// PipeFrom returns a pipe for a child to write.
func PipeFrom(size int) (*Pipe, error) { return newPipe(0, size) }

func newPipe(ours, size int) (*Pipe, error) {
	var ends [2]int
	if err := openPipe(ends[:]); err != nil {
		return nil, os.NewSyscallError("pipe", err)
	}
	if size > 0 {
		growPipe(ends[0], size)
	}
	_, err := unix.FcntlInt(uintptr(ends[ours]), unix.F_SETFL, unix.O_NONBLOCK)
	p := &Pipe{ours: os.NewFile(uintptr(ends[ours]), "pipe"), theirs: ends[1-ours]}
	if err != nil {
		p.Close()
		return nil, os.NewSyscallError("fcntl", err)
	}
	return p, nil
}

// Theirs is the child's end, for Command.Files.
func (p *Pipe) Theirs() uintptr { return uintptr(p.theirs) }

// Unread is the number of bytes that wait for the child. It needs the child's end to be open here.
func (p *Pipe) Unread() int {
	n, _ := unix.IoctlGetInt(p.theirs, unreadRequest)
	return n
}

// Release stops reads and writes from waiting, once the child is gone: Read ends after what the pipe
// holds, and Write fails with EPIPE.
func (p *Pipe) Release() { _ = p.ours.SetDeadline(time.Unix(1, 0)) }

func (p *Pipe) Write(data []byte) (int, error) {
	n, err := p.ours.Write(data)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = syscall.EPIPE
	}
	return n, err
}

func (p *Pipe) Read(data []byte) (int, error) {
	n, err := p.ours.Read(data)
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		return n, err
	}
	conn, err := p.ours.SyscallConn()
	if err == nil {
		err = conn.Control(func(fd uintptr) { n, _ = syscall.Read(int(fd), data) })
	}
	if err == nil && n <= 0 {
		return 0, io.EOF
	}
	return n, err
}

// CloseOurs closes this process's end, and so ends the child's input.
func (p *Pipe) CloseOurs() { p.ours.Close() }

// CloseTheirs closes this process's copy of the child's end.
func (p *Pipe) CloseTheirs() {
	if p.theirs >= 0 {
		syscall.Close(p.theirs)
		p.theirs = -1
	}
}

// Close closes the ends that are still open.
func (p *Pipe) Close() {
	p.CloseOurs()
	p.CloseTheirs()
}
