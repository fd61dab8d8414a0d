package format

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/vectors"
)

// smallLimit keeps what the fuzzer's inputs may expand to small.
var smallLimit = job.Properties{job.PropMaxRecord: "100000"}

func smallRecordedFiles(f *testing.F, pattern string) (files []memoryFile) {
	paths, err := filepath.Glob(vectors.Path(pattern))
	check(f, err)
	for _, path := range paths {
		if file := recorded(f, filepath.Dir(pattern)+"/"+filepath.Base(path)); len(file.data) < 3000 {
			files = append(files, file)
		}
	}
	return files
}

// FuzzLines compares the scanner, whole and split, with a plain way of cutting lines.
func FuzzLines(f *testing.F) {
	f.Add("a\r\nb\rc\n\n\r\r\nd", "", uint8(2))
	f.Add("\ufeff\r\n\ufeffa", "", uint8(0))
	f.Add("a+++b++++c+", "++", uint8(1))
	f.Add("aaabaabab", "aab", uint8(3))
	lineEnd := regexp.MustCompile("\r\n|\r|\n")
	f.Fuzz(func(t *testing.T, text, delimiter string, size uint8) {
		p, file := job.Properties{propDelimiter: delimiter}, memoryFile{"in", text}
		if (&inputSettings{delimiter: []byte(delimiter)}).checkText([]byte(text)) != nil {
			return
		}
		lines := strings.Split(text, delimiter)
		if delimiter == "" {
			lines = lineEnd.Split(text+"x", -1)
			lines[len(lines)-1] = strings.TrimSuffix(lines[len(lines)-1], "x")
		}
		if lines[0] = strings.TrimPrefix(lines[0], byteOrderMark); lines[len(lines)-1] == "" {
			lines = lines[:len(lines)-1]
		}
		whole, err := file.read(p)
		check(t, err)
		var got []string
		for _, e := range whole {
			got = append(got, e.Value)
		}
		same(t, "lines", lines, got)
		// A first split can look like another kind of file where the whole does not.
		if pieces, err := file.readInPieces(p, int(size)+1); err == nil || !strings.Contains(err.Error(), "at offset 0: it ") {
			check(t, err)
			same(t, "lines of the splits", whole, pieces)
		}
		if delimiter == "" {
			blocks, err := file.readBlocks(p)
			check(t, err)
			same(t, "blocks", asLines(whole), blocks)
		}
	})
}

// FuzzSequenceFile checks that splits which are read without an error hold just what the whole file does.
func FuzzSequenceFile(f *testing.F) {
	for _, file := range smallRecordedFiles(f, "sequencefile/*.seq") {
		f.Add(file.data, uint8(50))
	}
	p := with(smallLimit, job.PropInputFormat, "sequencefile")
	f.Fuzz(func(t *testing.T, data string, size uint8) {
		file := memoryFile{"in", data}
		pieces, err := file.readInPieces(p, int(size)+50)
		if err != nil {
			wantDamage(t, file, err)
			return
		}
		whole, err := file.read(p)
		check(t, err)
		same(t, "records", whole, pieces)
	})
}

// FuzzBlocks checks that Hadoop's framing of Snappy and LZ4 is read or blamed, and that it carries any data.
func FuzzBlocks(f *testing.F) {
	for _, codec := range []string{"snappy", "lz4"} {
		for _, file := range smallRecordedFiles(f, "compressed/*."+codec) {
			f.Add(file.data)
		}
	}
	f.Fuzz(func(t *testing.T, data string) {
		for _, codec := range []string{"snappy", "lz4"} {
			file := memoryFile{"in." + codec, data}
			if _, err := file.read(smallLimit); err != nil {
				wantDamage(t, file, err)
			}
			want := []entry{{Key: data, Value: data}}
			got, err := written(t, sequenceOutput("RECORD", codec), want).read(sequenceInput)
			check(t, err)
			same(t, "records", want, got)
		}
	})
}

// FuzzBraces checks that expansion leaves no braces to expand, and no more than the pattern held.
func FuzzBraces(f *testing.F) {
	for _, pattern := range []string{"a{b,c{d,e}}", `\{a,b}`, "{", "}{,}", `{a\,b,\}}`, `a\`} {
		f.Add(pattern)
	}
	f.Fuzz(func(t *testing.T, pattern string) {
		alternatives, _ := expandBraces(pattern[:min(len(pattern), 40)])
		for _, text := range alternatives {
			if indexOutsideBraces(text, '{') >= 0 || len(text) > len(pattern) {
				t.Errorf("%q expands to %q", pattern, text)
			}
		}
	})
}
