package format

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/hrun/hrun/internal/format/compression"
)

// headSize is how much of a file is looked at to tell what it is.
const headSize = 512

const listInstead = "; export it as text, or let the mapper open it, from a list of paths with --input-format nline"

// A tar archive has its mark after the name and attributes of its first member.
const tarMagicOffset = 257

// foreign are the marks of files that would be misread as text.
var foreign = []struct{ magic, complaint string }{
	{"\xff\xfe\x00\x00", "it is UTF-32 text; convert it with iconv -f UTF-32 -t UTF-8"},
	{"\x00\x00\xfe\xff", "it is UTF-32 text; convert it with iconv -f UTF-32 -t UTF-8"},
	{"\xff\xfe", "it is UTF-16 text; convert it with iconv -f UTF-16 -t UTF-8"},
	{"\xfe\xff", "it is UTF-16 text; convert it with iconv -f UTF-16 -t UTF-8"},
	{"SEQ\x06", "it is a SequenceFile; read it with --input-format sequencefile"},
	{"SEQ\x05", "it is a SequenceFile; read it with --input-format sequencefile"},
	{"\xfd7zXZ\x00", "it is compressed with xz, which hrun does not read; unpack it, or use gzip or zstd"},
	{"PK\x03\x04", "it is a zip archive or a spreadsheet; unpack it, or save it as text"},
	{"\x89HDF\r\n\x1a\n", "it is an HDF5 file" + listInstead},
	{"PAR1\x15", "it is a Parquet file" + listInstead},
	{"Obj\x01", "it is an Avro file" + listInstead},
	{"\xff\x06\x00\x00sNaPpY", "it has Snappy's own framing, not Hadoop's; unpack it, or use gzip or zstd"},
}

// checkText refuses data that starts like something other than lines of text.
func (s *inputSettings) checkText(head []byte) error {
	head = head[:min(len(head), headSize)]
	for _, kind := range foreign {
		if bytes.HasPrefix(head, []byte(kind.magic)) {
			return errors.New(kind.complaint)
		}
	}
	if codec := compression.ByContent(head); codec != nil {
		return fmt.Errorf("it holds %s data that its name does not announce; unpack it, or end its name in %s",
			codec.Name, codec.Extension())
	}
	if bytes.Contains(s.delimiter, []byte{0}) {
		return nil // the other signs rest on NULs
	}
	if order := utf16Order(head); order != "" {
		return fmt.Errorf("it is UTF-16 text; convert it with iconv -f UTF-16%s -t UTF-8", order)
	}
	if compression.StartsWithBlock(head) {
		return errors.New("it seems to hold Hadoop's Snappy or LZ4 data; end its name in .snappy or .lz4")
	}
	if len(head) == headSize && head[tarMagicOffset-1] == 0 && bytes.HasPrefix(head[tarMagicOffset:], []byte("ustar")) {
		return errors.New("it is a tar archive; unpack it")
	}
	return nil
}

// utf16Order recognises UTF-16 without a byte order mark, in which every other byte of mostly Latin text is NUL.
func utf16Order(head []byte) string {
	const leastCharacters = 4
	characters := len(head) / 2
	var nuls [2]int
	for i, b := range head[:2*characters] {
		if b == 0 {
			nuls[i%2]++
		}
	}
	switch {
	case characters < leastCharacters:
	case nuls[1] > characters/2 && nuls[0] <= characters/16:
		return "LE"
	case nuls[0] > characters/2 && nuls[1] <= characters/16:
		return "BE"
	}
	return ""
}
