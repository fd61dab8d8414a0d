package format

import (
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/vectors"
)

var sequenceInput = job.Properties{job.PropInputFormat: "sequencefile"}

func sequenceOutput(kind, codec string) job.Properties {
	return with(compressing(codec), job.PropOutputFormat, "sequencefile", propCompressionType, kind)
}

type sequenceRecord struct {
	Key, Value vectors.Bytes
	KeyHex     string `json:"key_hex"`
	ValueHex   string `json:"value_hex"`
}

type sequenceCase struct {
	File, Compression string
	KeyClass          string `json:"key_class"`
	ValueClass        string `json:"value_class"`
	HeaderLength      int    `json:"header_length"`
	Count             int
	Records           []sequenceRecord
	RecordsFile       string `json:"records_file"`
}

func (c sequenceCase) entries(t testing.TB) []entry {
	if c.RecordsFile != "" {
		c.Records = vectors.Load[sequenceRecord](t, "sequencefile/"+c.RecordsFile)
	}
	// hrun keeps the bytes of a Text that is not UTF-8, as TextOutputFormat does and toString does not.
	text := func(printed vectors.Bytes, serialized string) string {
		if data, _ := hex.DecodeString(serialized); strings.Contains(string(printed), "\ufffd") && len(data) > 0 {
			return string(data[1:])
		}
		return string(printed)
	}
	var entries []entry
	for _, r := range c.Records[:c.Count] {
		entries = append(entries, entry{Key: text(r.Key, r.KeyHex), Value: text(r.Value, r.ValueHex)})
	}
	return entries
}

func TestRecordedSequenceFiles(t *testing.T) {
	for _, c := range vectors.Load[sequenceCase](t, "sequencefile/files.jsonl") {
		got, err := recorded(t, "sequencefile/"+c.File).read(sequenceInput)
		check(t, err)
		same(t, c.File, c.entries(t), got)
		layout, err := Plan(&job.Spec{Properties: sequenceInput, Inputs: []string{vectors.Path("sequencefile/" + c.File)}})
		check(t, err)
		same(t, "classes", [2]string{c.KeyClass, c.ValueClass}, [2]string{layout.KeyClass, layout.ValueClass})
	}
}

func TestWritablesAreWrittenAsHadoopDid(t *testing.T) {
	for _, c := range vectors.Load[sequenceCase](t, "sequencefile/files.jsonl") {
		if !strings.HasPrefix(c.File, "types-") {
			continue
		}
		p := with(sequenceOutput("NONE", "gzip"), propOutputKeyClass, c.KeyClass, propOutputValueClass, c.ValueClass)
		want := ""
		for _, r := range c.Records {
			want += fmt.Sprintf("%08x%08x%s%s", len(r.KeyHex+r.ValueHex)/2, len(r.KeyHex)/2, r.KeyHex, r.ValueHex)
		}
		header := len(written(t, p, nil).data)
		same(t, c.File, want, hex.EncodeToString([]byte(written(t, p, c.entries(t)).data[header:])))
	}
}

func TestRecordedSequenceSplits(t *testing.T) {
	type splitsCase struct {
		File   string
		Splits [][3]int
	}
	for _, c := range vectors.Load[splitsCase](t, "sequencefile/splits.jsonl") {
		file := recorded(t, "sequencefile/"+c.File)
		rest, err := file.read(sequenceInput)
		check(t, err)
		for _, split := range c.Splits {
			got, err := readSplit(&job.Spec{Properties: sequenceInput}, file.split(split[0], split[1]), file.open)
			check(t, err)
			if !slices.Equal(rest[:split[2]], got) {
				t.Fatalf("%s, split %v: got %d records, or the wrong ones", c.File, split, len(got))
			}
			rest = rest[split[2]:]
		}
	}
}

