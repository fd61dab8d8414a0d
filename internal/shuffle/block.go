package shuffle

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
)

// Everything on disk is in blocks. A block's header, little-endian, is
//
//	checksum  4 bytes  CRC32C of the rest of the block, seeded with its offset so that a misplaced block fails too
//	label     4 bytes  the partition of its records, with the packed bit if they are compressed; or indexLabel
//	length    8 bytes  of what follows the header
//
// A block of records holds whole ones. Each starts with a varint:
//
//	repeatCode                    a varint follows: the record before occurs that many times more
//	sameKeyCode + form            the value's length and the value follow
//	newKeyCode + 2*length + form  the value's length, the key and the value follow
const (
	headerSize = 16
	packedBit  = 1 << 31
	// indexLabel changes with the format.
	indexLabel = 0x68720001

	repeatCode  = 0
	sameKeyCode = 2
	newKeyCode  = 4

	// defaultBlockSize is small, because a merge holds a block of every segment.
	defaultBlockSize = 16 << 10
	// largestPacked keeps a giant record from being held twice.
	largestPacked = 1 << 20
	// transferSize is how much is read or written at a time, if memory allows.
	transferSize = 256 << 10
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)

	errDamaged = errors.New("it is cut short or does not match its checksum")
)

// seal fills in the header at the start of a block that will be stored at offset.
func seal(block []byte, label uint32, offset int64) {
	binary.LittleEndian.PutUint32(block[4:], label)
	binary.LittleEndian.PutUint64(block[8:], uint64(len(block)-headerSize))
	binary.LittleEndian.PutUint32(block, crc32.Update(uint32(offset), castagnoli, block[4:]))
}

// blockSize returns the size that a header gives its block, if that is within limit.
func blockSize(header []byte, limit int64) (int, error) {
	if len(header) < headerSize || limit < headerSize {
		return 0, errDamaged
	}
	length := binary.LittleEndian.Uint64(header[8:])
	if length == 0 || length > uint64(limit-headerSize) {
		return 0, errDamaged
	}
	return headerSize + int(length), nil
}

// unseal checks a whole block that was stored at offset.
func unseal(block []byte, offset int64) (label uint32, body []byte, err error) {
	if size, _ := blockSize(block, int64(len(block))); size == 0 || size != len(block) ||
		binary.LittleEndian.Uint32(block) != crc32.Update(uint32(offset), castagnoli, block[4:]) {
		return 0, nil, errDamaged
	}
	return binary.LittleEndian.Uint32(block[4:]), block[headerSize:], nil
}

// A checker verifies a segment's blocks as they stream past, in pieces of any size.
type checker struct {
	offset, end int64 // of the current block and of the segment, in the map's file
	header      []byte
	size, seen  int
	checksum    uint32
}

func (c *checker) check(data []byte) (err error) {
	for len(data) > 0 {
		if len(c.header) < headerSize {
			n := min(len(data), headerSize-len(c.header))
			c.header, data = append(c.header, data[:n]...), data[n:]
			if len(c.header) < headerSize {
				break
			}
			if c.size, err = blockSize(c.header, c.end-c.offset); err != nil {
				return err
			}
			c.seen, c.checksum = headerSize, crc32.Update(uint32(c.offset), castagnoli, c.header[4:])
		}
		n := min(len(data), c.size-c.seen)
		c.checksum, data = crc32.Update(c.checksum, castagnoli, data[:n]), data[n:]
		if c.seen += n; c.seen == c.size {
			if c.checksum != binary.LittleEndian.Uint32(c.header) {
				return errDamaged
			}
			c.offset, c.header = c.offset+int64(c.size), c.header[:0]
		}
	}
	return nil
}

// uvarint cuts a varint from data. For a malformed one, rest is nil.
func uvarint(data []byte) (value uint64, rest []byte) {
	value, size := binary.Uvarint(data)
	if size <= 0 {
		return 0, nil
	}
	return value, data[size:]
}
