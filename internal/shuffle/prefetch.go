//go:build amd64 || arm64

package shuffle

import "unsafe"

// prefetch starts to load the cache lines at start, start+step and start+2*step, which need not be mapped.
// Sorting would otherwise spend most of its time waiting for memory.
//
//go:noescape
func prefetch(start unsafe.Pointer, step int)

// prefetchEach starts to load the cache line at each offset from base.
//
//go:noescape
func prefetchEach(base unsafe.Pointer, offsets []uint32)
