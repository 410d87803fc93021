/* SPDX-License-Identifier: MIT */
/*
 * The plainest misses, as pmodel_touch() takes them but in a few registers: one line, which the L2
 * or the LLC holds; a page that the STLB has; and accesses across two lines. A miss that needs more
 * goes to C before anything has changed that C would do again. The code reads no flags and no
 * unaligned word, so the program's odd flags do it no harm.
 *
 * Its time follows the number of its instructions, above all of those that load or store.
 */
#include "engine/instrument/plain_miss.h"
#include "engine/switch.h"

#define LINE_MASK(bits) (((1 << (bits)) - 1) << 6)

/* A miss that is *noted* keeps R8 and R11 for that, and so needs RSI and RDI. */
	.macro	enter
	.if .Lnoted
	push_clobbered
	.else
	push	%rax
	push	%rcx
	push	%rdx
	.endif
	.endm

	.macro	return
	.if .Lnoted
	pop_clobbered
	.else
	pop	%rdx
	pop	%rcx
	pop	%rax
	.endif
	ret
	.endm

	/* If it is noted, EDI has the number of levels that have missed. */
	.macro	finish
	.if .Lnoted
	mov	%edi, %ecx
	jmp	simulation_miss_in_note
	.else
	return
	.endif
	.endm

	.macro	give_up condition
	.if .Lnoted
	j\condition simulation_miss_in_first_level
	.else
	j\condition .Lgive_up
	.endif
	.endm

	/* RDX points to the counts. */
	.macro	count kind, operation=incq
	\operation 8 * (FIRST_MISS_KIND + \kind)(%rdx)
	.endm

	.macro	count_miss kind, first_load, levels
	mov	AT_MISS_COUNTS(%r9), %rdx
	count	\kind
	.if \levels > 1
	count	(\kind + 1)
	.endif
	.if \first_load
	count	KIND_LOADS_FROM, decq
	count	(KIND_LOADS_FROM + \levels)
	.endif
	.if .Lnoted
	mov	$\levels, %edi
	.endif
	.endm

	/* Puts in \offset that of the page hint for the address whose low half is \low. */
	.macro	choose_page low, offset, bits
	mov	\low, \offset
	shr	$8, \offset
	and	$((1 << (\bits - 6)) - 1) << 4, \offset
	.endm

	/* Puts in RAX the key of R11's page, and in ECX its hint's offset. Equal if the TLB has it. */
	.macro	compare_page pages, bits
	choose_page %r11d, %ecx, \bits
	mov	%r11, %rax
	or	$0xfff, %rax
	cmp	\pages(%r9,%rcx), %rax
	.endm

	/* Puts in EAX the place of the line's state. */
	.macro	find_state pages
	mov	%r11d, %eax
	shr	$6, %eax
	add	\pages + PAGE_STATES(%r9,%rcx), %eax
	.endm

	.macro	keep_older way, register
	cmp	16 * (\way) - 8 * .Lways(%rdx), \register
	cmovae	16 * (\way) - 8 * .Lways(%rdx), \register
	.endm

	/* Puts in RCX the use of the set's oldest way, and in EDX its hint. */
	.macro	find_oldest lines, sets, spare
	mov	\sets(%r9), %edx
	and	%r11d, %edx
	.if .Lways == 12
	lea	(%rdx,%rdx,2), %edx
	.set	.Lscale, 1
	.else
	.set	.Lscale, .Lways / 4
	.endif
	lea	\lines + 8 + 8 * .Lways(%r9,%rdx,.Lscale), %rdx
	mov	-8 * .Lways(%rdx), %rcx
	mov	16 - 8 * .Lways(%rdx), \spare
	.set	.Lway, 2
	.rept	.Lways / 2 - 1
	keep_older .Lway, %rcx
	keep_older .Lway + 1, \spare
	.set	.Lway, .Lway + 2
	.endr
	cmp	\spare, %rcx
	cmovae	\spare, %rcx
	mov	%ecx, %edx
	shr	$16, %edx
	.endm

	/* The way takes the place in EAX, and \leaving that of the line that was there. */
	.macro	swap_place leaving
	mov	AT_PLACES_BY_HINT(%r9,%rdx,2), \leaving
	mov	%eax, AT_PLACES_BY_HINT(%r9,%rdx,2)
	.endm

	.macro	put_line address
	and	$-64, \address
	mov	\address, (%r9,%rdx,8)
	inc	%r10d
	mov	%r10d, 12(%r9,%rdx,8)
	.endm

	/* These put the line in the first level, and finish. \address is R11 unless that is kept. */
	.macro	fill_data dirty, spare, spare32, address, address32
	find_oldest AT_DATA_LINES, AT_DATA_SETS, \spare
	swap_place \spare32
	.ifnc \address, %r11
	mov	%r11, \address
	.endif
	put_line \address
	movb	$\dirty, 8(%r9,%rdx,8)
	and	$LINE_MASK(DATA_HINT_BITS), \address32
	shr	$5, \address32
	mov	%dx, AT_DATA_HINTS(%r9,\address)
	andb	$0xff - STATE_IN_L1D, (%r9,\spare)
	test	%cl, %cl
	jnz	1f
	finish
