#!/bin/bash
# SPDX-License-Identifier: MIT
# Unless a chip is described, every event counts for the whole run, and as it would alone.

# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"

exact=(instructions cycles ref-cycles branches r01c4 r02c4 r08c4 r10c4 r11c4 r20c4 r40c4 r80c4
	r81d0 r82d0 r00c0 r003c)
simulated=(branch-misses L1-dcache-load-misses LLC-loads dTLB-load-misses r01d1 r02d1)
program=(sampled varied 300)

list() {
	local IFS=,

	echo "$*"
}

all_are_whole() {
	rows 'map(select(.event and .grade != "not supported")) | length >= '"$1"' and
		all(."pcnt-running" == 100 and .grade != "not counted")'
}

test_each_count_is_what_the_event_gives_alone() {
	local event alone=() all

	for event in "${exact[@]}" "${simulated[@]}"; do
		exits 0 stat -x, --cpu sapphirerapids -e "$event" "${program[@]}"
		alone+=("$(column 1)")
	done
	all=$(list "${exact[@]}" "${simulated[@]}")
	for event in "$all" "{$all}" "{$all}:D" "${all//,/:e,}"; do
		exits 0 stat -x, -e "$event" "${program[@]}"
		same "$(column 1)" "${alone[*]}"
	done
	exits 0 stat -x, -e "$all,$all,$all,$all,$all" "${program[@]}"
	same "$(column 1)" "${alone[*]} ${alone[*]} ${alone[*]} ${alone[*]} ${alone[*]}"
}

test_the_detailed_lists() {
	exits 0 stat -j -d true
	all_are_whole 12
	exits 0 stat -j -ddd ls /
	all_are_whole 16
}

test_a_described_chip_takes_turns() {
	local chip

	for chip in --cpu=sapphirerapids --smt=on --watchdog=off; do
		exits 0 stat -j $chip -e "$(list "${exact[@]}")" true
		rows 'any(.grade == "not counted")'
	done
}

# The first and the last event are the same, on different PMUs.
# shellcheck disable=SC2016
ends_agree() {
	rows 'map(select(.event == "first:u" or .event == "first") | ."counter-value") as $first |
		($first | length >= '"$1"') and any($first[]; . != "<not counted>") and
		$first == map(select(.event == "last:u" or .event == "last") | ."counter-value")'
}

test_threads_intervals_repeats_and_kills() {
	local events

	events=instructions/name=first/,$(list "${exact[@]}"),instructions/name=last/
	exits 0 stat -j -e "$events" --per-thread sampled threads 1000
	ends_agree 3
	exits 0 stat -j -e "$events" -I 5 sh -c 'sampled calls 1000000; sleep 0.05'
	ends_agree 2
	exits 0 stat -j -e "$events" -r 2 sampled calls 1000
	ends_agree 1
	exits 137 stat -j -e "$events" sampled killed 1000
	ends_agree 1
}

test_a_programs_own_events_take_nothing_from_ours() {
	local truth

	exits 0 stat -j --cpu sapphirerapids --truth -e r02c4 own-events
	rows '.[0]."pcnt-running" < 100'
	truth=$(jq -r '."counter-value"' err)
	exits 0 stat -j -e r02c4 own-events
	rows ".[0] | .grade == \"exact\" and .\"counter-value\" == \"$truth\""
}

test_uncore_events() {
	local read=uncore_imc/event=0x05,umask=0xcf/ alone

	exits 0 stat -x, -e "$read" sampled table 100000
	alone=$(column 1)
	((alone > 0))
	exits 0 stat -x, -e "$read,$read,{$read,$read,$read,$read,$read},$read,$read" sampled table 100000
	same "$(column 1 | tr ' ' '\n' | uniq -c | xargs)" "9 $alone"
}

test_the_driver_reads_the_spare_pmus() {
	local count

	exits 0 stat -x, --trace trace -e "$(list "${exact[@]}")" "${program[@]}"
	says '^spare1 wrmsr .* event=0xd0 umask=0x82' trace
	count=$(grep r82d0 err | cut -d, -f1)
	says "^spare1 rdmsr 0x[0-9a-f]* 0x8[0-9a-f]*$(printf %03x $(((count + 1) % 4096))) " trace
	exits 0 stat --trace trace -e cycles,instructions,branches true
	! grep ^spare trace
}

test_rates_are_over_modelled_time() {
	exits 0 stat -j -e task-clock,cycles "${program[@]}"
	rows '(.[1]."metric-value" - 3 | fabs) < 0.001'
	mkdir files
	echo '[{"MetricName": "ghz", "MetricExpr": "cycles / duration_time / 1e9"}]' >files/rate.json
	exits 0 stat -j --event-dir files -M ghz "${program[@]}"
	rows '(.[-1]."metric-value" - 3 | fabs) < 0.001'
}

run_tests "$@"
