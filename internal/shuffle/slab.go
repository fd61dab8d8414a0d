package shuffle

import (
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/hrun/hrun/internal/job"
)

const (
	smallestSlab = 4 << 10
	// largestSlab keeps offsets within 32 bits. Beyond it, merging is as quick as sorting.
	largestSlab = 1 << 30
	// slabLinger is how long an unused slab waits for the next task.
	slabLinger = 3 * time.Second
	cacheLine  = 64
)

// A slab is all the memory of one Sorter or Merger. It is mapped outside the Go heap, so that it costs only the
// pages that are touched and does not raise the garbage collector's allowance.
type slab struct {
	mem    []byte
	expiry *time.Timer
}

var idleSlabs = struct {
	sync.Mutex
	set map[*slab]bool
}{set: map[*slab]bool{}}

func takeSlab(budget int64) (*slab, error) {
	size := int(min(max(budget, smallestSlab), largestSlab)) &^ (cacheLine - 1)
	idleSlabs.Lock()
	defer idleSlabs.Unlock()
	for s := range idleSlabs.set {
		if len(s.mem) == size {
			s.expiry.Stop()
			delete(idleSlabs.set, s)
			return &slab{mem: s.mem}, nil
		}
	}
	for s := range idleSlabs.set {
		s.unmap()
	}
	mem, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_NORESERVE)
	if err != nil {
		return nil, failure(job.OutOfMemory, "cannot reserve %d MiB for sorting: %v", size>>20, err)
	}
	adviseHugePages(mem)
	return &slab{mem: mem}, nil
}

func (s *slab) release() {
	idleSlabs.Lock()
	defer idleSlabs.Unlock()
	idleSlabs.set[s] = true
	s.expiry = time.AfterFunc(slabLinger, func() {
		idleSlabs.Lock()
		defer idleSlabs.Unlock()
		s.unmap()
	})
}

// unmap frees the slab if it is still idle. The caller holds the lock.
func (s *slab) unmap() {
	if idleSlabs.set[s] {
		delete(idleSlabs.set, s)
		s.expiry.Stop()
		_ = unix.Munmap(s.mem) // fails only for what was never mapped
	}
}

// A space hands out parts of a slab.
type space []byte

// take returns size bytes, from the heap if the space is used up.
func (s *space) take(size int) []byte {
	if size > len(*s) {
		return make([]byte, size)
	}
	taken := (*s)[:size:size]
	*s = (*s)[size:]
	return taken
}

// view treats aligned memory as values that hold no pointers.
func view[T any](mem []byte) []T {
	var value T
	if len(mem) == 0 {
		return nil
	}
	return unsafe.Slice((*T)(unsafe.Pointer(&mem[0])), len(mem)/int(unsafe.Sizeof(value)))
}