func TestSequenceFilesComeBackInPieces(t *testing.T) {
	want := append(someEntries(12, 20_000), entry{}, entry{Key: "a\tb\n", Value: "\x00\xff\r"})
	formats := []job.Properties{sequenceOutput("NONE", "gzip")}
	for _, codec := range codecNames {
		formats = append(formats, sequenceOutput("RECORD", codec), with(sequenceOutput("BLOCK", codec), propBlockSize, "50000"))
	}
	for _, p := range formats {
		file := written(t, p, want)
		got, err := file.readInPieces(sequenceInput, 30_000)
		check(t, err)
		same(t, fmt.Sprint(p), want, got)
		half, err := readSplit(&job.Spec{Properties: sequenceInput}, file.split(0, len(file.data)/3), file.open)
		if check(t, err); len(half) == 0 || len(half) == len(want) {
			t.Errorf("%v: the first third holds %d of %d records", p, len(half), len(want))
		}
		got, err = written(t, p, nil).read(sequenceInput)
		check(t, err)
		same(t, "an empty file", nil, got)
	}
}

func TestASequenceFileInAValueIsNotCut(t *testing.T) {
	p := sequenceOutput("NONE", "gzip")
	want := someEntries(30, 10_000)
	want = append(want, entry{Key: "a file", Value: written(t, p, want[1:]).data})
	got, err := written(t, p, want).readInPieces(sequenceInput, 50_000)
	check(t, err)
	same(t, "records", want, got)
}

// The format has no end mark, so a cut exactly between records or blocks leaves a good file.
func TestASequenceFileCutInARecordFails(t *testing.T) {
	entries := someEntries(3, 10)
	for _, kind := range []string{"NONE", "RECORD", "BLOCK"} {
		p := with(sequenceOutput(kind, "snappy"), propBlockSize, "1")
		good := map[int]bool{}
		for n := range entries {
			good[len(written(t, p, entries[:n]).data)] = true
		}
		file := written(t, p, entries)
		for size := range len(file.data) {
			if cut := (memoryFile{file.name, file.data[:size]}); !good[size] {
				_, err := cut.read(sequenceInput)
				wantDamage(t, cut, err)
			}
		}
	}
}

func TestADamagedSyncMarkFailsHoweverTheFileIsSplit(t *testing.T) {
	for _, name := range []string{"sync-none.seq", "sync-block.seq"} {
		file := recorded(t, "sequencefile/"+name)
		data := []byte(file.data)
		data[strings.LastIndex(file.data[:10_000], "\xff\xff\xff\xff")+10]++
		file.data = string(data)
		for _, size := range []int{700, 5000, len(data)} {
			_, err := file.readInPieces(sequenceInput, size)
			wantDamage(t, file, err)
			wantError(t, err, "sync mark")
		}
	}
}

func TestOnlyAJobWithoutProgramsKeepsItsClasses(t *testing.T) {
	layout := Layout{KeyClass: "IntWritable", ValueClass: "BytesWritable"}
	sort := &job.Spec{Properties: job.Properties{propOutputValueClass: "Text"}}
	layout.KeepClasses(sort)
	same(t, "a sort", job.Properties{propOutputKeyClass: "IntWritable", propOutputValueClass: "Text"}, sort.Properties)
	reduced := &job.Spec{Properties: job.Properties{}, Reducer: job.Program{Kind: job.Command}}
	layout.KeepClasses(reduced)
	same(t, "with a reducer", nil, reduced.Properties)
}

func TestOnlyAStreamingCommandGetsRawBytes(t *testing.T) {
	file := written(t, with(sequenceOutput("NONE", "gzip"), propOutputValueClass, "BytesWritable"), []entry{{Value: "68 69"}})
	for format, want := range map[string]string{"SequenceFileInputFormat": "hi", "SequenceFileAsTextInputFormat": "68 69"} {
		spec := &job.Spec{Streaming: true, Mappers: []job.Program{{Kind: job.Command}}, Properties: job.Properties{job.PropInputFormat: format}}
		got, err := readSplit(spec, file.whole(), file.open)
		check(t, err)
		same(t, format, []entry{{Value: want}}, got)
	}
}
