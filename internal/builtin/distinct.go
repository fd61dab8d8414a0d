package builtin

import (
	"bytes"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/hrun/hrun/internal/record"
)

// uniqueCount counts distinct values, up to most.
type uniqueCount struct {
	emit      emitter
	values    *tally
	combining bool
	most      int64
}

func (u *uniqueCount) add(value []byte) error {
	if int64(u.values.held()) >= u.most {
		return nil
	}
	return u.values.add(value, 0)
}

func (u *uniqueCount) report() error {
	var distinct int64
	err := u.values.drain(func(value []byte, _ int64) error {
		distinct++
		if u.combining {
			return u.emit(value)
		}
		return nil
	})
	if err != nil || u.combining {
		return err
	}
	return u.emit(strconv.AppendInt(nil, min(distinct, u.most), 10))
}

// histogram counts each distinct value, and describes those counts.
type histogram struct {
	emit      emitter
	values    *tally
	combining bool
	// weight is the sum of the counts' sizes. While it fits in 64 bits, so does every other sum of them.
	weight int64
}

func (h *histogram) add(value []byte) error {
	count := int64(1)
	if tab := bytes.LastIndexByte(value, '\t'); tab >= 0 {
		var err error
		if count, err = strconv.ParseInt(string(value[tab+1:]), 10, 64); err != nil {
			return valueError("the count after its last tab is not a whole number of at most 64 bits")
		}
		value = value[:tab]
	}
	size := max(count, -count)
	if h.weight += size; size < 0 || h.weight < 0 {
		return valueError("the counts of its key add up to more than 64 bits hold")
	}
	return h.values.add(value, count)
}

func (h *histogram) report() error {
	h.weight = 0
	if h.combining {
		var text []byte
		return h.values.drain(func(value []byte, count int64) error {
			text = strconv.AppendInt(append(append(text[:0], value...), '\t'), count, 10)
			return h.emit(text)
		})
	}
	valuesByCount := map[int64]int64{}
	err := h.values.drain(func(_ []byte, count int64) error {
		valuesByCount[count]++
		return nil
	})
	if err != nil {
		return err
	}
	return h.emit(describeCounts(valuesByCount))
}

// describeCounts gives their number, minimum, upper median, maximum, mean and standard deviation.
func describeCounts(times map[int64]int64) []byte {
	counts := slices.Sorted(maps.Keys(times))
	var n, sum int64
	for _, count := range counts {
		n += times[count]
		sum += times[count] * count
	}
	mean := float64(sum) / float64(n)
	var median, before int64
	var squares float64
	for _, count := range counts {
		if before <= n/2 {
			median = count
		}
		before += times[count]
		// Adding one at a time, and without a fused multiply, rounds as Hadoop does on every processor.
		square := float64((float64(count) - mean) * (float64(count) - mean))
		for range times[count] {
			squares += square
		}
	}
	var text []byte
	for _, figure := range []int64{n, counts[0], median, counts[len(counts)-1]} {
		text = append(strconv.AppendInt(text, figure, 10), '\t')
	}
	text = append(record.AppendFloat(text, mean, 64), '\t')
	return record.AppendFloat(text, math.Sqrt(squares/float64(n)), 64)
}
