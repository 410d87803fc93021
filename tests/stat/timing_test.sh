#!/bin/bash
# SPDX-License-Identifier: MIT
# The timing model on loops whose cycles are known from the vendors' manuals, and in each command.
# shellcheck disable=SC2016 # They are the assembler's immediates.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"

TURNS=20000

# build BODY [FIRST]: makes ./loop, whose function "turns" runs BODY, after FIRST has run once.
# RBX points to 64 MiB, and R15 is 1.
build() {
	needs cc
	cc -nostdlib -static -x assembler -o loop - <<-END || fail "cannot assemble $1"
		.globl _start
		.type _start, @function
		_start: lea memory(%rip), %rbx; mov %rbx, (%rbx); mov \$1, %r15d; mov \$$TURNS, %r14d
		${2-}
		call turns
		mov \$231, %eax; xor %edi, %edi; syscall
		.size _start, . - _start
		.type turns, @function
		turns: $1
		dec %r14d; jnz turns; lfence; ret
		.size turns, . - turns
		.bss; .balign 4096; memory: .skip 64 << 20
	END
}

# takes PART LEAST MOST BODY: in hundredths of a cycle for each turn.
takes() {
	local each

	build "$4"
	exits 0 stat --cpu "$1" -x, -e cycles ./loop
	each=$(($(column 1) * 100 / TURNS))
	((each >= $2 && each <= $3)) || fail "$4 takes $each hundredths of a cycle on $1, not $2 to $3"
}

times_12() {
	printf '.rept 12; %s; .endr' "$1"
}

test_a_chain_takes_its_latencies() {
	takes skylake 1200 1210 "$(times_12 'add %r15, %rax')"
	takes skylake 3600 3610 "$(times_12 'imul %r9, %r9')"
	takes skylake 2400 2410 "$(times_12 'cmp %r15, %r10; setb %r10b')"
	takes skylake 4800 4810 "$(times_12 'addsd %xmm1, %xmm9')"
	takes zen3 3600 3610 "$(times_12 'addsd %xmm1, %xmm9')"
	takes zen3 4800 4810 "$(times_12 'mov (%rbx), %rbx')"
	takes skylake 1200 1210 "$(times_12 'add %ah, %al')"
}

test_independent_work_takes_its_units_or_the_width() {
	takes skylake 1200 1250 "$(times_12 'imul $3, %r15, %rax')"
	takes skylake 600 650 "$(times_12 'mov 8(%rbx), %rax')"
	takes skylake 1200 1250 "$(times_12 'mov %rax, 8(%rbx)')"
	takes skylake 325 400 "$(times_12 'lea 1(%r15), %rax')"
	takes sapphirerapids 215 290 "$(times_12 'lea 1(%r15), %rax')"
}

# The figures are InstLatx64's, from silicon.
test_families_differ_as_their_processors_do() {
	takes skylake-sp 4800 4810 "$(times_12 'mov (%rbx), %rbx')"
	takes icelake-sp 1200 1210 "$(times_12 'add $1, %rax')"
	takes sapphirerapids 200 290 "$(times_12 'add $1, %rax')"
	takes sapphirerapids 1200 1210 "$(times_12 'add $1, %eax')"
	takes sapphirerapids 8400 8410 "$(times_12 'add %r15, 8(%rbx)')"
	takes zen3 9600 9610 "$(times_12 'add %r15, 8(%rbx)')"
	takes zen3 4800 4810 "$(times_12 'bsr %rax, %rax; or %r15, %rcx')"
	takes skylake-sp 12000 12010 "$(times_12 'pmulld %xmm1, %xmm1')"
	takes zen3 3600 3610 "$(times_12 'pmulld %xmm1, %xmm1')"
	takes sapphirerapids 600 650 "$(times_12 'movaps %xmm2, %xmm1; mulsd %xmm2, %xmm1')"
	takes skylake-sp 4800 4850 "$(times_12 'movaps %xmm2, %xmm1; divsd %xmm2, %xmm1')"
	takes skylake-sp 3600 3650 "$(times_12 'movaps %xmm2, %xmm1; divss %xmm2, %xmm1')"
	takes zen3 1200 1250 "$(times_12 'movaps %xmm1, (%rbx)')"
}

