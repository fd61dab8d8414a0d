package builtin

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/hrun/hrun/internal/program"
	"github.com/hrun/hrun/internal/record"
)

const (
	propFieldSeparator = "mapreduce.fieldsel.data.field.separator"
	propMapFields      = "mapreduce.fieldsel.map.output.key.value.fields.spec"
	propReduceFields   = "mapreduce.fieldsel.reduce.output.key.value.fields.spec"

	// defaultFields is Hadoop's default, which is meant to pass the record through.
	defaultFields = "0-:"
	// maxFields bounds the fields that a list may name, each of which costs a separator in every record.
	maxFields = 1_000_000
)

func newFieldSelection(req request) (Builtin, error) {
	property := propReduceFields
	if req.role == program.Mapper {
		property = propMapFields
	}
	text := req.props.String(property, defaultFields)
	if text == defaultFields {
		return Builtin{Run: passThrough, Identity: true}, nil
	}
	key, value, err := parseSelection(text)
	if err != nil {
		return Builtin{}, fmt.Errorf("property %s is %q: %w; write KEY:VALUE with fields from 0, as in 2,0:1,3-", property, text, err)
	}
	separator := req.props.String(propFieldSeparator, "\t")
	return Builtin{Run: func(_ context.Context, _ program.Task, in record.Reader, out record.Writer) error {
		row := row{separator: []byte(separator), wanted: max(key.span(), value.span())}
		var line []byte
		var selected record.Record
		first, second, form := key, value, record.Pair
		if key.empty() {
			first, second = value, key
		}
		if second.empty() && req.role != program.Mapper {
			form = record.Bare
		}
		return each(req.input(in), func(r *record.Record) error {
			line = appendText(line[:0], r, separator)
			row.split(line)
			selected = record.Record{Key: row.pick(selected.Key[:0], first), Value: row.pick(selected.Value[:0], second), Form: form}
			return out.Write(&selected)
		})
	}}, nil
}

// A fieldList is numbered fields and then, if open, all those from rest on.
type fieldList struct {
	numbers []int
	open    bool
	rest    int
}

func (l fieldList) empty() bool { return len(l.numbers) == 0 && !l.open }

// span is how many of a row's first fields must be found.
func (l fieldList) span() int {
	last := l.rest
	for _, n := range l.numbers {
		last = max(last, n)
	}
	return last + 1
}

func parseSelection(text string) (key, value fieldList, err error) {
	keyText, valueText, _ := strings.Cut(text, ":")
	valueText, _, _ = strings.Cut(valueText, ":")
	if key, err = parseFieldList(keyText); err != nil {
		return key, value, err
	}
	if value, err = parseFieldList(valueText); err != nil {
		return key, value, err
	}
	key.open = false
	if key.empty() && value.empty() {
		err = errors.New("it selects no field (a key cannot have an open range)")
	}
	return key, value, err
}

func parseFieldList(text string) (fieldList, error) {
	var list fieldList
	for item := range strings.SplitSeq(text, ",") {
		if item == "" {
			continue
		}
		from, to, isRange := strings.Cut(item, "-")
		if !isRange {
			to = from
		}
		first, firstOK := parseFieldNumber(from)
		last, lastOK := parseFieldNumber(to)
		switch {
		case !firstOK || !lastOK:
			return list, fmt.Errorf("%q is not a field number or a range", item)
		case max(first, last) >= maxFields || len(list.numbers)+last-first >= maxFields:
			return list, fmt.Errorf("%q is past the limit of %d fields", item, maxFields)
		case to == "":
			list.open, list.rest = true, first
		default:
			for n := first; n <= last; n++ {
				list.numbers = append(list.numbers, n)
			}
		}
	}
	return list, nil
}

// parseFieldNumber takes the missing end of a range as 0.
func parseFieldNumber(text string) (int, bool) {
	n, err := strconv.Atoi(text)
	return n, text == "" || err == nil && n >= 0
}

// A row is a line cut into fields. As in Hadoop, empty fields at its end do not count.
type row struct {
	separator []byte
	wanted    int
	line      []byte // up to the end of the last field that counts
	starts    []int  // of the first fields that count, one more than wanted at most
}

func (r *row) split(line []byte) {
	r.starts = r.starts[:0]
	count, end := 0, 0
	if len(line) == 0 {
		count = 1
	}
	for start, n := 0, 1; start <= len(line); n++ {
		length := bytes.Index(line[start:], r.separator)
		if length < 0 {
			length = len(line) - start
		}
		if len(r.starts) <= r.wanted {
			r.starts = append(r.starts, start)
		}
		if length > 0 {
			count, end = n, start+length
		}
		start += length + len(r.separator)
	}
	r.line, r.starts = line[:end], r.starts[:min(count, len(r.starts))]
}

// pick joins the fields in list. A numbered field that the row lacks is empty.
func (r *row) pick(text []byte, list fieldList) []byte {
	for _, n := range list.numbers {
		switch {
		case n+1 < len(r.starts):
			text = append(text, r.line[r.starts[n]:r.starts[n+1]-len(r.separator)]...)
		case n < len(r.starts):
			text = append(text, r.line[r.starts[n]:]...)
		}
		text = append(text, r.separator...)
	}
	if list.open && list.rest < len(r.starts) {
		return append(text, r.line[r.starts[list.rest]:]...)
	}
	return bytes.TrimSuffix(text, r.separator)
}
