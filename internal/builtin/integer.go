package builtin

import (
	"fmt"
	"math/big"
	"strconv"
)

// maxDigits keeps a run of digits that is no number from taking minutes to convert.
const maxDigits = 1000

const (
	errNoValue    valueError = "it has no value; print the key, a tab and a number"
	errNotInteger valueError = "its value is not a whole number"
)

// A total is a sum of integers that cannot overflow, so the order of adding never matters.
type total struct {
	small int64
	large *big.Int // what did not fit; the sum is large + small
}

func (t *total) add(text []byte) error {
	n, ok := parseShort(text)
	if sum := t.small + n; ok && (sum >= t.small) == (n >= 0) {
		t.small = sum
		return nil
	}
	switch {
	case len(text) == 0:
		return errNoValue
	case len(text) > maxDigits:
		return valueError(fmt.Sprintf("its value is longer than the limit of %d digits", maxDigits))
	}
	large, ok := new(big.Int).SetString(string(text), 10)
	if !ok {
		return errNotInteger
	}
	if t.large != nil {
		large.Add(large, t.large)
	}
	t.large = large
	return nil
}

func (t *total) appendTo(text []byte) []byte {
	if t.large == nil {
		return strconv.AppendInt(text, t.small, 10)
	}
	return new(big.Int).Add(t.large, big.NewInt(t.small)).Append(text, 10)
}

// addIntegers overwrites sum, which is empty at first, with sum + value.
func addIntegers(sum, value []byte) ([]byte, error) {
	var t total
	err := t.add(value)
	if err == nil && len(sum) > 0 {
		err = t.add(sum)
	}
	if err != nil {
		return nil, err
	}
	return t.appendTo(sum[:0]), nil
}

// parseShort reads the integers that are sure to fit in 64 bits.
func parseShort(text []byte) (int64, bool) {
	sign := int64(1)
	if len(text) > 0 && text[0] == '-' {
		sign, text = -1, text[1:]
	}
	if len(text) == 0 || len(text) > 18 {
		return 0, false
	}
	var n int64
	for _, c := range text {
		if c-'0' > 9 {
			return 0, false
		}
		n = n*10 + int64(c-'0')
	}
	return sign * n, true
}
