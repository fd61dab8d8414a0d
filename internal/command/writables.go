package command

import (
	"encoding/binary"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// writables are the classes of a SequenceFile that the binary framings can carry.
var writables = map[string]Class{
	"Text": Text, "BytesWritable": Raw, "TypedBytesWritable": Typed, "NullWritable": fixed,
	"ByteWritable": fixed + codeByte, "BooleanWritable": fixed + codeBool,
	"IntWritable": fixed + codeInt, "LongWritable": fixed + codeLong,
	"FloatWritable": fixed + codeFloat, "DoubleWritable": fixed + codeDouble,
}

// ReadsFrames says whether a command's input is rawbytes or typedbytes, which depend on the records' classes.
func (p *Protocol) ReadsFrames() bool { return p.in >= rawBytes }

// ClassOf finds a Java class for a command that reads frames.
func (p *Protocol) ClassOf(javaName string) (Class, error) {
	class, known := writables[javaName[strings.LastIndexByte(javaName, '.')+1:]]
	if !known || class == fixed && p.in == typedBytes {
		return Text, fmt.Errorf("hrun has no binary form for %s; read it as text, with -inputformat SequenceFileAsTextInputFormat", javaName)
	}
	return class, nil
}

// appendFixed serializes a value again that the SequenceFile's reader has printed.
func appendFixed(buffer, text []byte, code byte) []byte {
	var bits uint64
	switch code {
	case codeBool:
		if string(text) == "true" {
			bits = 1
		}
	case codeFloat:
		n, _ := strconv.ParseFloat(string(text), 32)
		bits = uint64(math.Float32bits(float32(n)))
	case codeDouble:
		n, _ := strconv.ParseFloat(string(text), 64)
		bits = math.Float64bits(n)
	default:
		n, _ := strconv.ParseInt(string(text), 10, 64)
		bits = uint64(n)
	}
	return append(buffer, binary.BigEndian.AppendUint64(nil, bits)[8-fixedSizes[code]:]...)
}
