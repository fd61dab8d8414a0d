package format

import (
	"io"
	"path/filepath"
	"sync/atomic"

	"github.com/hrun/hrun/internal/format/compression"
	"github.com/hrun/hrun/internal/job"
)

// Cat prints files, patterns or directories as text.
func Cat(w io.Writer, paths ...string) error {
	spec := &job.Spec{}
	for _, path := range paths {
		absolute, err := filepath.Abs(path)
		if err != nil {
			return err
		}
		spec.Inputs = append(spec.Inputs, absolute)
	}
	files, err := listInputs(spec, &inputSettings{ignoreSubdirs: true})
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
	var in io.Reader = &section{source: file, end: file.size}
	if codec := compression.ByExtension(chunk.Path); codec != nil {
		if in, err = file.decompress(codec, job.DefaultMaxRecord, bufferSize); err != nil {
			return err
		}
	}
	_, err = io.Copy(w, in)
	return err
}
