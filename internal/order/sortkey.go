package order

import (
	"bytes"
	"encoding/binary"
)

// No encoding here is a prefix of another of its kind, so several can be joined, and any can be inverted.

// appendText ends text with the bytes 0 and 1, and writes a zero within it as 0 and 2.
func appendText(dst, text []byte) []byte {
	for {
		zero := bytes.IndexByte(text, 0)
		if zero < 0 {
			return append(append(dst, text...), 0, 1)
		}
		dst, text = append(append(dst, text[:zero]...), 0, 2), text[zero+1:]
	}
}

// appendShortfall encodes a negative length, which sorts before any text.
func appendShortfall(dst []byte, length int) []byte {
	return binary.BigEndian.AppendUint64(append(dst, 0, 0), uint64(length))
}

// appendNumber encodes the decimal number, of any precision, that text starts with. Without one it encodes zero.
func appendNumber(dst, text []byte) []byte {
	const zero, longest = 0x80, 0xfe
	text, negative := bytes.CutPrefix(text, []byte("-"))
	whole := leadingDigits(text)
	var fraction []byte
	if rest, ok := bytes.CutPrefix(text[len(whole):], []byte(".")); ok {
		fraction = bytes.TrimRight(leadingDigits(rest), "0")
	}
	whole = bytes.TrimLeft(whole, "0")
	if len(whole)+len(fraction) == 0 {
		return append(dst, zero)
	}
	start := len(dst)
	if magnitude := zero + 1 + len(whole); magnitude < longest {
		dst = append(dst, byte(magnitude))
	} else {
		dst = binary.BigEndian.AppendUint64(append(dst, longest), uint64(len(whole)))
	}
	dst = append(append(append(dst, whole...), fraction...), 0)
	if negative {
		invert(dst[start:])
	}
	return dst
}

func leadingDigits(text []byte) []byte {
	for i, b := range text {
		if b < '0' || b > '9' {
			return text[:i]
		}
	}
	return text
}

func invert(encoded []byte) {
	for i := range encoded {
		encoded[i] = ^encoded[i]
	}
}

func reversed(sortKey SortKey) SortKey {
	return func(dst, key []byte) []byte {
		start := len(dst)
		dst = sortKey(dst, key)
		invert(dst[start:])
		return dst
	}
}
