package shuffle

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/hrun/hrun/internal/job"
)

type countingReader struct {
	io.ReaderAt
	reads, bytes int
}

func (r *countingReader) ReadAt(buf []byte, offset int64) (int, error) {
	r.reads, r.bytes = r.reads+1, r.bytes+len(buf)
	return r.ReaderAt.ReadAt(buf, offset)
}

// fetchCost counts what copying a selection reads of a file.
func fetchCost(t *testing.T, c Config, sel Selection, file MapFile) *countingReader {
	data, err := os.ReadFile(file.Path)
	check(t, err)
	counter := &countingReader{ReaderAt: bytes.NewReader(data)}
	g := NewGatherer(c, sel)
	defer g.Close()
	check(t, g.AddCopy(0, counter, int64(len(data))))
	return counter
}

func TestTheMostPartitionsCostLittle(t *testing.T) {
	c := Config{Partitions: job.MaxReducers, Scratch: t.TempDir(), Memory: 1 << 20}
	if size := sortMap(t, c, filepath.Join(c.Scratch, "small"), numbered(1)).Size; size > 200 {
		t.Errorf("one record takes %d bytes", size)
	}
	maps := [][]row{numbered(40_000)}
	files, _ := sortMaps(t, c, maps)
	want := model(c, maps)
	for p := 0; p < c.Partitions; p += 1 + p%331 {
		got, err := reduce(c, Select(c, p, nil), files, 0)
		check(t, err)
		sameParts(t, [][]row{got}, want[p:p+1])
	}
	if cost := fetchCost(t, c, Select(c, 54_321, nil), files[0]); cost.reads > 4 || cost.bytes > 2*tailSize {
		t.Errorf("a partition takes %d reads of %d bytes", cost.reads, cost.bytes)
	}
}

func TestAKeyRangeIsReadThroughTheIndex(t *testing.T) {
	c := Config{Partitions: 50, TotalOrder: true, Scratch: t.TempDir(), blockSize: 200}
	maps := [][]row{numbered(20_000)}
	files, samples := sortMaps(t, c, maps)
	whole := fetchCost(t, c, Selection{}, files[0]).bytes
	if part := fetchCost(t, c, Select(c, 25, Boundaries(c, samples)), files[0]).bytes; part > tailSize+whole/25 {
		t.Errorf("a fiftieth takes %d bytes of %d", part, whole)
	}
	sameParts(t, [][]row{slices.Concat(shuffled(t, c, maps)...)}, model(c, maps))
}

func TestTenThousandSegmentsMergeWithFewFilesAndLittleMemory(t *testing.T) {
	const copies, paths = 10_000, 50
	c := Config{Partitions: 1, Scratch: t.TempDir(), Memory: 64 << 10, blockSize: 500}
	var maps [][]row
	for m := range paths {
		maps = append(maps, []row{{key: "same", value: fmt.Sprint(m)}, {key: fmt.Sprint(m % 7)}})
	}
	files, _ := sortMaps(t, c, maps)
	descriptors := func() int {
		dir, err := os.Open("/dev/fd")
		check(t, err)
		defer dir.Close()
		names, err := dir.Readdirnames(0)
		check(t, err)
		return len(names)
	}
	g := NewGatherer(c, Selection{})
	defer g.Close()
	var fetches errgroup.Group
	fetches.SetLimit(4)
	for m := range copies {
		route := routes[0]
		if m%10 == 0 {
			route = routes[m/10%len(routes)]
		}
		fetches.Go(func() error { return route(g, MapFile{m, files[m%paths].Path}) })
	}
	check(t, fetches.Wait())
	segments, err := g.Segments()
	check(t, err)

	before, most, ticks := descriptors(), 0, 0
	c.Progress = func() {
		if ticks++; ticks%97 == 0 {
			most = max(most, descriptors()-before)
		}
	}
	m, err := Merge(c, Selection{}, segments)
	check(t, err)
	defer m.Close()
	var held int
	for _, cursor := range m.merger.cursors {
		held += cursorOverhead + len(cursor.buf)
	}
	got, err := readAll(m)
	check(t, err)
	sameParts(t, [][]row{got}, model(c, slices.Repeat(maps, copies/paths)))
	if most == 0 || most > maxOpenFiles+2 || int64(held) > c.Memory || m.Fraction() != 1 {
		t.Errorf("%d more files open, %d bytes held, fraction %v", most, held, m.Fraction())
	}
}

