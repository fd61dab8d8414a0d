// Package shuffle carries records from maps to reducers. A Sorter turns what a map emits into one sorted
// file. A Gatherer collects a reducer's segment of each such file, and Merge reads them in order.
//
// Records with equal keys keep their order: by map, then as emitted. A map's file depends on its records
// alone, never on how much memory there was.
package shuffle

import (
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/order"
	"github.com/hrun/hrun/internal/record"
)

// Properties names the properties that this package honours.
var Properties = []string{job.PropTotalOrder, job.PropCompressShuffle, job.PropMaxRecord}

const defaultMemory = 128 << 20

// A Config is what the maps and reducers of a job must agree on, and what one attempt adds.
type Config struct {
	Order                *order.Order
	Partitions, Maps     int
	TotalOrder, Compress bool
	MaxRecord            int

	// Memory is the budget for buffers. Only records too large for it exceed it.
	Memory int64
	// Scratch is a directory on local disk, made when first needed.
	Scratch string
	// Combine, if set, runs over sorted records any number of times. It may use in and out on two goroutines.
	Combine func(in record.Reader, out record.Writer) error
	// Fold, if set, replaces Combine wherever keys are sorted as bytes.
	Fold Folder
	// Progress and Err, if set, are called now and then. An error from Err ends the work.
	Progress func()
	Err      func() error

	sharedOutput bool // map files go to the shared filesystem
	blockSize    int
}

// Configure fills in all that the spec decides.
func Configure(spec *job.Spec) (Config, error) {
	properties := spec.Properties
	if spec.Streaming && strings.HasSuffix(properties[job.PropKeyClass], ".io.BytesWritable") {
		// Streaming holds such keys as their bytes, which hash as Text does, and not in hex.
		properties = maps.Clone(properties)
		delete(properties, job.PropKeyClass)
	}
	o, err := order.New(properties)
	if err != nil {
		return Config{}, err
	}
	r := spec.Properties.Read()
	c := Config{
		Order:        o,
		Partitions:   spec.Reducers,
		Maps:         spec.Maps,
		TotalOrder:   r.Bool(job.PropTotalOrder, false),
		Compress:     r.Bool(job.PropCompressShuffle, false),
		MaxRecord:    r.MaxRecord(),
		Memory:       defaultMemory,
		sharedOutput: spec.SharedShuffle,
	}
	if c.TotalOrder && (spec.OwnPartitioner || order.NamesPartitionFields(properties)) {
		return Config{}, errors.New("--total-order chooses each key's reducer itself; drop either it or the partitioner")
	}
	return c, r.Err()
}

func (c Config) withDefaults() *Config {
	if c.Order == nil {
		c.Order = &order.Order{}
	}
	if c.MaxRecord == 0 {
		c.MaxRecord = job.DefaultMaxRecord
	}
	if c.Memory == 0 {
		c.Memory = defaultMemory
	}
	if c.blockSize == 0 {
		c.blockSize = defaultBlockSize
	}
	c.Partitions, c.Maps = max(c.Partitions, 1), max(c.Maps, 1)
	return &c
}

// filePartitions is the number of partitions in a map's file.
func (c *Config) filePartitions() int {
	if c.TotalOrder {
		return 1
	}
	return c.Partitions
}

// tick reports progress, and whether to go on.
func (c *Config) tick() error {
	if c.Progress != nil {
		c.Progress()
	}
	if c.Err != nil {
		return c.Err()
	}
	return nil
}

func failure(cause job.Cause, format string, args ...any) *job.Failure {
	return &job.Failure{Cause: cause, Message: fmt.Sprintf(format, args...)}
}
