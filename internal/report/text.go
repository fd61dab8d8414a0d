package report

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"
)

var colourCode = regexp.MustCompile("\x1b\\[[0-9;]*[mK]")

// steers says whether a terminal would obey a character instead of showing it.
func steers(r rune) bool {
	return unicode.IsControl(r) && r != '\n' && r != '\t' || unicode.Is(unicode.Bidi_Control, r)
}

// Printable keeps text that came from a task or a file name from steering the terminal. Colours are
// dropped, and other control characters are spelled out.
func Printable(text string) string {
	return escape(colourCode.ReplaceAllString(text, ""), func(r rune) string { return strings.Trim(strconv.QuoteRuneToASCII(r), "'") })
}

// escape also replaces bytes that are not UTF-8, some of which are controls to an 8-bit terminal.
func escape(text string, spell func(rune) string) string {
	var safe strings.Builder
	for _, r := range text {
		if steers(r) {
			safe.WriteString(spell(r))
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

var blanks = strings.NewReplacer("\n", `\n`, "\t", " ")

// oneLine is Printable for a name in a table.
func oneLine(text string) string { return blanks.Replace(Printable(text)) }

// WriteJSON prints a value on one line, with no control character left unescaped.
func WriteJSON(w io.Writer, value any) error {
	data, err := json.Marshal(value)
	if err == nil {
		_, err = fmt.Fprintln(w, escape(string(data), func(r rune) string { return fmt.Sprintf(`\u%04x`, r) }))
	}
	return err
}

// Count writes a number with its noun.
func Count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}

// Size writes a number of bytes.
func Size(bytes int64) string { return humanize.IBytes(uint64(max(bytes, 0))) }

// span writes a duration no more exactly than a reader cares for.
func span(d time.Duration) string {
	switch seconds := int(max(d, 0).Round(time.Second).Seconds()); {
	case d < time.Second:
		return fmt.Sprintf("%dms", max(d, 0).Milliseconds())
	case seconds < 10 && d%time.Second != 0:
		return fmt.Sprintf("%.1fs", d.Seconds())
	case seconds < 60:
		return fmt.Sprintf("%ds", seconds)
	case seconds < 3600:
		return fmt.Sprintf("%dm%02ds", seconds/60, seconds%60)
	default:
		return fmt.Sprintf("%dh%02dm", seconds/3600, seconds/60%60)
	}
}

// nearby shortens a path that lies under the current directory.
func nearby(path string) string {
	dir, _ := os.Getwd()
	if relative, err := filepath.Rel(dir, path); err == nil && filepath.IsLocal(relative) && dir != "/" {
		path = relative
	}
	return oneLine(path)
}

// Some joins the first few items, and says how many are left out.
func Some(items []string, limit int) string {
	if len(items) <= limit {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %s more", strings.Join(items[:limit], ", "), humanize.Comma(int64(len(items)-limit)))
}

// clip shortens a line to a number of characters.
func clip(line string, width int) string {
	if runes := []rune(line); len(runes) > width {
		return string(runes[:max(width-3, 0)]) + "..."
	}
	return line
}
