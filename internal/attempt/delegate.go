package attempt

import (
	"bufio"
	"context"
	"errors"
	"io"
	"path/filepath"
	"slices"

	"github.com/hrun/hrun/internal/codec"
	"github.com/hrun/hrun/internal/format"
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/program"
)

// A Go job's binary runs the whole attempt, as a child of the worker. It reads a Description and then
// replies from descriptor 3, and writes reports to descriptor 4.
const (
	serveVariable = "HRUN_SERVE_ATTEMPT"
	maxMessage    = 1 << 30
)

// A report is itself a sign of progress.
type report struct {
	Fraction float64
	Status   string
	Request  *fileRequest `cbor:",omitempty"`
	Result   *job.Result  `cbor:",omitempty"`
}

// A fileRequest opens a relayed input, or reads or closes one that is open.
type fileRequest struct {
	Open   string
	File   int
	Close  bool
	Offset int64
	Length int
}

type fileReply struct {
	File    int
	Size    int64
	Data    []byte
	Failure *job.Failure `cbor:",omitempty"`
}

func goBinary(spec *job.Spec) (string, bool) {
	all := castings(spec)
	if i := slices.IndexFunc(all, func(c casting) bool { return c.Kind == job.Go }); i >= 0 {
		return all[i].Text, true
	}
	return "", false
}

// delegate has a Go job's binary run the attempt.
func (a *attempt) delegate(ctx context.Context, binary string) error {
	d, spec := a.Description, *a.Spec
	d.Spec, d.Environ, spec.Environ = &spec, nil, nil
	replies := make(chan fileReply, 1) // the child asks for one thing at a time
	var result *job.Result
	title := "the Go program " + filepath.Base(binary)
	err := a.exec(ctx, launch{title: title, control: true, Process: program.Process{
		Args: []string{absolute(spec.Dir, a.shippedCopy(binary))},
		Env:  []string{serveVariable + "=1"},
		Feed: func(w io.Writer) error {
			_, err := w.Write(codec.AppendFrame(nil, d))
			for reply := range replies {
				if err == nil {
					_, err = w.Write(codec.AppendFrame(nil, reply))
				}
			}
			return err
		},
		Drain: func(r io.Reader) (err error) {
			defer close(replies)
			if result, err = a.readReports(bufio.NewReader(r), replies); err == nil && result != nil {
				a.adopt(result)
			}
			return err
		},
	}})
	if err == nil && result == nil {
		return failf(job.ProgramError, "%s exited before the task was done; it must call runner.Main, and not os.Exit in a task", title)
	}
	return err
}

func (a *attempt) readReports(in io.Reader, replies chan<- fileReply) (*job.Result, error) {
	files := &openFiles{open: a.node.Open, files: map[int]format.File{}}
	defer files.closeAll()
	for {
		var r report
		if _, err := codec.ReadFrame(in, maxMessage, &r); errors.Is(err, io.EOF) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		if r.Request != nil {
			replies <- files.serve(r.Request)
			continue
		}
		a.monitor.setFraction(r.Fraction)
		a.monitor.setStatus(r.Status)
		if r.Result != nil {
			return r.Result, nil
		}
	}
}

// adopt takes over the child's result.
func (a *attempt) adopt(result *job.Result) {
	a.notePeak(result.PeakMemory)
	a.mutex.Lock()
	a.result.Counters.Add(&result.Counters, 1)
	a.result.Warnings = append(a.result.Warnings, result.Warnings...)
	a.result.MapOutput = result.MapOutput
	if a.result.Failure == nil {
		a.result.Failure = result.Failure
	}
	a.mutex.Unlock()
}

// openFiles are the relayed inputs that a child has open.
type openFiles struct {
	open   format.Opener
	files  map[int]format.File
	opened int
}

func (o *openFiles) serve(request *fileRequest) (reply fileReply) {
	var err error
	switch file := o.files[request.File]; {
	case request.Open != "":
		if file, reply.Size, err = o.open(request.Open); err == nil {
			o.opened++
			reply.File, o.files[o.opened] = o.opened, file
		}
	case file == nil:
		err = errors.New("the input is not open")
	case request.Close:
		delete(o.files, request.File)
		err = file.Close()
	default:
		reply.Data = make([]byte, request.Length)
		var n int
		if n, err = file.ReadAt(reply.Data, request.Offset); errors.Is(err, io.EOF) {
			err = nil
		}
		reply.Data = reply.Data[:n]
	}
	if err != nil {
		reply.Failure = failureOf(err, job.StorageError)
	}
	return reply
}

func (o *openFiles) closeAll() {
	for _, file := range o.files {
		file.Close()
	}
}
