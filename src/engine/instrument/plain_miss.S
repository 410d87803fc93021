/* SPDX-License-Identifier: MIT */
/*
 * The plainest misses, as pmodel_touch() takes them but in a few registers: one line, which the L2
 * or the LLC holds; a page that the STLB has; and accesses across two lines. A miss that needs more
 * goes to C before it has changed anything that C would change again. The code reads no flags and
 * no unaligned word, so the program's odd flags do it no harm.
 *
 * Each entry is a copy of its own, for the symbols that the macro `entry` sets. If its misses are
 * *noted*, timing or the client must hear how many levels each has missed. It then keeps R8 and R11.
 */
#include "engine/instrument/plain_miss.h"
#include "engine/switch.h"

#define LINE_MASK (((1 << .Lhint_bits) - 1) << 6)
#define PAGE_MASK (((1 << (.Lhint_bits - 6)) - 1) << 4)

	/* As push_clobbered, but only a miss that is noted needs RDI. */
	.macro	enter
	.irp	register, rax, rcx, rdx, rsi
	push	%\register
	.endr
	.if .Lnoted
	push	%rdi
	.endif
	.endm

	.macro	return
	.if .Lnoted
	pop	%rdi
	.endif
	.irp	register, rsi, rdx, rcx, rax
	pop	%\register
	.endr
	ret
	.endm

	/* For a miss that is noted, the top half of RAX is 1 if the L2 has missed too. */
	.macro	finish
	.if .Lnoted && .Lfetches
	jmp	.Lnote_fetch
	.elseif .Lnoted
	jmp	.Lnote_data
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

	.macro	count_miss levels
	mov	AT_MISS_COUNTS(%r9), %rdx
	count	.Lkind
	.if \levels > 1
	count	(.Lkind + 1)
	.endif
	.if .Lfirst_load
	count	KIND_LOADS_FROM, decq
	count	(KIND_LOADS_FROM + \levels)
	.endif
	.endm

	/* Puts in \offset that of the page hint for the address whose low half is \low. */
	.macro	choose_page low, offset
	mov	\low, \offset
	shr	$8, \offset
	and	$PAGE_MASK, \offset
	.endm

	/* Turns the low half of an address into the offset of its hint. */
	.macro	choose_hint low
	and	$LINE_MASK, \low
	shr	$5, \low
	.endm

	.macro	keep_older other, register
	cmp	\other, \register
	cmovae	\other, \register
	.endm

	/* The uses are from .Lat on. The line's next check waits for the search, so that is a tree. */
	.macro	oldest_of_four register, spare
	mov	.Lat(%rdx), \register
	mov	.Lat + 32(%rdx), \spare
	keep_older (.Lat + 16)(%rdx), \register
	keep_older (.Lat + 48)(%rdx), \spare
	keep_older \spare, \register
	.set	.Lat, .Lat + 64
	.endm

	/* Puts in RCX the use of the set's oldest way, and in EDX its hint. */
	.macro	find_oldest spare
	mov	.Lsets(%r9), %edx
	and	%r11d, %edx
	.if .Lways == 12
	lea	(%rdx,%rdx,2), %edx
	.set	.Lscale, 1
	.else
	.set	.Lscale, .Lways / 4
	.endif
	lea	.Llines + 8 + 8 * .Lways(%r9,%rdx,.Lscale), %rdx
	.set	.Lat, -8 * .Lways
	oldest_of_four %rcx, \spare
	.rept	.Lways / 4 - 1
	oldest_of_four %rsi, \spare
	keep_older %rsi, %rcx
	.endr
	mov	%ecx, %edx
	shr	$16, %edx
	.endm

	/* Puts the line in the first level, and finishes. \address, with its \low half, is changed. */
	.macro	replace_line spare, address, low
	find_oldest \spare
	.if .Lnoted
	mov	%r11, \address
	.endif
	and	$-64, \address
	mov	\address, (%r9,%rdx,8)
	choose_hint \low
	mov	%dx, .Lhints(%r9,\address)
	inc	%r10d
	mov	%r10d, 12(%r9,%rdx,8)
	.if !.Lfetches
	movb	$.Lstores, 8(%r9,%rdx,8)
	.endif
	mov	AT_PLACES_BY_HINT(%r9,%rdx,2), %esi
	mov	%eax, AT_PLACES_BY_HINT(%r9,%rdx,2)
	.if !.Lfetches
	test	%cl, %cl
	jnz	1f
	.endif
	andb	$0xff - .Lin_first_level, (%r9,%rsi)
	finish
	.if !.Lfetches
