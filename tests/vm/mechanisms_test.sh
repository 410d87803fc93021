#!/bin/bash
# SPDX-License-Identifier: MIT
# What docs/how-to-kernel.md shows under Linux. BRS needs $VM_BRS_KERNEL, from build-kernel.sh.
# shellcheck source=tests/vm/common.sh
. "$(dirname "$0")/common.sh"

with_brs() {
	kernel=${VM_BRS_KERNEL:-}
	[[ -r $kernel ]] || skip "no kernel with BRS: run make test-vm"
}

samples() {
	perf script -i "$1" -F event 2>/dev/null | grep -c -- "${2:-.}" || true
}

note() {
	echo "$*" >>"${VM_LOG:-/dev/null}"
}

# command_test.sh has the fault itself, with Debian's kernel.
test_family_15h_counts_cycles_in_a_kernel_with_brs() {
	with_brs
	boots --cpu fam15h --strict <<<'perf stat -x, -o counts -e instructions:u,branches:u,r00c4:u,cycles:u workload spin 1000000'
	within 2000000 3000000 "$(grep cycles counts | count /dev/stdin)"
}

# skids FILE: by how many instructions each sample of that event came after its period had ended.
skids() {
	perf script -i "$1" -F event,period 2>/dev/null |
		awk '/instructions/ { total += $1; print total - 4003 * ++n }'
}

test_brs_delays_the_nmi_of_another_sampler() {
	with_brs
	boots --cpu zen3 --strict <<-'END'
		echo 1000000 >/proc/sys/kernel/perf_event_max_sample_rate
		echo 0 >/proc/sys/kernel/perf_cpu_time_max_percent
		sampler=instructions/period=4003/uS
		perf record -q -B -o alone.data -e $sampler workload spin 3000000
		perf record -q -B -o beside.data -e $sampler -e cpu/branch-brs,period=3000,branch_type=any/u workload spin 3000000
	END
	within 2990 3020 "$(skids alone.data | wc -l)"
	same "$(skids alone.data | sort -un)" 0
	# 16 taken branches of the loop are at most 22 instructions.
	within 10 22 "$(skids beside.data | sort -n | tail -n 1)"
	note "BRS: $(skids beside.data | grep -cv '^0$') of $(skids beside.data | wc -l) samples late," \
		"by up to $(skids beside.data | sort -n | tail -n 1) instructions"
}

test_brs_is_armed_once_whatever_else_counts() {
	local armed selected
	with_brs
	boots --cpu zen3 --strict --trace trace <<-'END'
		perf stat -o counts -e instructions,cycles,branches perf record -q -B -o perf.data -b -e cpu/branch-brs/ -c 30000 workload spin 1000000
	END
	armed=$(grep -c 'wrmsr.* DEBUG_EXTN_CFG brs' trace)
	selected=$(awk '/wrmsr.* PERF_CTL.* en/ && armed { if (++row > most) most = row; next }
		{ armed = /wrmsr.* DEBUG_EXTN_CFG brs/; row = 0 } END { print most }' trace)
	within 100 130 "$(samples perf.data)"
	within "$(samples perf.data)" 160 "$armed"
	same "$selected" 4
	same "$(perf script -F brstack 2>/dev/null | sed -n 50p | wc -w)" 16
	note "BRS: $(samples perf.data) samples, $armed armings, up to $selected selectors after one"
}

rate() {
	awk -F, '/^[0-9]/ { print int($1 / $4 * 1e6) }' "$1"
}

test_uncore_events_move_when_their_cpu_is_unplugged() {
	boots --cpu sandybridge-ep --packages 2 --cpus 4 --strict --trace trace <<-'END'
		cat /sys/devices/uncore_imc_0/cpumask >masks
		perf stat -C 0 -x, -o stayed -e uncore_imc_0/clockticks/ \
			perf stat -C 2 -x, -o moved -e uncore_imc_0/clockticks/ \
			sh -c 'sleep 1; echo 0 >/sys/devices/system/cpu/cpu2/online; sleep 9'
		cat /sys/devices/uncore_imc_0/cpumask >>masks
	END
	same "$(paste -sd' ' masks)" '0,2 0,3'
	note "unplug: $(rate stayed) ticks a millisecond where the CPU stayed, and $(rate moved) where it went"
	within $(($(rate stayed) - 100)) $(($(rate stayed) + 100)) "$(rate moved)"
	within 10000 10500 "$(awk -F, '/^[0-9]/ { print int($4 / 1e6) }' moved)"
}

# With legacy writes a counter holds 2^31 - 1. The workloads take 5.4 and 3 billion cycles.
test_a_pebs_period_longer_than_the_counter_takes_spare_assists() {
	boots --cpu icelake --legacy-writes --strict --trace trace <<-'END'
		perf record -q -B -o rearmed.data --no-buffering -e cycles:upp -c 5000000000 workload slow 1800000
		perf record -q -B -o reloaded.data -e cycles:upp -c 5000000000 --call-graph fp workload slow 1000000
	END
	same "$(samples rearmed.data)" 1
	same "$(grep -c 'rdmsr.* GLOBAL_STATUS .*pebs' trace)" 4
	same "$(samples reloaded.data)" 1
}

# fetch_writes PART: the writes that rearm IBS fetch after a sample in the middle of a run.
fetch_writes() {
	boots --cpu "$1" --strict --trace trace <<<'perf record -q -B -a -e ibs_fetch/rand_en=0/ -c 40000 workload spin 1000000'
	within 98 102 "$(perf script -F ip,sym 2>/dev/null | grep -cE ' (spin|leaf)$')"
	awk '/rdmsr.* IBS_FETCH_CTL .*valid/ { samples++ }
		samples == 50 && /wrmsr.* IBS_FETCH_CTL/ { print / en/ ? "on" : "off" }' trace | paste -sd' ' >"$1"
}

test_ibs_fetch_is_rearmed_with_two_writes_where_it_has_the_erratum() {
	fetch_writes zen2
	fetch_writes zen3
	same "$(<zen2), $(<zen3)" 'off on, on'
}

run_tests "$@"
