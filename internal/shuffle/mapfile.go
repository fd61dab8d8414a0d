package shuffle

import (
	"encoding/binary"
	"errors"
	"io"
	"os"

	"github.com/hrun/hrun/internal/job"
)

// A map's file is its blocks of records, the pages of its index, the root of the index, and a footer.
// The footer gives the root's offset, the size of the largest block and the number of partitions.
const (
	footerSize = headerSize + 3*8
	// tailSize is read at once, and mostly holds all of the index that is needed.
	tailSize = 8 << 10
)

// A MapFile is the output of a map, on this machine.
type MapFile struct {
	Map  int
	Path string
}

func writeMapFile(c *Config, path string, sorted source, buf []byte) (_ job.MapOutput, records uint64, err error) {
	failed := func(err error) error {
		cause := job.BadNode
		if c.sharedOutput {
			cause = job.StorageError
		}
		return failure(cause, "cannot write the map's output: %v", err)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return job.MapOutput{}, 0, failed(err)
	}
	defer func() {
		if closeErr := file.Close(); err == nil && closeErr != nil {
			err = failed(closeErr)
		}
		if err != nil {
			_ = os.Remove(path) // without a footer it cannot be read anyway
		}
	}()
	w := writer{config: c, buf: buf[:0], index: newIndexBuilder(c.TotalOrder), write: func(data []byte) error {
		if _, err := file.Write(data); err != nil {
			return failed(err)
		}
		return nil
	}}
	if c.TotalOrder && c.Partitions > 1 {
		w.sampler = newSampler(c)
	}
	if err := w.copy(sorted); err != nil {
		return job.MapOutput{}, 0, err
	}
	var footer []byte
	for _, field := range []int64{w.index.write(&w), int64(w.largest), int64(c.filePartitions())} {
		footer = binary.LittleEndian.AppendUint64(footer, uint64(field))
	}
	w.addIndexBlock(footer)
	output := job.MapOutput{Size: w.offset(), Checksum: w.checksum}
	if w.sampler != nil {
		output.Samples = w.sampler.finish()
	}
	return output, w.records, w.flush()
}

// A mapReader reads the index of a map's file. Its errors are errDamaged or those of the file.
type mapReader struct {
	file io.ReaderAt
	size int64
	tail []byte
	root []byte
}

// locate returns the blocks of a map's file that hold a selection.
func locate(c *Config, sel Selection, file io.ReaderAt, size int64) (Segment, error) {
	if size < footerSize {
		return Segment{}, errDamaged
	}
	m := mapReader{file: file, size: size, tail: make([]byte, min(size, tailSize))}
	if err := readAt(file, m.tail, size-int64(len(m.tail))); err != nil {
		return Segment{}, err
	}
	footer, err := m.block(size-footerSize, size)
	if err != nil {
		return Segment{}, err
	}
	field := func(n int) int64 { return int64(binary.LittleEndian.Uint64(footer[8*n:])) }
	if field(2) != int64(c.filePartitions()) {
		return Segment{}, errDamaged
	}
	if m.root, err = m.block(field(0), size-footerSize); err != nil {
		return Segment{}, err
	}
	start, end, err := m.bounds(c, sel)
	return Segment{Offset: start, Origin: start, Length: end - start, Largest: field(1)}, err
}

func (m *mapReader) bounds(c *Config, sel Selection) (start, end int64, err error) {
	switch {
	case sel.Empty:
		return 0, 0, nil
	case c.TotalOrder:
		start, _, err = m.seek(func(k mark) bool { return !sel.startsAfter(c, k.key) })
		if err == nil {
			_, end, err = m.seek(func(k mark) bool { return sel.endsBefore(c, k.key) })
		}
	default:
		_, start, err = m.seek(func(k mark) bool { return k.partition >= sel.Partition })
		if err == nil {
			_, end, err = m.seek(func(k mark) bool { return k.partition > sel.Partition })
		}
	}
	return start, max(start, end), err
}

// seek returns the offsets of the last mark that is not past some point and of the first that is.
func (m *mapReader) seek(past func(mark) bool) (before, after int64, err error) {
	start, end, err := searchMarks(m.root, past)
	if err != nil {
		return 0, 0, err
	}
	page, err := m.block(start, end)
	if err != nil {
		return 0, 0, err
	}
	return searchMarks(page, past)
}

func (m *mapReader) block(start, end int64) ([]byte, error) {
	if start < 0 || end < start || end > m.size {
		return nil, errDamaged
	}
	var block []byte
	if tailStart := m.size - int64(len(m.tail)); start >= tailStart {
		block = m.tail[start-tailStart : end-tailStart]
	} else {
		block = make([]byte, end-start)
		if err := readAt(m.file, block, start); err != nil {
			return nil, err
		}
	}
	label, body, err := unseal(block, start)
	if err != nil || label != indexLabel {
		return nil, errDamaged
	}
	return body, nil
}

// readAt fills buf. A file that ends too soon is damaged.
func readAt(file io.ReaderAt, buf []byte, offset int64) error {
	n, err := file.ReadAt(buf, offset)
	switch {
	case n == len(buf):
		return nil
	case err == nil || errors.Is(err, io.EOF):
		return errDamaged
	}
	return err
}

// open opens a map's file and locates a selection in it.
func (f MapFile) open(c *Config, sel Selection) (*os.File, Segment, error) {
	file, err := os.Open(f.Path)
	if err != nil {
		return nil, Segment{}, err
	}
	var segment Segment
	size, err := file.Seek(0, io.SeekEnd)
	if err == nil {
		segment, err = locate(c, sel, file, size)
	}
	if err != nil {
		file.Close()
		return nil, Segment{}, err
	}
	segment.Map, segment.Path = f.Map, f.Path
	return file, segment, nil
}