1:	testb	$STATE_IN_L2, (%r9,\spare)
	jz	2f
	orb	$STATE_L2_DIRTY, (%r9,\spare)
	mov	AT_MISS_COUNTS(%r9), %rdx
	count	KIND_WRITEBACKS
	finish
2:	.if .Lnoted
	shl	$32, %rdi
	lea	(%rdi,%rsi), %rcx
	.else
	push	%rsi
	push	%rdi
	mov	%r8d, %ecx
	.endif
	jmp	simulation_miss_in_write_back
	.endm

	.macro	fill_code spare, spare32
	find_oldest AT_CODE_LINES, AT_CODE_SETS, \spare
	mov	(%r9,%rdx,8), %ecx
	and	$LINE_MASK(CODE_HINT_BITS), %ecx
	shr	$3, %ecx
	movl	$0, AT_CODE_HINTS(%r9,%rcx)
	mov	%r11, %rcx
	put_line %rcx
	swap_place \spare32
	andb	$0xff - STATE_IN_L1I, (%r9,\spare)
	mov	%r11, %rax
	shr	$6 + CODE_HINT_BITS, %rax
	lea	2(%rax,%rax), %eax
	and	$LINE_MASK(CODE_HINT_BITS), %ecx
	shr	$3, %ecx
	mov	%eax, AT_CODE_HINTS(%r9,%rcx)
	mov	%dx, AT_CODE_HINTS + 4(%r9,%rcx)
	finish
	.endm

	/* Moves the hand in ECX on. */
	.macro	next_way
	add	AT_L2 + LEVEL_WAY_BYTES(%r9), %ecx
	cmp	AT_L2 + LEVEL_END(%r9), %ecx
	jb	9f
	sub	AT_L2 + LEVEL_BYTES(%r9), %ecx
9:	mov	%ecx, AT_L2_HANDS(%r9,%rdx,4)
	.endm

	/* The line is in the LLC but not in the L2, which it has left: so its set there is full. */
	.macro	fill_l2 in_first_level, then
	movzbl	(%r9,%rax), %ecx
	and	$\in_first_level | STATE_IN_LLC, %ecx
	cmp	$STATE_IN_LLC, %ecx
	give_up	ne
	.if !.Lnoted
	push	%rsi
	.endif
	mov	%r11d, %edx
	shr	$6, %edx
	and	AT_L2 + LEVEL_SET_MASK(%r9), %edx
	mov	AT_L2_HANDS(%r9,%rdx,4), %ecx
5:	mov	(%r9,%rcx), %esi
	testb	$STATE_L2_USED | STATE_L2_DIRTY, (%r9,%rsi)
	jnz	7f
	andb	$0xff - STATE_IN_L2, (%r9,%rsi)
6:	mov	%eax, (%r9,%rcx)
	next_way
	orb	$\in_first_level | STATE_IN_L2 | STATE_LLC_USED, (%r9,%rax)
	.if !.Lnoted
	pop	%rsi
	.endif
	count_miss .Lkind, .Lfirst_load, 2
	jmp	\then

7:	testb	$STATE_L2_USED, (%r9,%rsi)
	jnz	8f
	testb	$STATE_IN_LLC, (%r9,%rsi)
	.if .Lnoted
	jz	simulation_miss_in_first_level
	.else
	jz	.Lgive_up_with_rsi
	.endif
	andb	$0xff - STATE_IN_L2 - STATE_L2_DIRTY, (%r9,%rsi)
	orb	$STATE_LLC_DIRTY, (%r9,%rsi)
	mov	AT_MISS_COUNTS(%r9), %rsi
	incq	8 * (FIRST_MISS_KIND + KIND_WRITEBACKS + 1)(%rsi)
	jmp	6b
