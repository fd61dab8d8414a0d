package runner

import (
	"errors"
	"io"
	"strconv"

	"github.com/hrun/hrun/internal/program"
	"github.com/hrun/hrun/internal/record"
	"github.com/hrun/hrun/task"
)

func mapperProgram(mapper task.Mapper, goroutines int) program.Func {
	if mapper == nil {
		return nil
	}
	return withHooks(mapper, func(c *taskContext, in record.Reader) error {
		n := goroutines
		if n == OnePerCPU {
			n = c.attempt.Spec().CPUs
		}
		if n > 1 {
			return mapConcurrently(c, mapper, in, n)
		}
		return mapAll(c, mapper, in)
	})
}

func mapAll(c *taskContext, mapper task.Mapper, in record.Reader) error {
	var offset []byte
	for {
		r, err := in.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		key, value := r.Key, valueOf(r)
		what, subject := "key", key
		if r.Form == record.Line {
			offset = strconv.AppendInt(offset[:0], r.Offset, 10)
			key, what, subject = offset, "line", value
		}
		if err := c.outcomeOn(mapper.Map(c, clip(key), value), what, subject); err != nil {
			return err
		}
	}
}
