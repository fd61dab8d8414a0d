package builtin

import (
	"context"

	"github.com/hrun/hrun/internal/format"
	"github.com/hrun/hrun/internal/program"
	"github.com/hrun/hrun/internal/record"
	"github.com/hrun/hrun/internal/shuffle"
)

// isBlank marks the bytes at which Java's StringTokenizer splits.
var isBlank = [256]bool{' ': true, '\t': true, '\n': true, '\r': true, '\f': true}

// wordBatch is how many words go to the shuffle in one call.
const wordBatch = 256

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
	batch [wordBatch][]byte
}

func (t *tokenizer) count(text []byte) error {
	words := t.batch[:0]
	for i := 0; i < len(text); i++ {
		if isBlank[text[i]] {
			continue
		}
		start := i
		for i < len(text) && !isBlank[text[i]] {
			i++
		}
		if words = append(words, text[start:i]); len(words) == wordBatch {
			if err := t.out.Tally(words); err != nil {
				return err
			}
			words = words[:0]
		}
	}
	return t.out.Tally(words)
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
