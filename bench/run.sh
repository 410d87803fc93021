#!/bin/bash
# SPDX-License-Identifier: MIT
# Measures pmukit against native runs and Cachegrind. A missed target is printed; only a run that
# goes wrong fails the script.
set -euo pipefail

usage() {
	cat >&2 <<-END
		usage: bench/run.sh BUILD_DIR [-n RUNS] [-C] [-R] [NAME...]
		  -n RUNS  take the best of this many runs (default 5; Cachegrind runs at most twice)
		  -C       leave out Cachegrind
		  -R       leave out the rotating event list
		  NAME     long (gzip xz lua python perl sqlite matrix), short (true imports gcc),
		           threads, simulated, agreement, misses, driver (default: all)
	END
	exit 2
}

[[ -d ${1:-} ]] || usage
bench=$(cd "$(dirname "$0")" && pwd)
build=$(cd "$1" && pwd)
shift
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# shellcheck source=bench/workloads.sh
. "$bench/workloads.sh"

runs=5 with_cachegrind=cachegrind with_rotation=rotating status=0
while getopts n:CR option; do
	case $option in
	n) runs=$OPTARG ;;
	C) with_cachegrind= ;;
	R) with_rotation= ;;
	*) usage ;;
	esac
done
shift $((OPTIND - 1))
[[ $runs =~ ^[1-9][0-9]*$ ]] || usage
(($#)) || set -- long short threads simulated agreement misses driver

long=() short=() others=
for name; do
	if [[ $name == long ]]; then
		long+=("${long_workloads[@]}")
	elif [[ $name == short ]]; then
		short+=("${short_workloads[@]}")
	elif [[ " ${long_workloads[*]} " == *" $name "* ]]; then
		long+=("$name")
	elif [[ " ${short_workloads[*]} " == *" $name "* ]]; then
		short+=("$name")
	elif [[ $name =~ ^(threads|simulated|agreement|misses|driver)$ ]]; then
		others+=" $name"
	else
		usage
	fi
done

if [[ $with_cachegrind ]] && ! command -v valgrind >/dev/null; then
	echo "Cachegrind skipped: valgrind is not installed"
	with_cachegrind=
fi

# Branches of each kind, loads and stores: eleven events for the default part's eight counters.
rotating_events=instructions,branches,r01c4,r10c4,r11c4,r02c4,r08c4,r20c4,r40c4,r80c4,r81d0,r82d0

# run_once TABLE NAME WAY: times "command", and checks that it printed what it prints natively.
run_once() {
	local way=$3 prefix=() stat=("$build/pmukit" stat "-x," -o "$scratch/counts" -e)

	case $way in
	cachegrind) prefix=("${cachegrind[@]}") ;;
	cachegrind-simulating) prefix=("${cachegrind_simulating[@]}") ;;
	simulating) prefix=("${stat[@]}" "instructions,cache-misses,branch-misses" --cache "$geometry" --) ;;
	predicting) prefix=("${stat[@]}" "instructions,branch-misses" --) ;;
	pmukit) prefix=("${stat[@]}" "instructions,branches" --) ;;
	rotating) prefix=("${stat[@]}" "$rotating_events" --) ;;
	esac
	if ! "$build/bench/bench-timer" "$scratch/$1.log" "$2 $way" "${prefix[@]}" "${command[@]}" \
		>"$scratch/$way.out" </dev/null; then
		echo "$2 FAILED ($way): ${prefix[*]} ${command[*]}"
	elif ! cmp -s "$scratch/native.out" "$scratch/$way.out"; then
		echo "$2 FAILED ($way): the output is not the native one"
	elif [[ $way == rotating ]] &&
		! awk -F, '$5 + 0 > 0 && $5 + 0 < 100 { seen = 1 } END { exit !seen }' "$scratch/counts"; then
		echo "$2 FAILED: the events did not rotate"
	else
		return 0
	fi
	status=1
}

# measure TABLE NAME WAY...: the ways take turns, so that a noisy moment harms all alike.
measure() {
	local table=$1 name=$2 run way
	shift 2

	for ((run = 0; run < runs; run++)); do
		for way in native "$@"; do
			if [[ $way && ($way != cachegrind* || $run -lt 2) ]]; then
				run_once "$table" "$name" "$way"
			fi
		done
	done
}

report() {
	[[ ! -f $scratch/$1.log ]] || awk -v table="$1" -f "$bench/report.awk" "$scratch/$1.log"
}

# compare TABLE PERCENT WAYS NAME...
compare() {
	local table=$1 percent=$2 ways name
	read -ra ways <<<"$3"
	shift 3

	for name; do
		if workload "$name" "$percent"; then
			measure "$table" "$name" "${ways[@]}"
		else
			echo "$name: skipped, ${command[0]} is not installed"
		fi
	done
	report "$table"
}

echo "$(sed -n '/^model name/{s/.*: //p;q}' /proc/cpuinfo), $(nproc) CPUs; best of $runs runs"
if ((${#long[@]})); then
	printf '\nCPU time over native, and peak memory beyond native\n'
	compare long 100 "$with_cachegrind pmukit $with_rotation" "${long[@]}"
fi
if ((${#short[@]})); then
	printf '\nCPU time of short programs with much code\n'
	compare short 100 "$with_cachegrind pmukit" "${short[@]}"
fi
if [[ $others == *threads* ]]; then
	printf '\nWall time of two busy threads over that of one\n'
	if (($(nproc) > 1)); then
		for threads in 1 2; do
			command=("$build/bench/bench-spin" "$threads" 2000000)
			measure threads "$threads" pmukit
		done
		report threads
	else
		echo "skipped: there is one CPU"
	fi
fi
if [[ $others == *simulated* ]]; then
	printf '\nCPU time over native with caches and branches simulated (smaller inputs; best of 2 at most)\n'
	runs=$((runs < 2 ? runs : 2)) compare simulated 15 \
		"${with_cachegrind:+cachegrind-simulating} simulating predicting" \
		"${long_workloads[@]}"
fi
if [[ $others == *agreement* && $with_cachegrind ]]; then
	printf '\nInstructions, against Cachegrind less its repeats of rep instructions\n'
	"$bench/agreement.sh" "$build" 25 || (($? == 77)) || status=1
fi
if [[ $others == *misses* && $with_cachegrind ]]; then
	printf '\nFirst-level cache misses, against Cachegrind\n'
	"$bench/misses.sh" "$build" 10 || (($? == 77)) || status=1
fi
if [[ $others == *driver* ]]; then
	for driver in "$build/bench/bench-driver" "$build/bench-driver"; do
		if [[ -x $driver ]]; then
			echo
			"$driver" || status=1
			break
		fi
	done
fi
exit "$status"