func TestARecordOfTheLimitPassesThroughLittleMemory(t *testing.T) {
	const limit = 400 << 10
	giant := strings.Repeat("x", limit)
	rows := []row{{key: "b", value: giant[1:]}, {key: "a"}, {key: giant}, {key: "b", value: "after"}}
	maps := [][]row{rows, {{key: giant[2:] + "y"}, {key: giant[2:] + "a"}, {key: giant[1:]}}, rows}
	for _, c := range []Config{{}, {Compress: true}, {TotalOrder: true}} {
		c.Partitions, c.MaxRecord, c.Memory = 2, limit, 64<<10
		sameParts(t, [][]row{slices.Concat(shuffled(t, c, maps)...)}, [][]row{slices.Concat(model(c, maps)...)})
	}
}

func TestNothingIsAllocatedForEachRecord(t *testing.T) {
	const count = 100_000
	c := Config{Partitions: 1, Scratch: t.TempDir(), Memory: 1 << 20}
	keys := contiguous(count, func(dst []byte, i int) []byte { return fmt.Append(dst, mix(uint64(i))) })
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	sortLines(t, c, keys, filepath.Join(c.Scratch, "map"))
	runtime.ReadMemStats(&after)
	if n, size := after.Mallocs-before.Mallocs, after.TotalAlloc-before.TotalAlloc; n > count/20 || size > 1<<20 {
		t.Errorf("%d allocations, of %d bytes", n, size)
	}
}

func TestTotalOrderPartsAreBalanced(t *testing.T) {
	const count, reducers = 12_000, 8
	random := rand.New(rand.NewPCG(1, 0))
	zipf := rand.NewZipf(random, 1.1, 1, 1e6)
	heavy := func(key string) func(int) string {
		return func(i int) string { return pick(random, key, fmt.Sprintf("%06d", random.IntN(1e6))) }
	}
	for name, key := range map[string]func(i int) string{
		"uniform":     func(int) string { return fmt.Sprintf("%06d", random.IntN(1e6)) },
		"sorted":      func(i int) string { return fmt.Sprintf("%06d", i) },
		"zipf":        func(int) string { return fmt.Sprintf("%06d", zipf.Uint64()) },
		"heavy first": heavy("000000"),
		"heavy last":  heavy("999999"),
		"few keys":    func(i int) string { return fmt.Sprintf("%06d", i%reducers) },
	} {
		t.Run(name, func(t *testing.T) {
			rows := make([]row, count)
			for i := range rows {
				rows[i] = row{key: key(i), value: fmt.Sprint(i % 2)}
			}
			for _, maps := range []int{1, 40} {
				var sizes []int // of the parts that could have been smaller
				var total int
				c := Config{Partitions: reducers, TotalOrder: true}
				for p, part := range shuffled(t, c, slices.Collect(slices.Chunk(rows, count/maps))) {
					if len(part) == 0 {
						t.Fatalf("%d maps: part %d is empty", maps, p)
					}
					if part[len(part)/20].key != part[len(part)-1-len(part)/20].key {
						sizes, total = append(sizes, len(part)), total+len(part)
					}
				}
				if len(sizes) > 0 && slices.Max(sizes)*len(sizes) > total*12/10 {
					t.Errorf("%d maps: parts have %v records", maps, sizes)
				}
			}
		})
	}
}

func TestSamplesStayFewInALargeJob(t *testing.T) {
	c := Config{Partitions: 1000, Maps: 100_000, TotalOrder: true}
	rows := numbered(10_000)
	var want, weight int64
	for _, r := range rows {
		want += int64(len(r.key) + len(r.value) + 2)
	}
	samples := sortMap(t, c, filepath.Join(t.TempDir(), "map"), rows).Samples
	for _, sample := range samples {
		weight += sample.Weight
	}
	if len(samples) > 4 || weight != want {
		t.Errorf("%d samples weigh %d, want at most 4 that weigh %d", len(samples), weight, want)
	}
}

func TestCompressionShrinksAFile(t *testing.T) {
	rows := numbered(2000)
	for i := range rows {
		rows[i].value = "a value that every record has"
	}
	path := filepath.Join(t.TempDir(), "map")
	if plain, packed := sortMap(t, Config{}, path, rows), sortMap(t, Config{Compress: true}, path, rows); packed.Size > plain.Size/2 {
		t.Errorf("%d bytes become %d", plain.Size, packed.Size)
	}
}
