package shuffle

import (
	"bufio"
	"errors"
	"io"
	"sync"

	"github.com/hrun/hrun/internal/codec"
	"github.com/hrun/hrun/internal/job"
)

// An offer precedes the blocks of one map in a fetch.
type offer struct {
	Map                     int
	Origin, Length, Largest int64
	// Failure says why no blocks follow.
	Failure *job.Failure `cbor:",omitempty"`
}

const largestOffer = 64 << 10

var (
	transferBuffers = sync.Pool{New: func() any { return new([transferSize]byte) }}
	sendBuffers     = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, transferSize) }}
)

// Send writes a selection of each file for Gatherer.Receive. It is the receiver that learns of a damaged or
// missing file; the error is only that of w.
func Send(w io.Writer, config Config, sel Selection, files []MapFile) error {
	c := config.withDefaults()
	out := sendBuffers.Get().(*bufio.Writer)
	defer sendBuffers.Put(out)
	defer out.Reset(nil)
	out.Reset(w)
	for _, file := range files {
		if err := sendFile(out, c, sel, file); err != nil {
			return err
		}
	}
	return out.Flush()
}

func sendFile(out *bufio.Writer, c *Config, sel Selection, mapFile MapFile) error {
	file, segment, err := mapFile.open(c, sel)
	o := offer{Map: mapFile.Map, Origin: segment.Origin, Length: segment.Length, Largest: segment.Largest}
	if err == nil {
		defer file.Close()
	} else if o.Failure = unreadable(o.Map, err); o.Failure.Cause != job.Corrupt {
		o.Failure = unreachable(o.Map, errors.New(o.Failure.Message)) // the receiver's node is not the bad one
	}
	if _, err := out.Write(codec.AppendFrame(out.AvailableBuffer(), o)); err != nil {
		return err
	}
	for offset, end := segment.Offset, segment.Offset+segment.Length; offset < end; {
		if out.Available() == 0 {
			if err := out.Flush(); err != nil {
				return err
			}
		}
		chunk := out.AvailableBuffer()[:min(int64(out.Available()), end-offset)]
		if readAt(file, chunk, offset) != nil {
			clear(chunk) // the length is promised, so let the receiver find the damage
		}
		if _, err := out.Write(chunk); err != nil {
			return err
		}
		offset += int64(len(chunk))
	}
	return nil
}
