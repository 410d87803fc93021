/* SPDX-License-Identifier: MIT */
/* Prints how often it ran each kind of arithmetic. Arguments allow AVX2, then AVX-512. */
#include "common.inc"

#define ADD   0
#define MUL   1
#define DIV   2
#define FMA   3
#define OTHER 4

#define SCALAR 0
#define V128   2
#define V256   4
#define V512   6
#define DOUBLE 0
#define SINGLE 1

/* Each line runs a different number of times, so that two mistakes do not cancel. */
	.set lines, 0
.macro expect operation, shape, instruction:vararg
	.set lines, lines + 1
	.rept 1 + lines % 7
	\instruction
	.endr
	addq $1 + lines % 7, expected + 8 * (8 * \operation + \shape)(%rip)
.endm

.macro sse operation, name
	expect \operation, SCALAR+DOUBLE, \name\()sd %xmm1, %xmm0
	expect \operation, SCALAR+SINGLE, \name\()ss zeros(%rip), %xmm0
	expect \operation, V128+DOUBLE, \name\()pd zeros(%rip), %xmm0
	expect \operation, V128+SINGLE, \name\()ps %xmm1, %xmm0
.endm

.macro packed operation, name, shape, x
	expect \operation, \shape+DOUBLE, \name\()pd %\x\()mm1, %\x\()mm2, %\x\()mm0
	expect \operation, \shape+SINGLE, \name\()ps zeros(%rip), %\x\()mm2, %\x\()mm0
.endm

.macro avx operation, name
	expect \operation, SCALAR+DOUBLE, \name\()sd zeros(%rip), %xmm2, %xmm0
	expect \operation, SCALAR+SINGLE, \name\()ss %xmm1, %xmm2, %xmm0
	packed \operation, \name, V128, x
	packed \operation, \name, V256, y
.endm

	start
	mov $2500, %ebx
round:	sse ADD, add
	sse ADD, sub
	sse MUL, mul
	sse DIV, div
	sse DIV, sqrt
	sse OTHER, min
	sse OTHER, max
	expect OTHER, V128+SINGLE, rcpps %xmm1, %xmm0
	expect OTHER, SCALAR+SINGLE, rsqrtss %xmm1, %xmm0

	/* None of these is SSE or AVX arithmetic. */
	movaps %xmm1, %xmm0
	xorpd %xmm0, %xmm0
	shufps $1, %xmm1, %xmm0
	paddd %xmm1, %xmm0
	pmullw %xmm1, %xmm0
	pmaxsw %xmm1, %xmm0
	cvtsi2sd %ebx, %xmm0
	ucomisd %xmm1, %xmm0
	fld1
	fadd %st(0), %st(0)
	fstp %st(0)

	cmpq $2, (%r15)
	jb next
	avx ADD, vadd
	avx MUL, vmul
	avx DIV, vdiv
	avx OTHER, vmin
	avx FMA, vfmadd231
	avx FMA, vfnmsub132
	packed FMA, vfmaddsub213, V256, y
	packed ADD, vhadd, V256, y
	packed ADD, vaddsub, V128, x
	expect DIV, V256+DOUBLE, vsqrtpd %ymm1, %ymm0
	expect FMA, V256+SINGLE, vdpps $0xff, %ymm1, %ymm2, %ymm0
	expect FMA, V128+DOUBLE, dppd $0x33, %xmm1, %xmm0
	vpmaddwd %ymm1, %ymm2, %ymm0

	cmpq $3, (%r15)
	jb 1f
	packed ADD, vsub, V512, z
	packed MUL, vmul, V512, z
	packed DIV, vdiv, V512, z
	packed FMA, vfmsub213, V512, z
	packed OTHER, vmax, V512, z
	expect OTHER, V512+DOUBLE, vrcp14pd %zmm1, %zmm0
	expect ADD, V256+SINGLE, vaddps zeros(%rip){1to8}, %ymm17, %ymm16{%k1}
	expect MUL, V512+DOUBLE, vmulpd {rz-sae}, %zmm1, %zmm2, %zmm0
	expect ADD, SCALAR+DOUBLE, vaddsd {ru-sae}, %xmm1, %xmm2, %xmm0
1:	vzeroupper

next:	dec %ebx
	jnz round
	system __NR_write, $1, $expected, $8*8*5
	system __NR_exit_group

	.bss
	.balign 64
zeros:	.skip 64
expected:
	.skip 8 * 8 * 5
