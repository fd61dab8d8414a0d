#include "textflag.h"

// func prefetch(start unsafe.Pointer, step int)
TEXT ·prefetch(SB), NOSPLIT, $0-16
	MOVD start+0(FP), R0
	MOVD step+8(FP), R1
	PRFM (R0), PLDL1KEEP
	ADD  R1, R0
	PRFM (R0), PLDL1KEEP
	ADD  R1, R0
	PRFM (R0), PLDL1KEEP
	RET

// func prefetchEach(base unsafe.Pointer, offsets []uint32)
TEXT ·prefetchEach(SB), NOSPLIT, $0-32
	MOVD base+0(FP), R0
	MOVD offsets_base+8(FP), R1
	MOVD offsets_len+16(FP), R2
	CBZ  R2, done

next:
	MOVWU.P 4(R1), R3
	ADD     R0, R3
	PRFM    (R3), PLDL1KEEP
	SUB     $1, R2
	CBNZ    R2, next

done:
	RET
