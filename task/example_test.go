package task_test

import (
	"bytes"
	"fmt"
	"iter"
	"slices"
	"strconv"

	"github.com/hrun/hrun/task"
)

// printer stands in for an attempt, so that a Mapper or Reducer can be called without a job.
type printer struct{ task.Context }

func (printer) Emit(key, value []byte) error {
	_, err := fmt.Printf("%s=%s\n", key, value)
	return err
}

func ExampleMapFunc() {
	wordLengths := task.MapFunc(func(c task.Context, _, line []byte) error {
		for word := range bytes.FieldsSeq(line) {
			if err := c.Emit(word, strconv.AppendInt(nil, int64(len(word)), 10)); err != nil {
				return err
			}
		}
		return nil
	})

	if err := wordLengths.Map(printer{}, []byte("0"), []byte("grey heron")); err != nil {
		fmt.Println(err)
	}
	// Output:
	// grey=4
	// heron=5
}

func ExampleReduceFunc() {
	longest := task.ReduceFunc(func(c task.Context, key []byte, values iter.Seq[[]byte]) error {
		var best []byte
		for value := range values {
			if len(value) > len(best) {
				best = bytes.Clone(value) // value is overwritten by the next one
			}
		}
		return c.Emit(key, best)
	})

	birds := slices.Values(bytes.Fields([]byte("wren heron tit")))
	if err := longest.Reduce(printer{}, []byte("bird"), birds); err != nil {
		fmt.Println(err)
	}
	// Output: bird=heron
}
