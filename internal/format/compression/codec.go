// Package compression reads and writes the streams of Hadoop's compression codecs.
package compression

import (
	"bytes"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dsnet/compress/bzip2"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
)

const classPackage = "org.apache.hadoop.io.compress."

// leastBuffer is what a decoder may always allocate, so that a low record limit does not refuse ordinary files.
const leastBuffer = 16 << 20

// A Source is compressed input. Decoders take from it no more than they need.
type Source interface {
	io.Reader
	io.ByteScanner
}

// A Decoder reads the joined streams of the Source given to Reset. Data that ends early is an error.
type Decoder interface {
	io.Reader
	Reset(src Source) error
}

// An Encoder writes one stream to the writer given to Reset. Close ends the stream and leaves that writer open.
type Encoder interface {
	io.WriteCloser
	Reset(w io.Writer)
}

// A Codec is one kind of compression.
type Codec struct {
	Name       string
	classes    []string
	extensions []string
	magics     []string
	decoder    func(limit int) Decoder
	NewEncoder func() Encoder
}

var (
	gzipCodec = &Codec{
		Name: "gzip", classes: []string{"GzipCodec"}, extensions: []string{".gz", ".bgz", ".gzip"},
		magics:     []string{"\x1f\x8b\x08"},
		decoder:    func(int) Decoder { return &gzipDecoder{} },
		NewEncoder: func() Encoder { return gzip.NewWriter(nil) },
	}
	// Deflate is the default, as in Hadoop.
	Deflate = &Codec{
		Name: "deflate", classes: []string{"DefaultCodec", "DeflateCodec"}, extensions: []string{".deflate"},
		magics:     []string{"\x78\x01", "\x78\x9c", "\x78\xda"},
		decoder:    func(int) Decoder { return &zlibDecoder{} },
		NewEncoder: func() Encoder { return zlib.NewWriter(nil) },
	}
	bzip2Codec = &Codec{
		Name: "bzip2", classes: []string{"BZip2Codec"}, extensions: []string{".bz2"},
		magics:     bzip2Magics(),
		decoder:    func(int) Decoder { return &bzip2Decoder{} },
		NewEncoder: func() Encoder { return bzip2Encoder{must(bzip2.NewWriter(nil, &bzip2.WriterConfig{Level: 9}))} },
	}
	zstdCodec = &Codec{
		Name: "zstd", classes: []string{"ZStandardCodec"}, extensions: []string{".zst", ".zstd"},
		magics:  []string{"\x28\xb5\x2f\xfd", "\x50\x2a\x4d\x18"},
		decoder: newZstdDecoder,
		NewEncoder: func() Encoder {
			return must(zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithZeroFrames(true)))
		},
	}
	snappyCodec = &Codec{
		Name: "snappy", classes: []string{"SnappyCodec"}, extensions: []string{".snappy"},
		decoder:    func(limit int) Decoder { return &blockDecoder{limit: limit, expand: expandSnappy} },
		NewEncoder: func() Encoder { return &blockEncoder{shrink: shrinkSnappy} },
	}
	lz4Codec = &Codec{
		Name: "lz4", classes: []string{"Lz4Codec"}, extensions: []string{".lz4"},
		magics:     []string{lz4FrameMagic, lz4LegacyMagic},
		decoder:    newLZ4Decoder,
		NewEncoder: func() Encoder { return &blockEncoder{shrink: newShrinkLZ4()} },
	}

	codecs = []*Codec{gzipCodec, Deflate, bzip2Codec, zstdCodec, snappyCodec, lz4Codec}
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Class is the codec's name in Hadoop.
func (c *Codec) Class() string { return classPackage + c.classes[0] }

// Extension is the usual end of a file's name, with its dot.
func (c *Codec) Extension() string { return c.extensions[0] }

// NewDecoder returns a decoder that refuses data for which it would need a buffer of more than limit bytes.
func (c *Codec) NewDecoder(limit int) Decoder { return c.decoder(max(limit, leastBuffer)) }

// ByName finds a codec by its short name, its extension or its Hadoop class.
func ByName(name string) (*Codec, error) {
	short := strings.ToLower(strings.TrimPrefix(name, classPackage))
	var names []string
	for _, c := range codecs {
		isClass := func(class string) bool { return strings.EqualFold(class, short) }
		if short == c.Name || slices.ContainsFunc(c.classes, isClass) || slices.Contains(c.extensions, "."+short) {
			return c, nil
		}
		names = append(names, c.Name)
	}
	return nil, fmt.Errorf("hrun has no codec %q; it has %s", name, strings.Join(names, ", "))
}

// ByExtension returns the codec that a file's name stands for, or nil.
func ByExtension(path string) *Codec {
	extension := strings.ToLower(filepath.Ext(path))
	for _, c := range codecs {
		if slices.Contains(c.extensions, extension) {
			return c
		}
	}
	return nil
}

// ByContent returns the codec whose streams start like head, or nil. Hadoop's Snappy and LZ4 files have no such mark.
func ByContent(head []byte) *Codec {
	for _, c := range codecs {
		if slices.ContainsFunc(c.magics, func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }) {
			return c
		}
	}
	return nil
}

// bzip2Magics includes the mark after the level, because "BZh9" alone could start a line of text.
func bzip2Magics() []string {
	var magics []string
	for _, level := range "123456789" {
		magics = append(magics, "BZh"+string(level)+"1AY&SY", "BZh"+string(level)+"\x17\x72\x45\x38\x50\x90")
	}
	return magics
}
