package command

import (
	"encoding/binary"
	"fmt"
	"math"
	"strconv"

	"github.com/hrun/hrun/internal/record"
)

// The type codes of typed bytes.
const (
	codeBytes = iota
	codeByte
	codeBool
	codeInt
	codeLong
	codeFloat
	codeDouble
	codeString
	codeVector
	codeList
	codeMap
	codeEnd = 255

	maxNesting = 100
)

var fixedSizes = [256]int{codeByte: 1, codeBool: 1, codeInt: 4, codeLong: 8, codeFloat: 4, codeDouble: 8}

// isBytes includes the codes that are reserved for applications.
func isBytes(code byte) bool {
	return code == codeBytes || code == codeString || code >= 50 && code <= 200
}

// AsText returns a writer that gives out binary keys and values as Hadoop prints them.
func AsText(out record.Writer, classes Classes) record.Writer {
	if classes == (Classes{}) {
		return out
	}
	return &textWriter{out: out, classes: classes}
}

type textWriter struct {
	out     record.Writer
	classes Classes
	text    record.Record
}

func (w *textWriter) Write(r *record.Record) error {
	w.text.Key, w.text.Value = appendText(w.text.Key[:0], r.Key, w.classes.Key), appendText(w.text.Value[:0], r.Value, w.classes.Value)
	return w.out.Write(&w.text)
}

func appendText(text, data []byte, class Class) []byte {
	switch class {
	case Raw:
		return fmt.Appendf(text, "% x", data)
	case Typed:
		text, _ = appendItem(text, data)
		return text
	}
	return append(text, data...)
}

// appendItem prints the first item of data, which frameReader has checked, and returns what follows it.
func appendItem(text, data []byte) (_, rest []byte) {
	code, body := data[0], data[1:]
	rest = body[fixedSizes[code]:]
	switch code {
	case codeByte:
		return strconv.AppendInt(text, int64(int8(body[0])), 10), rest
	case codeBool:
		return strconv.AppendBool(text, body[0] != 0), rest
	case codeInt:
		return strconv.AppendInt(text, int64(int32(binary.BigEndian.Uint32(body))), 10), rest
	case codeLong:
		return strconv.AppendInt(text, int64(binary.BigEndian.Uint64(body)), 10), rest
	case codeFloat:
		return record.AppendFloat(text, float64(math.Float32frombits(binary.BigEndian.Uint32(body))), 32), rest
	case codeDouble:
		return record.AppendFloat(text, math.Float64frombits(binary.BigEndian.Uint64(body)), 64), rest
	case codeList:
		text = append(text, '[')
		for separator := ""; body[0] != codeEnd; separator = ", " {
			text, body = appendItem(append(text, separator...), body)
		}
		return append(text, ']'), body[1:]
	}
	n, body := int(binary.BigEndian.Uint32(body)), body[4:]
	switch {
	case code == codeString:
		return append(text, body[:n]...), body[n:]
	case isBytes(code):
		return appendText(text, body[:n], Raw), body[n:]
	}
	brackets := "[]"
	if code == codeMap {
		brackets = "{}"
	}
	text = append(text, brackets[0])
	for separator := ""; n > 0; n, separator = n-1, ", " {
		if text, body = appendItem(append(text, separator...), body); code == codeMap {
			text, body = appendItem(append(text, '='), body)
		}
	}
	return append(text, brackets[1]), body
}
