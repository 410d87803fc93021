#!/bin/bash
# SPDX-License-Identifier: MIT
# bench/record/run.sh BUILD_DIR [-n RUNS]: what pmukit record costs, beside a native run and beside
# a training run under llvm-bolt -instrument.
set -euo pipefail

if [[ ! -d ${1:-} || ($# != 1 && ($# != 3 || $2 != -n || ! $3 =~ ^[1-9][0-9]*$)) ]]; then
	echo "usage: bench/record/run.sh BUILD_DIR [-n RUNS]" >&2
	exit 2
fi
bench=$(cd "$(dirname "$0")/.." && pwd)
build=$(cd "$1" && pwd)
runs=$((${3:-3} < 3 ? ${3:-3} : 3))
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# shellcheck source=bench/workloads.sh
. "$bench/workloads.sh"
PATH=$PATH:/usr/lib/llvm-19/bin

run_once() {
	local table=$1 name=$2 way=$3 words=("${command[@]}")
	local record=("$build/pmukit" record -q -j "any,u" -o "$scratch/perf.data")

	case $way in
	default) words=("${record[@]}" "${words[@]}") ;;
	chains) words=("${record[@]}" -g "${words[@]}") ;;
	max) words=("${record[@]}" --freq=max "${words[@]}") ;;
	dense) words=("${record[@]}" -c 10000 "${words[@]}") ;;
	bolt) words[0]=$scratch/instrumented ;;
	esac
	if ! "$build/bench/bench-timer" "$scratch/$table.log" "$name $way" "${words[@]}" \
		>"$scratch/$way.out" </dev/null || ! cmp -s "$scratch/native.out" "$scratch/$way.out"; then
		echo "$name FAILED ($way): ${words[*]}"
		exit 1
	fi
	rm -f "$scratch/perf.data"
}

# measure TABLE NAME WAY...: the ways take turns. The slow ones run once, since noise matters less.
measure() {
	local run way

	for ((run = 0; run < runs; run++)); do
		for way in native "${@:3}"; do
			if [[ $run == 0 || $way =~ native|default ]]; then
				run_once "$1" "$2" "$way"
			fi
		done
	done
}

report() {
	awk -v table="$1" -f "$bench/common.awk" -f "$bench/record/report.awk" "$scratch/$1.log"
}

beside_bolt() {
	local program=$build/bench/bench-$1-with-relocations

	if [[ ! -x $program ]]; then
		echo "$1: skipped, its static library is not installed"
		return
	fi
	llvm-bolt "$program" -instrument -instrumentation-file="$scratch/fdata" \
		-o "$scratch/instrumented" &>"$scratch/bolt.out" || { cat "$scratch/bolt.out" && exit 1; }
	command=("$program" "${@:2}")
	measure peer "$1" default bolt
}

echo "CPU time over native with -j any,u, writing the file included"
for name in "${long_workloads[@]}"; do
	if workload "$name" 100; then
		measure rates "$name" default chains max dense
	else
		echo "$name: skipped, ${command[0]} is not installed"
	fi
done
report rates

printf '\nCPU time of a training run for BOLT, over native\n'
if command -v llvm-bolt >/dev/null; then
	beside_bolt sqlite "CREATE TABLE size AS SELECT 200000 AS orders" "$(<"$bench/workloads/queries.sql")"
	beside_bolt matrix 400
	report peer
else
	echo "skipped: llvm-bolt is not installed"
fi
