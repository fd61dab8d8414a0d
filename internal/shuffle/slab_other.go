//go:build !linux

package shuffle

func adviseHugePages([]byte) {}
