#!/bin/bash
# SPDX-License-Identifier: MIT
# Linux notices an erratum of the part, and with --errata off does not.
# shellcheck source=tests/vm/common.sh
. "$(dirname "$0")/common.sh"

test_zen4_sets_a_reserved_status_bit_only_with_its_errata() {
	local errata
	for errata in on off; do
		boots --cpu zen4 --errata $errata <<-END
			perf record -q -B -e branches:u -c 10007 workload spin 100000
			dmesg >$errata
		END
	done
	says 'Reserved PerfCntrGlobalStatus bits' on
	says 'Performance Events' off
	same "$(grep 'Reserved PerfCntrGlobalStatus bits' off)" ''
}

run_tests "$@"
