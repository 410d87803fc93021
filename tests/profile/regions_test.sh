#!/bin/bash
# SPDX-License-Identifier: MIT
# Regions, under both stat and profile.
# shellcheck source=tests/profile/common.sh
. "$(dirname "$0")/common.sh"

spins() {
	echo "$(count inside) $(count outside)"
}

functions() {
	sed -n 's/^fn=//p' p | sort -u | paste -sd' '
}

# requested WANTED STEPS OPTIONS...: see requests() in scenes.c for the steps.
requested() {
	local wanted=$1 steps=$2
	shift 2
	skip_unless "callgrind.h was not installed" scenes requests ""
	agrees_with_stat instructions "$@" scenes requests "$steps"
	same "$(spins)" "$wanted"
}

test_a_recursive_function_is_one_region() {
	exits 0 profile -o whole scenes recursion
	agrees_with_stat instructions,branches --toggle-collect 'region_*' scenes recursion
	same "$(functions)" 'inside region_recursive'
	same "$(count inside) $(count region_recursive)" \
		"$((2000 * 8 * 21)) $(count region_recursive 1 whole)"
	says '^desc: Regions: --collect-atstart=no --toggle-collect=region_\*$' p
}

test_longjmp_ends_a_region() {
	agrees_with_stat instructions --toggle-collect region_jumping scenes jumps
	same "$(spins) $(count after_the_jump)" '1005 0 0'
}

test_a_region_belongs_to_its_thread() {
	exits 0 profile --toggle-collect region_waiting scenes two-threads
	same "$(spins)" '2001 0'
	exits 0 profile --toggle-collect region_waiting --toggle-collect '*recur?ive' scenes two-threads
	same "$(spins)" '2043 0'
}

test_regions_reach_children_and_libraries() {
	agrees_with_stat instructions --toggle-collect large scenes family
	same "$(totals)" 9003
	agrees_with_stat instructions --toggle-collect other scenes plugins "$built"/lib{first,other,first}.so
	same "$(totals)" 4001
}

test_simulated_events_keep_to_the_region() {
	agrees_with_stat instructions,branch-misses,L1-icache-load-misses,L1-dcache-load-misses \
		--toggle-collect region_recursive scenes recursion
	same "$(functions)" 'inside region_recursive'
}

test_counting_from_the_start_leaves_the_function_out() {
	agrees_with_stat instructions --collect-atstart=yes --toggle-collect region_recursive scenes recursion
	same "$(spins)" '0 42000'
}

test_a_glob_that_matches_nothing_is_named_and_cannot_pass_a_gate() {
	exits 0 stat -e instructions --toggle-collect absent scenes once
	says "no function matches --toggle-collect 'absent'"
	exits 0 profile --toggle-collect absent scenes once
	says "no function matches --toggle-collect 'absent'"
	exits 2 "$pmukit" diff p p --fail-above 1%
	says 'counts nothing'
	exits 0 profile -q --collect-atstart=no scenes once
	says 'no region was entered'
}

test_start_and_stop_requests_of_both_headers() {
	requested '4002 0' 'o[i]o[i]o' --collect-atstart=no
	requested '4002 0' 'o(i)o(i)o' --collect-atstart=no
	requested '4002 0' 'o(i)o(i)o' --instr-at-start=no
	requested '2001 0' 'o[otito]' --instr-atstart=no --collect-atstart=no
	requested '4002 0' 'i]o[i' --collect-atstart=yes
}

test_toggle_requests() {
	requested '4002 0' 'otitotito' --collect-atstart=no
	requested '4002 0' 'itoti' --collect-atstart=yes
}

test_zero_forgets_all_threads_counts() {
	requested '2001 0' 'ozozi' --collect-atstart=yes
	exits 0 profile -e Ir,Bcm scenes requests 'o<zi>'
	same "$(spins) $(count small) $(count outside 2) $(totals | wc -l)" '2001 0 101 0 1'
}

test_zero_forgets_threads_that_have_ended() {
	requested '2001 0' 'jjzi' --collect-atstart=yes
	# Joining costs less if the thread has already ended, so two runs need not agree to the last.
	exits 0 stat -x, -o counts -e instructions --collect-atstart=yes scenes requests jzjzjji
	exits 0 profile -e instructions --collect-atstart=yes scenes requests jzjzjji
	same "$(spins)" '2001 4002'
	local difference=$(($(totals) - $(column 1 counts)))
	((${difference#-} < 1000)) || fail "stat and profile differ by $difference"
	exits 0 stat -x, --per-thread -e instructions --collect-atstart=yes scenes requests jzj
	same "$(grep -c '<not counted>' err) $(grep -c instructions err)" '1 3'
}

test_a_plain_stat_counts_everything() {
	skip_unless "callgrind.h was not installed" scenes requests ""
	exits 0 stat -x, -e instructions scenes requests 'o]oz'
	(($(column 1) > 50000)) || fail "a request was obeyed"
}

run_tests "$@"
