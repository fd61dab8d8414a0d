package shuffle

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/order"
	"github.com/hrun/hrun/internal/record"
)

func forSeeds(t *testing.T, seeds uint64, test func(t *testing.T, random *rand.Rand)) {
	for seed := range seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { test(t, rand.New(rand.NewPCG(seed, 0))) })
	}
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func randomText(random *rand.Rand, alphabet string, longest int) string {
	text := make([]byte, random.IntN(longest+1))
	for i := range text {
		text[i] = alphabet[random.IntN(len(alphabet))]
	}
	return string(text)
}

// randomMaps makes keys that repeat, share prefixes and differ only in length or trailing zeros.
func randomMaps(random *rand.Rand, count int) [][]row {
	alphabet := pick(random, "\x00\xff", "ab\t", "0123456789-.\t", "\x00\x01az\x7f\x80\xfe\xff\n")
	prefixes := []string{"", pick(random, "", "1234", "1234567", "fourteen bytes", strings.Repeat("long/", 30))}
	keys := make([]string, pick(random, 1, 5, 60, 1000))
	for i := range keys {
		keys[i] = pick(random, prefixes...) + randomText(random, alphabet, pick(random, 2, 9, 20))
	}
	values := pick(random, []string{"1"}, []string{"1", "1", "1", "", "2", "-70", "12345", "x"}, nil)
	maps := make([][]row, count)
	for m := range maps {
		for i := range pick(random, 0, 1, 30, 300, 1200) {
			r := row{key: pick(random, keys...), value: strconv.Itoa(m*10000 + i)}
			if values != nil {
				r.value = pick(random, values...)
			}
			switch random.IntN(400) {
			case 0:
				r.value = strings.Repeat("larger than memory ", 300)
			case 1:
				r.key += strings.Repeat("k", 5000)
			}
			if r.value == "" {
				r.form = pick(random, record.Pair, record.Bare)
			}
			maps[m] = append(maps[m], r)
		}
	}
	return maps
}

func firstByte(key []byte) []byte { return key[:min(1, len(key))] }

func randomConfig(t *testing.T, random *rand.Rand) Config {
	text := &order.Order{}
	return Config{
		Order: pick(random, text, text, text, text,
			newOrder(t, job.Properties{job.PropComparatorOptions: "-k2,2nr -k1.1,1.3", job.PropPartitionOptions: "-k1,1"}),
			newOrder(t, job.Properties{job.PropKeyClass: "LongWritable"}),
			text.With(order.Order{Compare: func(a, b []byte) int { return len(b) - len(a) }}),
			text.With(order.Order{Group: func(a, b []byte) bool { return bytes.Equal(firstByte(a), firstByte(b)) }}),
			text.With(order.Order{Partition: func(_, value []byte, n int) int { return len(value) % n }})),
		Partitions: pick(random, 1, 2, 5),
		Compress:   random.IntN(4) == 0,
		Memory:     pick[int64](random, 1, 16<<10, 1<<20),
		blockSize:  pick(random, 40, 500, 0),
	}
}

// choosePartitions lets the program place all rows, those from some point on, or none.
func choosePartitions(random *rand.Rand, c Config, maps [][]row) {
	for _, rows := range maps {
		for i := pick(random, 0, len(rows)/2, len(rows), len(rows)); i < len(rows); i++ {
			rows[i].chosen = random.IntN(c.Partitions + 1)
		}
	}
}

func TestReducersReadWhatAStableSortGives(t *testing.T) {
	forSeeds(t, 50, func(t *testing.T, random *rand.Rand) {
		c, maps := randomConfig(t, random), randomMaps(random, pick(random, 1, 3, 7))
		choosePartitions(random, c, maps)
		if random.IntN(3) == 0 {
			c.Combine = combineWith(func(rows []row) []row { return rows })
		}
		sameParts(t, shuffled(t, c, maps), model(c, maps))
	})
}

func TestFoldingAndCombiningLeaveOneValueForEachKey(t *testing.T) {
	forSeeds(t, 80, func(t *testing.T, random *rand.Rand) {
		c, maps := randomConfig(t, random), randomMaps(random, 1)
		if c.Order.Compare != nil {
			c.Order = nil
		}
		choosePartitions(random, c, maps)
		folder := pick[Folder](random, sum{}, sum{}, join{})
		if random.IntN(2) == 0 {
			c.Fold = folder
		} else {
			c.Combine = combineWith(func(rows []row) []row { return foldRows(folder, rows) })
		}
		want := model(c, maps)
		for p := range want {
			want[p] = foldRows(folder, want[p])
		}
		sameParts(t, shuffled(t, c, maps), want)
	})
}

func TestAMapsFileDoesNotDependOnMemory(t *testing.T) {
	forSeeds(t, 35, func(t *testing.T, random *rand.Rand) {
		c, rows := randomConfig(t, random), slices.Concat(randomMaps(random, 3)...)
		c.Scratch, c.TotalOrder, c.Maps = t.TempDir(), random.IntN(2) == 0, pick(random, 1, 500)
		switch random.IntN(3) {
		case 0:
			c.Fold = sum{}
		case 1:
			if c.Order.Compare == nil {
				c.Combine = combineWith(func(rows []row) []row { return foldRows(sum{}, rows) })
			}
		}
		path := filepath.Join(t.TempDir(), "map")
		sorted := func(memory int64, rows []row) (job.MapOutput, []byte) {
			c.Memory = memory
			output := sortMap(t, c, path, rows)
			data, err := os.ReadFile(path)
			check(t, err)
			if output.Size != int64(len(data)) {
				t.Errorf("size is given as %d, but is %d", output.Size, len(data))
			}
			return output, data
		}
		want, wantData := sorted(8<<20, rows)
		for _, memory := range []int64{1, 30 << 10} {
			if got, data := sorted(memory, rows); !reflect.DeepEqual(got, want) || !bytes.Equal(data, wantData) {
				t.Errorf("with %d bytes of memory the output differs", memory)
			}
		}
		if other, _ := sorted(8<<20, append(rows, row{key: "one", value: "more"})); other.Checksum == want.Checksum {
			t.Error("other records have the same checksum")
		}
	})
}

func TestATotalOrderIsSortedThroughoutAndSplitsNoGroup(t *testing.T) {
	forSeeds(t, 35, func(t *testing.T, random *rand.Rand) {
		c, maps := randomConfig(t, random), randomMaps(random, pick(random, 1, 4))
		c.TotalOrder, c.Partitions = true, pick(random, 1, 3, 9)
		var all []row
		for p, part := range shuffled(t, c, maps) {
			if len(all) > 0 && len(part) > 0 && c.Order.SameGroup([]byte(all[len(all)-1].key), []byte(part[0].key)) {
				t.Errorf("partition %d starts within the group of %q", p, part[0].key)
			}
			all = append(all, part...)
		}
		sameParts(t, [][]row{all}, model(c, maps))
	})
}
