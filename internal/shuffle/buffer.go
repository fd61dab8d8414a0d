package shuffle

import (
	"encoding/binary"
	"math/bits"
	"unsafe"

	"github.com/hrun/hrun/internal/record"
)

// A buffer holds records for sorting. They grow up from the start of its memory and their entries grow down
// from the end, with as much again left free between them for the sort.
//
// A record is two 32-bit words (the sort key's length; the value's length and the form), the sort key and the
// value. If the sort key is not the key itself, the key's length and bytes follow.
type buffer struct {
	mem         []byte
	used        int // bytes at the start
	entries     int
	recordBytes int  // the part of used that is not a table
	keyed       bool // sort keys differ from keys
	width       int  // bytes of key in an entry's first word, below the partition
}

// An entry is what the sort moves.
type entry struct {
	// word orders entries as far as it can: the partition, some bytes of the sort key, and in the
	// lowest byte how many they are, or keyGoesOn.
	word          uint64
	offset, count uint32
}

const (
	entrySize    = 16
	recordHeader = 8
	wordWidth    = 7
	keyGoesOn    = 0xff

	// lookahead is how many records before its turn one is prefetched.
	lookahead = 12
)

func (b *buffer) reset(partitions int) {
	b.used, b.entries, b.recordBytes = 0, 0, 0
	b.width = wordWidth - (bits.Len(uint(partitions-1))+7)/8
}

// fits says whether there is room for size more bytes and one more entry.
func (b *buffer) fits(size int) bool {
	return b.used+size+2*entrySize*(b.entries+1) <= len(b.mem)
}

func (b *buffer) sizeOf(sortKey []byte, r *record.Record) int {
	size := recordHeader + len(sortKey) + len(r.Value)
	if b.keyed {
		size += 4 + len(r.Key)
	}
	return size
}

// entry returns the nth entry to be added.
func (b *buffer) entry(n int) *entry {
	end := len(b.mem) - n*entrySize
	return &view[entry](b.mem[end-entrySize : end])[0]
}

// add stores a record, which must fit.
func (b *buffer) add(partition int, sortKey []byte, r *record.Record) {
	offset := b.put(sortKey, r.Value, r.Form)
	if b.keyed {
		binary.LittleEndian.PutUint32(b.mem[b.used:], uint32(len(r.Key)))
		b.used += 4 + copy(b.mem[b.used+4:], r.Key)
	}
	word := uint64(partition)<<(8*b.width+8) | keyWord(sortKey, b.width)
	*b.entry(b.entries) = entry{word, offset, 1}
	b.entries++
}

func (b *buffer) put(sortKey, value []byte, form record.Form) (offset uint32) {
	offset = uint32(b.used)
	mem := b.mem[offset:]
	binary.LittleEndian.PutUint64(mem, uint64(len(sortKey))|uint64(len(value))<<33|uint64(form)<<32)
	size := recordHeader + copy(mem[recordHeader:], sortKey)
	size += copy(mem[size:], value)
	b.used, b.recordBytes = b.used+size, b.recordBytes+size
	return offset
}

func (b *buffer) sortKey(offset uint32) []byte {
	mem := b.mem[offset:]
	return mem[recordHeader : recordHeader+binary.LittleEndian.Uint32(mem)]
}

// load sets the key, value and form of it.
func (b *buffer) load(offset uint32, it *item) {
	mem := b.mem[offset:]
	header := binary.LittleEndian.Uint64(mem)
	keyEnd := recordHeader + uint32(header)
	end := keyEnd + uint32(header>>33)
	it.key, it.value, it.form = mem[recordHeader:keyEnd], mem[keyEnd:end], record.Form(header>>32&1)
	if b.keyed {
		it.key = mem[end+4 : end+4+binary.LittleEndian.Uint32(mem[end:])]
	}
}

// prefix returns the first eight bytes of a key, padded with zeros, as a number.
func prefix(key []byte) uint64 {
	if cap(key) < 8 {
		var padded [8]byte
		copy(padded[:], key)
		return binary.BigEndian.Uint64(padded[:])
	}
	return binary.BigEndian.Uint64(key[:8]) &^ (^uint64(0) >> (8 * uint(len(key))))
}

func keyWord(key []byte, width int) uint64 {
	length := uint64(len(key))
	if len(key) > width {
		length = keyGoesOn
	}
	return prefix(key)>>(64-8*uint(width))<<8 | length
}

// sortedBuffer is the source of a buffer's records, in the order of its entries.
type sortedBuffer struct {
	buffer  *buffer
	entries []entry
	item    item
	step    int // half the size of a typical record, for prefetching
}

func (s *sortedBuffer) next() (*item, error) {
	if len(s.entries) == 0 {
		return nil, nil
	}
	s.buffer.prefetch(s.entries, 0, s.step)
	e := s.entries[0]
	s.entries = s.entries[1:]
	s.buffer.load(e.offset, &s.item)
	s.item.partition, s.item.count = int(e.word>>(8*s.buffer.width+8)), uint64(e.count)
	return &s.item, nil
}

// prefetch asks for the record that will be wanted a little after that of the ith entry.
func (b *buffer) prefetch(entries []entry, i, step int) {
	if i+lookahead < len(entries) {
		prefetch(unsafe.Pointer(&b.mem[entries[i+lookahead].offset]), step)
	}
}
