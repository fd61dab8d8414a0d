package sshclient

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"fmt"
	"io"
	"strings"
)

// maxOutput bounds a script's reply, and the chatter of start-up files.
const maxOutput = 64 << 20

// A shell is a /bin/sh that reads scripts from its standard input and ends each reply with a marker.
type shell struct {
	*stream
	output *bufio.Reader
	marker string
	early  string // what came before the last reply
}

type reply struct{ output, status string }

func newShell(s *stream) *shell {
	return &shell{stream: s, output: bufio.NewReader(s.stdout), marker: "hrun-" + rand.Text() + " "}
}

func (s *shell) skipStartupOutput() error {
	_, err := s.run(":")
	return err
}

// run keeps the script's output in a variable, so that it is not mixed with what a process left behind
// writes to descriptor 9.
func (s *shell) run(script string) (reply, error) {
	const wrapper = "exec 9>&1; script() {\n%s\n}; output=$(exec </dev/null 2>&1; script); " +
		"printf '\\n%[2]s%%s\\n%%s\\n%[2]s\\n' $? \"$output\"\n"
	// If the shell is gone, reading finds out why.
	fmt.Fprintf(s.stdin, wrapper, script, s.marker)
	early, status, err := s.readToMarker()
	if err != nil {
		return reply{}, s.explain(err)
	}
	s.early = early
	output, _, err := s.readToMarker()
	if err != nil {
		return reply{}, s.explain(err)
	}
	return reply{output, status}, nil
}

// readToMarker returns the text before the next marker, and the rest of the marker's line.
func (s *shell) readToMarker() (text, rest string, err error) {
	var before strings.Builder
	for before.Len() < maxOutput {
		line, err := s.output.ReadSlice('\n')
		if err != nil && err != bufio.ErrBufferFull { //nolint:errorlint // ReadSlice does not wrap it
			// An account that may not log in is told so on stdout.
			fmt.Fprint(&s.stderr, before.String(), string(line))
			return "", "", err
		}
		if rest, found := strings.CutPrefix(string(line), s.marker); found {
			return strings.TrimSuffix(before.String(), "\n"), strings.TrimSpace(rest), nil
		}
		before.Write(line)
	}
	return "", "", fmt.Errorf("more than %d MiB of output", maxOutput>>20)
}

func (r reply) result() (string, error) {
	if r.status != "0" {
		return "", &ScriptError{cmp.Or(lastWords(r.output), "exit status "+plain(r.status))}
	}
	return r.output, nil
}

// follow lets the shell exit, and returns what the last script's processes write to descriptor 9.
func (s *shell) follow() io.ReadCloser {
	s.stdin.Close()
	return follower{io.MultiReader(strings.NewReader(s.early), s.output), s.stream}
}

type follower struct {
	io.Reader
	stream *stream
}

func (f follower) Close() error {
	f.stream.close()
	return nil
}
