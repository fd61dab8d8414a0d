package sequencefile

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/hrun/hrun/internal/record"
)

const ioPackage = "org.apache.hadoop.io."

// A Class converts between a Writable's serialized bytes and the text that Hadoop prints for it.
// Both directions append to dst, and say whether their input was of the class.
type Class struct {
	Name   string
	decode func(dst, data []byte) ([]byte, bool)
	encode func(dst, text []byte) ([]byte, bool)
	binary bool
}

// The classes that callers name.
var (
	Text       = &Class{Name: ioPackage + "Text", decode: decodeText, encode: encodeText}
	Bytes      = &Class{ioPackage + "BytesWritable", decodeHex, encodeHex, true}
	TypedBytes = &Class{"org.apache.hadoop.typedbytes.TypedBytesWritable", decodeHex, encodeHex, true}
)

var classes = []*Class{
	Text, Bytes, TypedBytes,
	{Name: ioPackage + "NullWritable", decode: decodeNull, encode: encodeNull},
	{Name: ioPackage + "BooleanWritable", decode: decodeBoolean, encode: encodeBoolean},
	integer("ByteWritable", 1), integer("ShortWritable", 2), integer("IntWritable", 4), integer("LongWritable", 8),
	variable("VIntWritable", 32), variable("VLongWritable", 64),
	float("FloatWritable", 32), float("DoubleWritable", 64),
}

// ClassByName finds a class, with or without its package.
func ClassByName(name string) (*Class, error) {
	var known []string
	for _, c := range classes {
		if name == c.Name || name == c.shortName() {
			return c, nil
		}
		known = append(known, c.shortName())
	}
	return nil, fmt.Errorf("hrun does not know the class %.200q; it knows %s", name, strings.Join(known, ", "))
}

func (c *Class) shortName() string { return c.Name[strings.LastIndexByte(c.Name, '.')+1:] }

// Raw returns the class with the bytes themselves in place of their hexadecimal text, if it holds bytes.
func (c *Class) Raw() *Class {
	if !c.binary {
		return c
	}
	return &Class{c.Name, decodeRaw, encodeRaw, true}
}

func decodeText(dst, data []byte) ([]byte, bool) {
	length, size := vlong(data)
	return append(dst, data[size:]...), size > 0 && length == int64(len(data)-size)
}

func encodeText(dst, text []byte) ([]byte, bool) {
	return append(appendVLong(dst, int64(len(text))), text...), true
}

func isSized(data []byte) bool {
	return len(data) >= 4 && int(binary.BigEndian.Uint32(data)) == len(data)-4
}

func decodeRaw(dst, data []byte) ([]byte, bool) {
	if !isSized(data) {
		return dst, false
	}
	return append(dst, data[4:]...), true
}

func encodeRaw(dst, text []byte) ([]byte, bool) {
	return append(binary.BigEndian.AppendUint32(dst, uint32(len(text))), text...), true
}

func decodeHex(dst, data []byte) ([]byte, bool) {
	for i := 4; i < len(data); i++ {
		if i > 4 {
			dst = append(dst, ' ')
		}
		dst = hex.AppendEncode(dst, data[i:i+1])
	}
	return dst, isSized(data)
}

func encodeHex(dst, text []byte) ([]byte, bool) {
	start := len(dst)
	dst = append(dst, 0, 0, 0, 0)
	for digits := range bytes.FieldsSeq(text) {
		var err error
		if dst, err = hex.AppendDecode(dst, digits); err != nil {
			return dst, false
		}
	}
	binary.BigEndian.PutUint32(dst[start:], uint32(len(dst)-start-4))
	return dst, true
}

const null = "(null)"

func decodeNull(dst, data []byte) ([]byte, bool) { return append(dst, null...), len(data) == 0 }
func encodeNull(dst, text []byte) ([]byte, bool) { return dst, len(text) == 0 || string(text) == null }

func decodeBoolean(dst, data []byte) ([]byte, bool) {
	return strconv.AppendBool(dst, string(data) != "\x00"), len(data) == 1
}

func encodeBoolean(dst, text []byte) ([]byte, bool) {
	if string(text) == "true" {
		return append(dst, 1), true
	}
	return append(dst, 0), string(text) == "false"
}

func integer(name string, size int) *Class {
	return &Class{
		Name: ioPackage + name,
		decode: func(dst, data []byte) ([]byte, bool) {
			unused := 64 - 8*size
			return strconv.AppendInt(dst, int64(bigEndian(data))<<unused>>unused, 10), len(data) == size
		},
		encode: func(dst, text []byte) ([]byte, bool) {
			n, err := strconv.ParseInt(string(text), 10, 8*size)
			return appendBigEndian(dst, uint64(n), size), err == nil
		},
	}
}

func variable(name string, bits int) *Class {
	return &Class{
		Name: ioPackage + name,
		decode: func(dst, data []byte) ([]byte, bool) {
			n, size := vlong(data)
			return strconv.AppendInt(dst, n, 10), size > 0 && size == len(data) && n == n<<(64-bits)>>(64-bits)
		},
		encode: func(dst, text []byte) ([]byte, bool) {
			n, err := strconv.ParseInt(string(text), 10, bits)
			return appendVLong(dst, n), err == nil
		},
	}
}

func float(name string, bits int) *Class {
	return &Class{
		Name: ioPackage + name,
		decode: func(dst, data []byte) ([]byte, bool) {
			n := math.Float64frombits(bigEndian(data))
			if bits == 32 {
				n = float64(math.Float32frombits(uint32(bigEndian(data))))
			}
			return record.AppendFloat(dst, n, bits), len(data) == bits/8
		},
		encode: func(dst, text []byte) ([]byte, bool) {
			n, ok := record.ParseFloat(text, bits)
			if math.IsNaN(n) {
				n = math.Float64frombits(0x7ff8 << 48) // Java's
			}
			if bits == 32 {
				return binary.BigEndian.AppendUint32(dst, math.Float32bits(float32(n))), ok
			}
			return binary.BigEndian.AppendUint64(dst, math.Float64bits(n)), ok
		},
	}
}
