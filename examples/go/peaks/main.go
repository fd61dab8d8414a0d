// Peaks lists the two highest readings of each station, by a secondary sort: the shuffle orders a
// station's readings, so the reducer holds none of them in memory.
//
//	go run ./examples/go/peaks -r 2 examples/join/readings.tsv out
package main

import (
	"bytes"
	"cmp"
	"errors"
	"hash/crc32"
	"iter"
	"strconv"

	"github.com/hrun/hrun/runner"
	"github.com/hrun/hrun/task"
)

const peaks = 2

var tab = []byte("\t")

func main() {
	runner.Main(runner.Job{
		Mapper:      task.MapFunc(keyByStationAndLevel),
		Reducer:     task.ReduceFunc(keepFirst),
		Partitioner: task.PartitionFunc(byStation),
		Compare:     highestFirst,
		Group:       func(a, b []byte) bool { return bytes.Equal(station(a), station(b)) },
	})
}

// keyByStationAndLevel reads "station date level", and makes "station level" the key of the rest.
func keyByStationAndLevel(c task.Context, _, line []byte) error {
	fields := bytes.Fields(line)
	if len(fields) == 0 {
		return nil
	}
	if len(fields) != 3 {
		return errors.New("it should hold a station, a date and a level")
	}
	if _, err := strconv.ParseFloat(string(fields[2]), 64); err != nil {
		return err
	}
	return c.Emit(bytes.Join([][]byte{fields[0], fields[2]}, tab), bytes.Join(fields[1:], tab))
}

func station(key []byte) []byte {
	name, _, _ := bytes.Cut(key, tab)
	return name
}

func level(key []byte) float64 {
	_, text, _ := bytes.Cut(key, tab)
	n, _ := strconv.ParseFloat(string(text), 64) // the mapper has checked it
	return n
}

func byStation(key, _ []byte, reducers int) int {
	return int(crc32.ChecksumIEEE(station(key)) % uint32(reducers))
}

func highestFirst(a, b []byte) int {
	if order := bytes.Compare(station(a), station(b)); order != 0 {
		return order
	}
	return cmp.Compare(level(b), level(a))
}

func keepFirst(c task.Context, key []byte, readings iter.Seq[[]byte]) error {
	kept := 0
	for reading := range readings {
		if err := c.Emit(station(key), reading); err != nil {
			return err
		}
		if kept++; kept == peaks {
			break
		}
	}
	return nil
}
