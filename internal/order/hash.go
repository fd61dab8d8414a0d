package order

import (
	"encoding/binary"
	"math"
	"unicode/utf16"
	"unicode/utf8"
)

func modulo(hash int32, n int) int {
	hash &= math.MaxInt32
	if n&(n-1) == 0 {
		return int(hash) & (n - 1) // spares a division
	}
	return int(uint32(hash) % uint32(n))
}

// hashBytes continues Hadoop's hash, which takes bytes as signed.
func hashBytes(hash int32, data []byte) int32 {
	const (
		square, fourth = 31 * 31, 31 * 31 * 31 * 31
		eighth         = fourth * fourth & math.MaxUint32
		bias           = 128 * (fourth*fourth - 1) / 30 & math.MaxUint32 // the hash of eight 128s
	)
	// Eight bytes at a time, made positive: two are joined in each 16 bits, then four in each 32.
	for ; len(data) >= 8; data = data[8:] {
		word := binary.LittleEndian.Uint64(data) ^ 0x8080808080808080
		word = word&0x00ff00ff00ff00ff*31 + word>>8&0x00ff00ff00ff00ff
		word = word&0x0000ffff0000ffff*square + word>>16&0x0000ffff0000ffff
		hash = int32(uint32(hash)*eighth + (uint32(word)*fourth + uint32(word>>32) - bias))
	}
	for _, b := range data {
		hash = 31*hash + int32(int8(b))
	}
	return hash
}

// hashString is Java's hash of a string, which is taken over UTF-16.
func hashString(text []byte) int32 {
	var hash int32
	for _, r := range string(text) {
		if utf16.RuneLen(r) == 2 {
			high, low := utf16.EncodeRune(r)
			hash, r = 31*hash+high, low
		}
		hash = 31*hash + r
	}
	return hash
}

// repaired returns text as Java decodes it: with U+FFFD for each stray byte and each cut-off character.
func repaired(text []byte) []byte {
	if utf8.Valid(text) {
		return text
	}
	valid := make([]byte, 0, 2*len(text))
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		for size < len(text) && !utf8.FullRune(text[:size+1]) {
			size++
		}
		valid, text = utf8.AppendRune(valid, r), text[size:]
	}
	return valid
}
