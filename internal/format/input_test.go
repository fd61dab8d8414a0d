package format

import (
	"bytes"
	"errors"
	"io"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/pierrec/lz4/v4"

	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/record"
)

func TestLineEndsAtTheEdgeOfABuffer(t *testing.T) {
	for _, edge := range []int{probeSize, bufferSize} {
		for length := edge - 3; length <= edge+1; length++ {
			for _, end := range []string{"\n", "\r", "\r\n"} {
				long := strings.Repeat("x", length)
				file, want := memoryFile{"in", long + end + end + "y" + end + long}, long+"\n\ny\n"+long+"\n"
				entries, err := file.readInPieces(nil, edge)
				check(t, err)
				blocks, err := file.readBlocks(nil)
				if check(t, err); asLines(entries) != want || blocks != want {
					t.Errorf("a line of %d bytes and %q is misread", length, end)
				}
			}
		}
	}
}

func TestRecordLimit(t *testing.T) {
	for _, limit := range []struct {
		text  string
		bytes int
	}{{"10", 10}, {"1500000", 1_500_000}} {
		p, longest := job.Properties{job.PropMaxRecord: limit.text}, strings.Repeat("x", limit.bytes)
		got, err := memoryFile{"in", "\ufeff" + longest + "\r\n" + longest}.readBlocks(p)
		if check(t, err); got != longest+"\n"+longest+"\n" {
			t.Errorf("lines of %d bytes are misread", limit.bytes)
		}
		for _, excess := range []string{"x\n", longest + longest} {
			file := memoryFile{"in", "a\n" + longest + excess}
			_, err = file.readBlocks(p)
			wantError(t, err, "input in, at offset 2", job.PropMaxRecord)
			_, err = file.readInPieces(p, limit.bytes/2)
			wantError(t, err, "input in, at offset 2", job.PropMaxRecord)
		}
	}
	for _, kind := range []string{"NONE", "RECORD", "BLOCK"} {
		file := written(t, sequenceOutput(kind, "gzip"), []entry{{Value: strings.Repeat("x", 1000)}})
		_, err := file.read(with(sequenceInput, job.PropMaxRecord, "900"))
		wantDamage(t, file, err)
		wantError(t, err, job.PropMaxRecord)
	}
}

func TestALengthFieldAllocatesNothing(t *testing.T) {
	const claim = "\x0f\x00\x00\x00" // just below the limit
	for _, c := range []struct {
		memoryFile
		p job.Properties
	}{
		{memoryFile{"a.snappy", claim + claim + "x"}, nil},
		{memoryFile{"a.snappy", claim + "\x00\x00\x00\x05\x80\x80\x80\x78x"}, nil},
		{memoryFile{"a.lz4", claim + "\x00\x00\x00\x02\xff\xff"}, nil},
		{memoryFile{"a.zst", "\x28\xb5\x2f\xfd\x00\xa0\x09\x00\x00x"}, nil}, // a window of 1 GiB
		{memoryFile{"a", "SEQ\x06\x8c" + claim}, sequenceInput},
		{memoryFile{"a", written(t, sequenceOutput("NONE", "gzip"), nil).data + claim + claim}, sequenceInput},
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := c.read(c.p)
		runtime.ReadMemStats(&after)
		if wantDamage(t, c.memoryFile, err); after.TotalAlloc-before.TotalAlloc > 8<<20 {
			t.Errorf("%s %q allocated %d bytes", c.name, c.data, after.TotalAlloc-before.TotalAlloc)
		}
	}
}

func TestFramesOfTheLZ4Tool(t *testing.T) {
	var packed bytes.Buffer
	w := lz4.NewWriter(&packed)
	_, err := io.WriteString(w, "one\ntwo\n")
	check(t, errors.Join(err, w.Close()))
	frame := packed.String()
	got, err := memoryFile{"a.lz4", frame + frame}.readBlocks(nil)
	check(t, err)
	same(t, "two frames", "one\ntwo\none\ntwo\n", got)
	for size := range 2 * len(frame) {
		if cut := (memoryFile{"a.lz4", (frame + frame)[:size]}); size != len(frame) {
			_, err := cut.read(nil)
			wantDamage(t, cut, err)
		}
	}
}