test_an_lea_takes_as_long_as_its_parts_need() {
	takes haswell 1200 1210 "$(times_12 'lea (%r15, %rax, 8), %rax')"
	takes haswell 3600 3610 "$(times_12 'lea 8(%r15, %rax), %rax')"
	takes sapphirerapids 2400 2410 "$(times_12 'lea 8(%r15, %rax, 8), %rax')"
	takes sapphirerapids 1200 1210 "$(times_12 'lea 8(%r15, %rax), %rax')"
}

test_only_a_move_of_a_whole_register_is_free() {
	takes skylake 300 400 "$(times_12 'movaps %xmm1, %xmm1')"
	takes skylake 1200 1210 "$(times_12 'pmovzxbw %xmm1, %xmm1')"
	takes skylake 1200 1210 "$(times_12 'movhlps %xmm1, %xmm2')"
	takes skylake 1200 1210 "$(times_12 'mov %cl, %al')"
	# These loads clear the rest of the register, and that of a half keeps it.
	takes skylake 600 700 "$(times_12 'movsd (%rbx), %xmm1; mulsd %xmm2, %xmm1')"
	takes skylake 600 700 "$(times_12 'movss (%rbx), %xmm1; mulsd %xmm2, %xmm1')"
	takes skylake 600 700 "$(times_12 'movq (%rbx), %xmm1; mulsd %xmm2, %xmm1')"
	takes skylake 1400 1500 "$(times_12 'movd %eax, %xmm1; mulsd %xmm2, %xmm1')"
	takes skylake 4800 4810 "$(times_12 'movhps (%rbx), %xmm1; mulsd %xmm2, %xmm1')"
}

test_a_gather_waits_for_its_indices() {
	grep -qw avx2 /proc/cpuinfo || skip "this processor has no AVX2"
	takes skylake 2400 3200 'vpcmpeqd %ymm2, %ymm2, %ymm2; vmovdqa %ymm0, %ymm1; vpxor %ymm0, %ymm0, %ymm0
		vpgatherdd %ymm2, 64(%rbx, %ymm1, 4), %ymm0'
}

test_zeroing_a_register_ends_its_chain() {
	takes skylake 1200 1250 "$(times_12 'xor %eax, %eax; imul %rax, %rax')"
	takes skylake 4800 4810 "$(times_12 'xor %r15d, %eax; imul %rax, %rax')"
}

test_a_chain_goes_through_memory_only_at_the_same_address() {
	takes skylake 7200 7210 "$(times_12 'add %r15, 8(%rbx)')"
	takes skylake 100 300 'mov 8(%rbx), %al; imul %eax, %eax; mov %al, 9(%rbx); xor %eax, %eax'
}

# takes_late LEAST BODY: in cycles for each turn, long after its variables were last stored.
takes_late() {
	local first='movq $0, -16(%rsp); movq $0, memory+8(%rip); mov $20000, %ecx; 1: pause; dec %ecx; jnz 1b'
	local idle

	build '' "$first"
	exits 0 stat --cpu skylake -x, -e cycles ./loop
	idle=$(($(column 1) - TURNS))
	build "$2" "$first"
	exits 0 stat --cpu skylake -x, -e cycles ./loop
	((($(column 1) - idle) / TURNS >= $1)) || fail "$2 takes $((($(column 1) - idle) / TURNS)) cycles, not $1"
}

test_a_chain_through_a_variable_is_no_quicker_late_in_the_run() {
	takes_late 71 "$(times_12 'addq $1, -8(%rsp)')"
	takes_late 71 "$(times_12 'mov memory+8(%rip), %rax; inc %rax; mov %rax, memory+8(%rip)')"
	takes_late 47 "$(times_12 'mulsd memory+8(%rip), %xmm1')"
	takes_late 66 "$(times_12 'mov -8(%rsp), %rax; inc %rax; mov %rax, -8(%rsp)')"
}

