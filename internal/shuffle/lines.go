package shuffle

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"github.com/hrun/hrun/internal/record"
)

// shortLine is the longest line, with its LF, that WriteShortLines takes.
const shortLine = 128

// A Volume says how much was written.
type Volume struct{ Records, KeyBytes, ValueBytes int64 }

// WriteShortLines writes the leading lines of a block that have fewer than 128 bytes, and returns the rest.
// A key ends at the first tab, and a line without one has the given form. It is Write, but quicker.
func (s *Sorter) WriteShortLines(block []byte, tabless record.Form) (rest []byte, v Volume, err error) {
	r := &s.own
	for s.err == nil && s.config.MaxRecord >= shortLine {
		if s.records.lazy && s.records.grouping {
			if block = s.records.queueLines(block, &v); s.records.queued == queueLength {
				s.err = s.records.flush()
				continue
			}
		}
		end := bytes.IndexByte(block[:min(len(block), shortLine)], '\n')
		if end < 0 {
			break
		}
		if tab := indexTab(block, end); tab < end {
			r.Key, r.Value, r.Form = block[:tab], block[tab+1:end], record.Pair
		} else {
			r.Key, r.Value, r.Form = block[:end], nil, tabless
		}
		v.Records, v.KeyBytes, v.ValueBytes = v.Records+1, v.KeyBytes+int64(len(r.Key)), v.ValueBytes+int64(len(r.Value))
		block = block[end+1:]
		if s.records.lazy && !s.records.grouping {
			s.err = s.records.store(byKey, r)
		} else {
			s.err = s.records.Write(r)
		}
	}
	return block, v, s.err
}

// indexTab returns the position of the first tab, or at least end if there is none before that.
func indexTab(block []byte, end int) int {
	if len(block) >= 16 {
		if at := firstOf(marks(binary.LittleEndian.Uint64(block), '\t'), marks(binary.LittleEndian.Uint64(block[8:]), '\t')); at < 16 {
			return at
		}
	}
	return int(min(uint(bytes.IndexByte(block[:end], '\t')), uint(end)))
}

// queueLines queues leading lines whose key and value a slot holds whole, until the queue is full.
func (g *grouper) queueLines(block []byte, v *Volume) []byte {
	queued, at, keyBytes := g.queued, 0, 0
	for ; queued < queueLength && at+16 <= len(block); queued++ {
		low, high := binary.LittleEndian.Uint64(block[at:]), binary.LittleEndian.Uint64(block[at+8:])
		tab, end := firstOf(marks(low, '\t'), marks(high, '\t')), firstOf(marks(low, '\n'), marks(high, '\n'))
		length := uint(end - tab - 1)
		if end > shortKey || length > shortValue || at+tab+5 > len(block) {
			break
		}
		query, mask := &g.queue[queued], &keyMasks[tab&shortKey]
		query.low, query.high, query.partition = low&mask.low, high&mask.high|uint64(tab+1)<<56, byKey
		query.value = binary.LittleEndian.Uint32(block[at+tab+1:])&(1<<(8*length&31)-1) | uint32(length)<<25
		query.entry = query.hash()
		at, keyBytes = at+end+1, keyBytes+tab
	}
	lines := queued - g.queued
	v.Records, v.KeyBytes, v.ValueBytes = v.Records+int64(lines), v.KeyBytes+int64(keyBytes), v.ValueBytes+int64(at-keyBytes-2*lines)
	g.queued = queued
	return block[at:]
}

// marks sets the top bit of the first byte of word that is c, and of none before it.
func marks(word uint64, c byte) uint64 {
	const ones = 0x0101010101010101
	word ^= ones * uint64(c)
	return (word - ones) &^ word & (ones << 7)
}

// firstOf returns the position of the first mark in two words, or 16, without a branch.
func firstOf(low, high uint64) int {
	first := bits.TrailingZeros64(low)
	return (first + bits.TrailingZeros64(high)&-(first>>6)) >> 3
}
