package builtin

import (
	"context"
	"strconv"

	"github.com/hrun/hrun/internal/program"
	"github.com/hrun/hrun/internal/record"
)

func newIdentity(req request) (Builtin, error) {
	if req.role == program.Mapper && req.byClass() {
		return Builtin{Run: copyPairs(true, false)}, nil
	}
	return Builtin{Run: passThrough, Identity: true}, nil
}

func newInverse(req request) (Builtin, error) {
	return Builtin{Run: copyPairs(req.byClass(), true)}, nil
}

// passThrough keeps every byte. A line's key ends at its first tab.
func passThrough(_ context.Context, _ program.Task, in record.Reader, out record.Writer) error {
	var cut record.Record
	return each(in, func(r *record.Record) error {
		if r.Form == record.Line {
			cut = cutAtTab(r.Value)
			r = &cut
		}
		return out.Write(r)
	})
}

// copyPairs writes every record as a Pair. With byOffset a line's key is its offset, as in Hadoop.
func copyPairs(byOffset, swap bool) program.Func {
	return func(_ context.Context, _ program.Task, in record.Reader, out record.Writer) error {
		var pair record.Record
		var offset []byte
		return each(in, func(r *record.Record) error {
			switch {
			case r.Form != record.Line:
				pair = *r
			case byOffset:
				offset = strconv.AppendInt(offset[:0], r.Offset, 10)
				pair = record.Record{Key: offset, Value: r.Value}
			default:
				pair = cutAtTab(r.Value)
			}
			if swap {
				pair.Key, pair.Value = pair.Value, pair.Key
			}
			pair.Form = record.Pair
			return out.Write(&pair)
		})
	}
}
