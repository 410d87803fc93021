#!/bin/bash
# SPDX-License-Identifier: MIT
# usage: tests/fuzz/run.sh [SECONDS [TARGET...]]
# Runs each fuzz target under libFuzzer, ASan and UBSan, and stops at the first finding. The input
# is left in build/fuzz, and `build/fuzz/tests/fuzz/fuzz-TARGET FILE` runs it again.
set -euo pipefail
cd "$(dirname "$0")/../.."

seconds=${1:-180}
targets=("${@:2}")
((${#targets[@]})) || targets=(event-list formula event-file event-map perf-command kernel returned
	snapshot elf proc-maps)
build=$PWD/build/fuzz

cmake -S . -B "$build" -DCMAKE_C_COMPILER=clang -DPMUKIT_TESTS=ON -DPMUKIT_SANITIZE=ON \
	-DPMUKIT_FUZZ=ON >/dev/null
for target in "${targets[@]}"; do
	cmake --build "$build" --target "fuzz-$target" >"$build/log" || {
		tail -n 20 "$build/log"
		exit 1
	}
	corpus=$build/corpus/$target
	mkdir -p "$corpus"
	xargs -d '\n' cp --backup=numbered -t "$corpus" <"$build/tests/fuzz/$target.seeds"
	# libarchive asks for as much memory as a cpio header claims, and fills only what the file has.
	# The limit on memory that is really used still holds.
	limits=(-max_total_time="$seconds" -max_len=4096 -timeout=20)
	[[ $target != returned ]] || limits+=(-malloc_limit_mb=16384)
	"$build/tests/fuzz/fuzz-$target" "${limits[@]}" \
		-artifact_prefix="$build/$target-" "$corpus" >"$build/$target.log" 2>&1 || {
		tail -n 40 "$build/$target.log"
		exit 1
	}
	echo "$target: no finding. $(grep '^Done' "$build/$target.log")"
done