1:	write_back
	.endif
	.endm

	/* ESI has the place of the dirty line's state. */
	.macro	write_back
	movzbl	(%r9,%rsi), %ecx
	and	$0xff - STATE_IN_L1D, %ecx
	test	$STATE_IN_L2, %cl
	jz	2f
	or	$STATE_L2_DIRTY, %ecx
	mov	%cl, (%r9,%rsi)
	mov	AT_MISS_COUNTS(%r9), %rdx
	count	KIND_WRITEBACKS
	finish
2:	mov	%cl, (%r9,%rsi)
	.if .Lnoted
	shr	$32, %rax
	inc	%eax
	shl	$32, %rax
	lea	(%rax,%rsi), %rcx
	.else
	push	%rdi
	mov	%esi, %ecx
	.endif
	jmp	simulation_miss_in_write_back
	.endm

	/* Moves on the hand of set RDX, which is in ECX too. */
	.macro	next_way
	add	AT_L2 + LEVEL_WAY_BYTES(%r9), %ecx
	mov	%ecx, %esi
	sub	AT_L2 + LEVEL_BYTES(%r9), %esi
	cmp	AT_L2 + LEVEL_END(%r9), %ecx
	cmovae	%esi, %ecx
	mov	%ecx, AT_L2_HANDS(%r9,%rdx,4)
	.endm

	/* A line that is in the LLC but not in the L2 has left that, so its set there is full. */
	.macro	read_from_llc then
	movzbl	(%r9,%rax), %ecx
	and	$.Lin_first_level | STATE_IN_LLC, %ecx
	cmp	$STATE_IN_LLC, %ecx
	give_up	ne
	mov	%r11d, %edx
	shr	$6, %edx
	and	AT_L2 + LEVEL_SET_MASK(%r9), %edx
	mov	AT_L2_HANDS(%r9,%rdx,4), %ecx
1:	mov	(%r9,%rcx), %esi
	testb	$STATE_L2_USED | STATE_L2_DIRTY, (%r9,%rsi)
	jnz	3f
	andb	$0xff - STATE_IN_L2, (%r9,%rsi)
2:	mov	%eax, (%r9,%rcx)
	next_way
	orb	$.Lin_first_level | STATE_IN_L2 | STATE_LLC_USED, (%r9,%rax)
	count_miss 2
	.if .Lnoted
	bts	$32, %rax
	.endif
	jmp	\then

3:	movzbl	(%r9,%rsi), %ecx
	test	$STATE_L2_USED, %cl
	jnz	4f
	test	$STATE_IN_LLC, %cl
	give_up	z
	and	$0xff - STATE_IN_L2 - STATE_L2_DIRTY, %ecx
	or	$STATE_LLC_DIRTY, %ecx
	mov	%cl, (%r9,%rsi)
	mov	AT_L2_HANDS(%r9,%rdx,4), %ecx
	mov	AT_MISS_COUNTS(%r9), %rsi
	incq	8 * (FIRST_MISS_KIND + KIND_WRITEBACKS + 1)(%rsi)
	jmp	2b
4:	andb	$0xff - STATE_L2_USED, (%r9,%rsi)
	mov	AT_L2_HANDS(%r9,%rdx,4), %ecx
	next_way
	jmp	1b
	.endm

	/* As pmodel_stamp(), for the line at RDX. Unless it is a hit, \otherwise is done. */
	.macro	hit_line otherwise:vararg
	mov	%edx, %eax
	choose_hint %eax
	movzwl	.Lhints(%r9,%rax), %eax
	cmp	(%r9,%rax,8), %rdx
	\otherwise
	inc	%r10d
	mov	%r10d, 12(%r9,%rax,8)
	.if .Lstores
	movb	$1, 8(%r9,%rax,8)
	.endif
	.endm

	/*
	 * For a request of one access, which crosses lines and hits the first. If the second misses,
	 * it goes on at \second as a record of that line alone. To hit the first again does no harm.
	 */
	.macro	cross_lines second
	mov	%r8, %rax
	shr	$PLAIN_TAG_BITS + REQUEST_COUNT_SHIFT, %rax
	cmp	$1, %eax
	give_up	ne
	mov	%r11, %rdx
	and	$-64, %rdx
	hit_line give_up ne
	add	$64, %rdx
	/* Timing wants a miss with the first line's address, and an update has no entry for the second. */
	.if .Lnoted || (.Lfirst_load && .Lstores)
	hit_line give_up ne
	return
	.else
	hit_line jne 1f
	return
