package compression

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/compress/snappy"
	"github.com/pierrec/lz4/v4"
)

// Hadoop frames Snappy and LZ4 as blocks: the plain length, then chunks, each with its compressed length.

const (
	// plainBlockSize leaves room for data that grows, as Hadoop reads a chunk into a buffer of 256 KiB.
	plainBlockSize = 192 << 10
	// maxRatio is the most that a byte of either codec can expand to.
	maxRatio = 255
)

var errChunkTooLong = errors.New("a chunk holds more than its block or the record limit allows")

// StartsWithBlock says whether head starts with two lengths that suit a block and its first chunk.
func StartsWithBlock(head []byte) bool {
	if len(head) <= 8 {
		return false
	}
	plain, chunk := binary.BigEndian.Uint32(head), binary.BigEndian.Uint32(head[4:])
	const mostAdded = 32 // to a sixth more, as Hadoop reckons for Snappy
	return 0 < plain && plain < leastBuffer && 0 < chunk && chunk <= plain+plain/6+mostAdded
}

type blockDecoder struct {
	limit int
	// expand decodes chunk, to at most the given length, in the space of dst if that is enough.
	expand func(dst, chunk []byte, most int) ([]byte, error)

	src           io.Reader
	left          int // plain bytes of the current block that are still to be decoded
	bounded       io.LimitedReader
	chunk         bytes.Buffer // grows as data arrives, and not as a length claims
	plain, unread []byte
	length        [4]byte
}

func (d *blockDecoder) Reset(src Source) error {
	d.start(src)
	return unexpected(more(src))
}

func (d *blockDecoder) start(src io.Reader) { d.src, d.left, d.unread = src, 0, nil }

func (d *blockDecoder) Read(p []byte) (int, error) {
	for len(d.unread) == 0 {
		var err error
		if d.left == 0 {
			d.left, err = d.readLength()
		} else {
			err = unexpected(d.readChunk())
		}
		if err != nil {
			return 0, err
		}
	}
	n := copy(p, d.unread)
	d.unread = d.unread[n:]
	return n, nil
}

func (d *blockDecoder) readLength() (int, error) {
	if _, err := io.ReadFull(d.src, d.length[:]); err != nil {
		return 0, err
	}
	return int(binary.BigEndian.Uint32(d.length[:])), nil
}

func (d *blockDecoder) readChunk() error {
	size, err := d.readLength()
	if err != nil {
		return err
	}
	if size == 0 || size > d.limit {
		return fmt.Errorf("a chunk claims to have %d bytes", size)
	}
	d.chunk.Reset()
	d.bounded = io.LimitedReader{R: d.src, N: int64(size)}
	if _, err := d.chunk.ReadFrom(&d.bounded); err != nil || d.bounded.N > 0 {
		return cmp.Or(err, io.EOF)
	}
	if d.plain, err = d.expand(d.plain[:0], d.chunk.Bytes(), min(d.left, d.limit, size*maxRatio)); err != nil {
		return err
	}
	d.left -= len(d.plain)
	d.unread = d.plain
	return nil
}

func expandSnappy(dst, chunk []byte, most int) ([]byte, error) {
	size, err := snappy.DecodedLen(chunk)
	if err != nil {
		return nil, err
	}
	if size > most {
		return nil, errChunkTooLong
	}
	return snappy.Decode(slices.Grow(dst, size)[:size], chunk)
}

func expandLZ4(dst, chunk []byte, most int) ([]byte, error) {
	dst = slices.Grow(dst, most)[:most]
	n, err := lz4.UncompressBlock(chunk, dst)
	if err != nil {
		return nil, err
	}
	return dst[:n], nil
}

type blockEncoder struct {
	// shrink compresses plain, in the space of dst if that is enough.
	shrink func(dst, plain []byte) ([]byte, error)

	w            io.Writer
	plain, chunk []byte
	lengths      [8]byte
	started      bool
}

func (e *blockEncoder) Reset(w io.Writer) { e.w, e.plain, e.started = w, e.plain[:0], false }

func (e *blockEncoder) Write(p []byte) (int, error) {
	for done := 0; done < len(p); {
		if len(e.plain) == plainBlockSize {
			if err := e.writeBlock(); err != nil {
				return done, err
			}
		}
		n := min(len(p)-done, plainBlockSize-len(e.plain))
		e.plain = append(e.plain, p[done:done+n]...)
		done += n
	}
	return len(p), nil
}

func (e *blockEncoder) writeBlock() (err error) {
	if e.chunk, err = e.shrink(e.chunk[:0], e.plain); err != nil {
		return err
	}
	binary.BigEndian.PutUint32(e.lengths[:], uint32(len(e.plain)))
	binary.BigEndian.PutUint32(e.lengths[4:], uint32(len(e.chunk)))
	e.plain, e.started = e.plain[:0], true
	if _, err = e.w.Write(e.lengths[:]); err == nil {
		_, err = e.w.Write(e.chunk)
	}
	return err
}

func (e *blockEncoder) Close() (err error) {
	if len(e.plain) > 0 {
		return e.writeBlock()
	}
	if !e.started {
		_, err = e.w.Write(make([]byte, 4))
	}
	return err
}

func shrinkSnappy(dst, plain []byte) ([]byte, error) {
	return snappy.Encode(dst[:cap(dst)], plain), nil
}

func newShrinkLZ4() func(dst, plain []byte) ([]byte, error) {
	var compressor lz4.Compressor
	return func(dst, plain []byte) ([]byte, error) {
		bound := lz4.CompressBlockBound(len(plain))
		dst = slices.Grow(dst, bound)[:bound]
		n, err := compressor.CompressBlock(plain, dst)
		return dst[:n], err
	}
}
