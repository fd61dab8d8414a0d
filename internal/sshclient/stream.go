package sshclient

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"
	"unicode"
)

// A stream is the standard input and output of a running command.
type stream struct {
	stdin  io.WriteCloser
	stdout io.Reader
	stderr tail
	close  func() // ends the command without waiting

	ended chan struct{}
	exit  error // set before ended is closed
}

func (s *stream) hasEnded() bool { return isClosed(s.ended) }

func isClosed(c chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// explain turns a broken read or write into the reason that the command gave.
func (s *stream) explain(err error) error {
	select {
	case <-s.ended:
	case <-time.After(2 * time.Second):
	}
	if said := lastWords(s.stderr.String()); said != "" {
		return fmt.Errorf("the session ended: %s", said)
	}
	return fmt.Errorf("the session ended: %w", err)
}

// A tail keeps the end of what is written to it.
type tail struct {
	mu   sync.Mutex
	text []byte
}

const tailSize = 4 << 10

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, p...)
	t.text = t.text[max(0, len(t.text)-tailSize):]
	return len(p), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.text)
}

// plain makes a host's words one line that cannot drive a terminal.
func plain(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), " ")
}

// lastWords is enough of the end of some output to give a failure's reason without the site's banner.
func lastWords(text string) string {
	const limit = 400
	words := []rune(plain(text[max(0, len(text)-tailSize):]))
	if len(words) > limit {
		return "..." + string(words[len(words)-limit:])
	}
	return string(words)
}

// children are the local processes of a Client, which end with it.
type children struct {
	life    context.Context
	running sync.RWMutex // each process holds a read lock
}

func (c *children) wait() {
	c.running.Lock()
	defer c.running.Unlock()
}

func (c *children) start(argv []string) (*stream, error) {
	// Unlike StdoutPipe, this pipe can be read to its end after the process has been reaped.
	stdout, sink, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer sink.Close()
	ctx, cancel := context.WithCancel(c.life)
	context.AfterFunc(ctx, func() { stdout.Close() })
	s := &stream{stdout: stdout, close: cancel, ended: make(chan struct{})}

	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Stdout, cmd.Stderr = sink, &s.stderr
	// Away from the terminal it cannot prompt, and Ctrl-C leaves it to carry the order to stop.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	// The group holds the client for a jump host too.
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = time.Second
	c.running.RLock()
	if s.stdin, err = cmd.StdinPipe(); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		c.running.RUnlock()
		cancel()
		return nil, err
	}
	go func() {
		defer c.running.RUnlock()
		s.exit = cmd.Wait()
		close(s.ended)
	}()
	return s, nil
}
