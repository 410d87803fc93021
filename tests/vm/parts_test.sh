#!/bin/bash
# SPDX-License-Identifier: MIT
# Debian's kernel and stock perf on each part, in one boot a part. A test is named as its part.
# shellcheck source=tests/vm/common.sh
. "$(dirname "$0")/common.sh"

# What Linux calls the PMU. A part that is newer than the kernel has no name there.
name_in_linux() {
	case $1 in
	sandybridge*) echo SandyBridge events ;;
	ivybridge | haswell | broadwell | skylake* | icelake* | alderlake | meteorlake | lunarlake)
		echo "${1%-sp}( Hybrid)? events" ;;
	sapphirerapids | graniterapids) echo "${1%rapids} Rapids events" ;;
	sierraforest) echo Crestmont events ;;
	fam15h) echo Fam15h ;;
	zen*) echo Fam17h ;;
	*) echo PMU driver ;;
	esac
}

# An uncore event that counts each line that is read from memory, or that the L3 is asked for.
uncore_event_of() {
	case $1 in
	sandybridge) echo uncore_imc/event=0x01/ ;;
	sandybridge-ep | skylake-sp) echo uncore_imc/event=0x04,umask=0x03/ ;;
	icelake-sp) echo uncore_imc/event=0x04,umask=0x0f/ ;;
	zen1) echo amd_l3/event=0x01,umask=0x80/ ;;
	zen[2-5]) echo amd_l3/event=0x04,umask=0xff/ ;;
	esac
}

# The guest's script. Those that start the simulator come last, since it slows all that follows.
script_for() {
	cat <<-'END'
		stat() { perf stat -x, -o "$@"; }
		record() { perf record -q -B -o "$@"; }
		dmesg -r >console
		taskset -p 1 $$ >/dev/null
		workload rdpmc 1000 >rdpmc
		echo 0 >/proc/sys/kernel/randomize_va_space
		stat few -e instructions:u workload rough 1000
		stat many -e instructions:u workload rough 3000
		echo 2 >/proc/sys/kernel/randomize_va_space
		stat kernel -e instructions:k workload rough 1000
	END
	[[ $1 == fam15h || $1 == zen[123] ]] ||
		echo 'record branches.data -e branches:u -c 10007 -j any,u workload spin 100000'
	if [[ $1 == fam* || $1 == zen* ]]; then
		echo "record precise.data -a -e cycles:p -c 20000 sh -c 'workload spin 999999; workload spin 999999'"
	else
		echo "record precise.data -e cycles:upp -c 20011 sh -c 'workload spin 999999; workload spin 999999'"
	fi
	[[ $1 != @(icelake*|*rapids) ]] || echo 'stat fp -e r01c7:u workload multiply 100000'
	[[ $1 != @(icelake*|*rapids) ]] || echo 'stat flushed -e cache-misses:u workload flush 100000'
	[[ $1 == fam15h ]] || echo 'stat misses -e L1-dcache-load-misses:u,cache-misses:u workload walk 1000'
	[[ ! $(uncore_event_of "$1") ]] || echo "stat uncore -a -e $(uncore_event_of "$1") workload walk 8000"
	cat <<-'END'
		if [ -e /sys/devices/system/cpu/cpu1 ]; then
			echo 0 >/sys/devices/system/cpu/cpu1/online
			echo 1 >/sys/devices/system/cpu/cpu1/online
			taskset -p 2 $$ >/dev/null
			stat replugged -e branches:u workload spin 1000000
		fi
		dmesg -r >console
	END
}

# share FILE PATTERN: the percentage of the workload's samples in user mode that match.
share() {
	perf script -i "$1" -F comm,ip,sym 2>/dev/null | awk -v wanted="$2" '
		$1 == "workload" && $2 !~ /^ffff/ { all++; matched += $3 ~ wanted }
		END { print (all >= 50 ? int(100 * matched / all) : 0) }'
}

runs_linux() {
	needs_a_kernel_for "$1"
	boots --cpu "$1" --strict < <(script_for "$1")
	grep -qiE "Performance Events:.*$(name_in_linux "$1")" console || fail "$(grep Performance console)"
	# Linux rightly notices Zen 4's erratum.
	same "$(grep '^<[0-4]>' console | grep -v 'Reserved PerfCntrGlobalStatus bits')" ''

	same "$(<rdpmc)" 4000
	same $(($(count many) - $(count few))) 30000
	within 1000000 50000000 "$(count kernel)"
	within 90 100 "$(share precise.data '^(spin|leaf)$')"
	if [[ -e branches.data ]]; then
		perf script -i branches.data -F brstacksym 2>/dev/null | tail -n 1 | tr -s ' ' '\n' |
			sed -E 's|\+0x[0-9a-f]+||g; s|^([^/]*/[^/]*)/.*|\1|; /^$/d' | sort -u >pairs
		same "$(paste -sd' ' pairs)" 'leaf/spin spin/leaf spin/spin'
	fi
	[[ ! -e fp ]] || same "$(count fp)" 100000
	[[ ! -e flushed ]] || within 100000 102000 "$(count flushed)"
	[[ ! -e misses ]] || within 64000 135000 "$(count misses)"
	[[ ! -e uncore ]] || within 512000 650000 "$(count uncore)"
	[[ ! -e replugged ]] || within 3000000 3020000 "$(count replugged)"
}

# shellcheck disable=SC2046
for_each runs_linux $(every_part)
run_tests "$@"
