package shuffle

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
	"unsafe"

	"github.com/hrun/hrun/internal/record"
)

// A table finds the latest record of each key in a buffer, so that a repeat of it is counted instead of stored
// and sorted. Its slots live in the buffer, and are probed linearly.
type table struct {
	slots []slot
	used  int
}

// A slot also serves as the query for one. Short keys and values are held whole, so that most repeats
// are recognised without a look at the buffer.
type slot struct {
	low, high uint64 // a short key and its length plus one; or a long key's hash and longKey
	partition int32  // or byKey
	value     uint32 // a short value, its length and the form; or longValue or foldedValue
	count     uint32 // zero in an empty slot
	entry     uint32 // in a query, its hash
}

const (
	slotSize   = 32
	firstSlots = 16

	shortKey   = 15
	longKey    = 0xff << 56
	shortValue = 3

	longValue   = 0xfe << 24
	foldedValue = 0xff << 24

	// byKey stands for a partition that follows from the key, and is worked out only when a record is stored.
	byKey = -1
)

var (
	longKeySeed       = maphash.MakeSeed()
	lowSeed, highSeed = rand.Uint64(), rand.Uint64() | 1<<63

	// keyMasks select the bytes of a short key of each length.
	keyMasks = func() (masks [shortKey + 1]struct{ low, high uint64 }) {
		for n := range masks {
			masks[n].low, masks[n].high = 1<<(8*n)-1, 1<<(8*max(n-8, 0))-1
		}
		return masks
	}()
)

// packWide packs a short key that has room for 16 bytes, without a branch on its length.
func packWide(key []byte) (low, high uint64) {
	wide, mask := key[:16], &keyMasks[len(key)&shortKey]
	return binary.LittleEndian.Uint64(wide) & mask.low, binary.LittleEndian.Uint64(wide[8:])&mask.high | uint64(len(key)+1)<<56
}

func packKey(key []byte) (low, high uint64) {
	switch {
	case len(key) > shortKey:
		return maphash.Bytes(longKeySeed, key), longKey
	case cap(key) < 16:
		var wide [16]byte
		return packWide(wide[:copy(wide[:], key)])
	}
	return packWide(key)
}

func packValue(value []byte, form record.Form) uint32 {
	if len(value) > shortValue {
		return longValue
	}
	packed := uint32(len(value))<<25 | uint32(form)<<24
	for i, b := range value {
		packed |= uint32(b) << (8 * i & 31)
	}
	return packed
}

// unpack rebuilds a record with a short key and value in mem.
func (s *slot) unpack(mem *[20]byte, r *record.Record) {
	binary.LittleEndian.PutUint64(mem[:], s.low)
	binary.LittleEndian.PutUint64(mem[8:], s.high)
	binary.LittleEndian.PutUint32(mem[16:], s.value)
	r.Key, r.Value, r.Form = mem[:s.high>>56-1], mem[16:16+s.value>>25], record.Form(s.value>>24&1)
}

func (s *slot) hash() uint32 {
	high, low := bits.Mul64(s.low^lowSeed, s.high^highSeed)
	return uint32((high ^ low + uint64(s.partition)) * 0x9e3779b97f4a7c15 >> 32)
}

// differs is zero for two slots of the same short key.
func (s *slot) differs(other *slot) uint64 {
	return (s.low ^ other.low) | (s.high ^ other.high) | uint64(uint32(s.partition^other.partition))
}

// home returns where the search for a hash starts: at the first of the two slots in a cache line.
func (t *table) home(hash uint32) int { return int(uint64(hash)*uint64(len(t.slots))>>32) &^ 1 }

// prefetch asks for the slots at which the search for a hash starts.
func (t *table) prefetch(hash uint32, step int) {
	if home := t.home(hash); home < len(t.slots) {
		prefetch(unsafe.Pointer(&t.slots[home]), step)
	}
}

// prefetchHomes is prefetch for many queries, with their misses side by side.
func (t *table) prefetchHomes(queries []slot) {
	var offsets [queueLength]uint32
	for i := range queries {
		offsets[i] = uint32(t.home(queries[i].entry) * slotSize)
	}
	prefetchEach(unsafe.Pointer(unsafe.SliceData(t.slots)), offsets[:len(queries)])
}

// find returns the slot of a key, or the empty one where it belongs.
func (t *table) find(query *slot, key []byte, b *buffer) *slot {
	for i := t.home(query.entry); ; i = (i + 1) & (len(t.slots) - 1) {
		s := &t.slots[i]
		if s.count == 0 ||
			s.differs(query) == 0 && (s.high != longKey || bytes.Equal(key, b.sortKey(b.entry(int(s.entry)).offset))) {
			return s
		}
	}
}

func (t *table) full() bool { return 4*t.used >= 3*len(t.slots) }

// grow enlarges the table, if that leaves the buffer room for a record of the given size.
// The old slots go to waste, so it takes large steps while they are cheap.
func (t *table) grow(b *buffer, recordSize int) bool {
	size := max(firstSlots, 2*len(t.slots)) * slotSize
	if 2*size <= min(len(b.mem)/4, 16<<20) {
		size *= 2
	}
	if !b.fits(cacheLine + size + recordSize) {
		return false
	}
	start := (b.used + cacheLine - 1) &^ (cacheLine - 1)
	b.used = start + size
	old := t.slots
	t.slots = view[slot](b.mem[start:b.used])
	clear(t.slots)
	for i := range old {
		if s := &old[i]; s.count != 0 {
			at := t.home(s.hash())
			for t.slots[at].count != 0 {
				at = (at + 1) & (len(t.slots) - 1)
			}
			t.slots[at] = *s
		}
	}
	return true
}

// settle moves the counts to the buffer's entries, and forgets all keys.
func (t *table) settle(b *buffer) {
	for i := range t.slots {
		if s := &t.slots[i]; s.count > 1 {
			b.entry(int(s.entry)).count = s.count
		}
	}
	*t = table{}
}
