#!/bin/bash
# SPDX-License-Identifier: MIT
# Linux's uncore driver and ours must find the same boxes in a discovery table, and program them alike.
# shellcheck source=tests/vm/common.sh
. "$(dirname "$0")/common.sh"

# One for each type of box, with a filter, a constraint, a fixed counter and wide controls among them.
events_of() {
	echo cha_1/config=0xc817fe00010136,config1=0x155/ cha_0/config=0x2840350/ \
		iio_5/config=0x70010000004c0/ irp_3/config=0x1000001f11/ imc_7/config=0xcf05/ \
		imc_2/config=0xff/
	# On Sapphire Rapids, Linux programs the first link whichever is named.
	if [[ $1 == sapphirerapids ]]; then
		echo upi_0/config=0x100000f02/ m2pcie_9/config=0x12d/ pcu/config=0x35/ \
			m2m_2/config=0x300002024/
	else
		echo upi_3/config=0x100000f02/ pcu_3/config=0x35/ ubox/config=0x842/ \
			b2cmi_7/config=0x100000424/ b2upi_2/config=1/
	fi
}

agrees_with_linux() {
	local cores=2 events=() event
	[[ $1 != sierraforest ]] || cores=5 # for two CHAs
	for event in $(events_of "$1"); do
		events+=("uncore_$event")
	done
	boots --cpu "$1" --smt off --packages 2 --cpus $((2 * cores)) --strict --trace trace <<-END
		ls /sys/bus/event_source/devices | grep uncore | grep -v free_running >boxes
		perf stat -a -o counts ${events[*]/#/-e } true
	END
	uncore_writes "$1" 2 $cores "${events[@]}" | sort -u >ours
	# The package that makes an access matters only for an MSR.
	awk '$1 ~ /^package/ && $2 ~ /^wr/ { print $2 == "wrmsr" ? $1 : "any", $3, $4 }' trace |
		cat boxes - | sort -u >theirs
	(($(grep -c ' ' ours) > 80)) || fail "the driver wrote too little"
	# Ours also clears a filter that no event uses, and the global control.
	same "$(comm -23 ours theirs | grep -vE ' 0x(200e|2ff0) 0x0$')" ''
	# Linux resets the boxes that it does not use too, and stops its counters at the end.
	same "$(comm -13 ours theirs | grep -vE ' 0x(300|0)$')" ''
}

for_each agrees_with_linux sapphirerapids graniterapids sierraforest
run_tests "$@"
