package builtin

import (
	"bytes"
	"cmp"
	"strconv"

	"github.com/hrun/hrun/internal/record"
)

type longSum struct {
	emit  emitter
	total total
	text  []byte
}

func (s *longSum) add(value []byte) error { return s.total.add(value) }

func (s *longSum) report() error {
	s.text, s.total = s.total.appendTo(s.text[:0]), total{}
	return s.emit(s.text)
}

type doubleSum struct {
	emit emitter
	sum  float64
	text []byte
}

func (s *doubleSum) add(value []byte) error {
	// Java allows blanks around a double, though not around a long.
	n, ok := record.ParseFloat(bytes.TrimSpace(value), 64)
	if !ok {
		return valueError("its value is not a number that a double can hold")
	}
	s.sum += n
	return nil
}

func (s *doubleSum) report() error {
	s.text, s.sum = record.AppendFloat(s.text[:0], s.sum, 64), 0
	return s.emit(s.text)
}

// An extreme's sign is +1 for the largest value and -1 for the smallest.
type longExtreme struct {
	emit emitter
	sign int
	seen bool
	best int64
	text []byte
}

func (e *longExtreme) add(value []byte) error {
	n, err := strconv.ParseInt(string(value), 10, 64)
	if err != nil {
		return errNotInteger + " of at most 64 bits"
	}
	if !e.seen || cmp.Compare(n, e.best) == e.sign {
		e.best, e.seen = n, true
	}
	return nil
}

func (e *longExtreme) report() error {
	e.text, e.seen = strconv.AppendInt(e.text[:0], e.best, 10), false
	return e.emit(e.text)
}

type stringExtreme struct {
	emit emitter
	sign int
	seen bool
	best []byte
}

func (e *stringExtreme) add(value []byte) error {
	if !e.seen || compareUTF16(value, e.best) == e.sign {
		e.best, e.seen = append(e.best[:0], value...), true
	}
	return nil
}

func (e *stringExtreme) report() error {
	e.seen = false
	return e.emit(e.best)
}

// compareUTF16 orders UTF-8 text as Java orders strings. That is byte order, except that U+E000 to
// U+FFFF, whose first bytes are 0xEE and 0xEF, come after the characters that need surrogates.
func compareUTF16(a, b []byte) int {
	rank := func(c byte) int {
		if c == 0xEE || c == 0xEF {
			return int(c) + 0x100
		}
		return int(c)
	}
	for i := range min(len(a), len(b)) {
		if a[i] != b[i] {
			return cmp.Compare(rank(a[i]), rank(b[i]))
		}
	}
	return cmp.Compare(len(a), len(b))
}
