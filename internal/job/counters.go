package job

// Counter is one of the framework's counters. New ones go last.
type Counter int

// The framework's counters.
const (
	MapInputRecords Counter = iota
	MapOutputRecords
	MapOutputBytes
	MapOutputMaterializedBytes
	CombineInputRecords
	CombineOutputRecords
	ReduceShuffleBytes
	ReduceInputGroups
	ReduceInputRecords
	ReduceOutputRecords
	SpilledRecords
	BytesRead
	BytesWritten
	// RemoteShuffleBytes is the part of ReduceShuffleBytes that came from another node.
	RemoteShuffleBytes
	frameworkCounters
)

// The groups of the framework's counters.
const (
	TaskGroup   = "org.apache.hadoop.mapreduce.TaskCounter"
	InputGroup  = "org.apache.hadoop.mapreduce.lib.input.FileInputFormatCounter"
	OutputGroup = "org.apache.hadoop.mapreduce.lib.output.FileOutputFormatCounter"
	OwnGroup    = "hrun"
)

var counterNames = [frameworkCounters]struct{ group, name string }{
	MapInputRecords:            {TaskGroup, "MAP_INPUT_RECORDS"},
	MapOutputRecords:           {TaskGroup, "MAP_OUTPUT_RECORDS"},
	MapOutputBytes:             {TaskGroup, "MAP_OUTPUT_BYTES"},
	MapOutputMaterializedBytes: {TaskGroup, "MAP_OUTPUT_MATERIALIZED_BYTES"},
	CombineInputRecords:        {TaskGroup, "COMBINE_INPUT_RECORDS"},
	CombineOutputRecords:       {TaskGroup, "COMBINE_OUTPUT_RECORDS"},
	ReduceShuffleBytes:         {TaskGroup, "REDUCE_SHUFFLE_BYTES"},
	ReduceInputGroups:          {TaskGroup, "REDUCE_INPUT_GROUPS"},
	ReduceInputRecords:         {TaskGroup, "REDUCE_INPUT_RECORDS"},
	ReduceOutputRecords:        {TaskGroup, "REDUCE_OUTPUT_RECORDS"},
	SpilledRecords:             {TaskGroup, "SPILLED_RECORDS"},
	BytesRead:                  {InputGroup, "BYTES_READ"},
	BytesWritten:               {OutputGroup, "BYTES_WRITTEN"},
	RemoteShuffleBytes:         {OwnGroup, "REMOTE_SHUFFLE_BYTES"},
}

// Groups holds counters by group, then name.
type Groups map[string]map[string]int64

// Counters are those of an attempt or a job. The zero value is ready, and not safe for concurrent use.
type Counters struct {
	Framework [frameworkCounters]int64
	User      Groups `cbor:",omitempty"`
}

// Add changes a counter.
func (g *Groups) Add(group, name string, amount int64) {
	if *g == nil {
		*g = Groups{}
	}
	if (*g)[group] == nil {
		(*g)[group] = map[string]int64{}
	}
	(*g)[group][name] += amount
}

// Len is the number of distinct counters.
func (g Groups) Len() int {
	n := 0
	for _, names := range g {
		n += len(names)
	}
	return n
}

// Add adds other's counters, multiplied by sign.
func (c *Counters) Add(other *Counters, sign int64) {
	for i, amount := range other.Framework {
		c.Framework[i] += sign * amount
	}
	for group, names := range other.User {
		for name, amount := range names {
			c.User.Add(group, name, sign*amount)
		}
	}
}

// Named returns all counters, the framework's under Hadoop's names.
func (c *Counters) Named() Groups {
	var all Counters
	all.Add(c, 1)
	for i, counter := range counterNames {
		all.User.Add(counter.group, counter.name, c.Framework[i])
	}
	return all.User
}
