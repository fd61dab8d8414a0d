package shuffle

import (
	"os"
	"unsafe"

	"github.com/pierrec/lz4/v4"

	"github.com/hrun/hrun/internal/record"
)

// maxOpenFiles is how many files a merge keeps open. It opens the others for each read, which
// costs far less than another pass over the data.
const maxOpenFiles = 8

// openFiles reads files by their paths.
type openFiles map[string]*os.File

func (files openFiles) readAt(path string, buf []byte, offset int64) error {
	file := files[path]
	if file == nil {
		var err error
		if file, err = os.Open(path); err != nil {
			return err
		}
		if len(files) < maxOpenFiles {
			files[path] = file
		} else {
			defer file.Close()
		}
	}
	return readAt(file, buf, offset)
}

func (files openFiles) close() {
	for _, file := range files {
		file.Close()
	}
	clear(files)
}

// A cursor reads the items of one segment, and gives none from a block that it has not checked.
type cursor struct {
	item
	sortKey []byte
	block   []byte // the items after this one
	done    bool

	segment  Segment
	consumed int64  // bytes of the segment before window
	window   []byte // read into buf, and not yet checked
	buf      []byte
	unpacked []byte
}

// decode takes the next item from the block, and says whether it is known to have the key of the one before.
func (c *cursor) decode() (sameKey bool, err error) {
	var code, valueLength uint64
	rest := c.block
	if len(rest) >= 2 && rest[0]|rest[1] < 0x80 {
		code, valueLength, rest = uint64(rest[0]), uint64(rest[1]), rest[2:]
	} else {
		code, rest = uvarint(rest)
		valueLength, rest = uvarint(rest)
	}
	if code >= newKeyCode {
		keyLength := (code - newKeyCode) / 2
		if keyLength > uint64(len(rest)) {
			return false, errDamaged
		}
		c.key, rest = rest[:keyLength], rest[keyLength:]
	}
	if rest == nil || code < sameKeyCode || valueLength > uint64(len(rest)) {
		return false, errDamaged
	}
	c.value, rest, c.form, c.count = rest[:valueLength], rest[valueLength:], record.Form(code&1), 1
	if len(rest) > 0 && rest[0] == repeatCode {
		var repeats uint64
		if repeats, rest = uvarint(rest[1:]); rest == nil {
			return false, errDamaged
		}
		c.count += repeats
	}
	c.block = rest
	prefetch(unsafe.Pointer(unsafe.SliceData(rest)), cacheLine)
	return code < newKeyCode, nil
}

// nextBlock reads and checks a block, and returns its size in the file.
func (c *cursor) nextBlock(files openFiles) (int, error) {
	if err := c.fill(files, headerSize); err != nil {
		return 0, err
	}
	size, err := blockSize(c.window, min(int64(len(c.buf)), c.segment.Length-c.consumed))
	if err == nil {
		err = c.fill(files, size)
	}
	if err != nil {
		return 0, err
	}
	label, body, err := unseal(c.window[:size], c.segment.Origin+c.consumed)
	if err != nil || label == indexLabel {
		return 0, errDamaged
	}
	if label&packedBit != 0 {
		length, err := lz4.UncompressBlock(body, c.unpacked)
		if err != nil {
			return 0, errDamaged
		}
		body = c.unpacked[:length]
	}
	c.block, c.partition = body, int(label&^packedBit)
	c.window, c.consumed = c.window[size:], c.consumed+int64(size)
	return size, nil
}

// fill reads as much as buf and the segment allow, if the window is shorter than size.
func (c *cursor) fill(files openFiles, size int) error {
	if len(c.window) >= size {
		return nil
	}
	kept := copy(c.buf, c.window)
	c.window = c.buf[:min(int64(len(c.buf)), c.segment.Length-c.consumed)]
	return files.readAt(c.segment.Path, c.window[kept:], c.segment.Offset+c.consumed+int64(kept))
}