test_misses_overlap_unless_one_needs_the_other() {
	local scatter='imul $1664525, %ecx, %ecx; add $1013904223, %ecx; mov %ecx, %edx; shr $6, %edx'

	takes skylake 2000 4000 "$scatter; and \$-64, %edx; mov 8(%rbx, %rdx), %rax"
	takes skylake 26000 36000 "$scatter; and \$-64, %edx; add 8(%rbx, %rdx), %ecx"
	# The second load hits the line that the first has asked for.
	takes skylake 26000 36000 "$scatter; and \$-64, %edx; mov 8(%rbx, %rdx), %rax; add 16(%rbx, %rdx), %ecx"
}

test_a_stream_costs_its_bandwidth_even_in_a_chain() {
	takes skylake-sp 1600 2200 'add $64, %rbx; add (%rbx), %rbx'
	takes skylake-sp 1600 3000 'add $320, %rbx; add (%rbx), %rbx'
}

test_a_repeat_takes_as_long_as_it_is() {
	local copy='mov %rbx, %rsi; lea 16384(%rbx), %rdi; rep movsb'

	takes skylake 2500 4000 "mov \$64, %ecx; $copy"
	takes skylake 25600 30000 "mov \$8192, %ecx; $copy"
}

test_only_a_misprediction_that_does_not_recur_costs_time() {
	local toss='imul $1664525, %ecx, %ecx; add $1013904223, %ecx'

	takes skylake 200 250 "$toss; js 1f; nop; 1: xor %ecx, %ecx; $toss"
	takes skylake 1000 1500 "$toss; js 1f; nop; 1:"
	takes skylake 3900 4000 'mov $39, %ecx; 1: dec %ecx; jnz 1b'
}

test_a_profile_has_the_cycles_of_stat_and_diff_gates_on_them() {
	local total

	build "$(times_12 'add %r15, %rax')"
	exits 0 stat -x, -e cycles ./loop
	total=$(column 1)
	exits 0 "$pmukit" profile -e cycles,Ir -o old ./loop
	says 'Estimated: cycles'
	grep -Eq "^summary: $total " old || fail "the profile has not $total cycles: $(grep ^summary old)"
	exits 0 "$pmukit" profile -g -e cycles -o graph ./loop
	(($(sed -n '/^calls=1 /{n;s/.* //p;q}' graph) > total * 99 / 100)) || fail "the call lacks its cycles"
	build "$(times_12 'imul %r15, %rax')"
	exits 0 "$pmukit" profile -e cycles,Ir -o new ./loop
	exits 0 "$pmukit" diff -e Ir --fail-above 1% old new
	exits 1 "$pmukit" diff -e cycles --fail-above 100% --min-count 1000 old new
	grep -q turns out err || fail "diff does not name the function"
}

test_no_function_has_cycles_that_depend_on_the_translators_tuning() {
	local hot

	for hot in 000002 900000; do
		PMUKIT_TUNE=hot=$hot exits 0 "$pmukit" profile -q -e cycles -o "$hot.flat" sampled varied 300
		PMUKIT_TUNE=hot=$hot exits 0 "$pmukit" profile -q -g -e cycles -o "$hot.graph" sampled varied 300
	done
	same "$(sort 000002.flat | md5sum)" "$(sort 900000.flat | md5sum)"
	same "$(grep -E '^[0-9]' 000002.graph | sort | md5sum)" "$(grep -E '^[0-9]' 900000.graph | sort | md5sum)"
	grep -q 'Complete: yes' 000002.flat || fail "the profile is incomplete"
}

test_diff_notices_cycles_from_another_timing() {
	build nop
	exits 0 stat -j -o old -e cycles --timing table ./loop
	exits 0 stat -j -o new -e cycles ./loop
	exits 0 "$pmukit" diff old new
	grep -q 'table in old, model in new. Cycles need a new baseline' out err || fail "diff says nothing"
}

run_tests "$@"
