package record

import (
	"bytes"
	"math"
	"strconv"
	"strings"
)

// ParseFloat reads a number of 32 or 64 bits, without the underscores that Go alone allows between digits.
func ParseFloat(text []byte, bits int) (n float64, ok bool) {
	n, err := strconv.ParseFloat(string(text), bits)
	return n, err == nil && !bytes.ContainsRune(text, '_')
}

// AppendFloat prints a number of 32 or 64 bits as Java does, which is how Hadoop's records show it.
func AppendFloat(text []byte, n float64, bits int) []byte {
	switch size := math.Abs(n); {
	case math.IsNaN(n):
		return append(text, "NaN"...)
	case math.IsInf(n, 1):
		return append(text, "Infinity"...)
	case math.IsInf(n, -1):
		return append(text, "-Infinity"...)
	case size == 0 || 1e-3 <= size && size < 1e7:
		return append(text, withPoint(strconv.FormatFloat(n, 'f', -1, bits))...)
	}
	shortest := strconv.FormatFloat(n, 'E', -1, bits)
	if !strings.Contains(shortest, ".") { // Java's second digit is the nearest, which is not 0 for the smallest numbers
		shortest = strconv.FormatFloat(n, 'E', 1, bits)
	}
	digits, exponent, _ := strings.Cut(shortest, "E")
	power, _ := strconv.Atoi(exponent)
	return append(text, digits+"E"+strconv.Itoa(power)...)
}

func withPoint(digits string) string {
	if strings.Contains(digits, ".") {
		return digits
	}
	return digits + ".0"
}
