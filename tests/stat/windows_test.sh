#!/bin/bash
# SPDX-License-Identifier: MIT
# The default list, which is simulated in windows, against the same events simulated throughout.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"

long=(bottlenecks random-branch 50)
script=(repeat 100 /bin/true)

# shellcheck disable=SC2016 # They are jq's variables.
helpers='def row($e): map(select(.event == $e + ":u"));
	def total($e): row($e) | map(."counter-value" | tonumber? // 0) | add;'

total() {
	grep -v '^#' "$2" | jq -s "$helpers total(\"$1\")"
}

# agrees FILE FILE: in exact events exactly, and in the others within 5%.
agrees() {
	local event

	for event in instructions branches; do
		same "$(total "$event" "$1")" "$(total "$event" "$2")"
	done
	for event in cycles branch-misses; do
		rows "$helpers total(\"$event\") / $(total "$event" "$2") - 1 | fabs < 0.05" "$1"
	done
}

is_in_windows() {
	rows "$helpers"'(row("cycles") + row("branch-misses") |
			all(."pcnt-running" < 100 and .grade == "estimated")) and
		(row("instructions") + row("branches") |
			all(."pcnt-running" == 100 and .grade == "exact"))' "$1"
}

test_a_long_run_is_scaled_from_windows() {
	stat -j -o full -e cycles,instructions,branches,branch-misses "${long[@]}"
	rows 'all(."pcnt-running" == 100)' full
	stat -j -o windows "${long[@]}"
	is_in_windows windows
	agrees windows full
	stat -j -I 20 -o intervals "${long[@]}"
	agrees intervals full
	exits 0 stat -r 2 "${long[@]}"
	says 'cycles:u .* estimated +\([0-9.]+%\)$'
	says 'scaled from windows'

	exits 0 "$pmukit" diff -j --fail-above 0 full windows
	same "$(jq -r '[.events[] | select(.judged).event] | sort | join(" ")' out)" \
		'branches:u instructions:u'
}

test_long_repeats_count_once_whether_or_not_a_window_has_them() {
	stat -j -o full -e cycles,instructions,branches,branch-misses bottlenecks long-repeat 40
	stat -j -o windows bottlenecks long-repeat 40
	is_in_windows windows
	rows "$helpers total(\"cycles\") / $(total cycles full) - 1 | fabs < 0.05" windows
}

test_a_short_run_is_simulated_in_full() {
	stat -j -o full -e cycles,branch-misses bottlenecks random-branch 3
	stat -j -o windows bottlenecks random-branch 3
	rows 'all(."pcnt-running" == 100)' windows
	same "$(total cycles windows)" "$(total cycles full)"
	same "$(total branch-misses windows)" "$(total branch-misses full)"
}

# The settings are equally long, since the environment moves the stack.
test_tuning_moves_no_window() {
	local tuning

	for tuning in hot=000002 hot=100000 cache=1024; do
		PMUKIT_TUNE=$tuning exits 0 stat -x, repeat 2 bottlenecks random-branch 20
		tail -n 4 err | cut -d, -f1,5 >"$tuning"
		PMUKIT_TUNE=$tuning exits 0 stat -x, bottlenecks chase 2
		tail -n 4 err | cut -d, -f1,5 >>"$tuning"
	done
	says ',[0-9]{2}\.00$' hot=000002
	cmp hot=000002 hot=100000
	cmp hot=000002 cache=1024
}

test_only_some_of_many_short_processes_are_simulated() {
	stat -j -o full --timing model "${script[@]}"
	stat -j -o windows "${script[@]}"
	is_in_windows windows
	agrees windows full
	stat -j -o threads --per-thread "${script[@]}"
	agrees threads full
}

# The shell leaves its head, sheds that code and its lookup tables, and goes on forking.
test_a_shell_that_keeps_forking_is_counted_exactly() {
	# shellcheck disable=SC2016
	local loop=(--repeatable sh -c 'i=0; while [ $((i += 1)) -le 700 ]; do (:); done; /bin/true; exit')

	stat -j -o full -e instructions,branches "${loop[@]}"
	stat -j -o windows "${loop[@]}"
	is_in_windows windows
	same "$(total branches windows)" "$(total branches full)"
}

test_what_is_asked_for_is_simulated_throughout() {
	local option

	for option in -d --truth --no-scale --timing=table; do
		exits 0 stat -j "$option" bottlenecks random-branch 30
		rows "$helpers"'row("branch-misses") | length == 1 and all(.grade == "simulated")'
	done
}

test_a_program_that_counts_for_itself_ends_the_windows() {
	stat -j -o full --timing model own-events
	stat -j -o windows own-events
	agrees windows full
}

run_tests "$@"
