package report

import (
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/term"
)

// A Colour is an ANSI colour's number.
type Colour string

// The colours.
const (
	Plain  Colour = ""
	Red    Colour = "31"
	Green  Colour = "32"
	Yellow Colour = "33"
	Cyan   Colour = "36"
)

// labelWidth is the column at which a row's text starts.
const labelWidth = 12

// A style is what a stream can show. Its zero value is that of a file.
type style struct {
	width, height int
	coloured      bool
}

func styleOf(w io.Writer) style {
	file, ok := w.(*os.File)
	if !ok || os.Getenv("TERM") == "dumb" {
		return style{}
	}
	width, height, err := term.GetSize(int(file.Fd()))
	if err != nil {
		return style{}
	}
	if width == 0 || height == 0 { // Nobody has told the terminal its size.
		width, height = 80, 24
	}
	return style{width: width, height: height, coloured: os.Getenv("NO_COLOR") == ""}
}

func (s style) paint(colour Colour, text string) string {
	if !s.coloured || colour == Plain || text == "" {
		return text
	}
	return "\x1b[" + string(colour) + "m" + text + "\x1b[0m"
}

// A Sheet is text in labelled rows. Whatever it is given comes out printable.
type Sheet struct {
	style style
	text  strings.Builder
}

// NewSheet returns a sheet that suits w: wrapped and coloured for a terminal, and neither for a file.
func NewSheet(w io.Writer) *Sheet { return &Sheet{style: styleOf(w)} }

func (s *Sheet) String() string { return s.text.String() }

// Heading adds a line in which one word stands out. In a narrow window that word starts a second line.
func (s *Sheet) Heading(before string, colour Colour, word, after string) {
	if s.style.width > 0 && len(before+word+after) > s.style.width {
		before = strings.TrimSuffix(before, " ") + "\n"
	}
	fmt.Fprintf(&s.text, "%s%s%s\n", Printable(before), s.style.paint(colour, word), Printable(after))
}

// Row adds text under a label, which may be empty.
func (s *Sheet) Row(label, format string, args ...any) { s.Marked(Plain, label, format, args...) }

// Marked is Row with a coloured label.
func (s *Sheet) Marked(colour Colour, label, format string, args ...any) {
	var lines []string
	for line := range strings.SplitSeq(Printable(fmt.Sprintf(format, args...)), "\n") {
		lines = append(lines, Wrap(line, s.style.width-labelWidth)...)
	}
	s.verbatim(colour, label, lines...)
}

// verbatim adds lines without breaking them, so that they can be copied.
func (s *Sheet) verbatim(colour Colour, label string, lines ...string) {
	for _, line := range lines {
		fmt.Fprintf(&s.text, "  %s%*s %s\n", s.style.paint(colour, label), max(labelWidth-3-len(label), 0), "", Printable(line))
		label = ""
	}
}

// clipped adds text on one line, cut to the window.
func (s *Sheet) clipped(label, text string) {
	if text = oneLine(text); s.style.width > 0 {
		text = clip(text, s.style.width-labelWidth)
	}
	s.verbatim(Plain, label, text)
}

// Wrap breaks a line at spaces. A width too small to be of use breaks nothing.
func Wrap(line string, width int) []string {
	if width < 20 {
		return []string{line}
	}
	var lines []string
	for _, word := range strings.Split(line, " ") {
		if last := len(lines) - 1; last >= 0 && utf8.RuneCountInString(lines[last]+word) < width {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}
