#!/bin/bash
# SPDX-License-Identifier: MIT
# Our driver and Linux write the same selectors and extra registers: for every generic event, and for
# a sample of the vendors' events. A test is named as its part.
# shellcheck source=tests/vm/common.sh
. "$(dirname "$0")/common.sh"

# Each line is as read_selection() takes it.
generic_events() {
	local names=(cycles instructions cache-references cache-misses branches branch-misses bus-cycles
		stalled-cycles-frontend stalled-cycles-backend ref-cycles)
	local caches=(L1-dcache L1-icache LLC dTLB iTLB branch node) operations=(load store prefetch)
	local results=(access miss) i operation result precise

	for i in "${!names[@]}"; do
		echo "0 $i 0 0 ${names[i]}"
	done
	for precise in 1 2 3; do
		echo "0 0 0 $precise cycles:p$precise"
		echo "0 1 0 $precise instructions:p$precise"
	done
	for i in "${!caches[@]}"; do
		for operation in 0 1 2; do
			for result in 0 1; do
				echo "3 $((result << 16 | operation << 8 | i)) 0 0" \
					"${caches[i]}-${operations[operation]}-${results[result]}"
			done
		done
	done
}

# About 60 with no extra register, and 20 with one.
vendor_events() {
	"$pmukit" list --json --cpu "$1" events | jq -r '
		def some($n): (length / $n | ceil) as $step | .[range(0; length; [$step, 1] | max)];
		[.events[] | select(.kind == "core" and .config)] |
		(map(select(.config1 == "0x0")) | some(60)), (map(select(.config1 != "0x0")) | some(20)) |
		"4 \(.config) \(.config1) \(if .encoding | test("ldlat|frontend") then 2 else 0 end) \(.name)"'
}

# compare PART CPU: Linux's side is that CPU's part of the file trace.
compare() {
	select_in_driver "$1" <"$1.events" | awk -v cpu=cpu0 -f "$here/selectors.awk" >ours
	awk -v cpu="cpu$2" -f "$here/selectors.awk" trace >linux
	same "$(wc -l <linux) $(wc -l <ours)" "$(wc -l <"$1.events") $(wc -l <"$1.events")"
	within 25 200 "$(sort -u linux | wc -l)"
	cut -d' ' -f5 "$1.events" | paste -d' ' - ours linux | awk -v part="$1" '
		NR == FNR { if (/^[a-z(.]/) known[$1 " " $2 " " $3 " " $4]; next }
		{ events++ }
		$2 != $3 {
			line = part " " $0
			for (pattern in known)
				if (line ~ "^" pattern "$")
					line = ""
			if (line) print line; else explained++
		}
		END { printf "%s: %d events, %d explained differences\n", part, events, explained >>log_file }
	' log_file="${VM_LOG:-/dev/null}" "$here/selector-differences.txt" - >>differences
}

writes_what_linux_writes() {
	local parts cpu

	needs_a_kernel_for "$1"
	mapfile -t parts < <("$pmukit" list --raw-dump parts | grep -xE -- "$1(-(p|e|lp|lpe))?")
	for cpu in "${!parts[@]}"; do
		{ generic_events && vendor_events "${parts[cpu]}"; } >"${parts[cpu]}.events"
		echo "taskset $((1 << cpu)) select_in_linux \$(grep -lsx $cpu /sys/devices/cpu_*/cpus |" \
			"sed 's/cpus$/type/' | xargs -r cat) <${parts[cpu]}.events"
	done >commands
	boots --cpu "$1" --trace trace --add . --add "$(command -v select_in_linux)" <commands
	for cpu in "${!parts[@]}"; do
		compare "${parts[cpu]}" "$cpu"
	done
	[[ ! -s differences ]] || fail "part, event, our driver, Linux:"$'\n'"$(<differences)"
}

# shellcheck disable=SC2046
for_each writes_what_linux_writes $(every_part)
run_tests "$@"
