#!/bin/bash
# SPDX-License-Identifier: MIT
# Page faults and context switches are the program's, and not the translator's.

# shellcheck source=tests/record/common.sh
. "$(dirname "$0")/../record/common.sh"

# fewest_faults TOOL EVENTS COMMAND...: where the stack's frames straddle two pages, each fork costs
# two more faults, natively too. So both tools run with the stack in three places.
fewest_faults() {
	local bytes

	for bytes in 0 1400 2800; do
		PADDING=$(printf '%*s' $bytes '') exits 0 "$1" stat -x, -o counts -e "$2" -- "${@:3}" >&2
		column 1 counts | cut -d' ' -f1
	done >faults
	sort -n faults | head -n 1
}

# as_native COMMAND...: with and without simulation, within a fifth of what perf counts.
as_native() {
	local native ours others

	perf stat -e page-faults true 2>/dev/null || skip "perf does not run"
	native=$(fewest_faults perf page-faults "$@")
	for others in instructions branch-misses,cache-misses; do
		ours=$(fewest_faults "$pmukit" page-faults,$others "$@")
		near "$ours" "$native" 20
	done
}

test_programs_threads_forks_and_scripts() {
	needs perf
	as_native true
	as_native ls /
	as_native short-lived threads 100 100
	as_native short-lived forks 50 100
	as_native "$(command -v short-lived)" execs 10 100
	# shellcheck disable=SC2016
	as_native bash -c 'for i in {1..5}; do x=$(echo $i); ls / | sort; done'
}

# To count its faults, each block that a child inherits leaves for the dispatcher at its first run.
test_counting_faults_changes_no_miss_of_a_child_with_much_code() {
	local first

	cc -O1 -o blocks -x c - <<-'EOF'
		#include <sys/wait.h>
		#include <unistd.h>

		static __attribute__((noinline)) void run(void)
		{
			__asm__ volatile(".rept 5000; cmp -8(%rsp), %rax; jz 1f; jmp 1f; 1:\n.endr");
		}

		int main(void)
		{
			int status = 0;

			run();
			if (fork())
				wait(&status);
			else
				run();
			return status != 0;
		}
	EOF
	for first in instructions page-faults; do
		exits 0 stat -x, -o ours -e $first,L1-icache-load-misses ./blocks
		grep icache ours | cut -d, -f1 >$first
	done
	near "$(<page-faults)" "$(<instructions)" 1
}

# Later processes start from images, whose blocks are armed many at a time.
test_many_short_commands_have_the_faults_that_they_have_natively() {
	needs perf
	perf stat -e page-faults true 2>/dev/null || skip "perf does not run"
	near "$(fewest_faults "$pmukit" page-faults,branches repeat 60 ls /)" \
		"$(fewest_faults perf page-faults repeat 60 ls /)" 10
}

# The pages of a buffer that is filled once.
fill=(dd if=/dev/zero of=/dev/null bs=1900K count=1 status=none)
pages=475

faults() {
	awk -F, '/faults/ { for (i = 3; i <= NF; i++) if ($i ~ /faults$/) sum += $(i - 2) }
		END { print sum + 0 }' ours
}

test_each_page_of_a_buffer_is_one_fault_in_every_kind_of_report() {
	local base options

	exits 0 stat -x, -o ours -e minor-faults "${fill[@]}" bs=1
	base=$(faults)
	for options in --scale --per-thread --no-inherit -I1; do
		exits 0 stat -x, -o ours -e minor-faults $options "${fill[@]}"
		near $(($(faults) - base)) $pages 5
	done
}

test_a_process_that_is_killed_outright_keeps_only_its_own() {
	local whole

	exits 0 stat -x, -o ours -e page-faults bash -c 'kill -0 $$'
	whole=$(faults)
	exits 137 stat -x, -o ours -e page-faults bash -c 'kill -9 $$'
	near "$(faults)" "$whole" 20
}

# reads THREADS: how often the kernel's counts are read.
reads() {
	strace -f -e trace=getrusage -o calls "$pmukit" stat -e page-faults \
		short-lived threads "$1" 100 2>err || true
	says "[0-9] +page-faults" err
	lines 'getrusage\(' calls
}

test_a_thread_that_translates_nothing_seldom_reads_the_kernels_counts() {
	needs strace
	local few many

	few=$(reads 50)
	many=$(reads 150)
	((many - few < 100 * 20))
}

test_a_program_may_forbid_the_clock_that_spares_reads() {
	local with_clock

	exits 0 stat -x, -o ours -e page-faults short-lived once 0 100
	with_clock=$(faults)
	exits 0 stat -x, -o ours -e page-faults short-lived clockless 0 100
	near "$(faults)" "$with_clock" 10
}

# faults_per_fork [WRAPPER...]: all of them, the translator's too.
faults_per_fork() {
	local forks sums=()
	for forks in 100 300; do
		exits 0 perf stat -x, -o counts -e page-faults -- "$@" short-lived forks $forks 100 >&2
		sums+=("$(column 1 counts | cut -d' ' -f1)")
	done
	echo $(((sums[1] - sums[0]) / 200))
}

test_a_forked_child_does_not_translate_what_its_siblings_ran() {
	local native ours
	needs perf
	perf stat -e page-faults true 2>/dev/null || skip "perf does not run"
	native=$(faults_per_fork)
	ours=$(faults_per_fork "$pmukit" stat -e instructions -o ours)
	((ours < native + 35)) || fail "$ours page faults for each fork, and $native natively"
}

test_each_wait_is_a_context_switch() {
	exits 0 stat -j -e context-switches bash -c 'for i in {1..50}; do read -rt 0.001; done <> <(:); :'
	rows '(.[0]."counter-value" | tonumber) >= 45 and .[0].grade == "estimated" and
		(.[0].note | test("less pmukit"))'
}

run_tests "$@"
