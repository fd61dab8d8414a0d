package format

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/record"
	"github.com/hrun/hrun/internal/vectors"
)

// An entry is a copy of a record.
type entry struct {
	Offset     int64
	Key, Value string
}

// A memoryFile is an input that needs no disk.
type memoryFile struct{ name, data string }

type openMemory struct{ *strings.Reader }

func (openMemory) Close() error { return nil }

func (f memoryFile) open(string) (File, int64, error) {
	return openMemory{strings.NewReader(f.data)}, int64(len(f.data)), nil
}

func (f memoryFile) split(start, length int) job.Split {
	return job.Split{Chunks: []job.Chunk{{Path: f.name, Start: int64(start), Length: int64(length), FileSize: int64(len(f.data))}}}
}

func (f memoryFile) whole() job.Split { return f.split(0, len(f.data)) }

func (f memoryFile) read(p job.Properties) ([]entry, error) {
	return readSplit(&job.Spec{Properties: p}, f.whole(), f.open)
}

// readInPieces reads the file as splits of size bytes, up to the first error.
func (f memoryFile) readInPieces(p job.Properties, size int) ([]entry, error) {
	var all []entry
	for start := 0; start == 0 || start < len(f.data); start += size {
		entries, err := readSplit(&job.Spec{Properties: p}, f.split(start, min(size, len(f.data)-start)), f.open)
		if all = append(all, entries...); err != nil {
			return all, err
		}
	}
	return all, nil
}

func recorded(t testing.TB, name string) memoryFile {
	t.Helper()
	data, err := os.ReadFile(vectors.Path(name))
	check(t, err)
	return memoryFile{filepath.Base(name), string(data)}
}

func readSplit(spec *job.Spec, split job.Split, open Opener) ([]entry, error) {
	in, err := OpenSplit(spec, split, open)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	var entries []entry
	for {
		r, err := in.Next()
		if errors.Is(err, io.EOF) {
			return entries, nil
		} else if err != nil {
			return entries, err
		}
		entries = append(entries, entry{r.Offset, string(r.Key), string(r.Value)})
	}
}

// readBlocks reads a whole file of lines the fast way.
func (f memoryFile) readBlocks(p job.Properties) (string, error) {
	in, err := OpenSplit(&job.Spec{Properties: p}, f.whole(), f.open)
	if err != nil {
		return "", err
	}
	defer in.Close()
	blocks, _ := in.Lines()
	var text []byte
	for {
		block, err := blocks.NextBlock()
		if errors.Is(err, io.EOF) {
			return string(text), nil
		} else if err != nil {
			return string(text), err
		}
		text = append(text, block...)
	}
}

func asLines(entries []entry) string {
	var text strings.Builder
	for _, e := range entries {
		text.WriteString(e.Value + "\n")
	}
	return text.String()
}

// written is the part file that a job with these properties makes of entries.
func written(t testing.TB, p job.Properties, entries []entry) memoryFile {
	t.Helper()
	var data bytes.Buffer
	spec := &job.Spec{Properties: p}
	out, err := NewOutput(spec, &data)
	check(t, err)
	for _, e := range entries {
		check(t, out.Write(&record.Record{Key: []byte(e.Key), Value: []byte(e.Value)}))
	}
	check(t, out.Close())
	return memoryFile{PartName(spec, 0), data.String()}
}

// tree makes a directory of files. A name that ends in a slash is an empty directory.
func tree(t testing.TB, files map[string]string) string {
	t.Helper()
	root := t.TempDir()
	for name, data := range files {
		dir, file := filepath.Split(root + "/" + name)
		check(t, os.MkdirAll(dir, 0o755))
		if file != "" {
			check(t, os.WriteFile(dir+file, []byte(data), 0o644))
		}
	}
	return root
}

// readMaps plans a job on files, and returns what each map reads.
func readMaps(t testing.TB, p job.Properties, files map[string]string) [][]entry {
	t.Helper()
	spec := &job.Spec{Properties: p, Inputs: []string{tree(t, files)}}
	layout, err := Plan(spec)
	check(t, err)
	var all [][]entry
	for _, split := range layout.Splits {
		entries, err := readSplit(spec, split, OpenLocal)
		check(t, err)
		all = append(all, entries)
	}
	return all
}

// with returns p and more names and values.
func with(p job.Properties, more ...string) job.Properties {
	all := job.Properties{}
	maps.Copy(all, p)
	for i := 0; i < len(more); i += 2 {
		all[more[i]] = more[i+1]
	}
	return all
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t testing.TB, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%.2000s", what, diff)
	}
}

func wantError(t testing.TB, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Errorf("no error; want one with %q", parts)
		return
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("error %q lacks %q", err, part)
		}
	}
}

// wantDamage checks that err blames the file, by name and offset.
func wantDamage(t testing.TB, f memoryFile, err error) {
	t.Helper()
	failure, ok := errors.AsType[*job.Failure](err)
	if !ok || failure.Cause != job.BadInput || !strings.Contains(failure.Message, "input "+f.name+", at offset ") {
		t.Fatalf("%s of %d bytes: got %v, want bad input with name and offset", f.name, len(f.data), err)
	}
}
