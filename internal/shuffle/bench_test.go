package shuffle

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/record"
)

// measure reports the processor time for each record, which a busy machine disturbs less than the clock.
func measure(b *testing.B, records int, run func()) {
	used := func() (user, system time.Duration) {
		var usage unix.Rusage
		check(b, unix.Getrusage(unix.RUSAGE_SELF, &usage))
		return time.Duration(usage.Utime.Nano()), time.Duration(usage.Stime.Nano())
	}
	run()
	b.ReportAllocs()
	user, system := used()
	for b.Loop() {
		run()
	}
	userAfter, systemAfter := used()
	b.ReportMetric(float64(userAfter-user)/float64(b.N*records), "user-ns/record")
	b.ReportMetric(float64(systemAfter-system)/float64(b.N*records), "system-ns/record")
}

// contiguous lays keys out as a block of input would hold them.
func contiguous(count int, appendKey func(dst []byte, i int) []byte) [][]byte {
	var text []byte
	ends := make([]int, count+1)
	for i := range count {
		text = appendKey(text, i)
		ends[i+1] = len(text)
	}
	keys := make([][]byte, count)
	for i := range keys {
		keys[i] = text[ends[i]:ends[i+1]]
	}
	return keys
}

const linesPerSplit = 335_000

func lineKeys(shape string, seed uint64) [][]byte {
	random := rand.New(rand.NewPCG(seed, 0))
	return contiguous(linesPerSplit, func(dst []byte, i int) []byte {
		switch shape {
		case "sorted":
			return fmt.Appendf(dst, "%03d%07d", seed, i)
		case "urls":
			return fmt.Appendf(dst, "https://archive.example.org/collections/%d/items/%d", random.IntN(20), random.IntN(1e9))
		case "one-key":
			return append(dst, "giant"...)
		case "fields":
			return fmt.Appendf(dst, "station%d\t%d", random.IntN(1000), random.IntN(1e6))
		}
		for range 10 {
			dst = append(dst, byte(' '+random.IntN(95)))
		}
		return dst
	})
}

func lineConfig(b *testing.B, shape string) Config {
	c := Config{Partitions: 4, Scratch: b.TempDir(), TotalOrder: shape == "total-order", Compress: shape == "compressed"}
	switch shape {
	case "fields":
		c.Order = newOrder(b, job.Properties{job.PropPartitionOptions: "-k1,1", job.PropComparatorOptions: "-k1,1 -k2,2nr"})
	case "spilling":
		c.Memory = 8 << 20
	case "many-partitions":
		c.Partitions = job.MaxReducers
	}
	return c
}

// sortLines sorts lines of 100 bytes, whose values all differ.
func sortLines(b testing.TB, c Config, keys [][]byte, path string) {
	s := NewSorter(c)
	defer s.Close()
	var r record.Record
	value := slices.Repeat([]byte("v"), 100)
	for i, key := range keys {
		value[0], value[1] = byte(i), byte(i>>8)
		r.Key, r.Value = key, value[:98-len(key)]
		if err := s.Write(&r); err != nil {
			b.Fatal(err)
		}
	}
	_, err := s.Finish(path)
	check(b, err)
}

func BenchmarkSortSplit(b *testing.B) {
	for _, shape := range []string{
		"random", "sorted", "urls", "one-key", "fields", "total-order", "compressed", "spilling", "many-partitions",
	} {
		b.Run(shape, func(b *testing.B) {
			c, keys := lineConfig(b, shape), lineKeys(shape, 0)
			measure(b, len(keys), func() { sortLines(b, c, keys, filepath.Join(c.Scratch, "map")) })
		})
	}
}

func BenchmarkMerge(b *testing.B) {
	const maps, share = 32, 4
	for _, shape := range []string{"random", "sorted", "urls", "one-key", "fields"} {
		b.Run(shape, func(b *testing.B) {
			c := lineConfig(b, shape)
			c.Partitions = 1
			g := NewGatherer(c, Selection{})
			defer g.Close()
			for m := range maps {
				file := MapFile{m, filepath.Join(c.Scratch, fmt.Sprint(m))}
				sortLines(b, c, lineKeys(shape, uint64(m))[:linesPerSplit/share], file.Path)
				check(b, g.AddLocal(file))
			}
			segments, err := g.Segments()
			check(b, err)
			measure(b, maps*linesPerSplit/share, func() {
				m, err := Merge(c, Selection{}, segments)
				check(b, err)
				defer m.Close()
				for err == nil {
					_, err = m.Next()
				}
				if !errors.Is(err, io.EOF) {
					b.Fatal(err)
				}
			})
		})
	}
}

// zipfWords is a split of 32 MiB, from a vocabulary of 400,000.
func zipfWords() [][]byte {
	random := rand.New(rand.NewPCG(1, 0))
	vocabulary := make([]string, 400_000)
	for i := range vocabulary {
		vocabulary[i] = "w" + randomText(random, "abcdefghijklmnopqrstuvwxyz", 7) + fmt.Sprintf("%x", i)
	}
	zipf := rand.NewZipf(random, 1.001, 1, uint64(len(vocabulary)-1))
	return contiguous(4_250_000, func(dst []byte, _ int) []byte { return append(dst, vocabulary[zipf.Uint64()]...) })
}

func BenchmarkCountWords(b *testing.B) {
	words := zipfWords()
	tally := func(s *Sorter) {
		for batch := range slices.Chunk(words, 256) {
			_ = s.Tally(batch) // Finish repeats any error
		}
	}
	writeEach := func(s *Sorter) {
		r := record.Record{Value: one}
		for _, r.Key = range words {
			_ = s.Write(&r)
		}
	}
	lines := append(bytes.Join(words, []byte("\t1\n")), "\t1\n"...)
	writeLines := func(s *Sorter) { _, _, _ = s.WriteShortLines(lines, record.Bare) }
	for _, bench := range []struct {
		name string
		fold Folder
		emit func(*Sorter)
	}{{"tally-folded", sum{}, tally}, {"write-folded", sum{}, writeEach}, {"write", nil, writeEach}, {"lines", nil, writeLines}} {
		b.Run(bench.name, func(b *testing.B) {
			c := Config{Partitions: 1, Scratch: b.TempDir(), Fold: bench.fold}
			measure(b, len(words), func() {
				s := NewSorter(c)
				defer s.Close()
				bench.emit(s)
				_, err := s.Finish(filepath.Join(c.Scratch, "map"))
				check(b, err)
			})
		})
	}
}

func BenchmarkTinyMap(b *testing.B) {
	c, keys := lineConfig(b, "random"), lineKeys("random", 0)[:10]
	measure(b, len(keys), func() { sortLines(b, c, keys, filepath.Join(c.Scratch, "map")) })
}
