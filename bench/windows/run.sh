#!/bin/bash
# SPDX-License-Identifier: MIT
# What stat's default list costs, and how far its windows are from simulating throughout.
# shellcheck source=bench/common.sh
. "$(dirname "$0")/../common.sh"

ways+=(
	[default-list]='pmukit stat -x, -o counts --'
	[throughout]='pmukit stat -x, -o all-counts --timing model --'
)

# The target for cost is for runs of two seconds or more. Those for error are small, to save time.
for name in "${long_workloads[@]}" script configure build; do
	prepare "$name" 800 || continue
	runs=1 measure cost "$name" default-list
	prepare "$name" 100
	runs=1 measure sizes "$name" default-list throughout
	awk -F, -v name="$name" 'NR == FNR { all[$3] = $1; next }
		$3 ~ /^(cycles|branch-misses):/ { line = line " " 100 * ($1 / all[$3] - 1); share = $5 }
		END { print name line, share }' all-counts counts >>errors.log
done
echo "CPU time over native"
report cost
printf '\nAgainst simulating throughout\n'
report errors
