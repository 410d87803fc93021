# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2034,SC2154
# The programs that the benchmarks run. The caller sets $bench (this directory), $build and
# $scratch.

long_workloads=(gzip xz lua python perl sqlite matrix)
short_workloads=(true imports gcc)

export LC_ALL=C PYTHONHASHSEED=0 PERL_HASH_SEED=0

# The system's own: a version manager's python3 is a shell script.
python=/usr/bin/python3

# workload NAME PERCENT: makes the input, and sets the array "command". At 100 percent, a long
# workload takes between half a second and a second. Fails if the program is not installed.
workload() {
	local size=$2 programs=$build/bench sources=$bench/workloads

	case $1 in
	gzip)
		"$programs/bench-text" $((size * 100000)) >"$scratch/gzip.txt"
		command=(gzip -nc "$scratch/gzip.txt")
		;;
	xz)
		"$programs/bench-text" $((size * 16000)) >"$scratch/xz.txt"
		command=(xz -T1 -c "$scratch/xz.txt")
		;;
	lua) command=(lua5.4 "$sources/mixed.lua" "$size") ;;
	python) command=("$python" "$sources/mixed.py" $((size * 3 / 2))) ;;
	perl) command=(perl "$sources/mixed.pl" "$size") ;;
	sqlite)
		command=(sqlite3 -init /dev/null :memory:
			"CREATE TABLE size AS SELECT $((size * 2000)) AS orders"
			".read '$sources/queries.sql'")
		;;
	matrix) command=("$programs/bench-matrix" $((size * 4))) ;;
	children) command=(sh -c "i=0; while [ \$((i += 1)) -le $size ]; do /bin/true; done") ;;
	true) command=(/bin/true) ;;
	imports) command=("$python" -c 'import argparse, decimal, json, logging, re, subprocess') ;;
	gcc) command=(gcc -O2 -D_GNU_SOURCE -c "$bench/timer.c" -o "$scratch/timer.o") ;;
	esac
	command -v "${command[0]}" >/dev/null
}

cachegrind=(valgrind --tool=cachegrind --cache-sim=no --branch-sim=no --trace-children=yes
	--cachegrind-out-file="$scratch/cachegrind.%p" --log-file="$scratch/valgrind.log")

# The same caches for both. Cachegrind has no L2, and needs a power of two of sets.
geometry=l1i=32K:8,l1d=48K:12,llc=32M:16
cachegrind_simulating=("${cachegrind[@]}" --cache-sim=yes --branch-sim=yes
	"--I1=32768,8,64" "--D1=49152,12,64" "--LL=33554432,16,64")

# Valgrind shows the program a Haswell, and --isa shows it the same level. What else glibc takes
# from CPUID to choose its string functions is set alike for both. Exits 77 where that cannot be.
run_the_same_code_as_valgrind() {
	if ! command -v valgrind >/dev/null || ! grep -qw avx2 /proc/cpuinfo; then
		echo "SKIPPED agreement with Cachegrind: it needs valgrind, and a CPU with AVX2"
		exit 77
	fi
	export GLIBC_TUNABLES=glibc.cpu.hwcaps=-ERMS,-FSRM,-RTM:glibc.cpu.x86_non_temporal_threshold=0x400000
}
