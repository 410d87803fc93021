#!/bin/bash
# SPDX-License-Identifier: MIT
# Gives pmukit record's files to the programs that users read them with, and checks what comes out.

# shellcheck source=tests/record/common.sh
. "$(dirname "$0")/common.sh"

sampled=$(command -v sampled)
PATH=$PATH:/usr/lib/llvm-19/bin

# percent SYMBOL: the first column of its row in a report.
percent() {
	awk -v symbol="$1" '/^ *[0-9.]+%/ && $0 ~ "] " symbol "( |$)" { print $1 + 0; exit }' out
}

# profgen BINARY [OPTION...]: the text profile, in the file "profile".
profgen() {
	exits 0 llvm-profgen --binary="$1" --perfdata=perf.data --format=text --output=profile "${@:2}"
}

# entries FUNCTION: how often that profile says that it was called.
entries() {
	awk -F: -v name="$1" '$1 == name { print $3 }' profile
}

test_perf_reports_functions_and_says_that_samples_are_modelled() {
	needs perf readelf
	exits 0 record -e instructions -c 1009 sampled calls 20000
	exits 0 perf report --stdio --header
	same "$(<err)" ""
	says 'cpudesc : .*modelled by pmukit' out
	says "Samples: .* of event 'instructions:u'" out
	near "$(percent hot)" "$(awk "BEGIN { print 3 * $(percent warm) }")" 10
	exits 0 perf buildid-list
	says "^$(readelf -n "$sampled" | sed -n 's/.*Build ID: //p') $sampled" out
}

test_perf_annotates_the_very_instruction() {
	needs perf objdump
	exits 0 record -e br_inst_retired.near_taken:uppp -c 131 sampled calls 20000
	exits 0 perf annotate --stdio -s hot
	awk '$1 + 0 > 0 && $2 == ":" { sum += $1; if ($4 !~ /^(j|ret)/) wrong = 1 }
		END { exit wrong || sum < 99.9 }' out || fail "not all on hot's branches"
}

test_perf_reads_branch_stacks_of_every_kind() {
	local options

	needs perf
	for options in "-e r20c4" "--cpu haswell" "--cpu zen3 -e branch-brs" "--cpu zen3" \
		"--cpu zen3 -e instructions" "--cpu zen4"; do
		# shellcheck disable=SC2086
		exits 0 record $options -b -c 10007 sampled calls 100000
		script brstacksym | tr ' ' '\n' >out
		three_to_one "$(lines '^three_to_one\+.*/hot\+0x0/-/')" "$(lines '/warm\+0x0/-/')"
	done
	exits 0 perf report --stdio
	says 'Source Symbol' out
}

test_mispredictions_are_simulated_on_request() {
	needs perf
	exits 0 record -b --mispredicts -e r20c4 -c 211 sampled coins 100000
	script brstacksym | tr ' ' '\n' >out
	same "$(lines '^[^/]*/[^/]*/-/')" 0
	(($(lines '^coin_tosses.*/M/') > 300)) || fail "a coin was predicted"
	(($(lines '^hot.*/coin_tosses[^/]*/P/') > 100 * $(lines '^hot.*/coin_tosses[^/]*/M/')))
}

test_perf_shows_callers_without_frame_pointers() {
	needs perf
	exits 0 record --call-graph dwarf -e instructions -c 1009 sampled calls 10000
	script ip,sym | awk -v RS= '$2 == "hot" { print $4, $6, $NF }' | sort -u >out
	same "$(<out)" "three_to_one main _start"
	exits 0 record --call-graph fp,2 -e instructions -c 1009 sampled calls 10000
	same "$(script ip,sym | awk -v RS= '$2 == "hot" { print NF }' | sort -u)" 4
}

test_threads_children_and_events_are_told_apart() {
	needs perf
	exits 0 record -e instructions,branches -c 1009 sh -c 'sampled threads 5000; sampled child 20000'
	samples_are_three_to_one --comms worker
	samples_are_three_to_one --comms sampled
	same "$(script comm,tid | grep worker | sort -u | wc -l)" 4
	same "$(script event | sort -u | tr -d ' \n')" branches:u:instructions:u:
	script ip,dso >out
	same "$(lines unknown)" 0
}

test_an_unloaded_library_keeps_its_samples() {
	needs perf
	cp "$(dirname "$sampled")/library.so" first.so
	cp first.so second.so
	exits 0 record -e instructions -c 1009 sampled libraries 100000 ./first.so ./second.so
	script ip,sym,dso >out
	(($(lines 'spin .*first.so') > 300))
	near "$(lines 'spin .*first.so')" "$(lines 'spin .*second.so')" 1
}

test_generated_code_is_named_by_its_map_file() {
	local pid rest

	needs perf
	exits 0 record -e instructions -c 1000 sampled generated 500000
	read -r pid rest <out
	echo "$rest" >"/tmp/perf-$pid.map"
	script ip,sym >out
	rm "/tmp/perf-$pid.map"
	near "$(lines generated_loop)" 1000 0.2
}

