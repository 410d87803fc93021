#!/bin/bash
# SPDX-License-Identifier: MIT
# Measures pmukit against native runs and Cachegrind. A missed target is printed; only a run that
# goes wrong fails the script.
set -euo pipefail

usage() {
	cat >&2 <<-END
		usage: bench/run.sh BUILD_DIR [-n RUNS] [-C] [-R] [-o DIR] [NAME...]
		  -n RUNS  take the best of this many runs (default 5; Cachegrind runs at most twice)
		  -C       leave out Cachegrind
		  -R       leave out the rotating event list
		  -o DIR   also write there what is printed, the figures and their chart
		  NAME     long (gzip xz lua python perl sqlite matrix), short (true imports gcc),
		           threads, simulated, agreement, misses, memory, driver, record, profile,
		           plan, run, vm (default: all)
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

topics=(threads simulated agreement misses memory driver record profile plan run vm)
runs=5 results='' with_cachegrind=cachegrind with_rotation=rotating status=0
while getopts n:CRo: option; do
	case $option in
	n) runs=$OPTARG ;;
	C) with_cachegrind= ;;
	R) with_rotation= ;;
	o) results=$OPTARG ;;
	*) usage ;;
	esac
done
shift $((OPTIND - 1))
[[ $runs =~ ^[1-9][0-9]*$ ]] || usage
(($#)) || set -- long short "${topics[@]}"

long=() short=()
declare -A wanted=()
for name; do
	if [[ $name == long ]]; then
		long+=("${long_workloads[@]}")
	elif [[ $name == short ]]; then
		short+=("${short_workloads[@]}")
	elif [[ " ${long_workloads[*]} " == *" $name "* ]]; then
		long+=("$name")
	elif [[ " ${short_workloads[*]} " == *" $name "* ]]; then
		short+=("$name")
	elif [[ " ${topics[*]} " == *" $name "* ]]; then
		wanted[$name]=yes
	else
		usage
	fi
done

if [[ $with_cachegrind ]] && ! command -v valgrind >/dev/null; then
	echo "Cachegrind skipped: valgrind is not installed"
	with_cachegrind=
fi

# Each benchmark appends its figures here, as "NAME VALUE".
export BENCH_FIGURES=$scratch/figures
cpu=$(awk -F '\t*: ' '{ info[$1] = $2 } /^$/ { exit }
	END { printf "%s, family %d, model %d", info["model name"], info["cpu family"], info["model"] }' \
	/proc/cpuinfo)
cat >"$BENCH_FIGURES" <<-END
	machine.cpu $cpu; $(nproc) CPUs$(grep -qw hypervisor /proc/cpuinfo && echo ", virtual")
	machine.system $(sed -n 's/^PRETTY_NAME="\(.*\)"/\1/p' /etc/os-release)
	machine.valgrind ${with_cachegrind:+$(valgrind --version)}
END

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
	rotating) prefix=("${stat[@]}" "$rotating_events" --cpu sapphirerapids --) ;;
	record) prefix=("$build/pmukit" record -q -c 20011 -j "any,u" -o "$scratch/perf.data" --) ;;
	profile) prefix=("$build/pmukit" profile -q -o "$scratch/profile" --) ;;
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
	[[ ! -f $scratch/$1.log ]] ||
		awk -v table="$1" -f "$bench/common.awk" -f "$bench/report.awk" "$scratch/$1.log"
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

# script PATH ARGUMENT...: one that exits 77 has said why it cannot run here.
script() {
	"$bench/$1" "$build" "${@:2}" || (($? == 77)) || status=1
}

bench_threads() {
	local threads

	printf '\nWall time of two busy threads over that of one\n'
	if (($(nproc) == 1)); then
		echo "skipped: there is one CPU"
		return
	fi
	for threads in 1 2; do
		command=("$build/bench/bench-spin" "$threads" 2000000)
		measure threads "$threads" pmukit
	done
	report threads
}

bench_simulated() {
	printf '\nCPU time over native with caches and branches simulated (smaller inputs; best of 2 at most)\n'
	runs=$((runs < 2 ? runs : 2)) compare simulated 15 \
		"${with_cachegrind:+cachegrind-simulating} simulating predicting" \
		"${long_workloads[@]}"
}

# largest_difference NAME: prints that comparison's table, and keeps its worst judged row.
largest_difference() {
	cat "$scratch/$1"
	awk -v name="$1" '/ (met|MISSED)$/ { size = $(NF - 3) + 0; size = size < 0 ? -size : size }
		size > largest { largest = size }
		END { if (size != "") print "difference." name, largest + 0 }' "$scratch/$1" >>"$BENCH_FIGURES"
}

bench_agreement() {
	[[ $with_cachegrind ]] || return 0
	printf '\nInstructions, against Cachegrind less its repeats of rep instructions\n'
	script agreement.sh 25 >"$scratch/instructions"
	largest_difference instructions
}

bench_misses() {
	[[ $with_cachegrind ]] || return 0
	printf '\nFirst-level cache misses, against Cachegrind\n'
	script misses.sh 10 >"$scratch/misses"
	largest_difference misses
}

# Programs whose own memory does not grow: one long process, and ever more short ones. The peak is
# sampled, so the short run is made ten times, to have as many chances of showing its own.
bench_memory() {
	local name times

	printf '\nPeak memory of the process tree, and of a run ten times as long\n'
	for name in gzip children; do
		for times in 1 10; do
			workload "$name" $((50 * times))
			runs=$((10 / times)) measure memory "$name*$times" pmukit record profile
		done
	done
	report memory
}

bench_driver() {
	echo
	"$build/bench/bench-driver" >"$scratch/driver" || status=1
	cat "$scratch/driver"
	# The manual takes the register accesses, which are exact, and leaves the times.
	awk '/ ns$/ {
		gsub(/ +[0-9]+ ns/, " |")
		sub(/  +/, " | ")
		gsub(/  +/, " ")
		print "driver." rows++, "| " $0
	}' "$scratch/driver" >>"$BENCH_FIGURES"
}

run_all() {
	local topic

	echo "$cpu, $(nproc) CPUs; best of $runs runs"
	if ((${#long[@]})); then
		printf '\nCPU time over native, and peak memory beyond native\n'
		compare long 100 "$with_cachegrind pmukit $with_rotation" "${long[@]}"
	fi
	if ((${#short[@]})); then
		printf '\nCPU time of short programs with much code\n'
		compare short 100 "$with_cachegrind pmukit" "${short[@]}"
	fi
	for topic in "${topics[@]}"; do
		if [[ ! ${wanted[$topic]:-} ]]; then
			continue
		elif [[ -d $bench/$topic ]]; then
			printf '\n== pmukit %s\n' "$topic"
			script "$topic/run.sh" -n "$runs"
		else
			"bench_$topic"
		fi
	done
	return "$status"
}

set +o pipefail
run_all | tee "$scratch/printed"
status=${PIPESTATUS[0]}
printf '\nTargets met: %d. Missed: %d.\n' "$(grep -c ' met$' "$scratch/printed")" \
	"$(grep -c ' MISSED$' "$scratch/printed")"
grep ' MISSED$' "$scratch/printed" || true

if [[ $results ]]; then
	mkdir -p "$results"
	cp "$scratch/printed" "$results/bench.txt"
	cp "$BENCH_FIGURES" "$results/figures.txt"
	awk -f "$bench/figures.awk" "$BENCH_FIGURES" >"$results/speed.svg"
	echo "The figures and their chart are in $results."
fi
((status == 0))
