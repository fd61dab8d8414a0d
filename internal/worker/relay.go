package worker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"

	"github.com/hrun/hrun/internal/commit"
	"github.com/hrun/hrun/internal/format"
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/proc"
	"github.com/hrun/hrun/internal/vfs"
	"github.com/hrun/hrun/internal/wire"
)

// Relay is the Storage of a node that shares no filesystem with the master.
type Relay struct {
	Network *wire.Network
	Master  []string
}

func (Relay) Relayed() bool { return true }

func (r Relay) Prepare(ctx context.Context, spec *job.Spec, scratch string) (string, error) {
	dir := filepath.Join(scratch, "files")
	if err := os.Mkdir(dir, 0o700); err != nil || len(spec.Files) == 0 {
		return dir, err
	}
	conn, err := r.Network.Open(ctx, r.Master, wire.Request{Files: spec.ID})
	if err != nil {
		return "", err
	}
	defer conn.Close()
	return dir, wire.ReceiveTree(conn, dir)
}

func (r Relay) Open(ctx context.Context, spec *job.Spec, path string) (format.File, int64, error) {
	conn, err := r.Network.Open(ctx, r.Master, wire.Request{Read: &wire.Read{Job: spec.ID, Path: path}})
	if err != nil {
		return nil, 0, err
	}
	var size int64
	if err := conn.Receive(&size); err != nil {
		conn.Close()
		return nil, 0, interrupted(err)
	}
	return &relayedFile{conn: conn}, size, nil
}

// interrupted keeps the end of a connection from being taken for the end of a file.
func interrupted(err error) error {
	return errors.New("the connection to the master broke: " + err.Error())
}

type relayedFile struct {
	mu   sync.Mutex
	conn *wire.Conn
}

func (f *relayedFile) Close() error { return f.conn.Close() }

func (f *relayedFile) ReadAt(p []byte, offset int64) (n int, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for n < len(p) {
		wanted := wire.Range{Offset: offset + int64(n), Length: min(len(p)-n, wire.MaxBlock)}
		var block wire.Block
		if err = f.conn.Send(wanted); err == nil {
			err = f.conn.Receive(&block)
		}
		n += copy(p[n:], block.Data)
		switch {
		case err != nil:
			return n, interrupted(err)
		case block.Error != "":
			return n, errors.New(block.Error)
		case len(block.Data) < wanted.Length:
			return n, io.EOF
		}
	}
	return n, nil
}

func (Relay) OutputDir(spec *job.Spec, id job.AttemptID, scratch string) (string, error) {
	dir := filepath.Join(scratch, id.String()+".output")
	if err := proc.WithUmask(spec.Umask, func() error { return os.Mkdir(dir, 0o777) }); err != nil {
		return "", &job.Failure{Cause: job.BadNode, Message: fmt.Sprintf("no scratch space: %v", err)}
	}
	return dir, nil
}

func (r Relay) Deliver(ctx context.Context, spec *job.Spec, id job.AttemptID, dir string) ([]job.Entry, error) {
	defer os.RemoveAll(dir)
	if _, err := commit.Manifest(vfs.OS{}, dir, func(string) error { return nil }); err != nil {
		return nil, err
	}
	return r.upload(ctx, spec, id, func(conn *wire.Conn) error { return wire.SendTree(conn, dir) })
}

func (r Relay) Save(ctx context.Context, spec *job.Spec, id job.AttemptID, path string) error {
	file, size, err := openSized(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = r.upload(ctx, spec, id, func(conn *wire.Conn) error {
		if err := conn.Send(size); err != nil {
			return err
		}
		_, err := io.Copy(conn, file)
		return err
	})
	return err
}

func (r Relay) upload(ctx context.Context, spec *job.Spec, id job.AttemptID, send func(*wire.Conn) error) ([]job.Entry, error) {
	conn, err := r.Network.Open(ctx, r.Master, wire.Request{Upload: &wire.Upload{Ref: wire.Ref{Job: spec.ID, Attempt: id}}})
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	if err := send(conn); err != nil {
		return nil, err
	}
	conn.SetSilence(wire.NoSilenceLimit) // The master is syncing all of it.
	var receipt wire.Receipt
	if err := conn.Receive(&receipt); err != nil {
		return nil, interrupted(err)
	}
	if receipt.Error != "" {
		return nil, errors.New(receipt.Error)
	}
	return receipt.Manifest, nil
}
