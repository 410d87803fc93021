#!/bin/bash
# SPDX-License-Identifier: MIT
# Times `pmukit vm`: a whole short run, and programs under perf stat against QEMU without the plugin.
# A program's time is that of a run with it, less that of the same run with `true` in its place.
set -euo pipefail

usage() {
	echo "usage: bench/vm/run.sh BUILD_DIR [-n RUNS]" >&2
	exit 2
}

[[ -d ${1:-} ]] || usage
bench=$(cd "$(dirname "$0")/.." && pwd)
build=$(cd "$1" && pwd) runs=2
shift
while getopts n: option; do
	[[ $option == n ]] || usage
	runs=$OPTARG
done
[[ $runs =~ ^[1-9][0-9]*$ ]] || usage
((runs <= 2)) || runs=2
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# shellcheck source=bench/workloads.sh
. "$bench/workloads.sh"
# shellcheck source=tests/vm/guest.sh
. "$bench/../tests/vm/guest.sh"
if missing=$(guest_lacks); then
	echo "SKIPPED vm: $missing"
	exit 77
fi
cd "$scratch"

# The same QEMU with the same flags, less the plugin.
cat >bare-qemu <<END
#!/bin/bash
flags=()
while ((\$#)); do
	if [[ \$1 == -plugin ]]; then shift 2; else flags+=("\$1") && shift; fi
done
exec "$qemu" "\${flags[@]}"
END
chmod +x bare-qemu

# measure NAME WAY COMMAND...: without the plugin only the console comes back, and the run fails.
measure() {
	local name=$1 way=$2 emulator=$qemu events=instructions,branches
	shift 2
	case $way in
	bare) emulator=./bare-qemu events=task-clock ;;
	simulating) events=cache-misses,branch-misses ;;
	esac
	# shellcheck disable=SC2016
	"$build/bench/bench-timer" log "$name $way" sh -c '"$@" || true' - \
		"$build/pmukit" vm --qemu "$emulator" --kernel "$kernel" --console console -- \
		sh -c 'perf stat -o /dev/console -e "$0" "$@" >/dev/null && echo finished >/dev/console' \
		"$events" "$@" 2>errors
	grep -q '^finished' console || { cat errors console >&2 && exit 1; }
}

for ((run = 0; run < runs; run++)); do
	for way in bare counting simulating; do
		measure true "$way" true
	done
	for name in gzip lua sqlite; do
		workload "$name" 25 || continue
		for way in bare counting simulating; do
			measure "$name" "$way" "${command[@]}"
		done
	done
done

echo "CPU time under $("$qemu" --version | head -n 1), with ${kernel##*/} (best of $runs)"
awk "$(<"$bench/common.awk")"'
	{ read_timing() }
	END {
		split("bare counting simulating", ways)
		printf "%-10s %12s %10s %12s\n", "", "QEMU alone", "counting", "simulating"
		printf "%-10s %10.1f s %8.1f s %10.1f s\n", "boot", cpu["true", "bare"],
			cpu["true", "counting"], cpu["true", "simulating"]
		for (i = 2; i <= count; i++) {
			for (way = 1; way <= 3; way++)
				cpu[names[i], ways[way]] -= cpu["true", ways[way]]
			base = cpu[names[i], "bare"]
			ratio = cpu[names[i], "counting"] / base
			worst = ratio > worst ? ratio : worst
			printf "%-10s %10.1f s %9.2fx %11.2fx\n", names[i], base, ratio,
				cpu[names[i], "simulating"] / base
		}
		boot = figure("vm.boot", cpu["true", "counting"])
		delete cpu["true", "bare"]
		ratio_figures("vm.counting", "counting", "bare")
		ratio_figures("vm.simulating", "simulating", "bare")
		target("vm: seconds to boot, perf stat and exit", boot, "<=", 10)
		target("vm: counting over QEMU alone, at worst", worst, "<=", 1.5)
	}' log
