package attempt

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/hrun/hrun/internal/command"
	"github.com/hrun/hrun/internal/format"
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/proc"
	"github.com/hrun/hrun/internal/record"
)

// writePart makes the part file of what run writes, and counts its records.
func (a *attempt) writePart(counter job.Counter, classes command.Classes, run func(record.Writer) error) error {
	file := &partFile{path: filepath.Join(a.OutputDir, format.PartName(a.Spec, a.ID.Task.Index)), umask: a.Spec.Umask}
	defer file.discard()
	output, err := format.NewOutput(a.Spec, file)
	if err != nil {
		return err
	}
	defer output.Close()
	var out record.Writer = partWriter{a, output}
	if !strings.Contains(strings.ToLower(a.Spec.Properties[job.PropOutputFormat]), "sequencefile") {
		out = command.AsText(out, classes)
	}
	err = run(out)
	a.add(counter, output.Records())
	if file.unwanted = err != nil || a.settings.lazyOutput && output.Records() == 0; file.unwanted {
		return err
	}
	file.alone = true
	err = output.Close()
	if err == nil {
		err = file.finish()
	}
	a.add(job.BytesWritten, file.size)
	if errors.Is(cmp.Or(file.err, err), fs.ErrExist) {
		return failf(job.ProgramError, "the task made a side file called %s, which is the name of its own output; "+
			"name it otherwise, or print nothing and set -D %s=true", filepath.Base(file.path), job.PropLazyOutput)
	}
	if _, known := errors.AsType[*job.Failure](err); err != nil && !known {
		return failf(job.StorageError, "cannot write the output: %v", err)
	}
	return err
}

type partWriter struct {
	attempt *attempt
	output  *format.Output
}

func (w partWriter) Write(r *record.Record) error { return w.attempt.wrote(w.output.Write(r)) }
func (w partWriter) TakesLines() bool             { return w.output.TakesLines() }
func (w partWriter) WriteLines(block []byte) error {
	return w.attempt.wrote(w.output.WriteLines(block))
}

const writeBackStep = 8 << 20

// A partFile is created by its first write. While the programs run it has a hidden name, so that a
// side file of its real name cannot mix with it. A small one comes after them, and needs no rename.
type partFile struct {
	path     string
	umask    int
	alone    bool // the programs are gone
	unwanted bool

	file *os.File
	size int64
	err  error // of creating it
}

func (p *partFile) create() error {
	if p.file != nil || p.err != nil {
		return p.err
	}
	path := p.path
	if !p.alone {
		path = filepath.Join(filepath.Dir(path), ".hrun-"+filepath.Base(path))
	}
	p.err = proc.WithUmask(p.umask, func() (err error) {
		p.file, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		return err
	})
	return p.err
}

func (p *partFile) Write(data []byte) (int, error) {
	if p.unwanted {
		return len(data), nil
	}
	if err := p.create(); err != nil {
		return 0, err
	}
	n, err := p.file.Write(data)
	if p.size += int64(n); p.size%writeBackStep < int64(n) {
		writeBack(p.file)
	}
	return n, err
}

func (p *partFile) finish() error {
	if err := p.create(); err != nil {
		return err
	}
	file := p.file
	p.file = nil
	if err := file.Close(); err != nil || file.Name() == p.path {
		return err
	}
	if _, err := os.Lstat(p.path); !errors.Is(err, fs.ErrNotExist) {
		return cmp.Or(err, fs.ErrExist)
	}
	return os.Rename(file.Name(), p.path)
}

// discard removes a file that was not finished.
func (p *partFile) discard() {
	if p.file != nil {
		p.file.Close()
		os.Remove(p.file.Name())
	}
}
