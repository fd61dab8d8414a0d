package shuffle

import (
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hrun/hrun/internal/record"
)

func TestShortLinesAreCutAtTheirFirstTab(t *testing.T) {
	forSeeds(t, 40, func(t *testing.T, random *rand.Rand) {
		c, tabless := randomConfig(t, random), pick(random, record.Pair, record.Bare)
		c.Scratch = t.TempDir()
		// Next to tab and LF are the bytes that a search by words could take for them.
		alphabet := pick(random, "a\t", "abcdefg\t", "\x00\x08\t\x0b\x89\x8a\xff")
		var text strings.Builder
		var rows []row
		for range pick(random, 1, 3, 2000) {
			line := pick(random, "", "", "ten bytes.") + randomText(random, alphabet, pick(random, 2, 5, 5, 20, 117))
			text.WriteString(line + "\n")
			if key, value, found := strings.Cut(line, "\t"); found {
				rows = append(rows, row{key: key, value: value})
			} else {
				rows = append(rows, row{key: key, form: tabless})
			}
		}
		wantRest := pick(random, "", strings.Repeat("x", shortLine)+"\na\t1\n")

		s := NewSorter(c)
		defer s.Close()
		rest, volume, err := s.WriteShortLines([]byte(text.String()+wantRest), tabless)
		check(t, err)
		if string(rest) != wantRest || volume.Records != int64(len(rows)) {
			t.Fatalf("%q is left after %d records, want %q after %d", rest, volume.Records, wantRest, len(rows))
		}
		got, err := s.Finish(filepath.Join(c.Scratch, "lines"))
		check(t, err)
		if want := sortMap(t, c, filepath.Join(c.Scratch, "rows"), rows); got.Checksum != want.Checksum {
			t.Error("the lines give another file than their records do")
		}
	})
}

func TestShortLinesLeaveALowLimitToTheCaller(t *testing.T) {
	s := NewSorter(Config{MaxRecord: 3})
	defer s.Close()
	block := strings.Repeat("four\t1\n", 10)
	if rest, _, err := s.WriteShortLines([]byte(block), record.Bare); err != nil || string(rest) != block {
		t.Errorf("%q is left, with the error %v", rest, err)
	}
}
