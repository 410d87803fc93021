#!/bin/bash
# SPDX-License-Identifier: MIT
# Profiles of repeated instructions, of killed processes and of much generated code.
# shellcheck source=tests/profile/common.sh
. "$(dirname "$0")/common.sh"

# by_line FILE: each line's Ir, Dr and Dw, whichever columns they are in.
by_line() {
	awk '/^events:/ { for (i = 2; i <= NF; i++) at[$i] = i }
		/^[0-9]/ { print $1, $at["Ir"], $at["Dr"], $at["Dw"] }' "$1" | sort -n
}

test_every_line_has_cachegrinds_counts() {
	local tune

	needs valgrind
	valgrind -q --tool=cachegrind --cache-sim=yes --vex-iropt-level=0 \
		--cachegrind-out-file=theirs repeats 2>err
	for tune in hot=1000 hot=1000000 hot=3; do
		PMUKIT_TUNE=$tune exits 0 profile -e Ir,Dr,Dw repeats
		diff <(by_line theirs) <(by_line p)
	done
	exits 0 profile -e Ir,Dr,Dw,D1mw,DLmw,Bcm repeats
	diff <(by_line theirs) <(by_line p)
	exits 0 profile repeats
	same "$(totals)" "$(awk '/^summary/ { print $2 }' theirs)"
}

test_instructions_keeps_the_hardwares_meaning() {
	agrees_with_stat instructions,L1-dcache-loads,L1-dcache-stores repeats
	says '^events: instructions L1-dcache-loads L1-dcache-stores$' p
}

test_signals_and_faults_within_a_rep_lose_no_round() {
	local calls=$((30 * 10001)) rounds=$((30 * (1024 * 4096 + 30000))) more

	for more in '' ,D1mw; do
		exits 0 profile -e instructions,Ir,Dw$more strains interrupted 30
		same "$(count fill 1) $(count fill 2) $(count fill 3)" \
			"$((3 * calls)) $((3 * calls + rounds)) $rounds"
		same "$(totals | wc -l)" 1
	done
}

test_a_rep_with_32_bit_addresses_goes_round_by_ecx() {
	local rounds=$((50 * 4950))

	exits 0 profile -e Ir,Dw strains narrow 5000
	same "$(count fill_32 1) $(count fill_32 2)" "$((3 * 5000 + rounds)) $rounds"
}

test_diff_says_when_definitions_differ() {
	exits 0 profile repeats
	exits 0 "$pmukit" diff "$here/stored/profile-old.out" p
	says 'the definitions of Ir differ: p counts each round of a rep, and .*profile-old.out does not'
	exits 0 "$pmukit" diff p p
	same "$(<err)" ""
	exits 0 profile -e instructions,Bc repeats
	exits 0 "$pmukit" diff -j "$here/stored/profile-old.out" p
	rows '(.[0].events | map(.event, .old)) == ["instructions", 28010, "Bc", 14000] and
		all(.[0].warnings[]; test("definitions|events differ") | not)' out
}

# SIGTERM lets the process report for itself.
test_a_process_killed_outright_has_the_counts_that_it_would_have_reported() {
	local events column

	for events in Ir Ir,instructions,Dw,Bc,D1mw; do
		exits 0 profile -o reported -e $events strains killed 15
		exits 0 profile -e $events strains killed 9
		same "$(count fill) $(totals | wc -l)" "$((3 + 2 * 5000 * 103)) 1"
	done
	for column in 2 3 4 5; do
		same "$(count fill $column)" "$(count fill $column reported)"
		same "$(count fill_and_wait $column)" "$(count fill_and_wait $column reported)"
	done
	(($(count fill 5) > 1000))
}

# peak COMMAND...: in KiB, of the largest of its processes.
peak() {
	command time -f %M -o peak "$@" >map 2>err
	rm "$(<map)"
	tail -n 1 peak
}

test_generated_code_is_named_within_the_memory_that_stat_needs() {
	local of_stat of_profile each=$((128 * (4095 * 5 + 1)))

	type -P time >/dev/null || skip "time is not installed"
	of_stat=$(peak "$pmukit" stat -e instructions strains generated 256)
	of_profile=$(peak "$pmukit" profile -o p strains generated 256)
	same "$(count even) $(count odd) $(totals | wc -l)" "$each $each 1"
	((of_profile < of_stat * 3 / 2)) || fail "$of_profile KiB against $of_stat"
}

run_tests "$@"
