package format

import (
	"fmt"
	"strings"

	"github.com/hrun/hrun/internal/format/compression"
	"github.com/hrun/hrun/internal/format/sequencefile"
	"github.com/hrun/hrun/internal/job"
)

// defaultBlockSize is Hadoop's.
const defaultBlockSize = 1_000_000

// outputSettings are the parsed properties of a job's output.
type outputSettings struct {
	codec     *compression.Codec // of text; nil for none
	separator string
	padBare   bool // a key without a value gets the separator too
	omitEmpty bool // a record whose key or value is empty gets no separator

	sequence  *sequencefile.Format // nil for text
	blockSize int
}

func readOutputSettings(spec *job.Spec) (*outputSettings, error) {
	p := spec.Properties.Read()
	s := &outputSettings{
		separator: p.String(propOutputSeparator, "\t"),
		padBare:   spec.Streaming && lastProtocol(spec) != "keyonlytext",
		omitEmpty: endsInPerl(spec),
		blockSize: int(p.Int(propBlockSize, defaultBlockSize, 1)),
	}
	var err error
	if p.Bool(job.PropCompress, false) {
		if s.codec, err = compression.ByName(strings.TrimSpace(p.String(job.PropCodec, compression.Deflate.Name))); err != nil {
			return nil, err
		}
	}
	switch name := strings.TrimSpace(p.String(job.PropOutputFormat, "text")); shortName(name, "OutputFormat") {
	case "text":
	case "sequencefile":
		if s.sequence, err = readSequenceFormat(spec, s.codec); err != nil {
			return nil, err
		}
		s.codec = nil
	default:
		return nil, fmt.Errorf("hrun has no output format %q; it has text and sequencefile", name)
	}
	return s, p.Err()
}

// endsInPerl says whether the job's output is what a Hadoop::Runner script wrote.
func endsInPerl(spec *job.Spec) bool {
	if spec.Reducers > 0 && spec.Reducer.Kind != job.Absent {
		return spec.Reducer.Kind == job.Perl
	}
	return len(spec.Mappers) > 0 && spec.Mappers[len(spec.Mappers)-1].Kind == job.Perl
}

// lastProtocol is the form in which the job's last command writes, such as keyonlytext or rawbytes.
func lastProtocol(spec *job.Spec) string {
	name := "stream.map.output"
	if spec.Reducers > 0 && spec.Reducer.Kind == job.Command {
		name = "stream.reduce.output"
	}
	return strings.ToLower(spec.Properties[name])
}

// readSequenceFormat compresses in blocks by default, as single values hardly shrink. Streaming keeps Hadoop's default.
func readSequenceFormat(spec *job.Spec, codec *compression.Codec) (*sequencefile.Format, error) {
	p, fallback := spec.Properties.Read(), "BLOCK"
	if spec.Streaming {
		fallback = "RECORD"
	}
	format := &sequencefile.Format{Codec: codec}
	switch name := strings.TrimSpace(p.String(propCompressionType, fallback)); strings.ToUpper(name) {
	case "NONE":
		format.Codec = nil
	case "RECORD":
	case "BLOCK":
		format.Blocks = codec != nil
	default:
		return nil, fmt.Errorf("property %s is %q; it must be NONE, RECORD or BLOCK", propCompressionType, name)
	}
	var err error
	if format.Key, err = outputClass(spec, propOutputKeyClass); err == nil {
		format.Value, err = outputClass(spec, propOutputValueClass)
	}
	return format, err
}

func outputClass(spec *job.Spec, property string) (*sequencefile.Class, error) {
	switch lastProtocol(spec) {
	case "rawbytes":
		return sequencefile.Bytes.Raw(), nil
	case "typedbytes":
		return sequencefile.TypedBytes.Raw(), nil
	}
	class, err := sequencefile.ClassByName(strings.TrimSpace(spec.Properties.Read().String(property, sequencefile.Text.Name)))
	if err != nil {
		return nil, fmt.Errorf("property %s: %w", property, err)
	}
	return class, nil
}
