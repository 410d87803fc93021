#!/bin/bash
# SPDX-License-Identifier: MIT
# What a profile from pmukit record is worth. It builds Lua with clang's PGO and with BOLT, each
# from our samples and from the tool's own instrumentation, and compares the gains.
set -euo pipefail

if [[ ! -d ${1:-} || ! -f ${2:-}/src/lvm.c || ! ${3:-1} =~ ^[1-9][0-9]*$ ]]; then
	echo "usage: bench/record/pgo.sh BUILD_DIR UNPACKED_LUA_5.4_SOURCE [LAYOUTS]" >&2
	exit 2
fi
bench=$(cd "$(dirname "$0")/.." && pwd)
build=$(cd "$1" && pwd)
lua=$(cd "$2" && pwd)/src
layouts=${3:-20}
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
	mkdir "$1.objects"
	quietly env -C "$1.objects" clang -O2 -g -fno-pie -DLUA_USE_POSIX "${@:2}" -c "${sources[@]}"
}

# link NAME SEED [FLAG...]: the seed decides the order of the objects.
link() {
	local objects

	mapfile -t objects < <(printf '%s\n' "$scratch/$1.objects"/*.o |
		awk -v seed="$2" 'BEGIN { srand(seed) } { print rand(), $0 }' | sort | cut -d' ' -f2-)
	quietly clang -no-pie "${@:3}" "${objects[@]}" -Wl,--emit-relocs -lm -o "$1"
}

bolt() {
	quietly llvm-bolt plain -o "$1" -data="$2" -reorder-blocks=ext-tsp -reorder-functions=cdsort \
		-split-functions -split-all-cold -pad-funcs="$padding"
}

probes=(-fpseudo-probe-for-profiling -funique-internal-linkage-names)
compile plain
compile counting -fprofile-generate
compile probed "${probes[@]}"
link counting 0 -fprofile-generate
link probed 0

LLVM_PROFILE_FILE=raw quietly ./counting "${training[@]}"
quietly llvm-profdata merge raw -o counted.prof
compile clang-instrumented -fprofile-use="$scratch/counted.prof"

quietly "$build/pmukit" record -e br_inst_retired.near_taken:uppp -b ./probed "${training[@]}"
quietly llvm-profgen --binary=probed --perfdata=perf.data --output=sampled.prof
compile clang-sampled "${probes[@]}" -fprofile-sample-use="$scratch/sampled.prof"

# Equally good builds differ in speed by where their code happens to lie, and that luck is larger
# than the noise of a timing. So every build is made anew for each layout.
build_layout() {
	local work=("${training[0]}" $((200 + 200 * $1 / layouts))) padding

	link plain "$1"
	link clang-instrumented "$1"
	link clang-sampled "$1"
	# BOLT undoes the order of linking, so both of its builds get the same random gaps.
	padding=$(nm plain | awk -v seed="$1" 'BEGIN { srand(seed) }
		$2 == "T" && /lua/ { print $3 ":" int(64 * rand()) }' | paste -sd,)
	quietly llvm-bolt plain -instrument -instrumentation-file="$scratch/counted.fdata" -o counting
	quietly ./counting "${work[@]}"
	bolt bolt-instrumented counted.fdata
	quietly "$build/pmukit" record -e cycles:u -j any,u ./plain "${work[@]}"
	quietly perf2bolt -p perf.data -o sampled.fdata plain
	bolt bolt-sampled sampled.fdata
}

programs=(plain {clang,bolt}-{instrumented,sampled})
for ((layout = 1; layout <= layouts; layout++)); do
	build_layout $layout
	for _ in 1 2 3 4; do
		for program in "${programs[@]}"; do
			"$build/bench/bench-timer" results "time $layout $program" "./$program" \
				"${trial[@]}" >/dev/null
		done
	done
done
./plain "${trial[@]}" >expected
for program in "${programs[@]}"; do
	"$build/pmukit" stat -x, -o counts -e instructions,br_inst_retired.near_taken "./$program" \
		"${trial[@]}" | cmp - expected
	echo "counts $program $(grep '^[0-9]' counts | cut -d, -f1 | paste -s)" >>results
done
awk -f "$bench/record/pgo.awk" results
