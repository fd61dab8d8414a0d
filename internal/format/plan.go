package format

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/hrun/hrun/internal/format/compression"
	"github.com/hrun/hrun/internal/job"
)

const (
	// openAtOnce hides the latency of a network filesystem.
	openAtOnce = 8
	// unpackedAhead is how many files planning looks inside of if they are compressed. Tasks check the others.
	unpackedAhead = 16
)

// A Layout is a job's input, cut into maps.
type Layout struct {
	Splits   []job.Split
	Files    int
	Bytes    int64
	Warnings []string
	// KeyClass and ValueClass are those of SequenceFiles, if all of them agree.
	KeyClass, ValueClass string
}

// An inputFile is what planning knows of a file.
type inputFile struct {
	job.Chunk // all of it
	codec     *compression.Codec
	header    [sha256.Size]byte // of its first line, with --header
	multiline bool              // it is a CSV file that was seen to have a line break in a quoted field
	classes   [2]string         // of a SequenceFile's keys and values
}

// Plan lists a job's input, checks it and all input and output properties, and cuts it into splits.
func Plan(spec *job.Spec) (Layout, error) {
	s, err := readInputSettings(spec)
	if err != nil {
		return Layout{}, err
	}
	if _, err := readOutputSettings(spec); err != nil {
		return Layout{}, err
	}
	chunks, err := listInputs(spec, s)
	if err != nil {
		return Layout{}, err
	}
	p := planner{inputSettings: s, files: make([]inputFile, len(chunks))}
	for i, chunk := range chunks {
		p.files[i].Chunk = chunk
		p.Bytes += chunk.Length
	}
	p.Files = len(chunks)
	p.warnOfSettings(spec.Properties)
	p.warnOfOrder(spec)
	if err := p.inspectAll(); err != nil {
		return Layout{}, err
	}
	if err := p.split(); err != nil {
		return Layout{}, err
	}
	p.warnOfUnpacked(len(spec.Inputs))
	p.warnOfCutRecords()
	p.warnOfHeaders(spec.Mappers)
	p.findClasses()
	return p.Layout, nil
}

type planner struct {
	*inputSettings
	Layout
	files         []inputFile
	warnedOfBlank bool
}

func (p *planner) warn(format string, args ...any) {
	p.Warnings = append(p.Warnings, fmt.Sprintf(format, args...))
}

// inspectAll opens every file, and reports the first that is unfit.
func (p *planner) inspectAll() error {
	problems := make([]error, len(p.files))
	var failed atomic.Bool
	var group errgroup.Group
	group.SetLimit(openAtOnce)
	for i := 0; i < len(p.files) && !failed.Load(); i++ {
		group.Go(func() error {
			if problems[i] = p.inspect(&p.files[i], i < unpackedAhead); problems[i] != nil {
				failed.Store(true)
			}
			return nil
		})
	}
	_ = group.Wait()
	for _, err := range problems {
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *planner) inspect(f *inputFile, unpack bool) error {
	file, err := openSource(f.Chunk, OpenLocal, new(atomic.Int64))
	if err != nil {
		return err
	}
	defer file.file.Close()
	if p.kind == sequenceKind {
		header, err := readSequenceHeader(file)
		if err == nil {
			f.classes = [2]string{header.Key.Name, header.Value.Name}
		}
		return err
	}
	head, err := file.head()
	if err != nil {
		return err
	}
	if f.codec = compression.ByExtension(f.Path); f.codec != nil {
		err = p.checkCompressed(file, f.codec, unpack)
	} else {
		err = p.checkText(head)
	}
	if err != nil {
		return fmt.Errorf("cannot read input %s: %w", f.Path, err)
	}
	if p.header {
		f.multiline = f.codec == nil && recordFlagsOf(f.Path) == csvFlags && hasOpenQuote(file)
		header, err := p.readHeader(file)
		f.header = sha256.Sum256(header)
		return err
	}
	return nil
}

// checkCompressed leaves damage for the task to report, so that it has one outcome wherever in a file it is.
func (p *planner) checkCompressed(file *source, codec *compression.Codec, unpack bool) error {
	if p.kind == nLineKind && !p.noSplit {
		return errors.New("it is compressed, and so cannot be cut as N-line input; unpack it")
	}
	if !unpack {
		return nil
	}
	plain, err := file.decompress(codec, p.maxRecord, probeSize)
	if err != nil {
		return nil
	}
	head := make([]byte, headSize)
	n, _ := io.ReadFull(plain, head)
	return p.checkText(head[:n])
}

func (p *planner) findClasses() {
	if p.kind != sequenceKind || p.asText || len(p.files) == 0 {
		return
	}
	first := &p.files[0]
	for i := range p.files {
		if other := &p.files[i]; other.classes != first.classes {
			p.warn("%s and %s hold different classes, so keys and values count as text", first.Path, other.Path)
			return
		}
	}
	p.KeyClass, p.ValueClass = first.classes[0], first.classes[1]
}

// KeepClasses gives the output of a job without programs the classes of its input, unless the job names others.
func (l Layout) KeepClasses(spec *job.Spec) {
	if l.KeyClass != "" && len(spec.Mappers) == 0 && spec.Combiner.Kind == job.Absent && spec.Reducer.Kind == job.Absent {
		p := spec.Properties
		p[propOutputKeyClass] = cmp.Or(p[propOutputKeyClass], l.KeyClass)
		p[propOutputValueClass] = cmp.Or(p[propOutputValueClass], l.ValueClass)
	}
}
