// Package cluster is the cluster directory, through which launchers, masters and workers find each other.
package cluster

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/hrun/hrun/internal/vfs"
)

// HomePath names the directory that holds the user's clusters and jobs.
func HomePath() (string, error) {
	if home := os.Getenv("HRUN_HOME"); home != "" {
		return filepath.Abs(home)
	}
	user, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("%w; set HRUN_HOME to a directory for hrun's state", err)
	}
	return filepath.Join(user, ".local", "state", "hrun"), nil
}

// Home returns that directory, ready for use.
func Home() (string, error) {
	home, err := HomePath()
	if err != nil {
		return "", err
	}
	return home, MakeHome(home)
}

// MakeHome makes a home if need be, and checks that it is the user's own.
func MakeHome(home string) error {
	if err := os.MkdirAll(home, 0o700); err != nil {
		return fmt.Errorf("%w; set HRUN_HOME to a directory that you can write", err)
	}
	info, err := os.Stat(home)
	if err != nil {
		return err
	}
	if stat, ok := info.Sys().(*syscall.Stat_t); ok && int(stat.Uid) != os.Geteuid() || info.Mode()&0o002 != 0 {
		return fmt.Errorf("%s belongs to another user or is writable by all, and hrun keeps keys there; set HRUN_HOME to a directory of your own", home)
	}
	return nil
}

// BinariesPath names the directory that has a directory for each version of a program.
func BinariesPath(home string) string { return filepath.Join(home, "bin") }

// BinaryPath names the copy of a program that nodes run. The original may be on a disk that they do not
// see, and may be rebuilt or deleted while they wait in the queue.
func BinaryPath(home, program string) (string, error) {
	info, err := os.Stat(program)
	if err != nil {
		return "", err
	}
	version := sha256.Sum256(fmt.Appendf(nil, "%s %d %d", program, info.Size(), info.ModTime().UnixNano()))
	return filepath.Join(BinariesPath(home), fmt.Sprintf("%x", version[:8]), filepath.Base(program)), nil
}

// InstallBinary makes that copy, once per version.
func InstallBinary(home, program string) (string, error) {
	path, err := BinaryPath(home, program)
	if err != nil {
		return "", err
	}
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		// The directory's time says when the copy was last wanted.
		return path, errors.Join(err, os.Chtimes(filepath.Dir(path), time.Time{}, time.Now()))
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	source, err := os.Open(program)
	if err != nil {
		return "", err
	}
	defer source.Close()
	draft := vfs.DraftOf(path)
	defer os.Remove(draft)
	if err := vfs.Write(vfs.OS{}, draft, 0o700, source); err != nil {
		return "", err
	}
	// A link, unlike a rename, never takes away a copy that another launcher's nodes are running.
	if err := os.Link(draft, path); err != nil && !errors.Is(err, fs.ErrExist) {
		return path, os.Rename(draft, path)
	}
	return path, nil
}
