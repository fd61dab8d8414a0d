package node

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hrun/hrun/internal/vfs"
)

// A scratch directory is a node's own, on local disk. The node holds a lock on it, by which the owner's
// next worker on the host tells what a crash has left. Where locks do not work, nothing is swept.
type scratch struct {
	path string
	lock *os.File
}

func claimScratch(setting string) (*scratch, error) {
	parent, err := filepath.Abs(cmp.Or(os.ExpandEnv(setting), os.TempDir()))
	if err != nil {
		return nil, err
	}
	host, _ := os.Hostname()
	prefix := fmt.Sprintf("hrun-%d-%s-scratch-", os.Geteuid(), host)
	sweep(parent, prefix)

	// It gets its name only once it is locked, so that no sweep finds it unlocked.
	var draft string
	if err = os.MkdirAll(parent, 0o700); err == nil {
		draft, err = os.MkdirTemp(parent, "."+prefix)
	}
	if err != nil {
		return nil, fmt.Errorf("no scratch space on %s: %w; name a local directory in TMPDIR or the setting \"scratch\"", host, err)
	}
	s := &scratch{path: filepath.Join(parent, filepath.Base(draft)[1:])}
	s.lock, _ = lock(draft)
	return s, os.Rename(draft, s.path)
}

func lock(dir string) (*os.File, error) {
	file, err := os.OpenFile(dir, os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func sweep(parent, prefix string) {
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		path := filepath.Join(parent, entry.Name())
		var stat unix.Stat_t
		if !strings.HasPrefix(entry.Name(), prefix) || unix.Lstat(path, &stat) != nil || int(stat.Uid) != os.Geteuid() {
			continue
		}
		if abandoned, err := lock(path); err == nil {
			_ = (&scratch{path: path, lock: abandoned}).remove()
		}
	}
}

func (s *scratch) remove() error {
	if s.lock != nil {
		defer s.lock.Close()
	}
	return vfs.OS{}.RemoveAll(s.path)
}
