package report

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// suspended is a pause between frames so long that the process must have been stopped, with Ctrl-Z.
const suspended = 1500 * time.Millisecond

// A screen keeps a frame of progress below the lines that scroll by.
type screen struct {
	w     io.Writer
	frame []string // as it stands on the terminal
	drawn time.Time
}

// live says whether a frame may be drawn: on a terminal, by the job that has its foreground.
func (s *screen) live() bool {
	file, ok := s.w.(*os.File)
	if !ok || styleOf(file).width == 0 {
		return false
	}
	foreground, err := unix.IoctlGetInt(int(file.Fd()), unix.TIOCGPGRP)
	return err == nil && foreground == unix.Getpgrp()
}

// print adds lines above the frame.
func (s *screen) print(text string) { s.replace(text, s.frame) }

// show replaces the frame. An empty one removes it.
func (s *screen) show(frame string) {
	var lines []string
	for line := range strings.Lines(frame) {
		lines = append(lines, line)
	}
	s.replace("", lines)
}

func (s *screen) replace(text string, frame []string) {
	live := s.live()
	if live && len(s.frame) > 0 && time.Since(s.drawn) < suspended {
		text = fmt.Sprintf("\r\x1b[%dA\x1b[J", len(s.frame)) + text
	}
	if s.frame = nil; live && len(frame) > 0 {
		// Going back up is exact only if no line wraps and none has scrolled away.
		s.frame = frame[:min(len(frame), styleOf(s.w).height-1)]
		text += "\x1b[?7l" + strings.Join(s.frame, "") + "\x1b[?7h"
	}
	if s.drawn = time.Now(); text != "" {
		_, _ = io.WriteString(s.w, text) // A closed terminal must not end a job.
	}
}
