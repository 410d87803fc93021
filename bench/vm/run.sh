#!/bin/bash
# SPDX-License-Identifier: MIT
# Times `pmukit vm`: a whole short run, and programs under perf stat against QEMU without the plugin.
# A program's time is QEMU's CPU time between two lines that the guest writes to its console.
set -euo pipefail

usage() {
	echo "usage: bench/vm/run.sh BUILD_DIR [-n RUNS]" >&2
	exit 2
}

[[ -d ${1:-} ]] || usage
bench=$(cd "$(dirname "$0")/.." && pwd)
build=$(cd "$1" && pwd) runs=3
shift
while getopts n: option; do
	[[ $option == n ]] || usage
	runs=$OPTARG
done
[[ $runs =~ ^[1-9][0-9]*$ ]] || usage
((runs <= 3)) || runs=3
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

vm=("$build/pmukit" vm --kernel "$kernel")

# QEMU, which leaves its process ID; with $BARE set, without the plugin.
cat >emulator <<END
#!/bin/bash
echo \$\$ >pid
flags=()
while ((\$#)); do
	if [[ \$1 == -plugin && \${BARE:-} ]]; then shift 2; else flags+=("\$1") && shift; fi
done
exec "$qemu" "\${flags[@]}"
END
chmod +x emulator

# Adds a line to the log for each pair of "start" and "end NAME WAY" on the console.
time_marks() {
	local mark name way fields ticks start per_second
	per_second=$(getconf CLK_TCK)
	while read -r mark name way; do
		[[ $mark == start* || $mark == end ]] || continue
		read -ra fields <"/proc/$(<pid)/stat"
		ticks=$((fields[13] + fields[14]))
		[[ $mark != end ]] || echo "$name ${way%$'\r'} $((1000 * (ticks - start) / per_second))e-3 0 0" >>log
		start=$ticks
	done
}

# measure WAY EVENTS: in one boot. Without the plugin only the console comes back, and the run fails.
measure() {
	local name added=() run
	: >script
	for name in gzip lua sqlite; do
		workload "$name" 50 || continue
		added+=("${command[@]}")
		for ((run = 0; run < runs; run++)); do
			echo "perf stat -o /dev/null -e $2 sh -c 'echo start; \"\$@\" >/dev/null && echo end $name $1'" \
				"- ${command[*]@Q} >/dev/console" >>script
		done
	done
	# The guest must outlive the reading of its last mark.
	echo 'perf stat true; perf stat true' >>script
	"${vm[@]}" --qemu ./emulator --console /dev/stdout -- sh script perf "${added[@]}" 2>errors |
		time_marks || true
	grep -q " $1 " log || { cat errors >&2 && exit 1; }
}

for ((run = 0; run < runs; run++)); do
	"$build/bench/bench-timer" log 'boot counting' "${vm[@]}" --qemu "$qemu" -- \
		perf stat -o /dev/null -e instructions,branches true
done
BARE=yes measure bare task-clock
measure counting instructions,branches
runs=1 measure simulating cache-misses,branch-misses

echo "CPU time under $("$qemu" --version | head -n 1), with ${kernel##*/} (best of $runs)"
awk "$(<"$bench/common.awk")"'
	{ read_timing() }
	END {
		printf "%-10s %12s %10s %12s\n", "", "QEMU alone", "counting", "simulating"
		for (i = 2; i <= count; i++) {
			base = cpu[names[i], "bare"]
			ratio = cpu[names[i], "counting"] / base
			worst = ratio > worst ? ratio : worst
			printf "%-10s %10.2f s %9.2fx %11.2fx\n", names[i], base, ratio,
				cpu[names[i], "simulating"] / base
		}
		ratio_figures("vm.counting", "counting", "bare")
		ratio_figures("vm.simulating", "simulating", "bare")
		target("vm: seconds to boot, perf stat and exit", figure("vm.boot", cpu["boot", "counting"]), "<=", 10)
		target("vm: counting over QEMU alone, at worst", figure("vm.counting.worst", worst), "<=", 1.5)
	}' log
