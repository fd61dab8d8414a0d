package ssh

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/hrun/hrun/internal/sshclient"
	"github.com/hrun/hrun/scheduler"
)

// Shares reports whether every host that the request would use sees the same files at these paths as
// this machine does. A path that does not exist stands for its nearest parent that does. It writes nothing.
func (s *Scheduler) Shares(ctx context.Context, request scheduler.Request, paths []string) (bool, error) {
	s.requesting.Lock()
	defer s.requesting.Unlock()
	paths, err := existingParents(paths)
	if err != nil {
		return false, err
	}
	here, err := look(ctx, paths)
	if err != nil {
		return false, err
	}
	var mu sync.Mutex
	shared, seeing := true, map[sshclient.Destination]bool{}
	_, err = s.fill(ctx, request, func(_ int, c *candidate) error {
		unseen, err := here.firstUnseen(ctx, c.remote)
		mu.Lock()
		defer mu.Unlock()
		shared = shared && unseen == ""
		seeing[c.Destination] = err == nil
		return err
	})
	if err != nil {
		return false, err
	}
	if shared {
		s.shared, s.seeing = here, seeing
	}
	return shared, nil
}

func existingParents(paths []string) ([]string, error) {
	var existing []string
	for _, path := range paths {
		path, err := filepath.Abs(path)
		if err != nil {
			return nil, err
		}
		for path != "/" {
			if _, err := os.Stat(path); err == nil {
				break
			}
			path = filepath.Dir(path)
		}
		existing = append(existing, path)
	}
	slices.Sort(existing)
	return slices.Compact(existing), nil
}

// A view is how some paths look from this machine. Clients of a network filesystem agree on a file's
// inode and change time, though not on its device.
type view struct {
	paths []string
	files []string // from identify in remote.sh, for the paths up to the first that is missing
}

func look(ctx context.Context, paths []string) (view, error) {
	if len(paths) == 0 {
		return view{}, nil
	}
	cmd := exec.CommandContext(ctx, "/bin/sh")
	cmd.Stdin = strings.NewReader(call("identify", paths...))
	output, err := cmd.Output()
	if err != nil {
		return view{}, fmt.Errorf("cannot examine the job's paths: %w", err)
	}
	return view{paths, lines(string(output))}, nil
}

func lines(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
}

// firstUnseen returns a path at which the host has another file than we do, or none; "" if all agree.
func (v view) firstUnseen(ctx context.Context, remote *sshclient.Host) (string, error) {
	if len(v.paths) == 0 {
		return "", nil
	}
	output, err := remote.Run(ctx, call("identify", v.paths...))
	if err != nil {
		return "", err
	}
	there, later := lines(output), v
	// A busy directory changes as we look, so the host's time need only lie between two of ours.
	if !slices.Equal(there, v.files) {
		if later, err = look(ctx, v.paths); err != nil {
			return "", err
		}
	}
	for i, path := range v.paths {
		if i >= min(len(v.files), len(there), len(later.files)) || there[i] < v.files[i] || there[i] > later.files[i] {
			return path, nil
		}
	}
	return "", nil
}
