package runner

import (
	"bytes"
	"context"
	"errors"
	"io"

	"github.com/hrun/hrun/internal/program"
	"github.com/hrun/hrun/internal/record"
	"github.com/hrun/hrun/task"
)

func reducerProgram(reducer task.Reducer) program.Func {
	if reducer == nil {
		return nil
	}
	return withHooks(reducer, func(c *taskContext, in record.Reader) error {
		g := &groups{c: c, in: in, same: c.attempt.SameGroup, key: []byte{}}
		if c.attempt.Role() == program.Combiner {
			g.same = bytes.Equal // merging different keys would undo a secondary sort
		}
		g.pending = g.read()
		values := g.values
		for g.nextGroup() {
			if err := c.outcomeOn(reducer.Reduce(c, clip(g.key), values), "key", g.key); err != nil {
				return err
			}
		}
		return context.Cause(c)
	})
}

// groups cuts sorted records into the calls of a reducer. A read error fails its context.
type groups struct {
	c       *taskContext
	in      record.Reader
	same    func(a, b []byte) bool
	key     []byte
	open    bool           // the group of key may have more records
	pending *record.Record // read but not yet yielded: the first of a group
}

func (g *groups) read() *record.Record {
	r, err := g.in.Next()
	if err == nil {
		return r
	}
	if !errors.Is(err, io.EOF) {
		g.c.fail(err)
	}
	return nil
}

func (g *groups) nextGroup() bool {
	for g.next() != nil {
	}
	if g.pending == nil {
		return false
	}
	g.key, g.open = append(g.key[:0], g.pending.Key...), true
	return true
}

// next returns the group's next record, or nil.
func (g *groups) next() *record.Record {
	if !g.open {
		return nil
	}
	r := g.pending
	if r != nil {
		g.pending = nil
		return r
	}
	if r = g.read(); r != nil && g.same(g.key, r.Key) {
		return r
	}
	g.pending, g.open = r, false
	return nil
}

func (g *groups) values(yield func([]byte) bool) {
	for r := g.next(); r != nil && yield(valueOf(r)); r = g.next() {
	}
}