1:	mov	%rdx, %r11
	and	$~(63 | TAG_FIRST_LOAD), %r8
	jmp	\second
	.endif
	.endm

	/* Applies \operation and RAX to the hints of the page whose own is at \page. */
	.macro	change_hints operation, page
	lea	.Lhints + 64(%r9,\page,8), %rsi
	.set	.Lat, -64
	.rept	16
	\operation %rax, .Lat(%rsi)
	.set	.Lat, .Lat + 8
	.endr
	.endm

	/* Puts the key in RAX in its set of the TLB, which is full, and that which leaves in RSI. */
	.macro	replace_page
	push	%rcx
	mov	%eax, %edx
	shr	$12, %edx
	and	.Ltlb(%r9), %edx
	mov	.Ltlb + 4(%r9), %esi
	lea	1(%rsi), %ecx
	imul	%ecx, %edx
	.if .Lfetches
	add	AT_ITLB_START(%r9), %edx
	.endif
	mov	AT_TLBS(%r9,%rdx,8), %ecx
	test	%ecx, %ecx
	cmovz	%esi, %ecx
	lea	-1(%rcx), %esi
	mov	%rsi, AT_TLBS(%r9,%rdx,8)
	add	%ecx, %edx
	mov	AT_TLBS(%r9,%rdx,8), %rsi
	mov	%rax, AT_TLBS(%r9,%rdx,8)
	pop	%rcx
	.endm

	/*
	 * As translate() in tlb.c, for a page whose hints are as it left them. Its line is then
	 * likely to be cached. If it is not, this goes on at \then as if the TLB had hit.
	 */
	.macro	translate then
	.set	.Ltlb_miss, KIND_TLB_MISSES + .Lkind / 3 * 2
	lea	-1(%rax), %rdx
	cmp	.Lpages(%r9,%rcx), %rdx
	give_up	ne
	.if .Lnoted
	cmpb	$0, AT_ONLY_TIMES(%r9)
	give_up	e
	.else
	testl	$1 << ((FIRST_MISS_KIND + .Ltlb_miss) % 32), AT_KEPT_CAUSES(%r9)
	give_up	nz
	.endif
	mov	%eax, %edx
	shr	$6, %edx
	add	.Lpages + PAGE_STATES(%r9,%rcx), %edx
	testb	$STATE_IN_STLB, 1(%r9,%rdx)
	give_up	z
	orb	$STATE_STLB_USED, 1(%r9,%rdx)
	mov	%rax, .Lpages(%r9,%rcx)
	replace_page
	choose_page %esi, %edx
	cmp	.Lpages(%r9,%rdx), %rsi
	jne	1f
	mov	.Lpages + PAGE_SHARED(%r9,%rdx), %eax
	not	%rax
	add	%rax, %rsi
	mov	%rsi, .Lpages(%r9,%rdx)
1:	movabs	$~FOUR_DISABLED, %rax
	change_hints and, %rcx
	not	%rax
	change_hints or, %rdx
	mov	AT_MISS_COUNTS(%r9), %rdx
	count	.Ltlb_miss
	.if .Lnoted
	bts	$MISSED_TLB_BIT, %r8
	.endif
	mov	%r11, %rdx
	and	$-64, %rdx
	hit_line jne \then
	.if .Lnoted && (.Lfirst_load || .Lfetches)
	xor	%ecx, %ecx
	jmp	simulation_miss_in_timing
	.else
	return
	.endif
	.endm

	/* Unless the L2 has the line and the first level has not, jumps. EAX has its state's place. */
	.macro	read_from_l2 otherwise
	.if .Lfetches
	movzbl	(%r9,%rax), %ecx
	xor	$STATE_IN_L2, %ecx
	test	$STATE_IN_L1I | STATE_IN_L2, %cl
	jnz	\otherwise
	or	$STATE_IN_L1I | STATE_IN_L2 | STATE_L2_USED, %ecx
	mov	%cl, (%r9,%rax)
	.else
	cmpb	$STATE_IN_L2, (%r9,%rax) /* with STATE_IN_L1D it is negative */
	jl	\otherwise
	orb	$STATE_IN_L1D | STATE_L2_USED, (%r9,%rax)
	.endif
	count_miss 1
	.endm

	.macro	miss name, second
	enter
	.if !.Lfetches
	lea	(%r11,%r8), %eax /* the low bits of the access's last byte */
	xor	%r11d, %eax
	test	$64, %al
	jnz	\name\()_across_lines
	.endif
\name\()_within_line:
	choose_page %r11d, %ecx
	mov	%r11, %rax
	or	$0xfff, %rax
	cmp	.Lpages(%r9,%rcx), %rax
	jne	\name\()_translate
\name\()_translated:
	mov	%r11d, %eax
	shr	$6, %eax
	add	.Lpages + PAGE_STATES(%r9,%rcx), %eax
	read_from_l2 \name\()_from_llc
