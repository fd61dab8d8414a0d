package local

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// birth is the time at which the process started.
func birth(pid int) (string, error) {
	const zombie = 5 // SZOMB in sys/proc.h
	found, err := unix.SysctlKinfoProcSlice("kern.proc.pid", pid)
	if err != nil {
		return "", err
	}
	if len(found) == 0 || found[0].Proc.P_stat == zombie {
		return "", errEnded
	}
	started := found[0].Proc.P_starttime
	return fmt.Sprintf("%d.%06d", started.Sec, started.Usec), nil
}
