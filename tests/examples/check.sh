#!/bin/bash
# SPDX-License-Identifier: MIT
# Runs one example, and compares its output with what follows from the lengths of its loops.
# Usage: tests/examples/check.sh count-and-sample|hypervisor|kernel PROGRAM
set -euo pipefail

example=$1 program=$2

# run STATUS COMMAND...
run() {
	local wanted=$1 status=0
	shift
	command=$*
	output=$("$@" 2>&1 </dev/null) || status=$?
	((status == wanted)) || fail "status $status, not $wanted"
}

fail() {
	printf '%s: %s\n%s\n' "$command" "$1" "$output" >&2
	exit 1
}

expect() {
	grep -qxE -- "$1" <<<"$output" || fail "no line matches '$1'"
}

check_count_and_sample() {
	local part parts

	run 2 "$program" pentium
	expect "there is no part 'pentium'; the parts are: .*skylake.*"
	read -ra parts <<<"${output##*: }"
	for part in "${parts[@]}"; do
		run 0 "$program" "$part"
		expect " *$((10 * 25000 + 6 * 125000)) instructions"
		expect " *$((25000 + 125000)) branches"
		expect " *$((250000 / 1009)) samples in parse"
		expect " *$((1000000 / 1009 - 250000 / 1009)) samples in solve"
	done
}

check_hypervisor() {
	local row part vendor counters select

	run 2 "$program" pentium
	for row in "haswell GenuineIntel 4 0x186" "sapphirerapids GenuineIntel 8 0x186" \
		"fam15h AuthenticAMD 6 0xc0010200" "zen4 AuthenticAMD 6 0xc0010200"; do
		read -r part vendor counters select <<<"$row"
		run 0 "$program" "$part"
		expect "guest: $vendor with $counters counters"
		expect "guest: $((2 * 2000 + 2)) instructions in the loop"
		# One for each 500 of those, and of the handler's own, which depend on the compiler.
		expect "guest: [89] NMIs, 1 #GP"
		expect "host: migrated the PMU [23] times"
		expect "host: register $select: a reserved bit is set"
	done
}

# Each loop also has a call, a return and a POPF.
check_kernel() {
	local light=$((2 * 2500 + 3)) heavy=$((2 * 7500 + 3)) part

	if ! command -v qemu-system-x86_64 >/dev/null; then
		echo "SKIPPED kernel: QEMU is not installed"
		return
	fi
	run 33 timeout 60 qemu-system-x86_64 -accel tcg -cpu Nehalem -kernel "$program" -display none \
		-serial stdio -nic none -no-reboot -device isa-debug-exit,iobase=0xf4
	expect "CPU: GenuineIntel, signature 0x106a3, under a hypervisor"
	expect "real PMU: this CPU has no PMU .*"
	for part in skylake zen4; do
		expect "modelled $part: $((light + heavy)) instructions, $((light / 101)) samples in light_loop, $(((light + heavy) / 101 - light / 101)) in heavy_loop"
	done
}

"check_${example//-/_}"
