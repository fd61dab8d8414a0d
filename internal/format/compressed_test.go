package format

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/vectors"
)

var codecNames = []string{"gzip", "deflate", "bzip2", "zstd", "snappy", "lz4"}

func compressing(codec string) job.Properties {
	return job.Properties{job.PropCompress: "true", job.PropCodec: codec}
}

var keyValueInput = job.Properties{job.PropInputFormat: "keyvalue"}

// someEntries are numbered records whose values hardly shrink.
func someEntries(count, valueSize int) []entry {
	random := rand.New(rand.NewPCG(1, 2))
	entries := make([]entry, count)
	for i := range entries {
		value := make([]byte, valueSize)
		for j := range value {
			value[j] = byte(' ' + random.IntN(200))
		}
		entries[i] = entry{Key: fmt.Sprint(i), Value: string(value)}
	}
	return entries
}

func withoutOffsets(entries []entry) []entry {
	for i := range entries {
		entries[i].Offset = 0
	}
	return entries
}

func TestRecordedCompressedFiles(t *testing.T) {
	type fileCase struct {
		File, Error string
		Sum         string `json:"plain_sha256"`
	}
	for _, c := range vectors.Load[fileCase](t, "compressed/files.jsonl") {
		file := recorded(t, "compressed/"+c.File)
		text, err := file.readBlocks(nil)
		if c.Error != "" {
			wantDamage(t, file, err)
			continue
		}
		check(t, err)
		if strings.HasPrefix(c.File, "multi-empty.") { // Hadoop stops at the empty stream in the middle
			want, err := recorded(t, "compressed/multi.gz").readBlocks(nil)
			check(t, err)
			same(t, c.File, want, text)
			continue
		}
		same(t, c.File, c.Sum, fmt.Sprintf("%x", sha256.Sum256([]byte(text))))
	}
}

func TestRecordedCompressedRecords(t *testing.T) {
	type recordsCase struct {
		File    string
		Records recordedLines
	}
	for _, c := range vectors.Load[recordsCase](t, "compressed/records.jsonl") {
		got, err := recorded(t, "compressed/"+c.File).read(nil)
		check(t, err)
		same(t, c.File, c.Records, got)
	}
}

func TestBzip2IsOneMapWithAllThatHadoopsSplitsHold(t *testing.T) {
	type splitsCase struct {
		File   string
		Splits [][3]int
	}
	for _, c := range vectors.Load[splitsCase](t, "compressed/splits.jsonl") {
		total := 0
		for _, split := range c.Splits {
			total += split[2]
		}
		p := job.Properties{job.PropSplitSize: fmt.Sprint(c.Splits[0][1])}
		got := readMaps(t, p, map[string]string{c.File: recorded(t, "compressed/"+c.File).data})
		same(t, "maps and records", [2]int{1, total}, [2]int{len(got), len(got[0])})
	}
}

func TestCompressedTextComesBackAloneAndJoined(t *testing.T) {
	for _, codec := range codecNames {
		for _, want := range [][]entry{nil, someEntries(3, 10), someEntries(3, 100_000)} {
			file := written(t, compressing(codec), want)
			got, err := file.read(keyValueInput)
			check(t, err)
			same(t, file.name, want, withoutOffsets(got))
		}
		want := someEntries(4, 10)
		file := written(t, compressing(codec), want[:2])
		file.data += written(t, compressing(codec), nil).data + written(t, compressing(codec), want[2:]).data
		got, err := file.read(keyValueInput)
		check(t, err)
		same(t, "joined "+file.name, want, withoutOffsets(got))
	}
}

func TestCompressedTextThatIsCutOrExtendedFails(t *testing.T) {
	for _, codec := range codecNames {
		file := written(t, compressing(codec), someEntries(3, 10))
		for size := range len(file.data) {
			cut := memoryFile{file.name, file.data[:size]}
			_, err := cut.read(nil)
			wantDamage(t, cut, err)
		}
		for _, tail := range []string{"x", "some more text\n", file.data[:3], file.data[:len(file.data)-1]} {
			extended := memoryFile{file.name, file.data + tail}
			_, err := extended.read(nil)
			wantDamage(t, extended, err)
		}
	}
}
