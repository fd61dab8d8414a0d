package builtin

import (
	"context"
	"encoding/binary"
	"math/bits"

	"github.com/hrun/hrun/internal/format"
	"github.com/hrun/hrun/internal/program"
	"github.com/hrun/hrun/internal/record"
	"github.com/hrun/hrun/internal/shuffle"
)

// isBlank marks the bytes at which Java's StringTokenizer splits.
var isBlank = [256]bool{' ': true, '\t': true, '\n': true, '\r': true, '\f': true}

const (
	// wordBatch is about how many words go to the shuffle in one call.
	wordBatch = 256
	// window is how many bytes are searched for blanks at once: one for each bit of a mask.
	window = 64
)

func newTokenCount(req request) (Builtin, error) {
	return Builtin{Run: func(_ context.Context, _ program.Task, in record.Reader, out record.Writer) error {
		in = req.input(in)
		words := tokenizer{out: tallier(out)}
		blocks, ok := lineBlocks(in)
		if !ok {
			return each(in, func(r *record.Record) error { return words.count(r.Value) })
		}
		for {
			block, err := blocks.NextBlock()
			if err != nil {
				return ignoreEOF(err)
			}
			if err := words.count(block); err != nil {
				return err
			}
		}
	}}, nil
}

// lineBlocks finds the fast way through text input, which does not stop at each line.
func lineBlocks(in record.Reader) (format.LineBlocks, bool) {
	text, ok := in.(interface {
		Lines() (format.LineBlocks, bool)
	})
	if !ok {
		return nil, false
	}
	return text.Lines()
}

type tokenizer struct {
	out   shuffle.Tallier
	batch [wordBatch + window][]byte
}

// count looks at a window of bytes at a time, since a branch on each byte would be mispredicted twice a word.
func (t *tokenizer) count(text []byte) error {
	words, start := t.batch[:0], 0
	for base := 0; base < len(text); base += window {
		for low := lowBytes(text[base:]); low != 0; low &= low - 1 {
			if end := base + bits.TrailingZeros64(low); isBlank[text[end]] {
				if end > start {
					words = append(words, text[start:end])
				}
				start = end + 1
			}
		}
		if len(words) >= wordBatch {
			if err := t.out.Tally(words); err != nil {
				return err
			}
			words = words[:0]
		}
	}
	if start < len(text) {
		words = append(words, text[start:])
	}
	return t.out.Tally(words)
}

// lowBytes has a bit for each byte in the first window of text that is a space or below, and so may be blank.
func lowBytes(text []byte) (mask uint64) {
	const (
		each   = 0x0101010101010101
		gather = 0x0102040810204080 // a product with this has the bytes' lowest bits in its top byte
	)
	valid := uint64(1)<<min(len(text), window) - 1
	if len(text) < window {
		text = append(make([]byte, 0, window), text...)
	}
	bytes := (*[window]byte)(text[:window])
	for i := 0; i < window; i += 8 {
		eight := binary.LittleEndian.Uint64(bytes[i:])
		aboveSpace := (eight&(0x7f*each) + (0x7f-' ')*each | eight) >> 7
		mask = mask>>8 | (each&^aboveSpace*gather)&(0xff<<56)
	}
	return mask & valid
}

func tallier(out record.Writer) shuffle.Tallier {
	if direct, ok := out.(shuffle.Tallier); ok {
		return direct
	}
	return &ones{out: out, one: record.Record{Value: []byte("1")}}
}

// ones writes each key with the value 1.
type ones struct {
	out record.Writer
	one record.Record
}

func (o *ones) Tally(keys [][]byte) error {
	for _, key := range keys {
		o.one.Key = key
		if err := o.out.Write(&o.one); err != nil {
			return err
		}
	}
	return nil
}
