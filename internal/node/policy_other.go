//go:build !linux

package node

func scheduleAsBatch() {}
