// Package format turns a job's inputs into splits and records, and records into output files, as Hadoop does.
package format

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"unicode/utf16"

	"github.com/hrun/hrun/internal/job"
)

const (
	propMinSplit         = "mapreduce.input.fileinputformat.split.minsize"
	propMaxSplit         = "mapreduce.input.fileinputformat.split.maxsize"
	propIgnoreSubdirs    = "mapreduce.input.fileinputformat.input.dir.nonrecursive.ignore.subdirs"
	propDelimiter        = "textinputformat.record.delimiter"
	propSkipLength       = "mapreduce.input.linerecordreader.line.maxlength"
	propInputSeparator   = "mapreduce.input.keyvaluelinerecordreader.key.value.separator"
	propOutputSeparator  = "mapreduce.output.textoutputformat.separator"
	propCompressionType  = "mapreduce.output.fileoutputformat.compress.type"
	propBlockSize        = "io.seqfile.compress.blocksize"
	propOutputKeyClass   = "mapreduce.job.output.key.class"
	propOutputValueClass = "mapreduce.job.output.value.class"
)

// Properties are those that this package honours.
var Properties = []string{
	job.PropInputFormat, job.PropOutputFormat, job.PropSplitSize, job.PropMaps, job.PropNoSplit, job.PropRecordLines,
	job.PropHeader, job.PropRecursive, job.PropLinesPerMap, job.PropCompress, job.PropCodec, job.PropMaxRecord,
	propMinSplit, propMaxSplit, propIgnoreSubdirs, propDelimiter, propSkipLength, propInputSeparator,
	propOutputSeparator, propCompressionType, propBlockSize, propOutputKeyClass, propOutputValueClass,
}

const defaultSplitSize = 32 << 20

type kind uint8

const (
	textKind kind = iota
	keyValueKind
	nLineKind
	sequenceKind
)

type inputFormat struct {
	kind     kind
	combined bool // small files share a map
	asText   bool // even Streaming gets a BytesWritable in hexadecimal
}

var inputFormats = map[string]inputFormat{
	"text":                {kind: textKind},
	"keyvalue":            {kind: keyValueKind},
	"keyvaluetext":        {kind: keyValueKind},
	"nline":               {kind: nLineKind},
	"sequencefile":        {kind: sequenceKind},
	"sequencefileastext":  {kind: sequenceKind, asText: true},
	"combinetext":         {kind: textKind, combined: true},
	"combinesequencefile": {kind: sequenceKind, combined: true},
}

// shortName reduces a class of either of Hadoop's APIs to the word that tells it from the others.
func shortName(class, suffix string) string {
	for _, prefix := range []string{"mapreduce.lib.input.", "mapreduce.lib.output.", "mapred.lib.", "mapred."} {
		class = strings.TrimPrefix(class, "org.apache.hadoop."+prefix)
	}
	return strings.ToLower(strings.TrimSuffix(class, suffix))
}

func inputFormatOf(p job.Properties) (inputFormat, error) {
	name := cmp.Or(strings.TrimSpace(p[job.PropInputFormat]), "text")
	format, ok := inputFormats[shortName(name, "InputFormat")]
	if !ok {
		return format, fmt.Errorf("hrun has no input format %q; it has text, keyvalue, nline and sequencefile", name)
	}
	return format, nil
}

// IsNLine says whether the job has N-line input.
func IsNLine(p job.Properties) bool {
	format, err := inputFormatOf(p)
	return err == nil && format.kind == nLineKind
}

// IsText says whether the job has the default input format, the only one whose keys Streaming keeps from a mapper.
func IsText(p job.Properties) bool {
	format, err := inputFormatOf(p)
	return err == nil && format == inputFormat{kind: textKind}
}

// inputSettings are the parsed properties of a job's input.
type inputSettings struct {
	inputFormat
	streaming                bool
	recursive, ignoreSubdirs bool
	namedHidden              bool // a name that starts with _ or a dot is taken if it is spelled out
	rawBytes                 bool // a BytesWritable is read as it is, and not in hexadecimal

	splitSize, maps, linesPerMap int64 // zero if not asked for
	minSplit, maxSplit           int64
	noSplit, header              bool
	recordLines                  int64

	delimiter  []byte // nil for LF, CRLF and CR
	separator  byte
	maxRecord  int
	skipLength int // lines this long are left out; zero for none
}

func readInputSettings(spec *job.Spec) (*inputSettings, error) {
	format, err := inputFormatOf(spec.Properties)
	if err != nil {
		return nil, err
	}
	p := spec.Properties.Read()
	s := &inputSettings{
		inputFormat:   format,
		streaming:     spec.Streaming,
		recursive:     p.Bool(job.PropRecursive, false),
		ignoreSubdirs: p.Bool(propIgnoreSubdirs, false),
		splitSize:     p.Int(job.PropSplitSize, 0, 1),
		maps:          p.Int(job.PropMaps, 0, 0),
		linesPerMap:   p.Int(job.PropLinesPerMap, 0, 1),
		minSplit:      max(p.Int(propMinSplit, 1, 0), 1),
		maxSplit:      cmp.Or(p.Int(propMaxSplit, 0, 0), math.MaxInt64),
		noSplit:       p.Bool(job.PropNoSplit, false),
		header:        p.Bool(job.PropHeader, false),
		recordLines:   p.Int(job.PropRecordLines, 1, 1),
		separator:     byte(utf16.Encode([]rune(p.String(propInputSeparator, "\t")))[0]), // as Hadoop narrows it
		maxRecord:     p.MaxRecord(),
		skipLength:    int(p.Int(propSkipLength, 0, 1)),
	}
	s.rawBytes = spec.Streaming && !s.asText && len(spec.Mappers) > 0 && spec.Mappers[0].Kind == job.Command
	if delimiter := p.String(propDelimiter, ""); delimiter != "" && s.kind == textKind {
		s.delimiter = []byte(delimiter)
	}
	if s.kind == sequenceKind && (s.header || s.recordLines > 1) {
		return nil, fmt.Errorf("--header and --record-lines are for text; leave them out for SequenceFiles")
	}
	return s, p.Err()
}

// countsLines says whether planning reads the files, and so makes chunks that start and end exactly with lines.
func (s *inputSettings) countsLines() bool { return s.kind == nLineKind || s.recordLines > 1 }
