package job

import (
	_ "embed"
	"fmt"
	"strconv"
	"strings"
	"sync"
)

// The properties that flags set, or that several packages read. The others stand where they are used.
const (
	PropReducers          = "mapreduce.job.reduces"
	PropMaps              = "mapreduce.job.maps"
	PropName              = "mapreduce.job.name"
	PropTimeout           = "mapreduce.task.timeout" // milliseconds
	PropMapAttempts       = "mapreduce.map.maxattempts"
	PropReduceAttempts    = "mapreduce.reduce.maxattempts"
	PropInputFormat       = "mapreduce.job.inputformat.class" // a short name or a Hadoop class
	PropOutputFormat      = "mapreduce.job.outputformat.class"
	PropSplitSize         = "hrun.input.split.size" // bytes; plays the part of Hadoop's block size
	PropNoSplit           = "hrun.input.no.split"
	PropRecordLines       = "hrun.input.record.lines"
	PropHeader            = "hrun.input.header"
	PropRecursive         = "mapreduce.input.fileinputformat.input.dir.recursive"
	PropLinesPerMap       = "mapreduce.input.lineinputformat.linespermap"
	PropCompress          = "mapreduce.output.fileoutputformat.compress"
	PropCodec             = "mapreduce.output.fileoutputformat.compress.codec" // a short name or a Hadoop class
	PropLazyOutput        = "hrun.output.lazy"
	PropCompressShuffle   = "mapreduce.map.output.compress"
	PropTotalOrder        = "hrun.total.order"
	PropKeyClass          = "mapreduce.map.output.key.class"
	PropPartitioner       = "mapreduce.job.partitioner.class"
	PropPartitionOptions  = "mapreduce.partition.keypartitioner.options"
	PropComparator        = "mapreduce.job.output.key.comparator.class"
	PropComparatorOptions = "mapreduce.partition.keycomparator.options"
	PropMarkSuccess       = "mapreduce.fileoutputcommitter.marksuccessfuljobs"
	PropMaxRecord         = "hrun.record.max.bytes"
)

// DefaultMaxRecord is the largest record unless PropMaxRecord raises it.
const DefaultMaxRecord = 256 << 20

//go:embed deprecated.tsv
var deprecatedTable string

var currentNames = sync.OnceValue(func() map[string]string {
	// Hadoop keeps the old API's classes apart from the new one's; hrun has one engine for both.
	names := map[string]string{
		"mapred.input.format.class":  PropInputFormat,
		"mapred.output.format.class": PropOutputFormat,
		"mapred.partitioner.class":   PropPartitioner,
	}
	_, rows, _ := strings.Cut(deprecatedTable, "\n")
	for row := range strings.Lines(rows) {
		old, current, _ := strings.Cut(strings.TrimSpace(row), "\t")
		names[old] = current
	}
	return names
})

// CurrentName translates a property's old name, and returns any other unchanged.
func CurrentName(name string) string {
	if current, ok := currentNames()[name]; ok {
		return current
	}
	return name
}

// Properties are Hadoop's settings, by their current names.
type Properties map[string]string

// Set stores a property given by its old or its current name.
func (p Properties) Set(name, value string) { p[CurrentName(name)] = value }

// Read starts reading typed values.
func (p Properties) Read() *PropertyReader { return &PropertyReader{properties: p} }

// A PropertyReader parses properties and remembers the first bad one, so that a caller checks once.
// An empty value counts as unset.
type PropertyReader struct {
	properties Properties
	err        error
}

// Err reports the first value that could not be parsed.
func (r *PropertyReader) Err() error { return r.err }

// String returns a property, or fallback.
func (r *PropertyReader) String(name, fallback string) string {
	if value := r.properties[name]; value != "" {
		return value
	}
	return fallback
}

// Int returns a whole number that is not below least.
func (r *PropertyReader) Int(name string, fallback, least int64) int64 {
	return parse(r, name, fallback, fmt.Sprintf("a whole number of at least %d", least), func(text string) (int64, bool) {
		n, err := strconv.ParseInt(text, 10, 64)
		return n, err == nil && n >= least
	})
}

// Float returns a number.
func (r *PropertyReader) Float(name string, fallback float64) float64 {
	return parse(r, name, fallback, "a number", func(text string) (float64, bool) {
		n, err := strconv.ParseFloat(text, 64)
		return n, err == nil
	})
}

// Bool returns true or false.
func (r *PropertyReader) Bool(name string, fallback bool) bool {
	return parse(r, name, fallback, "true or false", func(text string) (bool, bool) {
		b, err := strconv.ParseBool(strings.ToLower(text))
		return b, err == nil
	})
}

// MaxRecord returns the size of the largest record allowed.
func (r *PropertyReader) MaxRecord() int { return int(r.Int(PropMaxRecord, DefaultMaxRecord, 1)) }

func parse[T any](r *PropertyReader, name string, fallback T, want string, convert func(string) (T, bool)) T {
	text := strings.TrimSpace(r.properties[name])
	if text == "" {
		return fallback
	}
	value, ok := convert(text)
	if ok {
		return value
	}
	if r.err == nil {
		r.err = fmt.Errorf("property %s is %q; it must be %s", name, text, want)
	}
	return fallback
}