func TestAFileThatEndsInsideARecordFails(t *testing.T) {
	p := job.Properties{job.PropRecordLines: "4"}
	for _, file := range []memoryFile{{"in", "1\n2\n3\n4\n\n"}, written(t, compressing("gzip"), someEntries(5, 1))} {
		_, err := file.read(p)
		wantError(t, err, file.name, "1 of its 4 lines")
		_, err = file.readBlocks(p)
		wantError(t, err, file.name, "1 of its 4 lines")
	}
}

func TestASplitEndsAtItsLimit(t *testing.T) {
	file := memoryFile{"in", "a\nb\n"}
	split := job.Split{Chunks: append(file.whole().Chunks, file.whole().Chunks...), Limit: 3}
	got, err := readSplit(&job.Spec{}, split, file.open)
	check(t, err)
	same(t, "lines", "a\nb\na\n", asLines(got))
}

// A failingFile gives err for every read that goes past good bytes.
type failingFile struct {
	File
	good int64
	err  error
}

func (f failingFile) ReadAt(p []byte, offset int64) (int, error) {
	if offset+int64(len(p)) > f.good {
		return 0, f.err
	}
	return f.File.ReadAt(p, offset)
}

func TestAFailingDiskIsNotTakenForDamageOrForTheEnd(t *testing.T) {
	entries := someEntries(8, 100_000)
	for _, c := range []struct{ output, input job.Properties }{
		{nil, nil}, {compressing("gzip"), nil}, {compressing("zstd"), nil}, {compressing("lz4"), nil},
		{sequenceOutput("NONE", "gzip"), sequenceInput}, {sequenceOutput("BLOCK", "snappy"), sequenceInput},
	} {
		file := written(t, c.output, entries)
		for cause, fault := range map[job.Cause]error{job.StorageError: syscall.EIO, job.BadInput: io.EOF} {
			_, err := readSplit(&job.Spec{Properties: c.input}, file.whole(), func(path string) (File, int64, error) {
				f, size, err := file.open(path)
				return failingFile{f, size - 1, fault}, size, err
			})
			if failure, ok := errors.AsType[*job.Failure](err); !ok || failure.Cause != cause {
				t.Errorf("%v with %v: got %v, want cause %v", c.output, fault, err, cause)
			}
		}
	}
	_, err := readSplit(&job.Spec{}, memoryFile{"in", "a\n"}.whole(), memoryFile{"in", "a\nb\n"}.open)
	wantError(t, err, "has changed")
}

func TestNoAllocationPerRecord(t *testing.T) {
	const runs = 1000
	r := &record.Record{Key: []byte("key"), Value: []byte("value")}
	for _, c := range []struct{ output, input job.Properties }{
		{nil, nil}, {nil, keyValueInput}, {compressing("gzip"), nil},
		{sequenceOutput("NONE", "gzip"), sequenceInput}, {sequenceOutput("BLOCK", "lz4"), sequenceInput},
	} {
		file := written(t, c.output, someEntries(2*runs, 10))
		in, err := OpenSplit(&job.Spec{Properties: c.input}, file.whole(), file.open)
		check(t, err)
		out, err := NewOutput(&job.Spec{Properties: c.output}, io.Discard)
		check(t, err)
		allocations := testing.AllocsPerRun(runs, func() {
			if _, err := in.Next(); err != nil || out.Write(r) != nil {
				t.Fatal("cannot read or write: ", err)
			}
		})
		same(t, "allocations", 0, allocations)
		check(t, errors.Join(in.Close(), out.Close()))
	}
}
