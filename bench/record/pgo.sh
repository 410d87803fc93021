#!/bin/bash
# SPDX-License-Identifier: MIT
# What a profile from pmukit record is worth. It builds Lua with clang's PGO and with BOLT, each
# from our samples and from the tool's own instrumentation, and compares the gains.
set -euo pipefail

if [[ ! -d ${1:-} || ! -f ${2:-}/src/lvm.c || ! ${3:-1} =~ ^[1-9][0-9]*$ ]]; then
	echo "usage: bench/record/pgo.sh BUILD_DIR UNPACKED_LUA_5.4_SOURCE [RUNS]" >&2
	exit 2
fi
bench=$(cd "$(dirname "$0")/.." && pwd)
build=$(cd "$1" && pwd)
lua=$(cd "$2" && pwd)/src
runs=${3:-50}
PATH=/usr/lib/llvm-19/bin:$PATH
for tool in clang llvm-bolt perf2bolt llvm-profgen llvm-profdata perf; do
	command -v $tool >/dev/null || { echo "skipped: $tool is not installed" && exit 77; }
done
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

training=("$bench/workloads/mixed.lua" 300)
trial=("$bench/workloads/mixed.lua" 100)
sources=()
for source in "$lua"/*.c; do
	[[ $source == */luac.c ]] || sources+=("$source")
done

quietly() {
	"$@" &>log || { cat log && exit 1; }
}

# BOLT 19 cannot move the labels of a computed goto in a PIE.
compile() {
	quietly clang -O2 -g -fno-pie -no-pie -DLUA_USE_POSIX "${@:2}" "${sources[@]}" \
		-Wl,--emit-relocs -lm -o "$1"
}

bolt() {
	quietly llvm-bolt plain -o "$1" -data="$2" -reorder-blocks=ext-tsp -reorder-functions=cdsort \
		-split-functions -split-all-cold
}

probes=(-fpseudo-probe-for-profiling -funique-internal-linkage-names)
compile plain
compile counting -fprofile-generate
compile probed "${probes[@]}"

LLVM_PROFILE_FILE=raw quietly ./counting "${training[@]}"
quietly llvm-profdata merge raw -o counted.prof
compile clang-instrumented -fprofile-use=counted.prof

quietly "$build/pmukit" record -e br_inst_retired.near_taken:uppp -b ./probed "${training[@]}"
quietly llvm-profgen --binary=probed --perfdata=perf.data --output=sampled.prof
compile clang-sampled "${probes[@]}" -fprofile-sample-use=sampled.prof

# Nearly equal profiles give layouts whose speeds differ by luck, so the rounds go through several.
lengths=(150 200 250 300 350)
quietly llvm-bolt plain -instrument -instrumentation-file="$scratch/counted.fdata" -o counting
for length in "${lengths[@]}"; do
	mkdir "$length"
	quietly ./counting "${training[0]}" "$length"
	bolt "$length/bolt-instrumented" counted.fdata
	quietly "$build/pmukit" record -e cycles:u -j any,u ./plain "${training[0]}" "$length"
	quietly perf2bolt -p perf.data -o sampled.fdata plain
	bolt "$length/bolt-sampled" sampled.fdata
	ln plain clang-* "$length"
done

programs=(plain {clang,bolt}-{instrumented,sampled})
./plain "${trial[@]}" >expected
for program in "${programs[@]}"; do
	"$build/pmukit" stat -x, -o counts -e instructions,br_inst_retired.near_taken "300/$program" \
		"${trial[@]}" | cmp - expected
	echo "counts $program $(grep '^[0-9]' counts | cut -d, -f1 | paste -s)" >>results
done
for ((run = 0; run < runs; run++)); do
	for program in "${programs[@]}"; do
		"$build/bench/bench-timer" results "time $program" \
			"${lengths[run % ${#lengths[@]}]}/$program" "${trial[@]}" >/dev/null
	done
done
awk -f "$bench/record/pgo.awk" results
