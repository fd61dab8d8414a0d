package format

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/vectors"
)

// recordedLines are [offset, line] pairs.
type recordedLines []entry

func (l *recordedLines) UnmarshalJSON(data []byte) error {
	var pairs [][2]json.RawMessage
	if err := json.Unmarshal(data, &pairs); err != nil {
		return err
	}
	for _, pair := range pairs {
		var offset int64
		var line vectors.Bytes
		if err := json.Unmarshal(pair[0], &offset); err != nil {
			return err
		}
		if err := json.Unmarshal(pair[1], &line); err != nil {
			return err
		}
		*l = append(*l, entry{Offset: offset, Value: string(line)})
	}
	return nil
}

type recordedSplit struct {
	Start, Length int
	Records       recordedLines
}

type lineCase struct {
	Name       string
	Input      vectors.Bytes
	Properties job.Properties
	N          int
	Splits     []recordedSplit
	Wrong      bool                              `json:"differs_from_unsplit"`
	OldAPI     *struct{ Splits []recordedSplit } `json:"old_api"`
}

func TestRecordedLines(t *testing.T) {
	cases := vectors.Load[lineCase](t, "textinput/lines.jsonl")
	unsplit := map[string][]entry{}
	for i := range cases {
		c := &cases[i]
		if c.OldAPI != nil { // the new API gives the line after a skipped one the wrong offset
			c.Splits = c.OldAPI.Splits
		}
		if len(c.Splits) == 1 {
			unsplit[c.Name] = c.Splits[0].Records
		}
	}
	for _, c := range cases {
		file := memoryFile{"in", string(c.Input)}
		var all []entry
		for _, split := range c.Splits {
			got, err := readSplit(&job.Spec{Properties: c.Properties}, file.split(split.Start, split.Length), file.open)
			check(t, err)
			if all = append(all, got...); !c.Wrong {
				same(t, fmt.Sprintf("%s from %d for %d", c.Name, split.Start, split.Length), split.Records, got)
			}
		}
		same(t, fmt.Sprintf("%s in %d splits", c.Name, len(c.Splits)), unsplit[c.Name], all)
	}
}

func TestRecordedNLine(t *testing.T) {
	for _, c := range vectors.Load[lineCase](t, "nline/cases.jsonl") {
		var want [][]entry
		next := int64(0)
		for _, split := range c.Splits {
			// Hadoop reads an empty first line twice.
			lines := slices.DeleteFunc(split.Records, func(e entry) bool { return c.Wrong && e.Offset < next })
			if want = append(want, lines); len(lines) > 0 {
				next = lines[len(lines)-1].Offset + 1
			}
		}
		p := with(c.Properties, job.PropInputFormat, "nline", job.PropLinesPerMap, strconv.Itoa(c.N))
		same(t, fmt.Sprintf("%s by %d", c.Name, c.N), want, readMaps(t, p, map[string]string{"in": string(c.Input)}))
	}
}

func TestRecordedKeyValue(t *testing.T) {
	type keyValueCase struct {
		Name       string
		Input      vectors.Bytes
		Properties job.Properties
		Records    [][2]vectors.Bytes
	}
	for _, c := range vectors.Load[keyValueCase](t, "textinput/keyvalue.jsonl") {
		if c.Name == "empty-separator" { // an empty property is unset, where Hadoop crashes
			c.Records = [][2]vectors.Bytes{{"a", "b"}}
		}
		entries, err := memoryFile{"in", string(c.Input)}.read(with(c.Properties, job.PropInputFormat, "keyvalue"))
		check(t, err)
		var got [][2]vectors.Bytes
		for _, e := range entries {
			got = append(got, [2]vectors.Bytes{vectors.Bytes(e.Key), vectors.Bytes(e.Value)})
		}
		same(t, c.Name, c.Records, got)
	}
}

func TestRecordedSplits(t *testing.T) {
	type splitsCase struct {
		Files     map[string]int64
		BlockSize json.Number `json:"block_size"`
		MinSize   json.Number `json:"min_size"`
		MaxSize   json.Number `json:"max_size"`
		Splits    [][3]any
		ByMaps    []struct {
			Maps   json.Number
			Splits [][3]any
		} `json:"old_api_by_maps"`
	}
	for i, c := range vectors.Load[splitsCase](t, "textinput/getsplits.jsonl") {
		root := t.TempDir()
		for name, size := range c.Files {
			check(t, os.WriteFile(filepath.Join(root, name), nil, 0o644))
			check(t, os.Truncate(filepath.Join(root, name), size))
		}
		compare := func(spec *job.Spec, want [][3]any) {
			spec.Inputs = []string{root}
			layout, err := Plan(spec)
			check(t, err)
			var got [][3]any
			for _, split := range layout.Splits {
				for _, chunk := range split.Chunks {
					got = append(got, [3]any{filepath.Base(chunk.Path), float64(chunk.Start), float64(chunk.Length)})
				}
			}
			// hrun reads a bzip2 file whole.
			want = slices.DeleteFunc(want, func(split [3]any) bool { return split[0] == "b.bz2" && split[1] != 0.0 })
			for j := range want {
				if want[j][0] == "b.bz2" {
					want[j][2] = float64(c.Files["b.bz2"])
				}
			}
			same(t, fmt.Sprintf("case %d with %v", i+1, spec.Properties), want, got)
			same(t, "number of maps", len(want), len(layout.Splits))
		}
		p := job.Properties{job.PropSplitSize: string(c.BlockSize), propMinSplit: string(c.MinSize)}
		compare(&job.Spec{Properties: with(p, propMaxSplit, string(c.MaxSize))}, c.Splits)
		for _, old := range c.ByMaps {
			compare(&job.Spec{Streaming: true, Properties: with(p, job.PropMaps, string(old.Maps))}, old.Splits)
		}
	}
}

func TestRecordedListings(t *testing.T) {
	files := map[string]string{}
	for name, size := range vectors.Load[map[string]int](t, "textinput/listing.tree.json")[0] {
		files[name] = strings.Repeat("x", size)
	}
	root := tree(t, files)
	type listingCase struct {
		Input, Error string
		Properties   job.Properties
		Paths        []string
	}
	for _, c := range vectors.Load[listingCase](t, "textinput/listing.jsonl") {
		layout, err := Plan(&job.Spec{Streaming: true, Dir: root, Inputs: []string{root + "/" + c.Input}, Properties: c.Properties})
		if (err != nil) != (c.Error != "") {
			t.Errorf("%s: got error %v, Hadoop %q", c.Input, err, c.Error)
		}
		var got []string
		for _, split := range layout.Splits {
			got = append(got, strings.TrimPrefix(split.Chunks[0].Path, root+"/"))
		}
		slices.Sort(got)
		same(t, c.Input, c.Paths, got)
	}
}