test_perf_mem_names_the_variable_and_the_level() {
	needs perf
	exits 0 record -e cpu/mem-loads,ldlat=30/P -c 101 -d -W sampled table 100000
	exits 0 perf mem report --stdio --sort mem,symbol,dso_daddr
	same "$(<err)" ""
	says '^ +[5-9][0-9]\.[0-9]+% .* Local RAM hit +\[\.\] walk_table +sampled' out
	exits 0 perf mem report --stdio --sort symbol_daddr,symbol
	(($(lines 'large_table\+0x.* walk_table') > 600))
	script weight >weights
	awk '$1 <= 30 { fast = 1 } END { exit fast || !NR }' weights || fail "a load was faster than ldlat"
	exits 0 record --cpu skylake -e mem-stores -c 101 sampled table 100000
	exits 0 perf mem report --stdio --sort symbol_daddr,symbol
	near "$(lines 'large_table\+0x.* walk_table')" $((100000 / 102)) 0.5
}

test_perf_decodes_ibs_registers() {
	needs perf
	exits 0 record --cpu zen4 -e ibs_op/cnt_ctl=1/ -c 1024 -d sampled table 100000
	exits 0 perf report -D
	(($(lines '^ibs_op_ctl:.* En 1 Val 1 CntCtl 1') > 500))
	(($(lines '^ibs_op_data3:.* LdOp 1 .* DcMiss 1') > 20))
	same "$(sed -n 's/^IbsOpRip:\s*0*//p' out | sort)" "$(script ip | tr -d ' ' | sort)"
	exits 0 record --cpu zen3 -e ibs_fetch// -c 1024 sampled table 100000
	exits 0 perf report -D
	(($(lines '^ibs_fetch_ctl:.* En 1 Val 1') > 500))
	same "$(sed -n 's/^IbsFetchLinAd:\s*0*//p' out | sort)" "$(script ip | tr -d ' ' | sort)"
}

test_a_clock_event_counts_modelled_nanoseconds() {
	needs perf
	exits 0 record -e cpu-clock -c 10000 sampled calls 100000
	script time,period --ns | tail -n 2 | awk '{ gap = $1 - last; last = $1 } END { print gap * 1e9, $2 }' >out
	near "$(cut -d' ' -f1 out)" 10000 1
	same "$(cut -d' ' -f2 out)" 10000
}

test_perf2bolt_finds_the_calls() {
	local options

	needs perf perf2bolt
	for options in "" -d; do
		# shellcheck disable=SC2086
		exits 0 record -e cycles:pu $options -j any,u -F max sampled child 200000
		exits 0 perf2bolt -p perf.data -o fdata "$sampled"
		says 'traces mismatching disassembled function contents: 0 ' out
		three_to_one "$(awk '$5 ~ /^hot/ && $6 == 0 { sum += $8 } END { print sum }' fdata)" \
			"$(awk '$5 ~ /^warm/ && $6 == 0 { sum += $8 } END { print sum }' fdata)"
	done
}

test_llvm_profgen_follows_a_fork() {
	needs perf llvm-profgen
	exits 0 record -b -F max sampled child 200000
	profgen "$sampled"
	three_to_one "$(entries hot)" "$(entries warm)"
}

# Started through the loader, a PIE lies among the libraries.
test_llvm_profgen_adds_up_processes_with_different_addresses() {
	local alone

	needs perf llvm-profgen
	exits 0 record -b -e r20c4 -c 5003 sampled calls 300000
	profgen "$sampled"
	alone=$(entries hot)
	exits 0 record -b -e r20c4 -c 5003 sh -c \
		"sampled calls 300000 & /lib64/ld-linux-x86-64.so.2 '$sampled' calls 300000; wait"
	profgen "$sampled"
	near "$(entries hot)" $((2 * alone)) 5
}

test_llvm_profgen_finds_calling_contexts() {
	local base

	needs perf llvm-profgen
	exits 0 record -e br_inst_retired.near_taken:uppp -g --call-graph=fp -b -F max \
		sampled calls 200000
	script ip,brstack --show-mmap-events >text
	# Some versions of perf print frames as offsets in their file.
	base=$(sed -n 's|.*\[0x\([0-9a-f]*\)1000(.* @ 0x1000 .*/sampled$|\1|p' text)
	sed -Ei "s/^\s+([0-9a-f]{4})$/ $base\1/" text
	exits 0 llvm-profgen --binary="$sampled" --perfscript=text --format=text \
		--output=profile --csspgo-preinliner=0 --gen-cs-nested-profile=0
	same "$(lines '[Bb]ogus|mismatch' err)" 0
	same "$(lines '^\[(hot|warm)\]:[1-9]' profile)" 0
	three_to_one "$(awk -F: '/main:.* @ three_to_one:. @ hot\]/ { sum += $(NF - 1) } END { print sum }' profile)" \
		"$(awk -F: '/main:.* @ three_to_one:. @ warm\]/ { sum += $(NF - 1) } END { print sum }' profile)"
}

test_create_gcov_finds_the_functions() {
	needs create_gcov dump_gcov
	exits 0 record -b -F max sampled calls 200000
	exits 0 create_gcov --binary="$sampled" --profile=perf.data --gcov=afdo --gcov_version=2
	same "$(lines '^E' err)" 0
	exits 0 dump_gcov --gcov_version=2 afdo
	three_to_one "$(sed -n 's/^hot total:\([0-9]*\).*/\1/p' out)" \
		"$(sed -n 's/^warm total:\([0-9]*\).*/\1/p' out)"
}

run_tests "$@"
