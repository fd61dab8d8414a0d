package attempt

import (
	"os"

	"golang.org/x/sys/unix"
)

// writeBack starts the disk on a file, and frees the cache of what is already there. The final sync then has
// little to wait for, and output does not push map output out of memory.
func writeBack(file *os.File) {
	_ = unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED) // only advice; the sync reports errors
}