8:	andb	$0xff - STATE_L2_USED, (%r9,%rsi)
	next_way
	jmp	5b
	.endm

	/* As pmodel_hits(), for the line at RDX. It is equal if that is a hit, whose hint is RAX. */
	.macro	compare_line
	mov	%edx, %eax
	and	$LINE_MASK(DATA_HINT_BITS), %eax
	shr	$5, %eax
	movzwl	AT_DATA_HINTS(%r9,%rax), %eax
	cmp	(%r9,%rax,8), %rdx
	.endm

	.macro	use_line dirty
	inc	%r10d
	mov	%r10d, 12(%r9,%rax,8)
	.if \dirty
	movb	$1, 8(%r9,%rax,8)
	.endif
	.endm

	/*
	 * For a request of one access, which crosses lines and hits the first. If the second misses,
	 * it goes on at \second as a record of that line alone. To hit the first again does no harm.
	 */
	.macro	cross_lines dirty, second
	mov	%r8, %rax
	shr	$PLAIN_TAG_BITS + REQUEST_COUNT_SHIFT, %rax
	cmp	$1, %eax
	give_up	ne
	mov	%r11, %rdx
	and	$-64, %rdx
	compare_line
	give_up	ne
	use_line \dirty
	add	$64, %rdx
	compare_line
	.ifb \second
	give_up	ne
	.else
	jne	1f
	.endif
	use_line \dirty
	return
	.ifnb \second
1:	mov	%rdx, %r11
	and	$~(63 | TAG_FIRST_LOAD), %r8
	jmp	\second
	.endif
	.endm

	/* Applies \operation and RDI to the hints of the page whose own is at \page. */
	.macro	change_hints operation, page
	lea	AT_DATA_HINTS + 64(%r9,\page,8), %rsi
	.set	.Lat, -64
	.rept	16
	\operation %rdi, .Lat(%rsi)
	.set	.Lat, .Lat + 8
	.endr
	.endm

	/*
	 * As pmodel_translate_data(), after compare_page, for a page whose hints are as it left them.
	 * The line is then likely to be cached. If not, it goes on at \then as if the TLB had hit.
	 */
	.macro	translate dirty, then
	lea	-1(%rax), %rdx
	cmp	AT_DATA_PAGES(%r9,%rcx), %rdx
	jne	.Lgive_up
	testl	$CAUSES_OF_DTLB_MISSES, AT_KEPT_CAUSES(%r9)
	jnz	.Lgive_up
	mov	%eax, %edx
	shr	$6, %edx
	add	AT_DATA_PAGES + PAGE_STATES(%r9,%rcx), %edx
	testb	$STATE_IN_L2, 1(%r9,%rdx)
	jz	.Lgive_up
	orb	$STATE_L2_USED, 1(%r9,%rdx)
	mov	%rax, AT_DATA_PAGES(%r9,%rcx)
	push	%rsi
	push	%rdi

	/* The page has left its set, so that is full. */
	mov	%eax, %edx
	shr	$12, %edx
	and	AT_DTLB(%r9), %edx
	mov	AT_DTLB + 4(%r9), %esi
	lea	1(%rsi), %edi
	imul	%edi, %edx
	mov	AT_TLBS(%r9,%rdx,8), %rdi
	test	%edi, %edi
	cmovz	%esi, %edi
	lea	-1(%rdi), %esi
	mov	%rsi, AT_TLBS(%r9,%rdx,8)
	add	%edi, %edx
	mov	AT_TLBS(%r9,%rdx,8), %rsi
	mov	%rax, AT_TLBS(%r9,%rdx,8)

	choose_page %esi, %edx, DATA_HINT_BITS
	cmp	AT_DATA_PAGES(%r9,%rdx), %rsi
	jne	1f
	mov	AT_DATA_PAGES + PAGE_SHARED(%r9,%rdx), %eax
	not	%rax
	add	%rax, %rsi
	mov	%rsi, AT_DATA_PAGES(%r9,%rdx)
