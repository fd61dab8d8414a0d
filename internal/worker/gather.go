package worker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hrun/hrun/internal/attempt"
	"github.com/hrun/hrun/internal/commit"
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/shuffle"
	"github.com/hrun/hrun/internal/wire"
)

const (
	fetchesAtOnce = 4
	// holderSilence is how long a node that serves map output may stall.
	holderSilence = 20 * time.Second
)

// A gathering brings a reducer's share of every map to this node.
type gathering struct {
	*shuffle.Gatherer
	worker      *Worker
	job         *localJob
	table       *wire.Table
	selection   shuffle.Selection
	remoteBytes atomic.Int64
}

// gather fills in d's input. It makes one request to each node, however many maps that holds.
func (w *Worker) gather(ctx context.Context, r *running, d *attempt.Description, config shuffle.Config) (*gathering, error) {
	if r.table == nil {
		return nil, errors.New("the master did not say where the map output is")
	}
	config.Scratch, config.Memory, config.Err = d.Scratch, w.Memory/2, ctx.Err
	d.Selection = shuffle.Select(config, d.ID.Task.Index, r.table.Boundaries)
	g := &gathering{Gatherer: shuffle.NewGatherer(config, d.Selection), worker: w, job: r.job, table: r.table, selection: d.Selection}

	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(fetchesAtOnce)
	held := make([][]int, len(r.table.Holders))
	for index, at := range r.table.Maps {
		switch {
		case at.Holder >= 0 && at.Holder < len(held):
			held[at.Holder] = append(held[at.Holder], index)
		case at.Holder == wire.InStaging:
			group.Go(func() error { return g.copySaved(ctx, index) })
		}
	}
	for i := range held {
		// Each reducer starts at another node, so that they do not all queue at the first.
		holder := (i + d.ID.Task.Index) % len(held)
		group.Go(func() error { return g.fetch(ctx, r.table.Holders[holder], held[holder]) })
	}
	err := group.Wait()
	if err == nil {
		d.Segments, err = g.Segments()
	}
	if err != nil {
		g.Close()
		return nil, err
	}
	return g, nil
}

func (g *gathering) copySaved(ctx context.Context, index int) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	path := commit.Staging{Spec: g.job.spec}.AttemptPath(g.table.Attempt(index))
	file, size, err := g.worker.Storage.Open(ctx, g.job.spec, path)
	if err != nil {
		return &job.Failure{Cause: job.Corrupt, Map: index, Message: fmt.Sprintf("the saved output of map-%d cannot be read: %v", index, err)}
	}
	defer file.Close()
	return g.AddCopy(index, file, size)
}

func (g *gathering) fetch(ctx context.Context, holder wire.Node, maps []int) error {
	if holder.ID == g.worker.Node.ID {
		for _, index := range maps {
			if err := g.AddLocal(shuffle.MapFile{Map: index, Path: g.job.mapOutput(g.table.Attempt(index))}); err != nil {
				return err
			}
		}
		return nil
	}
	request := &wire.Fetch{Job: g.job.spec.ID, Node: holder.ID, Selection: g.selection}
	for _, index := range maps {
		request.Attempts = append(request.Attempts, g.table.Attempt(index))
	}
	conn, err := g.worker.Network.Open(ctx, holder.Addrs, wire.Request{Fetch: request})
	if err != nil {
		return &job.Failure{Cause: job.Unreachable, Map: maps[0], Message: fmt.Sprintf("cannot fetch map output from %s: %v", holder.Host, err)}
	}
	defer conn.Close()
	conn.SetSilence(holderSilence)
	return g.Receive(countingReader{conn, &g.remoteBytes}, maps)
}

type countingReader struct {
	io.Reader
	count *atomic.Int64
}

func (c countingReader) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.count.Add(int64(n))
	return n, err
}

// ServeFetch sends a reducer its share of this node's map output.
func (w *Worker) ServeFetch(conn *wire.Conn, fetch *wire.Fetch) {
	w.mu.Lock()
	j := w.jobs[fetch.Job]
	w.mu.Unlock()
	if j == nil || fetch.Node != w.Node.ID {
		_ = conn.Answer(errors.New("this node does not hold that map output"))
		return
	}
	s, err := j.setting()
	if conn.Answer(err) != nil {
		return
	}
	files := make([]shuffle.MapFile, len(fetch.Attempts))
	for i, id := range fetch.Attempts {
		files[i] = shuffle.MapFile{Map: id.Task.Index, Path: j.mapOutput(id)}
	}
	_ = shuffle.Send(conn, s.shuffle, fetch.Selection, files) // The reducer sees the error, and reports it.
}
