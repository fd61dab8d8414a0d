package vfs

import (
	"io/fs"
	"syscall"
	"time"
)

// onLocalDisk is true because only local runs are supported here, which see their own writes.
func onLocalDisk(string) bool { return true }

// ChangeTime is when a file was last written, moved, linked or given another mode.
func ChangeTime(info fs.FileInfo) time.Time {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		return time.Unix(stat.Ctimespec.Unix())
	}
	return info.ModTime()
}
