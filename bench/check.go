package main

import (
	"bufio"
	"bytes"
	"fmt"
	"hash/maphash"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// A digest stands for some lines in any order.
type digest struct{ lines, sum uint64 }

var digestSeed = maphash.MakeSeed()

func (d *digest) add(line []byte, times uint64) {
	d.lines += times
	d.sum += times * maphash.Bytes(digestSeed, line)
}

// A check compares the part files in a directory with the truth.
type check func(dir string, want truth) error

func sameLines(dir string, want truth) error    { return compareParts(dir, want.lines, false) }
func sortedLines(dir string, want truth) error  { return compareParts(dir, want.lines, true) }
func wordCounts(dir string, want truth) error   { return compareParts(dir, want.counts, false) }
func printedPairs(dir string, want truth) error { return compareParts(dir, want.pairs, false) }

func wordTotal(dir string, want truth) error {
	var total digest
	total.add(strconv.AppendUint(nil, want.pairs.lines, 10), 1)
	return compareParts(dir, total, false)
}

func compareParts(dir string, want digest, sorted bool) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	var got digest
	buf := make([]byte, 1<<20)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), "part") {
			if err := got.addFile(filepath.Join(dir, entry.Name()), sorted, buf); err != nil {
				return err
			}
		}
	}
	switch {
	case got.lines != want.lines:
		return fmt.Errorf("it has %d lines instead of %d", got.lines, want.lines)
	case got != want:
		return fmt.Errorf("its %d lines are not the expected ones", got.lines)
	}
	return nil
}

func (d *digest) addFile(path string, sorted bool, buf []byte) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	lines.Buffer(buf, len(buf))
	var previous []byte
	for n := 1; lines.Scan(); n++ {
		d.add(lines.Bytes(), 1)
		if sorted {
			key, _, _ := bytes.Cut(lines.Bytes(), []byte{'\t'})
			if bytes.Compare(key, previous) < 0 {
				return fmt.Errorf("line %d of %s is out of order", n, filepath.Base(path))
			}
			previous = append(previous[:0], key...)
		}
	}
	return lines.Err()
}
