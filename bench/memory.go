package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

const memoryInterval = 50 * time.Millisecond

// watchMemory follows a process and its descendants, until the returned function asks for the most bytes that
// they held together. The kernel's own figure would be that of the largest alone.
func watchMemory(pid int) (peak func() int64) {
	result := make(chan int64)
	go func() {
		ticker := time.NewTicker(memoryInterval)
		defer ticker.Stop()
		for most := int64(0); ; {
			select {
			case <-ticker.C:
				most = max(most, treeMemory(strconv.Itoa(pid)))
			case result <- most:
				return
			}
		}
	}()
	return func() int64 { return <-result }
}

// treeMemory adds up the resident peaks of living processes. One that ends meanwhile counts for nothing.
func treeMemory(pid string) (size int64) {
	dir := filepath.Join("/proc", pid)
	if hasOwnMemory(dir) {
		_, peak, _ := strings.Cut(contents(dir, "status"), "VmHWM:")
		_, _ = fmt.Sscan(peak, &size)
		size <<= 10
	}
	threads, _ := os.ReadDir(filepath.Join(dir, "task"))
	for _, thread := range threads {
		for child := range strings.FieldsSeq(contents(dir, "task", thread.Name(), "children")) {
			size += treeMemory(child)
		}
	}
	return size
}

// hasOwnMemory is false for a child that has not called exec, and would count its parent's memory again.
func hasOwnMemory(dir string) bool {
	const flagsField, forkedWithoutExec = 6, 0x40
	stat := contents(dir, "stat")
	fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
	if len(fields) <= flagsField {
		return false
	}
	flags, _ := strconv.Atoi(fields[flagsField])
	return flags&forkedWithoutExec == 0
}

func contents(path ...string) string {
	text, _ := os.ReadFile(filepath.Join(path...))
	return string(text)
}
