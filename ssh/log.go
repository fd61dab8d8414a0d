package ssh

import (
	"context"
	"io"
	"os"
)

// maxLastOutput is more than keep in remote.sh sends.
const maxLastOutput = 1 << 20

// collectLog writes the end of a node's output to path when it arrives, which is when the node ends.
func (s *Scheduler) collectLog(path string, last io.ReadCloser) {
	arrived := make(chan struct{})
	s.mu.Lock()
	s.logs[path] = arrived
	s.mu.Unlock()
	go func() {
		defer close(arrived)
		defer last.Close()
		// Nobody is left to tell of a failure, and the job does not depend on the log.
		if text, _ := io.ReadAll(io.LimitReader(last, maxLastOutput)); len(text) > 0 {
			_ = os.WriteFile(path, text, 0o600)
		}
	}()
}

// awaitLog lets whoever learns that a node has ended find its last output.
func (s *Scheduler) awaitLog(ctx context.Context, path string) {
	s.mu.Lock()
	arrived := s.logs[path]
	delete(s.logs, path)
	s.mu.Unlock()
	if arrived == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, cleanupTimeout)
	defer cancel()
	select {
	case <-arrived:
	case <-ctx.Done():
	}
}
