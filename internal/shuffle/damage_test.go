package shuffle

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/iotest"

	"github.com/hrun/hrun/internal/job"
)

const damagedMap = 7

// smallFile writes a map's file of several blocks, and returns it with what each reducer should read.
func smallFile(t *testing.T, c *Config) (file MapFile, data []byte, selections []Selection, want [][]row) {
	c.Partitions, c.Scratch, c.Memory, c.blockSize = 2, t.TempDir(), 1<<16, 100
	var rows []row
	for i := range 30 {
		rows = append(rows, row{key: string(rune('a' + i%13)), value: fmt.Sprint("aaaaaaaaaaaa", i/20)})
	}
	file = MapFile{damagedMap, filepath.Join(t.TempDir(), "map")}
	boundaries := Boundaries(*c, sortMap(t, *c, file.Path, rows).Samples)
	for p := range c.Partitions {
		selections = append(selections, Select(*c, p, boundaries))
		part, err := reduce(*c, selections[p], []MapFile{file}, 0)
		check(t, err)
		want = append(want, part)
	}
	data, err := os.ReadFile(file.Path)
	check(t, err)
	return file, data, selections, want
}

func wantBlame(t *testing.T, err error, cause job.Cause, mapIndex int) {
	t.Helper()
	if f := wantFailure(t, err, cause); f.Map != mapIndex {
		t.Fatalf("%v: map %d is blamed, want %d", f, f.Map, mapIndex)
	}
}

func TestDamageAnywhereIsFoundBeforeAWrongRecordIsRead(t *testing.T) {
	for name, c := range map[string]Config{"plain": {}, "compressed": {Compress: true}, "total order": {TotalOrder: true}} {
		t.Run(name, func(t *testing.T) {
			file, data, selections, want := smallFile(t, &c)
			read := func(damage string, damaged []byte, route int) {
				check(t, os.WriteFile(file.Path, damaged, 0o600))
				found := false
				for p, sel := range selections {
					got, err := reduce(c, sel, []MapFile{file}, route)
					if err != nil {
						wantBlame(t, err, job.Corrupt, damagedMap)
						found = true
					}
					if len(got) > len(want[p]) || !slices.Equal(got, want[p][:len(got)]) || err == nil && len(got) < len(want[p]) {
						t.Fatalf("%s: reducer %d read %v", damage, p, got)
					}
				}
				if !found {
					t.Fatalf("%s: no reducer noticed", damage)
				}
			}
			for i := range data {
				flipped := slices.Clone(data)
				flipped[i] ^= 1 << (i % 8)
				read(fmt.Sprint("bit flipped in byte ", i), flipped, i)
				read(fmt.Sprint("cut to ", i), data[:i], i)
			}
			read("written twice", slices.Concat(data, data), 0)
			read("zeroed", make([]byte, len(data)), 0)
		})
	}
}

func TestDamageOnTheWayIsFoundOnArrival(t *testing.T) {
	var c Config
	file, _, selections, _ := smallFile(t, &c)
	var stream bytes.Buffer
	check(t, Send(&stream, c, selections[0], []MapFile{file}))
	g := NewGatherer(c, selections[0])
	defer g.Close()
	for i := range stream.Len() {
		wantBlame(t, g.Receive(bytes.NewReader(stream.Bytes()[:i]), []int{damagedMap}), job.Unreachable, damagedMap)
		flipped := slices.Clone(stream.Bytes())
		flipped[i] ^= 1 << (i % 8)
		if g.Receive(bytes.NewReader(flipped), []int{damagedMap}) == nil || g.Has(damagedMap) {
			t.Fatalf("a bit flipped in byte %d is accepted", i)
		}
	}
	check(t, g.Receive(iotest.OneByteReader(&stream), []int{damagedMap}))
}

func TestAMissingFileIsBlamedAndEarlierOnesAreKept(t *testing.T) {
	var c Config
	file, _, selections, _ := smallFile(t, &c)
	missing := MapFile{9, file.Path + "-gone"}
	g := NewGatherer(c, selections[0])
	defer g.Close()
	wantBlame(t, g.AddLocal(missing), job.Corrupt, 9)

	var stream bytes.Buffer
	check(t, Send(&stream, c, selections[0], []MapFile{file, missing}))
	wantBlame(t, g.Receive(&stream, []int{9, damagedMap}), job.Corrupt, 9)
	if !g.Has(damagedMap) || g.Has(9) {
		t.Error("the wrong maps are held")
	}

	size := g.Bytes()
	check(t, g.AddLocal(file))
	segments, err := g.Segments()
	if err != nil || len(segments) != 1 || size == 0 || g.Bytes() != size {
		t.Fatalf("a map added twice gives %v, %v, %d bytes after %d", segments, err, g.Bytes(), size)
	}
	check(t, os.Remove(file.Path))
	_, err = Merge(c, selections[0], segments)
	wantBlame(t, err, job.Corrupt, damagedMap)
}

func TestAnotherJobsFileIsRefused(t *testing.T) {
	var c Config
	file, _, _, _ := smallFile(t, &c)
	c.Partitions++
	_, err := reduce(c, Selection{}, []MapFile{file}, 0)
	wantBlame(t, err, job.Corrupt, damagedMap)
}

// failingReader fails reads at the start of a file.
type failingReader struct{ io.ReaderAt }

func (r failingReader) ReadAt(buf []byte, offset int64) (int, error) {
	if offset == 0 {
		return 0, errors.New("connection lost")
	}
	return r.ReaderAt.ReadAt(buf, offset)
}

func TestAFailedReadOfACopyIsUnreachable(t *testing.T) {
	c := Config{Partitions: 1, Scratch: t.TempDir()}
	for _, size := range []int{10, 2 * tailSize} { // the index fails, or the records
		path := filepath.Join(t.TempDir(), "map")
		output := sortMap(t, c, path, []row{{key: string(make([]byte, size))}})
		data, err := os.ReadFile(path)
		check(t, err)
		g := NewGatherer(c, Selection{})
		wantBlame(t, g.AddCopy(3, failingReader{bytes.NewReader(data)}, output.Size), job.Unreachable, 3)
		g.Close()
	}
}

func TestUnusableScratchIsTheNodesFault(t *testing.T) {
	var c Config
	file, _, selections, _ := smallFile(t, &c)
	c.Scratch, c.Memory = filepath.Join(file.Path, "under-a-file"), 1
	_, err := reduce(c, selections[0], []MapFile{file}, 1)
	wantFailure(t, err, job.BadNode)

	s := NewSorter(c)
	defer s.Close()
	wantFailure(t, write(s, numbered(1000)), job.BadNode)
	_, err = s.Finish(file.Path)
	wantFailure(t, err, job.BadNode)
}

func TestADamagedSpillFailsTheMapAndLeavesNoFile(t *testing.T) {
	c := Config{Partitions: 1, Scratch: t.TempDir(), Memory: 64 << 10, blockSize: 100}
	s := NewSorter(c)
	defer s.Close()
	check(t, write(s, numbered(5000)))
	_, err := s.records.scratch.file.WriteAt([]byte("damage"), 500)
	check(t, err)
	path := filepath.Join(t.TempDir(), "map")
	_, err = s.Finish(path)
	wantFailure(t, err, job.BadNode)
	if _, err := os.Stat(path); err == nil {
		t.Error("a file is left")
	}
}
