// Package bunzip decodes bzip2. Hadoop writes repetitive data as "randomised" blocks, which the bzip2 tool
// reads but Go's decoders refuse.
package bunzip

import (
	"errors"
	"io"
)

const (
	streamMagic = 'B'<<16 | 'Z'<<8 | 'h'
	blockMagic  = 0x314159265359
	endMagic    = 0x177245385090
	// levelSize is the size of a block for each step of a stream's level.
	levelSize = 100_000
	// countedRun is how many equal bytes are followed by a count of more.
	countedRun = 4
)

var (
	errHeader   = errors.New("invalid header")
	errBlock    = errors.New("invalid block")
	errChecksum = errors.New("invalid checksum")
)

// A Reader decodes joined streams. It needs a Reset before its first Read.
type Reader struct {
	bits      bitReader
	block     blockDecoder
	blockSize int
	streamSum uint32

	unread        []byte // of the block, whose runs are still counted
	sum, wantSum  uint32
	last          byte
	run, repeated int // how often last has just come, and how often it is still to come
}

// Reset starts on src.
func (r *Reader) Reset(src io.ByteReader) error {
	*r = Reader{bits: bitReader{src: src}, block: r.block}
	r.startStream()
	r.nextBlock()
	if errors.Is(r.bits.err, io.EOF) {
		return nil
	}
	return r.bits.err
}

func (r *Reader) startStream() {
	magic, level := r.bits.take(24), r.bits.take(8)-'0'
	if magic != streamMagic || level < 1 || level > 9 {
		r.bits.fail(errHeader)
	}
	r.blockSize, r.streamSum = level*levelSize, 0
}

func (r *Reader) nextBlock() {
	for b := &r.bits; b.err == nil; {
		switch magic, sum := b.take(48), uint32(b.take(32)); {
		case magic == blockMagic:
			r.streamSum = (r.streamSum<<1 | r.streamSum>>31) ^ sum
			r.sum, r.wantSum, r.run = ^uint32(0), sum, 0
			r.unread = r.block.decode(b, r.blockSize)
			return
		case magic != endMagic:
			b.fail(errBlock)
		case sum != r.streamSum:
			b.fail(errChecksum)
		case b.more():
			r.startStream()
		}
	}
}

func (r *Reader) Read(p []byte) (n int, err error) {
	for n < len(p) && r.bits.err == nil {
		switch {
		case r.repeated > 0:
			r.repeated--
		case len(r.unread) == 0:
			if ^r.sum != r.wantSum {
				r.bits.fail(errChecksum)
			}
			r.nextBlock()
			continue
		case r.run == countedRun:
			r.repeated, r.run, r.unread = int(r.unread[0]), 0, r.unread[1:]
			continue
		default:
			if r.unread[0] != r.last {
				r.run = 0
			}
			r.last, r.run, r.unread = r.unread[0], r.run+1, r.unread[1:]
		}
		p[n], r.sum = r.last, r.sum<<8^crcTable[byte(r.sum>>24)^r.last]
		n++
	}
	return n, r.bits.err
}

// crcTable serves CRC-32 with the highest bit first, the opposite of hash/crc32.
var crcTable = func() (table [256]uint32) {
	const polynomial = 0x04c11db7
	for i := range table {
		sum := uint32(i) << 24
		for range 8 {
			sum = sum<<1 ^ sum>>31*polynomial
		}
		table[i] = sum
	}
	return table
}()
