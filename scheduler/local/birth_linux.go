package local

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"syscall"
)

// birth is the boot's id and the clock tick at which the process started.
func birth(pid int) (string, error) {
	boot, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	if err != nil {
		return "", err
	}
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ESRCH) {
		return "", errEnded
	}
	if err != nil {
		return "", err
	}
	// Fields are counted from the end of the command's name, which may hold anything.
	const state, startTime = 0, 19
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) <= startTime {
		return "", fmt.Errorf("cannot read the state of process %d from %q", pid, stat)
	}
	if fields[state] == "Z" || fields[state] == "X" {
		return "", errEnded
	}
	return fmt.Sprintf("%.8s-%s", boot, fields[startTime]), nil
}
