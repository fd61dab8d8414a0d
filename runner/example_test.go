package runner_test

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"iter"
	"strconv"

	"github.com/hrun/hrun/runner"
	"github.com/hrun/hrun/task"
)

// This program counts words. Run it as "go run . -r 4 in out".
func Example() {
	split := task.MapFunc(func(c task.Context, _, line []byte) error {
		for word := range bytes.FieldsSeq(line) {
			if err := c.Emit(word, []byte("1")); err != nil {
				return err
			}
		}
		return nil
	})
	add := task.ReduceFunc(func(c task.Context, word []byte, counts iter.Seq[[]byte]) error {
		total := 0
		for count := range counts {
			n, err := strconv.Atoi(string(count))
			if err != nil {
				return err
			}
			total += n
		}
		return c.Emit(word, []byte(strconv.Itoa(total)))
	})
	runner.Main(runner.Job{Mapper: split, Combiner: add, Reducer: add})
}

// This program has no Mapper and no Reducer. It sorts keys by length, and keeps those of one length together.
func Example_sort() {
	runner.Main(runner.Job{
		Compare: func(a, b []byte) int { return cmp.Or(cmp.Compare(len(a), len(b)), bytes.Compare(a, b)) },
		Partitioner: task.PartitionFunc(func(key, _ []byte, reducers int) int {
			return min(len(key), reducers-1)
		}),
	})
}

// This map-only program digests its lines on four goroutines. They come out in the order of the input.
func Example_goroutines() {
	runner.Main(runner.Job{
		Goroutines: 4,
		Mapper: task.MapFunc(func(c task.Context, offset, line []byte) error {
			digest := sha256.Sum256(line)
			return c.Emit(offset, hex.AppendEncode(nil, digest[:4]))
		}),
	})
}
