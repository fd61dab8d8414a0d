package rerun

import (
	"cmp"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/hrun/hrun/internal/attempt"
	"github.com/hrun/hrun/internal/format"
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/record"
	"github.com/hrun/hrun/internal/shuffle"
)

// printPart prints the part file as text, and names the side files.
func (s *standIn) printPart(d attempt.Description) error {
	entries, err := os.ReadDir(d.OutputDir)
	var sideFiles []string
	for _, entry := range entries {
		if entry.Name() == format.PartName(d.Spec, d.ID.Task.Index) {
			err = errors.Join(err, format.Cat(s.Output, filepath.Join(d.OutputDir, entry.Name())))
		} else {
			sideFiles = append(sideFiles, entry.Name())
		}
	}
	if len(sideFiles) > 0 {
		s.Note("the task also wrote these, which are not kept: " + strings.Join(sideFiles, ", "))
	}
	return err
}

// printMapOutput prints what the reducers would get, one after the other.
func (s *standIn) printMapOutput(d attempt.Description) error {
	lines, err := format.NewOutput(&job.Spec{Streaming: d.Spec.Streaming}, s.Output)
	if err != nil {
		return err
	}
	for partition := 0; partition < d.Spec.Reducers && err == nil; partition++ {
		err = s.printPartition(lines, shuffle.MapFile{Map: d.ID.Task.Index, Path: d.MapOutput}, partition)
	}
	return cmp.Or(err, lines.Close())
}

func (s *standIn) printPartition(lines record.Writer, file shuffle.MapFile, partition int) error {
	selection := shuffle.Select(s.shuffle, partition, nil)
	share := shuffle.NewGatherer(s.shuffle, selection)
	defer share.Close()
	if err := share.AddLocal(file); err != nil {
		return err
	}
	segments, err := share.Segments()
	if err != nil || len(segments) == 0 {
		return err
	}
	records, err := shuffle.Merge(s.shuffle, selection, segments)
	if err != nil {
		return err
	}
	defer records.Close()
	for {
		r, err := records.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = lines.Write(r)
		}
		if err != nil {
			return err
		}
	}
}
