#!/bin/bash
# SPDX-License-Identifier: MIT
# Measures profile, with its symbols, lines and file, against stat on the same events.
set -euo pipefail

usage() {
	echo "usage: bench/profile/run.sh BUILD_DIR [-n RUNS] [WORKLOAD...]" >&2
	exit 2
}

[[ -d ${1:-} ]] || usage
bench=$(cd "$(dirname "$0")/.." && pwd)
build=$(cd "$1" && pwd)
shift
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# shellcheck source=bench/workloads.sh
. "$bench/workloads.sh"

runs=3
while getopts n: option; do
	[[ $option == n ]] || usage
	runs=$OPTARG
done
shift $((OPTIND - 1))
[[ $runs =~ ^[1-9][0-9]*$ ]] || usage
chosen=" $* "

# run_once TABLE NAME WAY EVENTS
run_once() {
	local prefix=()

	case $3 in
	stat) prefix=("$build/pmukit" stat "-x," -o "$scratch/counts" -e "$4" --) ;;
	profile) prefix=("$build/pmukit" profile -o "$scratch/profile" -e "$4" --) ;;
	esac
	if ! "$build/bench/bench-timer" "$scratch/$1.log" "$2 $3" "${prefix[@]}" "${command[@]}" \
		>/dev/null 2>"$scratch/errors" </dev/null; then
		echo "$2 FAILED ($3): $(<"$scratch/errors")"
		exit 1
	fi
	if [[ $3 == profile ]] && ! grep -qx 'desc: Complete: yes' "$scratch/profile"; then
		echo "$2 FAILED: the profile is incomplete"
		exit 1
	fi
}

# compare TABLE TITLE PERCENT EVENTS WORKLOAD...: the ways take turns, so that noise harms all alike.
compare() {
	local table=$1 title=$2 percent=$3 events=$4 name run way
	shift 4

	for name; do
		if [[ $chosen != '  ' && $chosen != *" $name "* ]] || ! workload "$name" "$percent"; then
			continue
		fi
		for ((run = 0; run < runs; run++)); do
			for way in native stat profile; do
				run_once "$table" "$name" "$way" "$events"
			done
		done
	done
	if [[ -f $scratch/$table.log ]]; then
		printf '\n%s\n' "$title"
		awk -v table="$table" -f "$bench/common.awk" -f "$bench/profile/report.awk" \
			"$scratch/$table.log"
	fi
}

compare long 'CPU time of profile, counting instructions' 100 instructions "${long_workloads[@]}"
compare short 'The same for short runs of much code' 100 instructions "${short_workloads[@]}"
compare simulated 'With caches and branches simulated, on smaller inputs' 10 \
	instructions,cache-misses,branch-misses gzip lua sqlite
