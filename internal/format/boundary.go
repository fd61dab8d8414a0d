package format

import (
	"bytes"
	"math"

	"github.com/hrun/hrun/internal/job"
)

// probeSize is how much is read at a time in search of a line's end.
const probeSize = 16 << 10

// lineRange returns the bytes of the lines that belong to chunk. As in Hadoop, a line belongs to the chunk that
// holds the last byte of the line end before it, or the first byte of the delimiter before it.
func (s *inputSettings) lineRange(file *source, chunk job.Chunk) (start, end int64, err error) {
	start, end = chunk.Start, chunk.Start+chunk.Length
	if s.countsLines() {
		return start, end, nil
	}
	if start > 0 {
		var found bool
		if start, found, err = s.lineAfter(file, start, chunk.Length); err != nil || !found {
			return end, end, err
		}
	}
	// Past the record limit the search can stop: the scanner will refuse that line.
	reach := min(int64(s.maxRecord), math.MaxInt64/2) + probeSize
	if s.skipLength > 0 {
		reach = file.size
	}
	end, _, err = s.lineAfter(file, end, reach)
	return start, end, err
}

// lineAfter returns the start of the first line that belongs to the reach bytes at offset or, if none does,
// where those bytes end.
func (s *inputSettings) lineAfter(file *source, offset, reach int64) (start int64, found bool, err error) {
	stop := offset + min(reach, file.size-offset)
	if offset == stop {
		return stop, false, nil
	}
	from := offset
	if len(s.delimiter) > 1 {
		if from, err = s.outsideDelimiters(file, offset); err != nil {
			return 0, false, err
		}
	}
	lookahead := len(s.delimiter) + 1
	buffer := make([]byte, probeSize+lookahead)
	for from < stop {
		window := buffer[:min(int64(len(buffer)), file.size-from)]
		if _, err := file.ReadAt(window, from); err != nil {
			return 0, false, err
		}
		searched := 0
		for searched < probeSize {
			at, length := s.indexEnd(window[searched:])
			if at < 0 || searched+at >= probeSize {
				break
			}
			owner := from + int64(searched+at)
			searched += at + length
			if s.delimiter == nil {
				owner += int64(length) - 1
			}
			if owner >= stop {
				return stop, false, nil
			} else if owner >= offset {
				return from + int64(searched), true, nil
			}
		}
		from += int64(max(searched, probeSize))
	}
	return stop, false, nil
}

// indexEnd finds the first line end in data, and its length.
func (s *inputSettings) indexEnd(data []byte) (at, length int) {
	if s.delimiter != nil {
		return bytes.Index(data, s.delimiter), len(s.delimiter)
	}
	at = bytes.IndexAny(data, "\r\n")
	if at >= 0 && bytes.HasPrefix(data[at:], []byte("\r\n")) {
		return at, 2
	}
	return at, 1
}

// outsideDelimiters steps back from offset to a place that no occurrence of the delimiter straddles. Only from
// there does a search find what a search from the file's start would, if the delimiter can overlap itself.
func (s *inputSettings) outsideDelimiters(file *source, offset int64) (int64, error) {
	overhang := int64(len(s.delimiter) - 1)
	var window []byte
	windowStart := file.size
	for {
		from, to := max(offset-overhang, 0), min(offset+overhang, file.size)
		if from < windowStart {
			windowStart = max(from-probeSize, 0)
			window = make([]byte, to-windowStart)
			if _, err := file.ReadAt(window, windowStart); err != nil {
				return 0, err
			}
		}
		at := bytes.Index(window[from-windowStart:to-windowStart], s.delimiter)
		if at < 0 {
			return offset, nil
		}
		offset = from + int64(at)
	}
}
