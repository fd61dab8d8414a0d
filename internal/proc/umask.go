package proc

import (
	"sync"
	"syscall"
)

// The umask belongs to the whole process, while each job has its own. Callers that want the same
// mask share it, and the others wait until those are done.
var umask = struct {
	*sync.Cond
	users, mask, original int
}{Cond: sync.NewCond(new(sync.Mutex))}

// WithUmask runs f with the process's umask set to mask. Calls may nest if their masks are equal.
func WithUmask(mask int, f func() error) error {
	umask.L.Lock()
	for umask.users > 0 && umask.mask != mask {
		umask.Wait()
	}
	if umask.users++; umask.users == 1 {
		umask.mask, umask.original = mask, syscall.Umask(mask)
	}
	umask.L.Unlock()

	defer func() {
		umask.L.Lock()
		defer umask.L.Unlock()
		if umask.users--; umask.users == 0 {
			syscall.Umask(umask.original)
			umask.Broadcast()
		}
	}()
	return f()
}
