package master

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/hrun/hrun/internal/commit"
	"github.com/hrun/hrun/internal/format"
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/jobdir"
	"github.com/hrun/hrun/internal/wire"
)

// relayed returns a running job whose files the master serves to nodes that cannot see them.
func (m *Master) relayed(id string) (*served, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if s := m.jobs[id]; m.dir.Relayed && s != nil && s.dir != nil && s.ending == nil {
		return s, nil
	}
	return nil, fmt.Errorf("the master relays no job %q", id)
}

func (m *Master) serveRead(conn *wire.Conn, read *wire.Read) {
	file, size, err := m.openRelayed(read)
	if err == nil {
		defer file.Close()
	}
	if conn.Answer(err) != nil || conn.Send(size) != nil {
		return
	}
	conn.SetSilence(wire.NoSilenceLimit) // A mapper may think for hours between two reads.
	var buffer []byte
	for {
		var wanted wire.Range
		if conn.Receive(&wanted) != nil || wanted.Length < 0 || wanted.Length > wire.MaxBlock {
			return
		}
		if cap(buffer) < wanted.Length {
			buffer = make([]byte, wanted.Length)
		}
		n, err := file.ReadAt(buffer[:wanted.Length], wanted.Offset)
		block := wire.Block{Data: buffer[:n]}
		if err != nil && !errors.Is(err, io.EOF) {
			block.Error = err.Error()
		}
		if conn.Send(&block) != nil {
			return
		}
	}
}

func (m *Master) openRelayed(read *wire.Read) (format.File, int64, error) {
	s, err := m.relayed(read.Job)
	if err != nil {
		return nil, 0, err
	}
	path := read.Path
	if !s.inputs[path] {
		// Saved map output lies in a shard of staging, where no task can have put a link.
		if path = filepath.Clean(path); filepath.Dir(filepath.Dir(path)) != s.dir.Spec.Staging {
			return nil, 0, fmt.Errorf("%s is not a file of job %s", read.Path, read.Job)
		}
	}
	return format.OpenLocal(path)
}

func (m *Master) serveFiles(conn *wire.Conn, id string) {
	if _, err := m.relayed(id); conn.Answer(err) == nil {
		_ = wire.SendTree(conn, jobdir.FilesPath(m.dir.Home, id)) // The node notices a short tree.
	}
}

func (m *Master) serveUpload(conn *wire.Conn, ref wire.Ref) {
	s, err := m.relayed(ref.Job)
	if conn.Answer(err) != nil {
		return
	}
	var receipt wire.Receipt
	if ref.Attempt.Task.Phase == s.dir.Spec.LastPhase() {
		receipt.Manifest, err = receiveAttempt(conn, s.dir.Staging(), ref.Attempt)
	} else {
		var size int64
		if err = conn.Receive(&size); err == nil {
			err = s.dir.Staging().SaveMapOutput(ref.Attempt, conn, size)
		}
	}
	if err != nil {
		receipt.Error = err.Error()
	}
	if conn.Send(&receipt) == nil {
		_, _ = io.Copy(io.Discard, conn) // A node that is still sending must get to read the receipt.
	}
}

func receiveAttempt(conn *wire.Conn, staging commit.Staging, id job.AttemptID) ([]job.Entry, error) {
	dir, err := staging.MakeAttemptDir(id)
	if err != nil {
		return nil, err
	}
	if err := wire.ReceiveTree(conn, dir); err != nil {
		return nil, errors.Join(err, staging.FS.RemoveAll(dir))
	}
	return commit.Seal(staging.FS, dir)
}
