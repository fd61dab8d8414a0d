package record

import (
	"strconv"
	"testing"
)

func TestFloatsPrintAsInJava(t *testing.T) {
	for bits, numbers := range map[int][]string{
		32: {"1.4E-45", "1.0E-4", "0.1", "9999999.0", "1.0E7", "3.4028235E38"},
		64: {"4.9E-324", "-0.0", "0.001", "-1.2E7", "1.0E22", "NaN", "-Infinity"},
	} {
		for _, want := range numbers {
			n, err := strconv.ParseFloat(want, bits)
			if got := string(AppendFloat(nil, n, bits)); err != nil || got != want {
				t.Errorf("%s of %d bits is printed as %s; error %v", want, bits, got, err)
			}
		}
	}
}
