#include "textflag.h"

// func prefetch(start unsafe.Pointer, step int)
TEXT ·prefetch(SB), NOSPLIT, $0-16
	MOVQ start+0(FP), AX
	MOVQ step+8(FP), BX
	PREFETCHT0 (AX)
	PREFETCHT0 (AX)(BX*1)
	PREFETCHT0 (AX)(BX*2)
	RET

// func prefetchEach(base unsafe.Pointer, offsets []uint32)
TEXT ·prefetchEach(SB), NOSPLIT, $0-32
	MOVQ base+0(FP), AX
	MOVQ offsets_base+8(FP), SI
	MOVQ offsets_len+16(FP), CX
	JMP  test

next:
	MOVL       (SI), BX
	PREFETCHT0 (AX)(BX*1)
	ADDQ       $4, SI

test:
	DECQ CX
	JGE  next
	RET
