package shuffle

import (
	"errors"
	"os"
	"syscall"

	"github.com/hrun/hrun/internal/job"
)

// A Segment is a sorted run of blocks in a file on this machine.
type Segment struct {
	Map            int
	Path           string
	Offset, Length int64
	// Origin is the offset at which the blocks were first written, and Largest bounds the size of one.
	Origin, Largest int64
	// Scratch says that Path is not the map's own file, so that the map is not to blame for damage.
	Scratch bool
}

// failure explains an error in reading the segment.
func (s *Segment) failure(err error) error {
	if s.Scratch {
		return scratchFailure(err)
	}
	return unreadable(s.Map, err)
}

// unreadable blames a map's file for an error in reading it, unless this process is short of something.
func unreadable(mapIndex int, err error) *job.Failure {
	if errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE) || errors.Is(err, syscall.ENOMEM) {
		return failure(job.BadNode, "cannot read the output of map %d: %v", mapIndex, err)
	}
	f := failure(job.Corrupt, "the output of map %d is damaged: %v", mapIndex, err)
	f.Map = mapIndex
	return f
}

func unreachable(mapIndex int, err error) *job.Failure {
	f := failure(job.Unreachable, "cannot fetch the output of map %d: %v", mapIndex, err)
	f.Map = mapIndex
	return f
}

func scratchFailure(err error) error {
	return failure(job.BadNode, "cannot use a scratch file: %v", err)
}

// A scratchFile holds segments, one after another. The zero value is ready, and has no file yet.
type scratchFile struct {
	file *os.File
	size int64
}

func (f *scratchFile) create(c *Config) (err error) {
	if f.file != nil {
		return nil
	}
	if c.Scratch != "" {
		err = os.MkdirAll(c.Scratch, 0o700)
	}
	if err == nil {
		f.file, err = os.CreateTemp(c.Scratch, "shuffle-")
	}
	if err != nil {
		return scratchFailure(err)
	}
	return nil
}

// writeRun appends all of a source, through buf.
func (f *scratchFile) writeRun(c *Config, sorted source, buf []byte) (_ Segment, records uint64, err error) {
	if err := f.create(c); err != nil {
		return Segment{}, 0, err
	}
	run := Segment{Path: f.file.Name(), Offset: f.size, Scratch: true}
	w := writer{config: c, buf: buf[:0], write: func(data []byte) error {
		if _, err := f.file.WriteAt(data, f.size); err != nil {
			return scratchFailure(err)
		}
		f.size += int64(len(data))
		return nil
	}}
	if err = w.copy(sorted); err == nil {
		err = w.flush()
	}
	run.Length, run.Largest = w.written, int64(w.largest)
	return run, w.records, err
}

func (f *scratchFile) remove() {
	if f.file != nil {
		f.file.Close()
		_ = os.Remove(f.file.Name()) // or else it goes with the scratch directory
	}
	*f = scratchFile{}
}
