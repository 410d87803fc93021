#!/bin/bash
# SPDX-License-Identifier: MIT
# The command line and the output of pmukit plan.
# shellcheck disable=SC2016 # dollars that no shell may expand are the point of some tests
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
unset PMUKIT_EVENT_DIR

# plan PART ARGUMENTS...: with SMT and the watchdog on, unless the arguments say otherwise.
plan() {
	"$pmukit" plan --smt on --watchdog on --cpu "$@"
}

field() {
	jq -r "$1" out | paste -sd' '
}

# Runs a printed command, with a perf that lists its arguments in the file arguments.
run_printed() {
	printf '#!/bin/sh\nprintf "%%s\\n" "$@" >arguments\n' >perf
	chmod +x perf
	PATH=$PWD:$PATH sh -c "$1"
}

test_text_has_shares_causes_turns_and_remedies() {
	exits 0 plan broadwell -e r148,r8a3,r1c4
	says '^Linux 6.12 on broadwell, SMT on, watchdog on$' out
	says '^ +2  r8a3 +2 +33.33% +50.00%  a$' out
	says '^ +a  r148 and r8a3 can use only counter 2$' out
	says '^  Turn   0  1  2  3 F0 F1 F2   Stops at$' out
	same "$(grep -A3 Turn out | tail -n 3 | tr -s ' ' | paste -sd/)" \
		' 1 . . 1 . . W . 2/ 2 3 . 2 . . W . 1/ 3 3 . 1 . . W . 2'
	says '^    perf stat -e r148,r8a3,r1c4:D$' out
}

test_json_keeps_the_order_and_spelling_given() {
	exits 0 plan icelake -j -e '{CYCLES:u,topdown-retiring,slots}' -e 'L1-icache-loads cs'
	same "$(field '.events[].event')" 'CYCLES:u topdown-retiring slots L1-icache-loads cs'
	same "$(field '.events[3] | .state, .linux_percent, .best_percent, .reason')" \
		'not supported 0 0 this part has no such event'
	same "$(field '.events[0] | .state, .linux_percent, .counters')" 'counted 100 0-7,F1'
}

test_a_list_reads_the_same_however_it_is_typed() {
	exits 0 plan zen3 -j -e '{cycles,branches},r103'
	same "$(plan ZEN3 -j -e $'\xef\xbb\xbf{ cycles ,\r\n branches },\r\n\r\nr103,\r\n')" "$(<out)"
}

test_missing_settings_are_this_machines() {
	local watchdog=/proc/sys/kernel/nmi_watchdog smt=/sys/devices/system/cpu/smt/active

	[[ -r $watchdog && -r $smt ]] || skip "this machine does not show its settings"
	exits 0 "$pmukit" plan --cpu skylake -j -e cycles
	same "$(field '.smt, .watchdog | if . then 1 else 0 end')" "$(<$smt) $(<$watchdog)"
	same "$(field '.from_this_machine[]')" 'smt watchdog'
	exits 0 "$pmukit" plan --cpu skylake --smt on -e cycles
	says "SMT on, watchdog (on|off) \(this machine's\)$" out
}

test_a_model_number_picks_the_drivers_variant() {
	exits 0 plan ivybridge -j -e LLC-load-misses
	same "$(field '.events[].state')" 'not supported'
	exits 0 plan GenuineIntel-6-3E -j -e LLC-load-misses
	same "$(field '.events[].state')" counted
}

# The shares here are those that people's reports of these commands show.
test_a_pasted_command_gets_perfs_default_events() {
	local shares='.events[] | select(.counters != "") | .linux_percent'

	exits 0 plan skylake -j -- perf stat -d ./app -e not-an-event
	same "$(field "$shares")" '50 62.5 62.5 62.5 62.5 62.5 50 50'
	exits 0 plan haswell -j -- '$ sudo /usr/bin/perf_5.10 stat -r 3 --detailed "my app"'
	same "$(field "$shares")" '50 62.5 62.5 62.5 62.5 25 25 37.5'
	exits 0 plan zen1 -j -- perf stat -ddd true
	same "$(field '.events | length, .[5].event, .[6].event')" \
		'22 stalled-cycles-frontend stalled-cycles-backend'
	for part in icelake sapphirerapids alderlake-p; do
		exits 0 plan $part -j -- perf stat true
		same "$(field '.events[8] | .event, .linux_percent')" 'slots 100'
	done
}

test_a_pasted_line_is_read_as_a_shell_reads_it() {
	local line='cd "a;b" && X=1 perf --no-pager stat 2>&1 -p $(pgrep -x my app) -e cycles,\
	    branches --per-cache=l2 -- ./app "\d\"" "" >>log <in | tee -e'

	exits 0 plan skylake --pack -j -- "$line"
	run_printed "$(field .command)"
	same "$(paste -sd'|' arguments)" \
		'--no-pager|stat|-e|{cycles,branches}|-p|$(pgrep -x my app)|--per-cache=l2|--|./app|\d"|'
}

test_pasted_options_that_regroup_events_are_obeyed() {
	exits 0 plan zen3 -j -- perf stat --group -e r1,r2,r4 -e r5,r6,r7 true
	same "$(field '[.events[].state] | unique[]')" 'not counted'
	exits 0 plan alderlake -j -- perf stat --cputype atom -e branches true
	same "$(field '.cpu, .events[].counters')" 'alderlake-e 0-5'
	exits 0 plan alderlake-e -j -- perf stat --cputype core -e branches true
	same "$(field '.cpu, .events[].counters')" 'alderlake-p 0-7'
}

