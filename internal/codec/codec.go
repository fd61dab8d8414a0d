// Package codec is the encoding of everything that hrun stores or sends. It is CBOR because paths and
// environments must keep their bytes, which JSON does not, and because fields can be added later.
package codec

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"

	"github.com/fxamacker/cbor/v2"
)

const frameHeaderSize = 8

var (
	// ErrBadFrame means that a frame is oversized or does not match its checksum.
	ErrBadFrame = errors.New("damaged or oversized frame")

	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	encoding   = must(cbor.EncOptions{Time: cbor.TimeRFC3339Nano}.EncMode())
	decoding   = must(cbor.DecOptions{
		UTF8: cbor.UTF8DecodeInvalid, MaxArrayElements: math.MaxInt32, MaxMapPairs: math.MaxInt32,
	}.DecMode())
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Marshal encodes v, which must be plain data.
func Marshal(v any) []byte { return must(encoding.Marshal(v)) }

// Unmarshal decodes data into v.
func Unmarshal(data []byte, v any) error { return decoding.Unmarshal(data, v) }

// AppendFrame appends v with its length and checksum.
func AppendFrame(dst []byte, v any) []byte {
	body := Marshal(v)
	dst = binary.BigEndian.AppendUint32(dst, uint32(len(body)))
	dst = binary.BigEndian.AppendUint32(dst, crc32.Checksum(body, castagnoli))
	return append(dst, body...)
}

// ReadFrame decodes one frame of at most limit bytes into v, and returns how many bytes it took.
// The error is io.EOF only between frames.
func ReadFrame(r io.Reader, limit int, v any) (int, error) {
	var header [frameHeaderSize]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return 0, err
	}
	size := int(binary.BigEndian.Uint32(header[:]))
	if size == 0 || size > limit {
		return 0, fmt.Errorf("%w: %d bytes, the limit is %d", ErrBadFrame, size, limit)
	}
	body := make([]byte, size)
	if _, err := io.ReadFull(r, body); errors.Is(err, io.EOF) {
		return 0, io.ErrUnexpectedEOF
	} else if err != nil {
		return 0, err
	}
	if crc32.Checksum(body, castagnoli) != binary.BigEndian.Uint32(header[4:]) {
		return 0, ErrBadFrame
	}
	return frameHeaderSize + size, Unmarshal(body, v)
}