\name\()_served:
	.if .Lnoted
	replace_line %rdi, %rdi, %edi
	.else
	replace_line %r8, %r11, %r11d
	.endif

	.p2align 4
\name\()_from_llc:
	read_from_llc \name\()_served
	.if !.Lfetches
\name\()_across_lines:
	cross_lines \second\()_within_line
	.endif
	.p2align 4
\name\()_translate:
	translate \name\()_translated
	.endm

	/* \second is the entry for the second line of an access. */
	.macro	entry name, noted, ways, kind, first_load=0, stores=0, second
	.set	.Lnoted, \noted
	.set	.Lways, \ways
	.set	.Lkind, \kind
	.set	.Lfirst_load, \first_load
	.set	.Lstores, \stores
	.if \kind == KIND_FETCH_MISSES
	.set	.Lfetches, 1
	.set	.Llines, AT_CODE_LINES
	.set	.Lsets, AT_CODE_SETS
	.set	.Lpages, AT_CODE_PAGES
	.set	.Lhints, AT_CODE_HINTS
	.set	.Lhint_bits, CODE_HINT_BITS
	.set	.Ltlb, AT_ITLB
	.set	.Lin_first_level, STATE_IN_L1I
	.else
	.set	.Lfetches, 0
	.set	.Llines, AT_DATA_LINES
	.set	.Lsets, AT_DATA_SETS
	.set	.Lpages, AT_DATA_PAGES
	.set	.Lhints, AT_DATA_HINTS
	.set	.Lhint_bits, DATA_HINT_BITS
	.set	.Ltlb, AT_DTLB
	.set	.Lin_first_level, STATE_IN_L1D
	.endif
	.pushsection .data.rel.ro, "aw"
	.quad	.L\name\noted\ways
	.popsection
	.p2align 4
	decq	AT_ROOM(%r9)
	js	plain_miss_refused
	.p2align 4
.L\name\noted\ways:
	miss	.L\name\noted\ways, .L\second\noted\ways
	.endm

	.section .data.rel.ro, "aw"
	.p2align 3
label plain_miss_entries

	.text
label plain_miss_start
	.irp	noted, 0, 1
	.irp	ways, 4, 8, 12, 16
	entry	prefetch, \noted, \ways, KIND_LOAD_MISSES, second=prefetch
	entry	update, \noted, \ways, KIND_LOAD_MISSES, first_load=1, stores=1
	entry	store, \noted, \ways, KIND_STORE_MISSES, stores=1, second=store
	entry	load, \noted, \ways, KIND_LOAD_MISSES, first_load=1, second=prefetch
	entry	fetch, \noted, \ways, KIND_FETCH_MISSES
	.endr
	.endr

	/* The rest of a miss that is noted. If only timing must hear, this is pmodel_timing_hide_line(). */
	.macro	begin_note
	shr	$32, %rax
	lea	1(%rax), %ecx
	cmpb	$0, AT_ONLY_TIMES(%r9)
	je	simulation_miss_in_note
	mov	%r11, %rax
	shr	$6, %rax
	.endm

	.p2align 4
.Lnote_fetch:
	begin_note
	test	%r8, %r8
	js	simulation_miss_in_timing
	dec	%rax
	mov	AT_FETCH_STALLS - 8(%r9,%rcx,8), %edx
	cmp	AT_LAST_FETCHED(%r9), %rax
	cmove	AT_FETCH_STALLS - 4(%r9,%rcx,8), %edx
	inc	%rax
	mov	%rax, AT_LAST_FETCHED(%r9)
	add	%rdx, AT_DISPATCHED(%r9)
	add	%rdx, AT_LOST_TO_FETCHES(%r9)
	pop_clobbered
	ret

	.p2align 4
.Lnote_data:
	begin_note
	mov	%r11, %rdx
	shr	$12, %rdx
	imul	$PAGE_HASH_FACTOR, %edx, %edx
	shr	$32 - PAGE_HASH_BITS, %edx
	lea	STREAM_STEP(%rax), %rsi
	sub	AT_LAST_IN_PAGE(%r9,%rdx,8), %rsi
	mov	%rax, AT_LAST_IN_PAGE(%r9,%rdx,8)
	cmp	$2 * STREAM_STEP, %rsi
	ja	simulation_miss_in_timing
	movzwl	AT_LINE_TICKS - 2(%r9,%rcx,2), %eax
	add	%rax, AT_BUS_OWED(%r9)
	pop_clobbered
	ret

.Lgive_up:
	push	%rdi
	jmp	simulation_miss_in_first_level

	.p2align 4
label plain_miss_refused
	push_clobbered
	jmp	simulation_miss_in_first_level
label plain_miss_end

	.section .note.GNU-stack, "", @progbits
