//go:build !linux

package vfs

// onLocalDisk is true because only local runs are supported here, which see their own writes.
func onLocalDisk(string) bool { return true }
