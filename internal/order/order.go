// Package order decides which reducer gets a key, how keys are sorted and which of them form a group.
package order

import (
	"bytes"
	"fmt"
	"strings"
	"sync"

	"github.com/hrun/hrun/internal/job"
)

const (
	propSeparator       = "mapreduce.map.output.key.field.separator"
	propPartitionFields = "num.key.fields.for.partition"
	propGrouping        = "mapreduce.job.output.group.comparator.class"
)

// Properties names the properties that this package honours.
var Properties = []string{
	job.PropKeyClass, job.PropPartitioner, job.PropPartitionOptions, job.PropComparator,
	job.PropComparatorOptions, propSeparator, propPartitionFields, propGrouping,
}

// An Order partitions, sorts and groups keys. The zero value is that of Hadoop's Text.
// Change one that New made only through With.
type Order struct {
	// Compare is nil for byte order.
	Compare func(a, b []byte) int
	// Group is nil if the keys of a group are those that compare equal.
	Group func(a, b []byte) bool
	// Partition is nil for the hash of Text.
	Partition func(key, value []byte, n int) int

	sortKey      SortKey
	ignoresValue bool // said of Partition
}

// A SortKey appends to dst bytes whose order is that of the key.
type SortKey func(dst, key []byte) []byte

// New returns the order that a job's properties ask for.
func New(p job.Properties) (*Order, error) {
	r := p.Read()
	class, err := lookupClass(r.String(job.PropKeyClass, "Text"))
	if err != nil {
		return nil, err
	}
	hash, err := partitioner(r, class)
	if err != nil {
		return nil, err
	}
	sortKey, err := comparator(r, class)
	if err != nil {
		return nil, err
	}
	o := &Order{sortKey: sortKey, ignoresValue: true}
	if sortKey != nil {
		o.Compare = sortKey.compare
	}
	if hash != nil {
		o.Partition = func(key, _ []byte, n int) int { return modulo(hash(key), n) }
	}
	return o, r.Err()
}

// NamesPartitionFields says whether the properties partition by some fields of the key.
func NamesPartitionFields(p job.Properties) bool {
	return p[job.PropPartitionOptions] != "" || p[propPartitionFields] != ""
}

// partitioner returns the hash of keys, or nil for that of Text.
func partitioner(r *job.PropertyReader, class keyClass) (func([]byte) int32, error) {
	name := r.String(job.PropPartitioner, "")
	options := r.String(job.PropPartitionOptions, "")
	leading := r.Int(propPartitionFields, -1, 0)
	switch short := shortName(name); {
	case short == "HashPartitioner", name == "" && options == "" && leading < 0:
		return class.hash, nil
	case short != "KeyFieldBasedPartitioner" && name != "":
		return nil, fmt.Errorf("hrun has no partitioner %s: it runs no Java, and knows only HashPartitioner and "+
			"KeyFieldBasedPartitioner; hrun's own command line also has --total-order, and runs partitioners in Perl or Go", name)
	}
	if leading == 0 {
		options = ""
	} else if leading > 0 {
		options = fmt.Sprintf("-k1,%d", leading)
	}
	fields, err := readFields(r, job.PropPartitionOptions, options)
	return fields.hash, err
}

// comparator returns the sort key, or nil for byte order.
func comparator(r *job.PropertyReader, class keyClass) (SortKey, error) {
	name := r.String(job.PropComparator, "")
	if grouping := r.String(propGrouping, name); shortName(grouping) != shortName(name) {
		return nil, fmt.Errorf("hrun has no grouping comparator %s: it runs no Java; "+
			"group the sorted lines in the reducer, or write the job in Go", grouping)
	}
	options := r.String(job.PropComparatorOptions, "")
	switch short := shortName(name); {
	case name == "" && options == "", short == class.name+"$Comparator":
		return class.sortKey, nil
	case short == "LongWritable$DecreasingComparator":
		return reversed(integerKey), nil
	case short != "KeyFieldBasedComparator" && name != "":
		return nil, fmt.Errorf("hrun has no comparator %s: it runs no Java, and knows only KeyFieldBasedComparator; "+
			"use --sort-by, or write the job in Go", name)
	}
	fields, err := readFields(r, job.PropComparatorOptions, options)
	if err != nil || len(fields.ranges) == 0 {
		return nil, err
	}
	return fields.sortKey, nil
}

// shortName drops the package from the name of one of Hadoop's own classes.
func shortName(class string) string {
	class = strings.TrimSpace(class)
	if strings.HasPrefix(class, "org.apache.hadoop.") {
		return class[strings.LastIndexByte(class, '.')+1:]
	}
	return class
}

// With returns a copy in which the functions that own has replace those of o.
func (o *Order) With(own Order) *Order {
	changed := *o
	if own.Compare != nil {
		changed.Compare, changed.sortKey = own.Compare, nil
	}
	if own.Group != nil {
		changed.Group = own.Group
	}
	if own.Partition != nil {
		changed.Partition, changed.ignoresValue = own.Partition, false
	}
	return &changed
}

// Cmp compares two keys, whether or not Compare is set.
func (o *Order) Cmp(a, b []byte) int {
	if o.Compare == nil {
		return bytes.Compare(a, b)
	}
	return o.Compare(a, b)
}

// SameGroup says whether two keys go to one call of a reducer.
func (o *Order) SameGroup(a, b []byte) bool {
	if o.Group != nil {
		return o.Group(a, b)
	}
	return bytes.Equal(a, b) || o.Compare != nil && o.Compare(a, b) == 0
}

// PartitionOf returns a record's partition out of n, whether or not Partition is set.
func (o *Order) PartitionOf(key, value []byte, n int) int {
	switch {
	case n == 1:
		return 0
	case o.Partition == nil:
		return modulo(hashBytes(1, key), n)
	}
	return o.Partition(key, value, n)
}

// PartitionsByKey says whether a record's partition is known to depend on its key alone.
func (o *Order) PartitionsByKey() bool { return o.Partition == nil || o.ignoresValue }

// SortKey returns a way to sort without calling Compare, or nil if there is none or no need for one.
func (o *Order) SortKey() SortKey { return o.sortKey }

var compareBuffers = sync.Pool{New: func() any { return new([2][]byte) }}

func (sortKey SortKey) compare(a, b []byte) int {
	keys := compareBuffers.Get().(*[2][]byte)
	keys[0], keys[1] = sortKey(keys[0][:0], a), sortKey(keys[1][:0], b)
	order := bytes.Compare(keys[0], keys[1])
	compareBuffers.Put(keys)
	return order
}
