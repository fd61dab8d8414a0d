// Package sequencefile reads and writes version 6 of Hadoop's SequenceFile, with keys and values as text.
package sequencefile

import (
	"bufio"
	"errors"
	"fmt"
	"io"

	"github.com/hrun/hrun/internal/format/compression"
)

// Magic starts every SequenceFile.
const Magic = "SEQ\x06"

const (
	// escape stands in place of a record's length before a sync mark.
	escape   = "\xff\xff\xff\xff"
	syncSize = 16
	// maxName bounds the name of a class.
	maxName = 1 << 16
)

// A Format is what a file holds and how.
type Format struct {
	Key, Value *Class
	Codec      *compression.Codec // nil for none
	Blocks     bool               // many records are compressed together, and not each value alone
}

// A Header is the start of a file.
type Header struct {
	Format
	Mark   []byte // the escape and the sync mark, at which a reader can start
	Length int64
}

// ReadHeader reads the start of a file.
func ReadHeader(r io.Reader) (*Header, error) {
	in := &stream{in: bufio.NewReader(r)}
	switch magic := string(in.bytes(len(Magic))); {
	case in.err != nil || magic == Magic:
	case magic[:3] == Magic[:3] && magic[3] < '\t':
		return nil, fmt.Errorf("it is a SequenceFile of version %d, and hrun reads only version 6", magic[3])
	default:
		return nil, errors.New("it is not a SequenceFile; read text without --input-format sequencefile")
	}
	key, value := in.name(), in.name()
	compressed, blocks := in.fixed(1) != 0, in.fixed(1) != 0
	var codec string
	if compressed {
		codec = in.name()
	}
	for metadata := 2 * in.fixed(4); metadata > 0 && in.err == nil; metadata-- {
		in.skip(in.vlong())
	}
	h := &Header{Mark: append([]byte(escape), in.bytes(syncSize)...)}
	h.Length, h.Blocks = in.offset, blocks
	if blocks && !compressed {
		in.fail(errors.New("its header is damaged: it has blocks but no codec"))
	}
	var err error
	h.Key, err = ClassByName(key)
	in.fail(err)
	h.Value, err = ClassByName(value)
	in.fail(err)
	if compressed {
		h.Codec, err = compression.ByName(codec)
		in.fail(err)
	}
	return h, in.err
}

func (f Format) appendHeader(dst, sync []byte) []byte {
	dst, _ = encodeText(append(dst, Magic...), []byte(f.Key.Name))
	dst, _ = encodeText(dst, []byte(f.Value.Name))
	switch {
	case f.Codec == nil:
		dst = append(dst, 0, 0)
	case f.Blocks:
		dst, _ = encodeText(append(dst, 1, 1), []byte(f.Codec.Class()))
	default:
		dst, _ = encodeText(append(dst, 1, 0), []byte(f.Codec.Class()))
	}
	const noMetadata = "\x00\x00\x00\x00"
	return append(append(dst, noMetadata...), sync...)
}
