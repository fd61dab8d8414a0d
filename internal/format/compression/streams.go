package compression

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/dsnet/compress/bzip2"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/hrun/hrun/internal/format/bunzip"
)

const (
	lz4FrameMagic  = "\x04\x22\x4d\x18"
	lz4LegacyMagic = "\x02\x21\x4c\x18"
)

// more returns io.EOF if src is used up.
func more(src Source) error {
	if _, err := src.ReadByte(); err != nil {
		return err
	}
	return src.UnreadByte()
}

// unexpected is for places where the data must not end.
func unexpected(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

type gzipDecoder struct{ gzip.Reader }

func (d *gzipDecoder) Reset(src Source) error { return unexpected(d.Reader.Reset(src)) }

// A zlibDecoder goes on to the next stream where package zlib stops.
type zlibDecoder struct {
	src    Source
	stream io.ReadCloser
}

func (d *zlibDecoder) Reset(src Source) (err error) {
	d.src = src
	if d.stream == nil {
		d.stream, err = zlib.NewReader(src)
		return unexpected(err)
	}
	return unexpected(d.stream.(zlib.Resetter).Reset(src, nil))
}

func (d *zlibDecoder) Read(p []byte) (int, error) {
	for {
		n, err := d.stream.Read(p)
		if errors.Is(err, io.EOF) {
			if err = more(d.src); err == nil {
				err = d.Reset(d.src)
			}
		}
		if n > 0 || err != nil || len(p) == 0 {
			return n, err
		}
	}
}

type bzip2Decoder struct{ bunzip.Reader }

func (d *bzip2Decoder) Reset(src Source) error { return d.Reader.Reset(src) }

type bzip2Encoder struct{ *bzip2.Writer }

func (e bzip2Encoder) Reset(w io.Writer) { _ = e.Writer.Reset(w) } // it never fails

// A zstdDecoder with a concurrency of one starts no goroutines, so it needs no Close.
type zstdDecoder struct{ *zstd.Decoder }

func newZstdDecoder(limit int) Decoder {
	return zstdDecoder{must(zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(uint64(limit))))}
}

func (d zstdDecoder) Reset(src Source) error {
	if err := more(src); err != nil {
		return unexpected(err)
	}
	return d.Decoder.Reset(src)
}

func (d zstdDecoder) Read(p []byte) (int, error) {
	n, err := d.Decoder.Read(p)
	if errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		err = fmt.Errorf("%w; if it was made with zstd --long, compress it again without", err)
	}
	return n, err
}

// An lz4Decoder reads both Hadoop's blocks and the frames of the lz4 tool, which share an extension.
type lz4Decoder struct {
	io.Reader
	blocks blockDecoder
}

func newLZ4Decoder(limit int) Decoder {
	return &lz4Decoder{blocks: blockDecoder{limit: limit, expand: expandLZ4}}
}

func (d *lz4Decoder) Reset(src Source) error {
	magic := make([]byte, len(lz4FrameMagic))
	if _, err := io.ReadFull(src, magic); err != nil {
		return unexpected(err)
	}
	whole := io.MultiReader(bytes.NewReader(magic), src)
	if string(magic) == lz4FrameMagic || string(magic) == lz4LegacyMagic {
		d.Reader = lz4.NewReader(whole)
		return nil
	}
	d.blocks.start(whole)
	d.Reader = &d.blocks
	return nil
}
