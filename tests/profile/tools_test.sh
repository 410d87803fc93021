#!/bin/bash
# SPDX-License-Identifier: MIT
# Profiles with other people's tools: Valgrind's viewers and files, and compilers' names.
# shellcheck source=tests/profile/common.sh
. "$(dirname "$0")/common.sh"

two_profiles() {
	exits 0 profile -o old -e Ir,branches scenes grow 3001
	exits 0 profile -o new -e Ir,branches scenes grow 3061
}

test_the_viewers_show_our_numbers() {
	needs cg_annotate callgrind_annotate
	exits 0 profile -e Ir,branches scenes grow 3001
	for viewer in 'cg_annotate --threshold=0' 'callgrind_annotate --threshold=100'; do
		read -ra viewer <<<"$viewer"
		exits 0 "${viewer[@]}" --auto=no --show-percs=no p
		same "$(<err)" ''
		tr -d , <out >shown
		says "^ *$(totals | sed 's/ / +/') +PROGRAM TOTALS" shown
		says '^[ >]*6003 +3002 +.*:small' shown
	done
	exits 0 profile bare-5
	exits 0 cg_annotate --auto=yes p
	says '^ *[0-9][0-9,]* .*value \*= 0x9e3779b97f4a7c15;' out
}

test_cg_diff_and_cg_merge_read_our_files() {
	needs cg_diff cg_merge
	two_profiles
	exits 0 cg_diff old new
	same "$(<err)" ''
	same "$(count small 1 out) $(count small 2 out) $(count large 1 out)" '120 60 0'
	exits 0 cg_merge -o both old new
	same "$(count small 1 both)" 12126
}

test_diff_reads_cachegrind_and_callgrind() {
	needs valgrind
	valgrind -q --tool=cachegrind --cachegrind-out-file=cachegrind bare-4 2>err
	valgrind -q --tool=callgrind --callgrind-out-file=callgrind --dump-instr=yes \
		--collect-jumps=yes bare-4
	exits 0 profile bare-4
	for theirs in cachegrind callgrind; do
		exits 0 "$pmukit" diff -j "$theirs" p
		says 'from another tool'
		rows '[.[0].events[0].functions[] | select(.function | test("_start|below main") | not)]
			== []' out
	done
	head -c -20 callgrind >short
	exits 2 "$pmukit" diff short p
}

test_an_exception_ends_a_region_of_a_demangled_name() {
	needs g++
	g++ -O1 -o throwing "$here/programs/throwing.cc"
	for glob in 'bench::look_up' 'bench::look_up(int)' _ZN5bench7look_upEi; do
		exits 0 profile --toggle-collect "$glob" ./throwing
		same "$(count inside) $(count outside) $(count main)" '846 0 0'
	done
	agrees_with_stat instructions --toggle-collect '*::operator[](*' ./throwing
	same "$(count inside) $(count outside)" '804 0'
	says '^fn=bench::table::operator\[\]\(int\)$' p
}

test_static_functions_of_one_name_stay_apart() {
	needs cc
	for file in a b; do
		echo "static void helper(int n) { for (volatile int i = 0; i < n; i++); }
			void $file(int n) { helper(n); }" >"$file.c"
	done
	echo 'void a(int), b(int); int main(int n, char **v) { a(1000 * n); b(1000000); }' >main.c
	cc -o old a.c b.c main.c
	cp old new
	exits 0 profile -o old.out ./old
	exits 0 profile -o new.out ./new more
	exits 1 "$pmukit" diff old.out new.out --fail-above 50% --min-count 1000
	says 'helper \(a\.c\)  <- above' out
	says 'Failed: 1 count' out
}

# More than the supervisor can name in one reply.
test_forty_thousand_functions_can_each_be_a_region() {
	needs cc
	awk 'BEGIN { print ".globl _start; _start:"
		for (i = 0; i < 40000; i++) print "call f" i
		print "mov $60, %eax; xor %edi, %edi; syscall"
		for (i = 0; i < 40000; i++) print "f" i ": ret" }' >many.s
	cc -nostdlib -static -o many many.s
	agrees_with_stat instructions --toggle-collect 'f*' ./many
	same "$(totals) $(count f39999) $(count _start)" '40000 1 0'
}

test_lines_of_code_that_the_linker_dropped_name_nothing() {
	needs cc
	{
		echo 'volatile int v; void dropped(void) {'
		yes 'v++;' | head -n 2000
		echo '} int main(void) { v = 1; v = 2; v = 3; v = 4; return 0; }'
	} >dropped.c
	cc -g -fPIE -pie -ffunction-sections -Wl,--gc-sections -o dropped dropped.c
	exits 0 profile ./dropped
	same "$(awk '/^fl=/ { ours = /dropped.c$/ } /^[0-9]/ && ours { print $1 }' p)" 2002
}

run_tests "$@"
