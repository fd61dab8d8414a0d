package shuffle

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math/bits"
	"slices"
	"unsafe"
)

const (
	// insertionLimit is the most entries that insertion sorts faster than another radix pass.
	insertionLimit = 20
	// digitBits keeps the counters and the places being written to in the first two cache levels.
	digitBits = 11
)

// A radixSorter sorts entries by the bytes of their sort keys. It is stable.
type radixSorter struct {
	buffer *buffer
	// counters has room for the digits of every level of recursion within one word.
	counters [(64/digitBits + 2) << digitBits]uint32
}

// sorted sorts the buffer, which takes no more records until it is reset. With compare, sort keys must be empty.
func (b *buffer) sorted(compare func(a, b []byte) int) source {
	size := b.entries * entrySize
	entries := view[entry](b.mem[len(b.mem)-size:])
	spare := view[entry](b.mem[len(b.mem)-2*size : len(b.mem)-size])
	slices.Reverse(entries)
	if compare == nil {
		sorter := radixSorter{buffer: b}
		sorter.sort(entries, spare, b.width)
	} else {
		var left, right item
		slices.SortFunc(entries, func(x, y entry) int {
			if x.word != y.word {
				return cmp.Compare(x.word, y.word)
			}
			b.load(x.offset, &left)
			b.load(y.offset, &right)
			return cmp.Or(compare(left.key, right.key), cmp.Compare(x.offset, y.offset))
		})
	}
	return &sortedBuffer{buffer: b, entries: entries, step: min(cacheLine, b.recordBytes/max(1, 2*b.entries))}
}

// sort sorts entries whose words hold their keys up to depth.
func (s *radixSorter) sort(entries, spare []entry, depth int) {
	sortWords(entries, spare, false, s.counters[:])
	for start := 0; start < len(entries); {
		word, end := entries[start].word, start+1
		for end < len(entries) && entries[end].word == word {
			end++
		}
		if end-start > 1 && byte(word) == keyGoesOn {
			s.breakTie(entries[start:end], spare[start:end], depth)
		}
		start = end
	}
}

// breakTie sorts entries whose keys agree up to depth, by the first bytes in which they differ.
func (s *radixSorter) breakTie(entries, spare []entry, depth int) {
	for _, e := range entries[:min(len(entries), lookahead)] {
		prefetch(unsafe.Pointer(&s.buffer.mem[e.offset]), cacheLine/2)
	}
	word := entries[0].word
	// A few keys mostly tell what all share, and then the others are fetched only once.
	shared := s.buffer.sortKey(entries[0].offset)[depth:]
	for _, e := range entries[1:min(len(entries), lookahead)] {
		shared = shared[:commonPrefix(shared, s.buffer.sortKey(e.offset)[depth:])]
	}
	if length := s.rekey(entries, depth, shared); length < len(shared) {
		shared = shared[:length]
		s.rekey(entries, depth, shared)
	}
	depth += len(shared)
	s.sort(entries, spare, depth+wordWidth)
	for i := range entries {
		entries[i].word = word
	}
}

// rekey fills the words with what follows a prefix at depth. It returns how much of the prefix all keys have,
// and the words are of use only if that is all.
func (s *radixSorter) rekey(entries []entry, depth int, shared []byte) int {
	for i := range entries {
		s.buffer.prefetch(entries, i, cacheLine/2)
		key := s.buffer.sortKey(entries[i].offset)[depth:]
		if len(shared) > 0 && !bytes.HasPrefix(key, shared) {
			shared = shared[:commonPrefix(shared, key)]
		}
		entries[i].word = keyWord(key[len(shared):], wordWidth)
	}
	return len(shared)
}

func commonPrefix(a, b []byte) int {
	length, i := min(len(a), len(b)), 0
	for ; i+8 <= length; i += 8 {
		if diff := binary.LittleEndian.Uint64(a[i:]) ^ binary.LittleEndian.Uint64(b[i:]); diff != 0 {
			return i + bits.TrailingZeros64(diff)/8
		}
	}
	for i < length && a[i] == b[i] {
		i++
	}
	return i
}

// sortWords sorts by word, most significant digit first, and leaves the result in spare if move is set.
// Each digit starts at the highest bit in which the words differ.
func sortWords(entries, spare []entry, move bool, counters []uint32) {
	result := entries
	if move {
		result = spare
	}
	var diff uint64
	if len(entries) > insertionLimit {
		first := entries[0].word
		for i := range entries {
			diff |= entries[i].word ^ first
		}
	}
	if diff == 0 {
		insertInto(result, entries)
		return
	}
	width := min(digitBits, bits.Len(uint(len(entries)))+1, bits.Len64(diff))
	ends, counters := counters[:1<<width], counters[1<<width:]
	if largest := scatter(spare, entries, uint(bits.Len64(diff)-width), ends); largest <= insertionLimit {
		insertInto(result, spare)
		return
	}
	start := uint32(0)
	for _, end := range ends {
		if end > start {
			sortWords(spare[start:end], entries[start:end], !move, counters)
		}
		start = end
	}
}

// scatter orders entries into dst by one digit, notes where each digit's bucket ends and returns the largest size.
func scatter(dst, entries []entry, shift uint, ends []uint32) (largest uint32) {
	mask := uint64(len(ends) - 1)
	shift &= 63
	clear(ends)
	for i := range entries {
		ends[entries[i].word>>shift&mask]++
	}
	var total uint32
	for digit, count := range ends {
		ends[digit] = total
		total += count
		largest = max(largest, count)
	}
	for _, e := range entries {
		end := &ends[e.word>>shift&mask]
		dst[*end] = e
		*end++
	}
	return largest
}

// insertInto sorts entries into dst, which may be the same slice.
func insertInto(dst, entries []entry) {
	dst = dst[:len(entries)]
	for i, e := range entries {
		for ; i > 0 && dst[i-1].word > e.word; i-- {
			dst[i] = dst[i-1]
		}
		dst[i] = e
	}
}
