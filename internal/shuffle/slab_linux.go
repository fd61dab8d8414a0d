package shuffle

import "golang.org/x/sys/unix"

// adviseHugePages spares random access most of its TLB misses. The ends of the slab, which are all that a small
// task touches, keep their small pages.
func adviseHugePages(mem []byte) {
	const end = 1 << 20
	if len(mem) > 4*end {
		_ = unix.Madvise(mem[end:len(mem)-end], unix.MADV_HUGEPAGE) // a kernel may lack them
	}
}
