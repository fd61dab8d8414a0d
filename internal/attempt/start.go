package attempt

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/hrun/hrun/internal/command"
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/proc"
)

// defaultPath is searched when the environment has no PATH.
const defaultPath = "/usr/bin:/bin"

// site is where this attempt's programs are looked for.
func (a *attempt) site(w *workspace) command.Site {
	path, ok := lookupEnv(a.environ(), "PATH")
	if !ok {
		path = defaultPath
	}
	return command.Site{
		OnPath:    func(name string) string { return a.node.Processes.LookPath(name, path, w.dir) },
		InDir:     func(name string) string { return absolute(w.dir, name) },
		Streaming: a.Spec.Streaming,
	}
}

// absolute does not clean the path, in which ".." may follow a link.
func absolute(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return dir + "/" + path
}

func (c *child) start() error {
	a := c.attempt
	w, err := a.workspace()
	if err != nil {
		return err
	}
	files, err := c.openPipes()
	if err != nil {
		return failf(job.BadNode, "cannot start %s: %v", c.title, err)
	}
	if c.control {
		null, err := os.Open(os.DevNull)
		if err != nil {
			return failf(job.BadNode, "cannot start %s: %v", c.title, err)
		}
		defer null.Close()
		files = []uintptr{null.Fd(), files[2], files[2], files[0], files[1]}
	}
	site := a.site(w)
	request := proc.Command{Path: site.Find(c.Args[0]), Args: c.Args, Env: with(a.environ(), c.Env), Dir: w.dir, Umask: a.Spec.Umask, Files: files}
	c.process, err = a.node.Processes.Start(request)
	if errors.Is(err, syscall.EACCES) || errors.Is(err, syscall.ENOEXEC) {
		if args := a.startAnyway(site, request); args != nil {
			request.Path, request.Args = args[0], args
			c.process, err = a.node.Processes.Start(request)
		}
	}
	if err != nil {
		return c.startFailure(w, err)
	}
	// The child's end of stdin stays open here, to tell how much of the input it has read.
	c.stdout.CloseTheirs()
	c.stderr.CloseTheirs()
	return nil
}

func (c *child) openPipes() (theirs []uintptr, err error) {
	if c.stdin, err = proc.PipeTo(proc.PipeSize); err != nil {
		return nil, err
	}
	if c.stdout, err = proc.PipeFrom(proc.PipeSize); err != nil {
		return nil, err
	}
	if c.stderr, err = proc.PipeFrom(0); err != nil {
		return nil, err
	}
	return []uintptr{c.stdin.Theirs(), c.stdout.Theirs(), c.stderr.Theirs()}, nil
}

// startAnyway returns other arguments for a program that the kernel refused, or nil. Streaming needs no
// execute bit or #! line, and a shipped script may lie on a filesystem mounted noexec.
func (a *attempt) startAnyway(site command.Site, refused proc.Command) []string {
	if site.Diagnose(refused.Args[0]) != nil {
		return nil
	}
	file := site.InDir(refused.Path)
	if interpreter := command.Interpreter(file); interpreter != nil {
		return slices.Concat(interpreter, []string{refused.Path}, refused.Args[1:])
	}
	if !site.Streaming {
		return nil
	}
	executable := filepath.Join(a.Scratch, "bin", filepath.Base(file))
	if err := copyTree(file, executable); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil
	}
	return slices.Concat([]string{executable}, refused.Args[1:])
}

func (c *child) startFailure(w *workspace, err error) error {
	if errors.Is(err, syscall.E2BIG) {
		return failf(job.ProgramError, "cannot start %s: its arguments and environment are larger than the system allows", c.title)
	}
	if dirErr := unix.Access(w.dir, unix.X_OK); dirErr != nil {
		return failf(job.BadNode, "cannot enter the working directory %s on this node: %v", w.dir, dirErr)
	}
	if reason := c.diagnose(); reason != nil {
		err = reason
	}
	return failf(job.BadNode, "cannot start %s: %v", c.title, err)
}

func (c *child) diagnose() error {
	w, err := c.attempt.workspace()
	if err != nil {
		return err
	}
	programs := c.programs
	if programs == nil {
		programs = c.Args[:1]
	}
	for _, name := range programs {
		if err := c.attempt.site(w).Diagnose(name); err != nil {
			return err
		}
	}
	return nil
}

const (
	cannotExecute = 126
	notFound      = 127
	// A shell adds this to the number of the signal that ended a command.
	signalled = 128
)

// allocationFailed matches what the usual runtimes say when they are refused memory.
var allocationFailed = regexp.MustCompile(`(?i)MemoryError|bad_alloc|out of memory|memory exhausted|` +
	`(cannot|unable to|failed to) (allocate|reserve)\b.*(memory|bytes|vector)|memory allocation of \d+ bytes failed`)

// judge returns why a process that was left alone has failed, or nil.
func (c *child) judge(exit proc.Exit) error {
	signal, how := exit.Signal, fmt.Sprintf("exited with status %d", exit.Status)
	if signal != 0 {
		how = fmt.Sprintf("was ended by %s (%v)", unix.SignalName(signal), signal)
	} else if name := unix.SignalName(syscall.Signal(exit.Status - signalled)); name != "" {
		signal, how = syscall.Signal(exit.Status-signalled), how+" ("+name+")"
	}
	if exit.Signal == 0 && exit.Status == 0 {
		return nil
	}
	failure := &job.Failure{Cause: job.ProgramError, Message: c.title + " " + how, Stderr: c.log.lastLines()}
	switch {
	case signal == syscall.SIGKILL:
		failure.Cause = job.OutOfMemory
		failure.Message += ", most likely for want of memory; ask for more with --mem"
	case c.log.starved():
		failure.Cause = job.OutOfMemory
		failure.Message += " after it was refused memory; ask for more with --mem"
	case exit.Status == cannotExecute || exit.Status == notFound:
		// A script's own mistake gives these too, and must not condemn the node.
		if reason := c.diagnose(); reason != nil {
			failure.Cause, failure.Message = job.BadNode, failure.Message+": "+reason.Error()
		} else if strings.Contains(failure.Stderr, "error while loading shared libraries") {
			failure.Cause, failure.Message = job.BadNode, failure.Message+": a shared library is missing on this node"
		}
	case signal == 0 && c.anyStatus:
		return nil
	}
	return failure
}

// starved says whether the end of stderr tells of refused main memory.
func (l *stderrLog) starved() bool {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	text := string(l.tail.bytes())
	return allocationFailed.MatchString(text) && !strings.Contains(text, "CUDA")
}
