package shuffle

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"sync"

	"github.com/hrun/hrun/internal/codec"
)

// A Gatherer collects a reducer's segments on this machine. Those that it copies are checked as they come, and
// share one scratch file. Adding a map again replaces it. Its methods are safe for concurrent use.
type Gatherer struct {
	config    *Config
	selection Selection

	mu       sync.Mutex
	segments map[int]Segment
	bytes    int64
	scratch  scratchFile
	closed   bool
}

// NewGatherer returns a Gatherer, which must be closed once its segments have been merged.
func NewGatherer(c Config, sel Selection) *Gatherer {
	return &Gatherer{config: c.withDefaults(), selection: sel, segments: map[int]Segment{}}
}

// AddLocal adds a file that the merge will read where it is.
func (g *Gatherer) AddLocal(mapFile MapFile) error {
	file, segment, err := mapFile.open(g.config, g.selection)
	if err != nil {
		return unreadable(mapFile.Map, err)
	}
	file.Close()
	g.add(segment)
	return nil
}

// AddCopy copies the selection from a map's whole file.
func (g *Gatherer) AddCopy(mapIndex int, r io.ReaderAt, size int64) error {
	segment, err := locate(g.config, g.selection, r, size)
	if err != nil {
		return fetchFailure(mapIndex, err)
	}
	segment.Map = mapIndex
	return g.copy(segment, func(buf []byte, offset int64) error { return readAt(r, buf, segment.Origin+offset) })
}

// Receive copies the given maps from what Send wrote. After an error, Has tells which of them came.
func (g *Gatherer) Receive(r io.Reader, wanted []int) error {
	for wanted = slices.Clone(wanted); len(wanted) > 0; wanted = wanted[1:] {
		var o offer
		if _, err := codec.ReadFrame(r, largestOffer, &o); err != nil {
			return unreachable(wanted[0], err)
		}
		at := slices.Index(wanted, o.Map)
		switch {
		case at < 0 || o.Length < 0:
			return unreachable(wanted[0], fmt.Errorf("its holder sent map %d instead", o.Map))
		case o.Failure != nil:
			return o.Failure
		}
		wanted[at] = wanted[0]
		segment := Segment{Map: o.Map, Origin: o.Origin, Length: o.Length, Largest: o.Largest}
		if err := g.copy(segment, func(buf []byte, _ int64) error {
			_, err := io.ReadFull(r, buf)
			return err
		}); err != nil {
			return err
		}
	}
	return nil
}

func fetchFailure(mapIndex int, err error) error {
	if errors.Is(err, errDamaged) {
		return unreadable(mapIndex, err)
	}
	return unreachable(mapIndex, err)
}

// copy adds a segment whose bytes come, in order, from read.
func (g *Gatherer) copy(segment Segment, read func(buf []byte, offset int64) error) error {
	if segment.Length == 0 {
		g.add(segment)
		return nil
	}
	file, start, err := g.reserve(segment.Length)
	if err != nil {
		return err
	}
	buf := transferBuffers.Get().(*[transferSize]byte)
	defer transferBuffers.Put(buf)
	blocks := checker{offset: segment.Origin, end: segment.Origin + segment.Length}
	for offset := int64(0); offset < segment.Length; offset += transferSize {
		chunk := buf[:min(transferSize, segment.Length-offset)]
		if err = read(chunk, offset); err == nil {
			err = blocks.check(chunk)
		}
		if err != nil {
			return fetchFailure(segment.Map, err)
		}
		if _, err := file.WriteAt(chunk, start+offset); err != nil {
			return scratchFailure(err)
		}
		if err := g.config.tick(); err != nil {
			return err
		}
	}
	if blocks.offset != blocks.end {
		return unreadable(segment.Map, errDamaged)
	}
	segment.Path, segment.Offset, segment.Scratch = file.Name(), start, true
	g.add(segment)
	return nil
}

// reserve sets aside part of the scratch file, so that several fetches can write to it at once.
func (g *Gatherer) reserve(length int64) (file *os.File, offset int64, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.closed {
		return nil, 0, scratchFailure(os.ErrClosed)
	}
	if err := g.scratch.create(g.config); err != nil {
		return nil, 0, err
	}
	g.scratch.size += length
	return g.scratch.file, g.scratch.size - length, nil
}

func (g *Gatherer) add(segment Segment) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.bytes += segment.Length - g.segments[segment.Map].Length
	g.segments[segment.Map] = segment
}

// Has says whether a map has been added.
func (g *Gatherer) Has(mapIndex int) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	_, has := g.segments[mapIndex]
	return has
}

// Bytes is the size of all segments so far.
func (g *Gatherer) Bytes() int64 {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.bytes
}

// Segments returns those that are not empty, in the order of their maps.
func (g *Gatherer) Segments() ([]Segment, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.closed {
		return nil, scratchFailure(os.ErrClosed)
	}
	var segments []Segment
	for _, mapIndex := range slices.Sorted(maps.Keys(g.segments)) {
		if segment := g.segments[mapIndex]; segment.Length > 0 {
			segments = append(segments, segment)
		}
	}
	return segments, nil
}

// Close removes the copies.
func (g *Gatherer) Close() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.closed = true
	g.scratch.remove()
}
