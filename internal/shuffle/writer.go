package shuffle

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/pierrec/lz4/v4"

	"github.com/hrun/hrun/internal/record"
)

// A writer encodes sorted items as blocks. Its bytes depend on the records alone, not on how they were counted.
type writer struct {
	config *Config
	write  func([]byte) error
	// index and sampler are set for a map's file.
	index   *indexBuilder
	sampler *sampler

	buf     []byte
	written int64 // bytes before buf
	start   int   // of the open block in buf
	packer  *lz4.Compressor
	packed  []byte

	// The latest record, within buf. No block is open if count is zero.
	key, value []byte
	form       record.Form
	partition  int
	count      uint64

	records  uint64
	largest  int    // block, before compression
	checksum uint64 // of all blocks
}

// outputSize is the part of some memory to use for writing.
func outputSize(memory int) int { return min(transferSize, memory/8) &^ (cacheLine - 1) }

func (w *writer) offset() int64 { return w.written + int64(len(w.buf)) }

// copy encodes all of a source. The last blocks stay in buf until flush.
func (w *writer) copy(sorted source) error {
	for {
		it, err := sorted.next()
		if err != nil {
			return err
		}
		if it == nil {
			break
		}
		sameKey := w.count > 0 && it.partition == w.partition && bytes.Equal(it.key, w.key)
		if sameKey && it.form == w.form && bytes.Equal(it.value, w.value) {
			w.count += it.count
			continue
		}
		w.endRecord()
		if w.count == 0 || it.partition != w.partition || len(w.buf)-w.start >= w.config.blockSize {
			if err := w.nextBlock(it); err != nil {
				return err
			}
			sameKey = false
		}
		w.add(it, sameKey)
	}
	w.endRecord()
	w.endBlock()
	return nil
}

func (w *writer) add(it *item, sameKey bool) {
	buf := w.buf
	if sameKey {
		buf = binary.AppendUvarint(append(buf, sameKeyCode+byte(it.form)), uint64(len(it.value)))
	} else {
		buf = binary.AppendUvarint(buf, newKeyCode+2*uint64(len(it.key))+uint64(it.form))
		buf = append(binary.AppendUvarint(buf, uint64(len(it.value))), it.key...)
		w.key = buf[len(buf)-len(it.key):]
	}
	buf = append(buf, it.value...)
	w.buf, w.value, w.form, w.count = buf, buf[len(buf)-len(it.value):], it.form, it.count
}

func (w *writer) endRecord() {
	w.records += w.count
	if w.count > 1 {
		w.buf = binary.AppendUvarint(append(w.buf, repeatCode), w.count-1)
	}
	if w.sampler != nil && w.count > 0 {
		w.sampler.add(w.key, int64(w.count)*int64(len(w.key)+len(w.value)+2))
	}
}

func (w *writer) nextBlock(first *item) error {
	w.endBlock()
	if len(w.buf)+2*w.config.blockSize > min(cap(w.buf), transferSize) {
		if err := w.flush(); err != nil {
			return err
		}
	}
	if w.index != nil {
		w.index.addBlock(first, w.offset())
	}
	w.start, w.partition = len(w.buf), first.partition
	w.buf = append(w.buf, make([]byte, headerSize)...)
	return nil
}

func (w *writer) endBlock() {
	if w.count == 0 {
		return
	}
	block, label := w.buf[w.start:], uint32(w.partition)
	w.largest = max(w.largest, len(block))
	if w.config.Compress && w.pack(block[headerSize:]) {
		w.buf = append(w.buf[:w.start+headerSize], w.packed...)
		block, label = w.buf[w.start:], label|packedBit
	}
	seal(block, label, w.written+int64(w.start))
	w.checksum, w.count = mix(w.checksum+uint64(binary.LittleEndian.Uint32(block))), 0
}

// pack compresses records into packed, and says whether they shrank. LZ4 gives the same bytes on every processor.
func (w *writer) pack(body []byte) bool {
	if len(body) > largestPacked {
		return false
	}
	if w.packer == nil {
		w.packer = new(lz4.Compressor)
	}
	w.packed = slices.Grow(w.packed[:0], len(body))
	size, err := w.packer.CompressBlock(body, w.packed[:len(body)-1])
	w.packed = w.packed[:size]
	return err == nil && size > 0
}

// addIndexBlock appends a block that holds no records.
func (w *writer) addIndexBlock(body []byte) {
	start := len(w.buf)
	w.buf = append(append(w.buf, make([]byte, headerSize)...), body...)
	seal(w.buf[start:], indexLabel, w.written+int64(start))
}

func (w *writer) flush() error {
	if err := w.config.tick(); err != nil || len(w.buf) == 0 {
		return err
	}
	err := w.write(w.buf)
	w.written, w.buf = w.offset(), w.buf[:0]
	return err
}

// mix scrambles a number, one to one.
func mix(n uint64) uint64 {
	return bits.RotateLeft64((n+1)*0x9e3779b97f4a7c15, 31) * 0xbf58476d1ce4e5b9
}
