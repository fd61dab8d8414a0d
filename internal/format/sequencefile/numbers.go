package sequencefile

import "math/bits"

func bigEndian(data []byte) (n uint64) {
	for _, b := range data {
		n = n<<8 | uint64(b)
	}
	return n
}

func appendBigEndian(dst []byte, n uint64, size int) []byte {
	for i := size - 1; i >= 0; i-- {
		dst = append(dst, byte(n>>(8*i)))
	}
	return dst
}

// Hadoop's variable-length number is one byte from -112 to 127. A lower first byte counts the bytes that follow:
// down from positiveBase, or down from negativeBase if they hold the number's complement.
const (
	positiveBase = -112
	negativeBase = -120
)

// vlongSize is the length of the number that starts with this byte.
func vlongSize(first byte) int {
	switch n := int(int8(first)); {
	case n < negativeBase:
		return 1 + negativeBase - n
	case n < positiveBase:
		return 1 + positiveBase - n
	}
	return 1
}

// vlong returns the number that data starts with and its length, which is zero if data is too short.
func vlong(data []byte) (n int64, size int) {
	if len(data) == 0 || len(data) < vlongSize(data[0]) {
		return 0, 0
	}
	first, size := int8(data[0]), vlongSize(data[0])
	switch {
	case first < negativeBase:
		return ^int64(bigEndian(data[1:size])), size
	case first < positiveBase:
		return int64(bigEndian(data[1:size])), size
	}
	return int64(first), size
}

func appendVLong(dst []byte, n int64) []byte {
	if positiveBase <= n && n <= 127 {
		return append(dst, byte(n))
	}
	base := positiveBase
	if n < 0 {
		n, base = ^n, negativeBase
	}
	size := (bits.Len64(uint64(n)) + 7) / 8
	return appendBigEndian(append(dst, byte(base-size)), uint64(n), size)
}
