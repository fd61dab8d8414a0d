package order

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// A keyClass hashes and sorts the text form of a Writable as Hadoop does the Writable itself.
// Text that is not of the class sorts last, as bytes, so that different keys never join a group.
type keyClass struct {
	name    string
	hash    func(key []byte) int32 // nil: as Text
	sortKey SortKey                // nil: byte order
}

var classes = []keyClass{
	{name: "Text"},
	{name: "TypedBytesWritable"},
	{name: "BytesWritable", hash: hashHex},
	{name: "NullWritable", hash: func([]byte) int32 { return 0 }},
	{name: "BooleanWritable", hash: hashBoolean},
	{"ByteWritable", hashInteger, integerKey},
	{"ShortWritable", hashInteger, integerKey},
	{"IntWritable", hashInteger, integerKey},
	{"LongWritable", hashInteger, integerKey},
	{"VIntWritable", hashInteger, integerKey},
	{"VLongWritable", hashInteger, integerKey},
	{"FloatWritable", hashFloat, floatKey},
	{"DoubleWritable", hashDouble, floatKey},
}

func lookupClass(name string) (keyClass, error) {
	var known []string
	for _, class := range classes {
		if class.name == shortName(name) {
			return class, nil
		}
		known = append(known, class.name)
	}
	return keyClass{}, fmt.Errorf("hrun cannot sort keys of class %s; use one of %s", name, strings.Join(known, ", "))
}

// hashHex hashes the bytes that a key such as "0a 0d 09" spells.
func hashHex(key []byte) int32 {
	hash := int32(1)
	for rest := key; len(rest) > 0; rest = rest[min(3, len(rest)):] {
		var b [1]byte
		if _, err := hex.Decode(b[:], rest[:min(2, len(rest))]); err != nil {
			return hashBytes(1, key)
		}
		hash = hashBytes(hash, b[:])
	}
	return hash
}

func hashBoolean(key []byte) int32 {
	if string(key) == "true" {
		return 0
	}
	return 1
}

func hashInteger(key []byte) int32 {
	n, err := strconv.ParseInt(string(key), 10, 64)
	if err != nil {
		return hashBytes(1, key)
	}
	return int32(n)
}

func hashFloat(key []byte) int32 {
	f, err := strconv.ParseFloat(string(key), 32)
	if err != nil {
		return hashBytes(1, key)
	}
	return int32(math.Float32bits(float32(f)))
}

func hashDouble(key []byte) int32 {
	f, err := strconv.ParseFloat(string(key), 64)
	switch {
	case err != nil:
		return hashBytes(1, key)
	case math.IsNaN(f):
		return 0 // Java's NaN has other low bits than Go's
	}
	return int32(math.Float64bits(f))
}

// malformed starts the sort key of text that is not of its class.
const malformed = 0xff

func integerKey(dst, key []byte) []byte {
	if _, err := strconv.ParseInt(string(key), 10, 64); err != nil {
		return appendText(append(dst, malformed), key)
	}
	if key[0] == '+' {
		key = key[1:]
	}
	return appendNumber(dst, key)
}

func floatKey(dst, key []byte) []byte {
	f, err := strconv.ParseFloat(string(key), 64)
	if err != nil {
		return append(append(dst, malformed), key...)
	}
	bits := math.Float64bits(f)
	if math.Signbit(f) {
		bits = ^bits
	} else {
		bits |= 1 << 63
	}
	return binary.BigEndian.AppendUint64(append(dst, 0), bits)
}
