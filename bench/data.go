package main

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"strconv"
)

// A dataset is a generated input file, the same in every run.
type dataset struct {
	name string
	// size is in bytes for text, and otherwise in lines.
	size int64
	// fixed says that the size does not follow the scale.
	fixed bool
	write func(w *bufio.Writer, size int64, random *rand.Rand) truth
}

// truth is what a generator knows of the right results.
type truth struct {
	lines digest // of the input
	// For text: each word with its count, and each occurrence with a 1.
	counts, pairs digest
}

var (
	randomKeys = &dataset{name: "random", size: 10e6, write: keyedLines(randomKey)}
	sortedKeys = &dataset{name: "sorted", size: 10e6, write: keyedLines(risingKey)}
	urlKeys    = &dataset{name: "urls", size: 10e6, write: keyedLines(urlKey)}
	giantKey   = &dataset{name: "giant", size: 10e6, write: keyedLines(mostlyOneKey)}
	zipfText   = &dataset{name: "text", size: 256 << 20, write: writeText}
	taskLines  = &dataset{name: "tasks", size: 5000, write: keyedLines(randomKey)}
	arrayLines = &dataset{name: "array", size: 200, write: keyedLines(randomKey)}
	tinyLines  = &dataset{name: "tiny", size: 100, fixed: true, write: keyedLines(randomKey)}

	tenfoldKeys = &dataset{name: "random10", size: 10 * randomKeys.size, write: randomKeys.write}
	tenfoldText = &dataset{name: "text10", size: 10 * zipfText.size, write: zipfText.write}
)

func (d *dataset) generate(path string, scale float64) (truth, error) {
	if d.fixed {
		scale = 1
	}
	file, err := os.Create(path)
	if err != nil {
		return truth{}, err
	}
	w := bufio.NewWriterSize(file, 1<<20)
	want := d.write(w, max(1, int64(float64(d.size)*scale)), rand.New(rand.NewPCG(1, 2)))
	return want, errors.Join(w.Flush(), file.Close())
}

const lineSize = 100

// A keyFunc appends the key of line n.
type keyFunc func(line []byte, n int64, random *rand.Rand) []byte

func keyedLines(key keyFunc) func(*bufio.Writer, int64, *rand.Rand) truth {
	return func(w *bufio.Writer, lines int64, random *rand.Rand) (want truth) {
		var line []byte
		for n := range lines {
			line = append(key(line[:0], n, random), '\t')
			line = appendRandom(line, lineSize-1-len(line), random)
			want.lines.add(line, 1)
			_, _ = w.Write(append(line, '\n')) // Flush returns the error
		}
		return want
	}
}

// appendRandom appends characters from the 64 that start at "0".
func appendRandom(text []byte, length int, random *rand.Rand) []byte {
	end := len(text) + length
	for len(text) < end {
		text = binary.LittleEndian.AppendUint64(text, random.Uint64()&0x3f3f3f3f3f3f3f3f+0x3030303030303030)
	}
	return text[:end]
}

func randomKey(line []byte, _ int64, random *rand.Rand) []byte { return appendRandom(line, 10, random) }

func risingKey(line []byte, n int64, _ *rand.Rand) []byte { return strconv.AppendInt(line, 1e9+n, 10) }

// urlKey makes keys that agree for long stretches, between a few places where they branch.
func urlKey(line []byte, _ int64, random *rand.Rand) []byte {
	line = fmt.Appendf(line, "https://www.example.org/archive/%d/collections/%02d/documents/",
		2000+random.IntN(20), random.IntN(50))
	return appendRandom(line, 10, random)
}

func mostlyOneKey(line []byte, n int64, random *rand.Rand) []byte {
	if n%10 == 0 {
		return randomKey(line, n, random)
	}
	return append(line, "the-giant-"...)
}

const (
	vocabularySize = 400_000
	wordsInLine    = 12
)

// writeText draws the word of rank r with a probability of about 1/r.
func writeText(w *bufio.Writer, size int64, random *rand.Rand) (want truth) {
	words, counts := vocabulary(random), make([]uint64, vocabularySize)
	logRanks := math.Log(vocabularySize + 1)
	var line []byte
	for ; size > 0; size -= int64(len(line)) {
		line = line[:0]
		for range wordsInLine {
			rank := min(int(math.Exp(random.Float64()*logRanks)), vocabularySize) - 1
			counts[rank]++
			line = append(append(line, words[rank]...), ' ')
		}
		line[len(line)-1] = '\n'
		_, _ = w.Write(line) // Flush returns the error
	}
	for rank, count := range counts {
		if count > 0 {
			want.counts.add(fmt.Appendf(nil, "%s\t%d", words[rank], count), 1)
			want.pairs.add([]byte(words[rank]+"\t1"), count)
		}
	}
	return want
}

// vocabulary returns distinct words of 3 to 11 letters.
func vocabulary(random *rand.Rand) (words []string) {
	for seen := map[string]bool{}; len(words) < vocabularySize; {
		letters := make([]byte, 3+random.IntN(9))
		for i := range letters {
			letters[i] = 'a' + byte(random.IntN(26))
		}
		if word := string(letters); !seen[word] {
			seen[word], words = true, append(words, word)
		}
	}
	return words
}
