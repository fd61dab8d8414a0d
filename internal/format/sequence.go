package format

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/hrun/hrun/internal/format/compression"
	"github.com/hrun/hrun/internal/format/sequencefile"
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/record"
)

// A sequenceReader yields the records of one chunk of a SequenceFile.
type sequenceReader struct {
	file    *source
	records *sequencefile.Reader
}

func readSequenceHeader(file *source) (*sequencefile.Header, error) {
	header, err := sequencefile.ReadHeader(&section{source: file.uncounted(), end: file.size})
	if err == nil {
		return header, nil
	}
	head, _ := file.head() // bad reports a failure
	if codec := compression.ByContent(head); codec != nil {
		err = fmt.Errorf("it is compressed with %s as a whole, which a SequenceFile cannot be; unpack it", codec.Name)
	}
	return nil, file.bad(0, err)
}

// newSequenceReader starts on a chunk. As in Hadoop, records belong to the chunk that holds the first byte of
// the mark before them, or the first byte after the header. Each chunk is read exactly up to where the next
// one starts, so a damaged or false mark is an error, and cannot drop or repeat records.
func newSequenceReader(s *inputSettings, file *source, chunk job.Chunk) (*sequenceReader, error) {
	header, err := readSequenceHeader(file)
	if err != nil {
		return nil, err
	}
	if s.rawBytes {
		header.Key, header.Value = header.Key.Raw(), header.Value.Raw()
	}
	end := chunk.Start + chunk.Length
	start, err := nextMark(file, header, chunk.Start, end)
	if err == nil && start < end {
		end, err = nextMark(file, header, end, file.size)
	}
	if err != nil {
		return nil, err
	}
	return &sequenceReader{file, sequencefile.NewReader(header, &section{file, start, end}, start, s.maxRecord)}, nil
}

// nextMark returns the first place from offset on at which reading can start, or stop if none is before it.
func nextMark(file *source, header *sequencefile.Header, offset, stop int64) (int64, error) {
	if offset <= header.Length {
		return header.Length, nil
	}
	buffer := make([]byte, probeSize+len(header.Mark)-1)
	for ; offset < stop; offset += probeSize {
		window := buffer[:min(int64(len(buffer)), file.size-offset)]
		if _, err := file.ReadAt(window, offset); err != nil {
			return 0, err
		}
		if at := bytes.Index(window, header.Mark); at >= 0 {
			return min(offset+int64(at), stop), nil
		}
	}
	return stop, nil
}

func (r *sequenceReader) Next() (*record.Record, error) {
	next, err := r.records.Next()
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, r.file.bad(r.records.Offset(), err)
	}
	return next, err
}

func (r *sequenceReader) release() {}
