package order

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/hrun/hrun/internal/job"
)

// keyFields are the parts of a key that options such as "-k1,1 -k2,2nr" select.
type keyFields struct {
	separator []byte
	ranges    []keyRange
}

// A keyRange is one -k option. Fields and bytes count from 1. A lastField of 0 is the end of the key,
// and a lastByte of 0 the end of the field.
type keyRange struct {
	firstField, firstByte, lastField, lastByte int
	numeric, reverse                           bool
}

var rangeSyntax = regexp.MustCompile(`^(\d{1,9})(?:\.(\d{1,9}))?([nr]*)(?:,(\d{1,9})(?:\.(\d{1,9}))?([nr]*))?$`)

const optionsHint = "write options such as -k2,2 or -k1,1 -k2.3,2.5nr"

// CheckOptions refuses key-field options that are malformed, or that Hadoop would ignore without a word.
func CheckOptions(options string) error {
	ranges, ignored, err := parseOptions(options)
	switch {
	case err != nil:
		return err
	case len(ignored) > 0:
		return fmt.Errorf("%q is not -k, -n, -r or -nr; %s", ignored[0], optionsHint)
	case strings.TrimSpace(options) == "":
		return errors.New("no fields are named; " + optionsHint)
	}
	for _, r := range ranges {
		if r.firstField == 0 || r.firstByte == 0 || r.lastField != 0 && r.lastField < r.firstField {
			return fmt.Errorf("fields and bytes count from 1, and a range cannot end before it starts; %s", optionsHint)
		}
	}
	return nil
}

// TabFieldsNeeded is how many tab-separated fields a key must have for the options to see all that they name.
func TabFieldsNeeded(p job.Properties) int {
	if p.Read().String(propSeparator, "\t") != "\t" {
		return 1
	}
	needed := 1
	ranges, _, _ := parseOptions(p[job.PropComparatorOptions] + " " + p[job.PropPartitionOptions]) // New reports errors
	for _, r := range ranges {
		if r.lastField == 0 && r.firstField > 1 {
			return math.MaxInt32
		}
		needed = max(needed, r.lastField)
	}
	return needed
}

func readFields(r *job.PropertyReader, property, options string) (keyFields, error) {
	ranges, _, err := parseOptions(options)
	if err != nil {
		return keyFields{}, fmt.Errorf("property %s: %w", property, err)
	}
	return keyFields{[]byte(r.String(propSeparator, "\t")), ranges}, nil
}

func parseOptions(options string) (ranges []keyRange, ignored []string, err error) {
	whole := keyRange{firstField: 1, firstByte: 1}
	for words := strings.Fields(options); len(words) > 0; words = words[1:] {
		word := words[0]
		if word == "-k" && len(words) > 1 {
			word, words = word+words[1], words[1:]
		}
		switch {
		case word == "-n", word == "-r", word == "-nr":
			whole.setFlags(word)
		case strings.HasPrefix(word, "-k") && word != "-k":
			r, err := parseRange(word)
			if err != nil {
				return nil, nil, err
			}
			ranges = append(ranges, r)
		default:
			ignored = append(ignored, word)
		}
	}
	for i, r := range ranges {
		if !r.numeric && !r.reverse {
			ranges[i].numeric, ranges[i].reverse = whole.numeric, whole.reverse
		}
	}
	if len(ranges) == 0 && options != "" {
		ranges = append(ranges, whole)
	}
	return ranges, ignored, nil
}

func parseRange(option string) (keyRange, error) {
	match := rangeSyntax.FindStringSubmatch(strings.TrimPrefix(option, "-k"))
	if match == nil {
		return keyRange{}, fmt.Errorf("%q is not -kFIELD[.BYTE][nr][,FIELD[.BYTE][nr]]; %s", option, optionsHint)
	}
	number := func(digits string) int {
		n, _ := strconv.Atoi(digits) // absent is 0
		return n
	}
	r := keyRange{
		firstField: number(match[1]), firstByte: number(cmp.Or(match[2], "1")),
		lastField: number(match[4]), lastByte: number(match[5]),
	}
	r.setFlags(match[3] + match[6])
	return r, nil
}

func (r *keyRange) setFlags(flags string) {
	r.numeric = r.numeric || strings.Contains(flags, "n")
	r.reverse = r.reverse || strings.Contains(flags, "r")
}

// field returns the bounds of the nth field. One that is missing is empty, at the end of the key.
func (f keyFields) field(key []byte, n int) (start, end int) {
	for ; ; n-- {
		length := bytes.Index(key[start:], f.separator)
		switch {
		case length < 0 && n > 1:
			return len(key), len(key)
		case length < 0:
			return start, len(key)
		case n <= 1:
			return start, start + length
		}
		start += length + len(f.separator)
	}
}

// cut returns the bytes of a range, which may run past the end of their field. The length is negative
// if the range starts after its end; Hadoop sorts by that too.
func (f keyFields) cut(key []byte, r keyRange) (text []byte, length int) {
	start, end := f.field(key, r.firstField)
	from, to := start+r.firstByte-1, len(key)
	if r.lastField != 0 {
		if r.lastField != r.firstField {
			start, end = f.field(key, r.lastField)
		}
		to = end
		if r.lastByte != 0 {
			to = min(start+r.lastByte, len(key))
		}
	}
	if from < 0 || from >= to {
		return nil, min(0, to-from)
	}
	return key[from:to], to - from
}

func (f keyFields) hash(key []byte) int32 {
	key = repaired(key)
	if len(f.ranges) == 0 {
		return hashString(key)
	}
	var hash int32
	for _, r := range f.ranges {
		text, _ := f.cut(key, r)
		hash = hashBytes(hash, text)
	}
	return hash
}

func (f keyFields) sortKey(dst, key []byte) []byte {
	for _, r := range f.ranges {
		start := len(dst)
		switch text, length := f.cut(key, r); {
		case r.numeric:
			dst = appendNumber(dst, text)
		case length < 0:
			dst = appendShortfall(dst, length)
		default:
			dst = appendText(dst, text)
		}
		if r.reverse {
			invert(dst[start:])
		}
	}
	return dst
}
