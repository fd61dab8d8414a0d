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
	var mu sync.Mutex
	shared, seeing := true, map[sshclient.Destination]bool{}
	_, err = s.fill(ctx, request, func(_ int, c *candidate) error {
		unseen, err := firstUnseen(ctx, c.remote, paths)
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
		s.shared, s.seeing = paths, seeing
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

// firstUnseen returns a path at which the host has another file than we do, or none; "" if all agree.
// Clients of a network filesystem agree on a file's inode and change time, though not on its device.
// A busy directory changes as we look, so the host's time need only lie between two of ours.
func firstUnseen(ctx context.Context, remote *sshclient.Host, paths []string) (string, error) {
	if len(paths) == 0 {
		return "", nil
	}
	script := call("identify", paths...)
	here := func(ctx context.Context, script string) (string, error) {
		cmd := exec.CommandContext(ctx, "/bin/sh")
		cmd.Stdin = strings.NewReader(script)
		output, err := cmd.Output()
		return string(output), err
	}
	var views [3][]string
	for i, run := range []func(context.Context, string) (string, error){here, remote.Run, here} {
		output, err := run(ctx, script)
		if err != nil {
			return "", err
		}
		if views[i] = strings.Split(strings.TrimSpace(output), "\n"); len(views[i]) != len(paths) {
			return "", fmt.Errorf("cannot understand what stat printed: %.80q", output)
		}
	}
	for i, path := range paths {
		before, there, after := views[0][i], views[1][i], views[2][i]
		if there == "missing" || there < before || there > after {
			return path, nil
		}
	}
	return "", nil
}
