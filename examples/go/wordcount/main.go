// Wordcount counts words, whatever their case and the punctuation around them.
//
//	go run ./examples/go/wordcount -r 2 -D words.shortest=3 README.md out
package main

import (
	"bytes"
	"fmt"
	"iter"
	"strconv"
	"unicode"
	"unicode/utf8"

	"github.com/hrun/hrun/runner"
	"github.com/hrun/hrun/task"
)

func main() {
	runner.Main(runner.Job{
		Mapper:     &splitter{},
		Combiner:   task.ReduceFunc(add),
		Reducer:    task.ReduceFunc(add),
		Properties: map[string]string{"words.shortest": "1"},
	})
}

type splitter struct {
	shortest int
}

func (s *splitter) Setup(c task.Context) (err error) {
	if s.shortest, err = strconv.Atoi(c.Property("words.shortest")); err != nil {
		return fmt.Errorf("words.shortest: %w", err)
	}
	return nil
}

var one = []byte("1")

func (s *splitter) Map(c task.Context, _, line []byte) error {
	notLetter := func(r rune) bool { return !unicode.IsLetter(r) }
	for word := range bytes.FieldsFuncSeq(bytes.ToLower(line), notLetter) {
		if utf8.RuneCount(word) < s.shortest {
			c.Count("words", "too short", 1)
		} else if err := c.Emit(word, one); err != nil {
			return err
		}
	}
	return nil
}

func add(c task.Context, word []byte, counts iter.Seq[[]byte]) error {
	var total int64
	for count := range counts {
		n, err := strconv.ParseInt(string(count), 10, 64)
		if err != nil {
			return err
		}
		total += n
	}
	return c.Emit(word, strconv.AppendInt(nil, total, 10))
}
