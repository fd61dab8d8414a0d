package shuffle

import "math"

// An offset-value code describes a key relative to a base that does not sort after it: by the first chunk in
// which they differ. Keys with different codes for one base sort as their codes do, and the greater key has the
// same code relative to the smaller. So a merge reads a long common prefix once, and not in every comparison.
//
// The top 16 bits fall with the chunk's position. Below them are its bytes and how many there are.
const (
	chunkSize = 5
	lastChunk = 0xfffd

	equalCode     = 0
	distantCode   = 1 // the difference lies at lastChunk or beyond
	partitionCode = (lastChunk + 1) << 48
	doneCode      = math.MaxUint64
)

func chunkCode(index int, rest []byte) uint64 {
	return uint64(lastChunk-index)<<48 | prefix(rest)>>(64-8*chunkSize)<<8 | uint64(min(len(rest), chunkSize))
}

// relativeCode returns the code of a key that shares so many bytes with its base.
func relativeCode(key []byte, shared int) uint64 {
	switch index := shared / chunkSize; {
	case shared == len(key):
		return equalCode
	case index >= lastChunk:
		return distantCode
	default:
		return chunkCode(index, key[index*chunkSize:])
	}
}
