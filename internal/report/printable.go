package report

import (
	"bytes"
	"io"
	"strings"
)

// longestHeld bounds the part of a line that waits for its end.
const longestHeld = 64 << 10

// A printableWriter works by lines, so that it cuts no character or colour code in two.
type printableWriter struct {
	w    io.Writer
	held []byte
}

// NewPrintableWriter is Printable for a stream. A line that is drawn over becomes one line for each state.
// Close writes what is held back, and leaves w open.
func NewPrintableWriter(w io.Writer) io.WriteCloser { return &printableWriter{w: w} }

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func (p *printableWriter) Write(data []byte) (int, error) {
	p.held = append(p.held, data...)
	whole := bytes.LastIndexAny(bytes.TrimSuffix(p.held, []byte("\r")), "\r\n") + 1 // An LF may follow a last CR.
	if len(p.held)-whole > longestHeld {
		whole = len(p.held)
	}
	text := string(p.held[:whole])
	p.held = append(p.held[:0], p.held[whole:]...)
	_, err := io.WriteString(p.w, Printable(lineEnds.Replace(text)))
	return len(data), err
}

func (p *printableWriter) Close() (err error) {
	if len(p.held) > 0 {
		_, err = p.Write([]byte("\n"))
	}
	return err
}
