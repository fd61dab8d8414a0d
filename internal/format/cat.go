package format

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"path/filepath"
	"sync/atomic"

	"github.com/hrun/hrun/internal/format/compression"
	"github.com/hrun/hrun/internal/format/sequencefile"
	"github.com/hrun/hrun/internal/job"
)

// Cat prints files, patterns or directories as text.
func Cat(w io.Writer, paths ...string) error {
	spec := &job.Spec{}
	for _, path := range paths {
		if path == "" {
			return errors.New("a path is an empty string; is a shell variable unset?")
		}
		absolute, err := filepath.Abs(path)
		if err != nil {
			return err
		}
		spec.Inputs = append(spec.Inputs, absolute)
	}
	files, err := listInputs(spec, &inputSettings{ignoreSubdirs: true, namedHidden: true})
	if err != nil {
		return err
	}
	for _, chunk := range files {
		if err := catFile(w, chunk); err != nil {
			return err
		}
	}
	return nil
}

func catFile(w io.Writer, chunk job.Chunk) error {
	file, err := openSource(chunk, OpenLocal, new(atomic.Int64))
	if err != nil {
		return err
	}
	defer file.file.Close()
	head, err := file.head()
	if err != nil {
		return err
	}
	if bytes.HasPrefix(head, []byte(sequencefile.Magic)) {
		return catSequenceFile(w, file, chunk)
	}
	var in io.Reader = &section{source: file, end: file.size}
	if codec := cmp.Or(compression.ByContent(head), compression.ByExtension(chunk.Path)); codec != nil {
		if in, err = file.decompress(codec, job.DefaultMaxRecord, bufferSize); err != nil {
			return err
		}
	}
	_, err = io.Copy(w, in)
	return err
}

func catSequenceFile(w io.Writer, file *source, chunk job.Chunk) error {
	in, err := newSequenceReader(&inputSettings{maxRecord: job.DefaultMaxRecord}, file, chunk)
	if err != nil {
		return err
	}
	out, err := NewOutput(&job.Spec{}, w)
	if err != nil {
		return err
	}
	for {
		r, err := in.Next()
		if errors.Is(err, io.EOF) {
			return out.Close()
		} else if err != nil || out.Write(r) != nil {
			return cmp.Or(err, out.Close())
		}
	}
}
