package command

import (
	"io"
	"strings"
	"sync"

	"github.com/hrun/hrun/internal/format"
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/program"
	"github.com/hrun/hrun/internal/record"
)

const propIgnoreKey = "stream.map.input.ignoreKey"

// Properties are those that this package honours.
var Properties = []string{
	propIgnoreKey,
	"stream.map.input", "stream.map.input.field.separator",
	"stream.map.output", "stream.map.output.field.separator", "stream.num.map.output.key.fields",
	"stream.reduce.input", "stream.reduce.input.field.separator",
	"stream.reduce.output", "stream.reduce.output.field.separator", "stream.num.reduce.output.key.fields",
}

// bufferSize is half a pipe, so that one side fills a half while the other empties one.
const bufferSize = 128 << 10

var buffers = sync.Pool{New: func() any { return new([bufferSize]byte) }}

// A framing is how records are laid out in a pipe.
type framing uint8

const (
	text framing = iota
	keyOnlyText
	rawBytes
	typedBytes
)

// framings lacks "text", for which any other name stands, as in Hadoop.
var framings = map[string]framing{"keyonlytext": keyOnlyText, "rawbytes": rawBytes, "typedbytes": typedBytes}

// A Protocol is how the commands in one role read and write records.
type Protocol struct {
	streaming bool
	maxRecord int

	in          framing
	inSeparator string
	dropOffsets bool
	dropKeys    bool

	out          framing
	outSeparator []byte
	keyFields    int
}

// NewProtocol reads a role's stream.* properties. Combiners use the reducer's.
func NewProtocol(spec *job.Spec, role program.Role) (*Protocol, error) {
	stage := "reduce"
	if role == program.Mapper {
		stage = "map"
	}
	r := spec.Properties.Read()
	p := &Protocol{
		streaming:    spec.Streaming,
		maxRecord:    r.MaxRecord(),
		in:           framings[strings.ToLower(r.String("stream."+stage+".input", ""))],
		inSeparator:  r.String("stream."+stage+".input.field.separator", "\t"),
		out:          framings[strings.ToLower(r.String("stream."+stage+".output", ""))],
		outSeparator: []byte(r.String("stream."+stage+".output.field.separator", "\t")),
		keyFields:    int(r.Int("stream.num."+stage+".output.key.fields", 1, 1)),
	}
	if role == program.Mapper && p.in == text {
		p.dropOffsets = r.Bool(propIgnoreKey, !spec.Streaming || format.IsText(spec.Properties))
		p.dropKeys = r.Bool(propIgnoreKey, false)
	}
	return p, r.Err()
}

// A repeater passes over up to limit copies of the last record that would come next, and returns their number.
type repeater interface {
	SkipRepeats(limit int) int
}

// Feed writes all of in, whose keys and values are of the given classes, to a command.
func (p *Protocol) Feed(stdin io.Writer, in record.Reader, classes Classes) error {
	if blocks, ok := lineBlocks(in); ok && p.dropOffsets {
		return eachBlock(blocks, func(block []byte) error {
			_, err := stdin.Write(block)
			return err
		})
	}
	pooled := buffers.Get().(*[bufferSize]byte)
	defer buffers.Put(pooled)
	buffer := pooled[:0]
	repeater, _ := in.(repeater)
	for {
		r, err := in.Next()
		if err != nil {
			if err = endOK(err); err == nil && len(buffer) > 0 {
				_, err = stdin.Write(buffer)
			}
			return err
		}
		start := len(buffer)
		if p.in < rawBytes {
			buffer = p.appendLine(buffer, r)
		} else {
			buffer = p.appendFrames(buffer, r, classes)
		}
		if size := len(buffer) - start; repeater != nil && size > 0 {
			copies := repeater.SkipRepeats(max(0, bufferSize-len(buffer)) / size)
			for end := len(buffer) + copies*size; len(buffer) < end; {
				buffer = append(buffer, buffer[start:start+min(len(buffer)-start, end-len(buffer))]...)
			}
		}
		// The margin lets ordinary records fit without growing the buffer.
		if len(buffer) >= bufferSize-4096 {
			if _, err := stdin.Write(buffer); err != nil {
				return err
			}
			buffer = buffer[:0]
		}
	}
}

// Drain writes all that a command prints to out.
func (p *Protocol) Drain(stdout io.Reader, out record.Writer) error {
	if p.out >= rawBytes {
		return p.drainFrames(stdout, out)
	}
	if p.streaming {
		stdout = &carriageReturns{Reader: stdout}
	}
	return p.drainLines(stdout, out)
}

// Cut does what the command cat would, without a process: it cuts lines into key and value, and
// passes other records as they are.
func (p *Protocol) Cut(in record.Reader, out record.Writer) error {
	if blocks, ok := lineBlocks(in); ok {
		return eachBlock(blocks, p.blockWriter(out))
	}
	var cut record.Record
	for {
		r, err := in.Next()
		if err != nil {
			return endOK(err)
		}
		if r.Form == record.Line {
			p.cut(r.Value, &cut)
			r = &cut
		}
		if err := out.Write(r); err != nil {
			return err
		}
	}
}

func lineBlocks(in record.Reader) (format.LineBlocks, bool) {
	if source, ok := in.(interface {
		Lines() (format.LineBlocks, bool)
	}); ok {
		return source.Lines()
	}
	return nil, false
}

func eachBlock(blocks format.LineBlocks, use func([]byte) error) error {
	for {
		block, err := blocks.NextBlock()
		if err != nil {
			return endOK(err)
		}
		if err := use(block); err != nil {
			return err
		}
	}
}

func endOK(err error) error {
	if err == io.EOF { //nolint:errorlint // a wrapped EOF is a failure
		return nil
	}
	return err
}