1:	movabs	$~FOUR_DISABLED, %rdi
	change_hints and, %rcx
	not	%rdi
	change_hints or, %rdx
	pop	%rdi
	pop	%rsi
	mov	AT_MISS_COUNTS(%r9), %rdx
	count	(KIND_TLB_MISSES + .Lkind / 3 * 2)

	mov	%r11, %rdx
	and	$-64, %rdx
	compare_line
	jne	\then
	use_line \dirty
	return
	.endm

	.macro	miss_data label, dirty, second
	lea	(%r11,%r8), %eax /* the low bits of the access's last byte */
	xor	%r11d, %eax
	test	$64, %al
	jnz	\label\()_across_lines
\label\()_within_line:
	compare_page AT_DATA_PAGES, DATA_HINT_BITS
	.if .Lnoted
	give_up	ne
	.else
	jne	\label\()_translate
	.endif
\label\()_translated:
	find_state AT_DATA_PAGES
	cmpb	$STATE_IN_L2, (%r9,%rax) /* with STATE_IN_L1D it is negative */
	jl	\label\()_from_llc
	orb	$STATE_IN_L1D | STATE_L2_USED, (%r9,%rax)
	count_miss .Lkind, .Lfirst_load, 1
\label\()_served:
	.if .Lnoted
	fill_data \dirty, %rsi, %esi, %rax, %eax
	.else
	fill_data \dirty, %r8, %r8d, %r11, %r11d
	.endif
	.p2align 4
\label\()_from_llc:
	fill_l2	STATE_IN_L1D, \label\()_served
\label\()_across_lines:
	/* Timing wants a miss with the first line's address, and an update has no entry for the second. */
	.if .Lnoted || (.Lfirst_load && \dirty)
	cross_lines \dirty
	.else
	cross_lines \dirty, \second\()_within_line
	.endif
	.if !.Lnoted
	.p2align 4
\label\()_translate:
	translate \dirty, \label\()_translated
	.endif
	.endm

	.macro	miss_code label
	compare_page AT_CODE_PAGES, CODE_HINT_BITS
	give_up	ne
	find_state AT_CODE_PAGES
	movzbl	(%r9,%rax), %ecx
	xor	$STATE_IN_L2, %ecx
	test	$STATE_IN_L1I | STATE_IN_L2, %cl
	jnz	\label\()_from_llc
	or	$STATE_IN_L1I | STATE_IN_L2 | STATE_L2_USED, %ecx
	mov	%cl, (%r9,%rax)
	count_miss .Lkind, 0, 1
\label\()_served:
	.if .Lnoted
	fill_code %rsi, %esi
	.else
	fill_code %r8, %r8d
	.endif
\label\()_from_llc:
	fill_l2	STATE_IN_L1I, \label\()_served
	.endm

	.macro	entry name, noted, ways, kind, first_load, dirty, second
	.set	.Lnoted, \noted
	.set	.Lways, \ways
	.set	.Lkind, \kind
	.set	.Lfirst_load, \first_load
	.pushsection .data.rel.ro, "aw"
	.quad	.L\name\noted\ways
	.popsection
	.p2align 4
	decq	AT_ROOM(%r9)
	js	plain_miss_refused
	.p2align 4
.L\name\noted\ways:
	enter
	.if \kind == KIND_FETCH_MISSES
	miss_code .L\name\noted\ways
	.else
	miss_data .L\name\noted\ways, \dirty, .L\second\noted\ways
	.endif
	.endm

	.section .data.rel.ro, "aw"
	.p2align 3
label plain_miss_entries

	.text
label plain_miss_start
	.irp	noted, 0, 1
	.irp	ways, 4, 8, 12, 16
	entry	prefetch, \noted, \ways, KIND_LOAD_MISSES, 0, 0, prefetch
	entry	update, \noted, \ways, KIND_LOAD_MISSES, 1, 1
	entry	store, \noted, \ways, KIND_STORE_MISSES, 0, 1, store
	entry	load, \noted, \ways, KIND_LOAD_MISSES, 1, 0, prefetch
	entry	fetch, \noted, \ways, KIND_FETCH_MISSES, 0, 0
	.endr
	.endr

.Lgive_up_with_rsi:
	pop	%rsi
.Lgive_up:
	push	%rsi
	push	%rdi
	jmp	simulation_miss_in_first_level

	.p2align 4
label plain_miss_refused
	push_clobbered
	jmp	simulation_miss_in_first_level
label plain_miss_end

	.section .note.GNU-stack, "", @progbits
