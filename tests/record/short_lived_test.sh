#!/bin/bash
# SPDX-License-Identifier: MIT
# Threads, processes and programs that end within one period get their share of the samples.

# shellcheck source=tests/record/common.sh
. "$(dirname "$0")/common.sh"

# fair KIND COUNT TURNS EVENTS_A_TURN OPTION...: the samples in the loop stand for its exact count.
# 100 to 300 are due, which chance moves by 5 to 10%; the draws are the same in every run.
fair() {
	local command=("$(command -v short-lived)" "$1" "$2" "$3") events=$(($2 * $3 * $4)) mean

	exits 0 record -F max "${@:5}" -- "${command[@]}"
	mean=$(sed -n 's/.*period about \([0-9]*\).*/\1/p' err)
	(($3 * $4 < mean * 3 / 4)) || fail "a period of $mean can end within one thread"
	script period,ip,sym | awk '$3 ~ /^(spin|miss)$/ { n++; sum += $1 } END { print n + 0, sum + 0 }' >sums
	read -r samples sum <sums
	echo "$*: $samples samples for $sum of $events"
	near $((samples * mean)) "$events" 20
	near "$sum" "$events" 20
}

test_threads_processes_and_programs() {
	needs perf
	fair threads 2000 2000 3 -e instructions
	fair forks 400 10000 3 -e instructions
	fair execs 400 10000 3 -e instructions
}

test_every_facility() {
	needs perf
	fair threads 600 2400 1 -e br_inst_retired.near_taken:ppp -b
	fair threads 600 2400 1 -e br_inst_retired.near_taken:p --cpu skylake -j any,u
	fair threads 600 2400 1 -e branch-brs -b --cpu zen3
	fair threads 600 5000 1 -e mem_inst_retired.all_loads:pp
	fair threads 600 6000 3 -e ibs_op/cnt_ctl=1/ --cpu zen4
	fair misses 2000 3000 1 -e ibs_op/cnt_ctl=1,l3missonly=1/ --cpu zen4
	fair threads 600 6000 3 -e ibs_fetch// --cpu zen4
}

test_events_that_take_turns_all_get_one() {
	needs perf
	exits 0 record -F max -e '{instructions/name=a/}:e,{instructions/name=b/}:e' \
		short-lived threads 1000 8000
	script event >events
	near "$(lines '^ *a:' events)" 200 20
	near "$(lines '^ *b:' events)" 200 20
}

test_an_exact_period_says_how_much_it_missed() {
	exits 0 record -e instructions -c 100000 short-lived threads 50 50000
	says '^pmukit: warning: 3[34]% of instructions:u went unsampled: 51 threads'
	exits 0 record -q -e instructions -c 1000 short-lived threads 50 50000
	same "$(<err)" ""
	exits 0 record -q -e instructions -c 100000 short-lived once 0 50000
	same "$(<err)" ""
}

# Each has the id 1 where it runs. The first goes on after the second has mapped its code.
test_programs_in_two_pid_namespaces_stay_apart() {
	needs perf
	unshare -rpf true 2>/dev/null || skip "user namespaces are not allowed"
	cp "$(command -v short-lived)" first
	cp first second
	exits 0 record -e instructions -c 1000000 -- sh -c \
		'unshare -rpf ./first once 0 300000000 & unshare -rpf ./second once 0 100000000; wait'
	script comm,pid,ip,sym,dso | grep ' spin ' >samples
	near "$(lines '^ *first .*/first' samples)" 900 1
	near "$(lines '^ *second .*/second' samples)" 300 1
	same "$(awk '{ print $2 }' samples | sort -u | wc -l)" 2
}

run_tests "$@"