test_packed_topdown_events_are_not_left_for_perf_to_merge() {
	local one='cpu/event=0xa4,umask=4,name=a_slots/' two='cpu/event=0xa4,umask=8,name=b_slots/'

	exits 0 plan sapphirerapids --pack -j -e "$one,$two"
	same "$(field '.events[] | .linux_percent, .packed_percent')" '0 50 0 50'
	same "$(field '.groups | tojson')" "[[\"$one\"],[\"$two\"]]"
}

test_pack_adds_the_slots_of_the_metrics_own_core() {
	exits 0 plan alderlake-e --pack -j -e cpu_core/topdown-retiring/
	same "$(field '.groups[][], .events[].packed_percent')" \
		'cpu_core/slots/ cpu_core/topdown-retiring/ 100'
}

test_perf_stat_samples_nothing() {
	exits 0 plan zen3 -j -- perf stat -e branch-brs,branch-brs,cpu/event=0x76,period=4096/p true
	same "$(field '.events[].linux_percent')" '100 100 0'
}

test_other_tools_starve_a_task_unless_it_pins() {
	local others=(--watchdog off --others 'r1,r2,r4,r5,r6,r7')

	exits 0 plan zen3 "${others[@]}" -j -e cycles
	same "$(field '.events[].state, .remedies[0].lists[]')" 'not counted cycles:D'
	exits 0 plan zen3 "${others[@]}" -j -e cycles:D
	same "$(field '.events[].linux_percent, .others[0].linux_percent')" '100 83.33'
	exits 0 plan zen3 "${others[@]}" -j -- perf stat -a -e cycles sleep 1
	same "$(field '.events[].linux_percent')" 85.71
}

test_a_packed_command_survives_the_shell() {
	exits 0 plan skylake --pack -j -- perf stat -x';' -e '{cycles,branches},{branches,r1c4}' \
		-o "it's \$HOME" --no-big-num ./app '$(touch harm)' ''
	same "$(field '.groups | tojson')" '[["cycles","branches","r1c4"]]'
	run_printed "$(field .command)"
	same "$(paste -sd'|' arguments)" \
		'stat|-e|{cycles,branches,r1c4}|-x|;|-o|it'\''s $HOME|--no-big-num|--|./app|$(touch harm)|'
	[[ ! -e harm ]] || fail "the shell ran a part of the command"
}

test_pack_names_what_it_splits_and_leaves_out() {
	exits 0 plan skylake --pack -e '{r1c4,r2c4,r4c4,r8c4,r10c4},{cycles,slots}'
	says '^Packed into 2 groups; the lower bound is 2\.$' out
	same "$(grep -A1 ^Split out | tail -n 1)" '  {r1c4,r2c4,r4c4,r8c4,r10c4}'
	same "$(grep -A1 ^Left out | tail -n 1)" '  slots'
	exits 0 plan skylake --pack -j -e slots
	same "$(field '(.groups | length), .command')" '0 null'
}

test_pack_gives_the_same_groups_each_time() {
	local list='' i

	for ((i = 1; i <= 24; i++)); do
		list+="{r$((i % 11))c4,r$((i * i % 7))c5,r$((i % 3))c2},"
	done
	exits 0 plan skylake --pack -e "$list"
	same "$(plan skylake --pack -e "$list")" "$(<out)"
}

test_metrics_are_weak_groups_or_sets() {
	mkdir -p dir/skylake
	printf 'Family-model,Version,Filename,EventType\nGenuineIntel-6-5E,v1,skylake,core\n' \
		>dir/mapfile.csv
	cat >dir/skylake/metrics.json <<-'END'
		[{"MetricName": "small", "MetricExpr": "r1c4 / r2c4", "MetricGroup": "mine"},
		 {"MetricName": "big", "MetricExpr": "r1c4 + r2c4 + r4c4", "MetricGroup": "mine"},
		 {"MetricName": "other", "MetricExpr": "r1c4 / r8c4", "MetricGroup": "mine"},
		 {"MetricName": "huge", "MetricExpr": "r1c5 + r2c5 + r3c5 + r4c5 + r5c5"}]
	END
	exits 0 plan skylake --event-dir dir -j -M mine
	same "$(field '.events[] | .event, .linux_percent')" 'r1c4 50 r2c4 50 r4c4 50 r1c4 50 r8c4 50'
	exits 0 plan skylake --event-dir dir -j -- perf stat --metric-no-group -M mine true
	same "$(field '.events[].linux_percent')" '100 100 100 100'
	exits 0 plan skylake --event-dir dir -j --pack -M mine,huge
	same "$(field '(.groups | length), .split[]')" '3 huge'
}

test_bad_input_is_named() {
	exits 129 plan skylake -e 'cycles,{branches'
	says 'column 8'
	exits 129 plan skylak
	says 'skylake'
	exits 129 plan skylake --smt maybe
	says 'on or off'
	exits 129 plan skylake --pak
	says --pack
	exits 129 plan skylake ./app
	says 'runs nothing'
	exits 129 plan skylake -- perf stat -e
	says 'needs a value'
	exits 129 plan skylake -- perf stat -Z true
	says 'no option -Z'
	exits 129 plan skylake -- perf stat --new 3 -e cycles true
	says 'no option --new'
	exits 129 plan skylake -- "perf stat -e 'cycles true"
	says 'not closed'
	exits 129 plan skylake -- perf record true
	says "not 'perf record'"
	exits 129 plan alderlake -- perf stat --cputype big true
	says 'core or atom'
	exits 129 plan skylake -e "$(printf 'cs,%.0s' {0..4096})"
	says 'at most 4096'
	same "$(plan skylake 2>err >/dev/full || echo $?)" 125
	says 'cannot write'
}

run_tests "$@"
