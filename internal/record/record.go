// Package record defines the unit of data that flows from input through programs and the shuffle to output.
package record

// Form says how a record looks as text, so that no tab is added or dropped on the way.
type Form uint8

const (
	// Pair is a key, a separator and a value.
	Pair Form = iota
	// Bare is a key that had no separator after it.
	Bare
	// Line is a line of text input, held in Value. Its key in Hadoop's sense is Offset.
	// Only input readers produce it.
	Line
)

// A Record is key bytes and value bytes. Either may hold tabs, newlines and NULs.
type Record struct {
	Key, Value []byte
	Form       Form
	Offset     int64
}

// A Reader yields records, then io.EOF. A record and its bytes are valid until the next call.
type Reader interface {
	Next() (*Record, error)
}

// A Writer takes Pair and Bare records, and keeps none of their bytes. It is not safe for concurrent use.
type Writer interface {
	Write(r *Record) error
}

// A PartitionWriter also lets the program choose the reducer. It refuses a partition out of range.
type PartitionWriter interface {
	Writer
	WritePartition(partition int, r *Record) error
}
