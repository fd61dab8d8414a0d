package vfs

import (
	"io/fs"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const zfsMagic = 0x2fc12fc1

// onLocalDisk says whether path, or the nearest directory above it, is on a filesystem that is known to
// have no cache of another machine's files.
func onLocalDisk(path string) bool {
	var info unix.Statfs_t
	for unix.Statfs(path, &info) != nil && path != filepath.Dir(path) {
		path = filepath.Dir(path)
	}
	switch info.Type {
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC, zfsMagic:
		return true
	}
	return false
}

// ChangeTime is when a file was last written, moved, linked or given another mode.
func ChangeTime(info fs.FileInfo) time.Time {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		return time.Unix(stat.Ctim.Unix())
	}
	return info.ModTime()
}
