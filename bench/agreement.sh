#!/bin/bash
# SPDX-License-Identifier: MIT
# agreement.sh BUILD_DIR PERCENT: do pmukit and Cachegrind count the same instructions, within 1%?
# PERCENT scales the inputs. Exits 77 if the comparison cannot be made here.
set -euo pipefail

bench=$(cd "$(dirname "$0")" && pwd)
build=$(cd "${1:?usage: agreement.sh BUILD_DIR PERCENT}" && pwd)
percent=${2:?usage: agreement.sh BUILD_DIR PERCENT}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# shellcheck source=bench/workloads.sh
. "$bench/workloads.sh"
run_the_same_code_as_valgrind

printf '%-8s %14s %14s %14s %11s\n' "" Cachegrind "rep repeats" pmukit difference
status=77
for name in gzip lua sqlite; do
	if ! workload "$name" "$percent"; then
		echo "SKIPPED $name: ${command[0]} is not installed"
		continue
	fi
	"${cachegrind[@]}" --cachegrind-out-file="$scratch/total" "${command[@]}" >/dev/null
	valgrind -q --tool=callgrind --dump-instr=yes --dump-line=no --compress-pos=no \
		--compress-strings=no --skip-plt=no --callgrind-out-file="$scratch/by-address" \
		"${command[@]}" >/dev/null
	"$build/pmukit" stat --isa x86-64-v3 -x, -o "$scratch/counts" -e instructions -- \
		"${command[@]}" >/dev/null

	if awk -v name="$name" -v total="$(sed -n 's/^summary: *//p' "$scratch/total")" \
		-v excess="$("$build/bench/bench-rep-excess" <"$scratch/by-address")" \
		-v ours="$(awk -F, '$3 ~ /^instructions/ { print $1 }' "$scratch/counts")" 'BEGIN {
			error = 100 * (ours / (total - excess) - 1)
			missed = error < -1 || error > 1
			printf "%-8s %14.0f %14.0f %14.0f %+10.3f%%  within 1%%: %s\n", name, total,
				excess, ours, error, missed ? "MISSED" : "met"
			exit missed
		}'; then
		((status != 77)) || status=0
	else
		status=1
	fi
done
exit "$status"
