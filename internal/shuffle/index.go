package shuffle

import "encoding/binary"

const (
	pageSize = 2 << 10
	// Keys are indexed no closer than keySpacing times their length, nor than 1/offsetSpacing of their
	// offset. So the index stays small whatever the size of the keys or the file.
	keySpacing    = 64
	offsetSpacing = 8 << 10
)

// A mark says where a partition starts or, with a total order, which key a block starts with.
//
// The index is a list of marks between two blank ones for the start and end of the records. It is cut into
// pages, each of which repeats the first mark of the next. The root is the list of those first marks,
// with the offsets of their pages. So any two neighbours are found with two reads.
type mark struct {
	partition int
	offset    int64
	key       []byte
}

func (m mark) appendTo(dst []byte) []byte {
	dst = binary.AppendUvarint(dst, uint64(m.partition))
	dst = binary.AppendUvarint(dst, uint64(m.offset))
	return append(binary.AppendUvarint(dst, uint64(len(m.key))), m.key...)
}

// cutMark takes the first mark from a list. For a malformed one, rest is nil.
func cutMark(marks []byte) (first mark, rest []byte) {
	partition, rest := uvarint(marks)
	offset, rest := uvarint(rest)
	length, rest := uvarint(rest)
	if rest == nil || length > uint64(len(rest)) {
		return mark{}, nil
	}
	return mark{int(partition), int64(offset), rest[:length]}, rest[length:]
}

// searchMarks returns the offsets of the neighbours between which past turns true. It is taken to be
// false for the first mark and true for the last.
func searchMarks(marks []byte, past func(mark) bool) (before, after int64, err error) {
	previous, marks := cutMark(marks)
	for {
		var current mark
		if current, marks = cutMark(marks); marks == nil {
			return 0, 0, errDamaged
		}
		if len(marks) == 0 || past(current) {
			return previous.offset, current.offset, nil
		}
		previous = current
	}
}

type indexBuilder struct {
	byKey  bool
	marks  []byte
	latest mark
}

func newIndexBuilder(byKey bool) *indexBuilder {
	return &indexBuilder{byKey: byKey, marks: mark{}.appendTo(nil), latest: mark{partition: -1}}
}

// addBlock considers a block for a mark.
func (b *indexBuilder) addBlock(first *item, offset int64) {
	m := mark{partition: first.partition, offset: offset}
	wanted := m.partition != b.latest.partition
	if b.byKey {
		m.key = first.key
		wanted = offset-b.latest.offset > max(keySpacing*int64(len(m.key)), offset/offsetSpacing)
	}
	if wanted {
		b.marks, b.latest = m.appendTo(b.marks), mark{partition: m.partition, offset: offset}
	}
}

// write appends the pages and the root to the records in w, and returns the root's offset.
func (b *indexBuilder) write(w *writer) int64 {
	marks := mark{offset: w.offset()}.appendTo(b.marks)
	var root []byte
	for {
		first, rest := cutMark(marks)
		if len(rest) == 0 {
			break
		}
		first.offset = w.offset()
		root = first.appendTo(root)
		var last []byte // the marks from this page's last one on
		for last == nil || len(rest) > 0 && len(marks)-len(rest) < pageSize {
			last = rest
			_, rest = cutMark(rest)
		}
		w.addIndexBlock(marks[:len(marks)-len(rest)])
		marks = last
	}
	offset := w.offset()
	w.addIndexBlock(mark{offset: offset}.appendTo(root))
	return offset
}
