#!/bin/bash
# SPDX-License-Identifier: MIT
# Compares the model's exact events with this machine's real counters, as perf reads them.
# Usage: silicon_test.sh PMUKIT LOOP_PROGRAM. Skipped where perf cannot count instructions.
set -euo pipefail
export LC_ALL=C

pmukit=$1 loop=$2
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Real counters also count each interrupt and page fault as an instruction and a branch.
parts_per_million=1000

# count TOOL EVENT COMMAND...: prints the sum of the rows that have a count, if any has. A hybrid
# machine has a row for each type of core.
count() {
	local tool=$1 event=$2 options=(--no-scale "-x;" -o "$scratch/rows" -e "$2:u")
	shift 2
	[[ $tool == perf ]] || options+=("${part[@]}")
	"$tool" stat "${options[@]}" -- "$@" >/dev/null 2>&1 || return 0
	awk -F';' '$1 ~ /^[0-9]+$/ { sum += $1 } END { if (sum) printf "%.0f\n", sum }' "$scratch/rows"
}

if [[ -z $(count perf instructions true) ]]; then
	echo "SKIPPED all: perf counts no instructions here"
	exit 77
fi
part=(--cpu host)
"$pmukit" stat "${part[@]}" -e instructions true 2>/dev/null || part=()

status=0

# compare required|optional EVENT COMMAND...
compare() {
	local need=$1 event=$2 real modelled verdict=agrees
	shift 2
	# Interrupts only ever add to a real count.
	real=$(for _ in 1 2 3; do count perf "$event" "$@"; done | sort -n | sed -n 1p)
	modelled=$(count "$pmukit" "$event" "$@")
	if [[ -z $real || (-z $modelled && $need == optional) ]]; then
		echo "$event of ${1##*/}: not compared"
		return
	fi
	local difference=$((real - ${modelled:-0}))
	if ((${difference#-} * 1000000 > real * parts_per_million)); then
		verdict=DIFFERS
		status=1
	fi
	echo "$event of ${1##*/}: real $real, modelled ${modelled:-nothing}: $verdict"
}

seq 1000000 >"$scratch/numbers"
for event in instructions branches; do
	compare required "$event" "$loop"
	compare required "$event" gzip -c "$scratch/numbers"
done
# Each part has some of these.
if ((${#part[@]})); then
	for event in br_inst_retired.near_taken br_inst_retired.cond br_inst_retired.conditional \
		mem_inst_retired.all_loads mem_inst_retired.all_stores \
		fp_arith_inst_retired.128b_packed_double ex_ret_brn_tkn ex_ret_cond \
		fp_ret_sse_avx_ops.all; do
		compare optional "$event" "$loop"
	done
fi
exit "$status"
