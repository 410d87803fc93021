# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# What the scripts that test pmukit record share.

# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"

export PERF_CONFIG=/dev/null PERF_PAGER=cat DEBUGINFOD_URLS=

record() {
	"$pmukit" record "$@"
}

# script FIELDS [OPTION...]: perf's text for each sample, of which it must have no complaint.
script() {
	perf script -F "$@" 2>complaints
	[[ ! -s complaints ]] || fail "perf script: $(<complaints)" >&2
}

# near VALUE EXPECTED PERCENT
near() {
	awk -v value="$1" -v expected="$2" -v percent="$3" 'BEGIN {
		exit !(value >= expected * (1 - percent / 100) && value <= expected * (1 + percent / 100))
	}' || fail "$1 is not within $3% of $2"
}

# lines PATTERN [FILE]
lines() {
	grep -cE -- "$1" "${2:-out}" || true
}

# three_to_one HOT WARM: as the program "sampled" calls them.
three_to_one() {
	((${2:-0} >= 100)) || fail "only '$2' in warm"
	near "$1" $((3 * $2)) 15
}

samples_are_three_to_one() {
	script ip,sym "$@" >symbols
	three_to_one "$(lines ' hot$' symbols)" "$(lines ' warm$' symbols)"
}
