# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# What the tests of profiles share.

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
built=$(realpath "$2")
export here built
# shellcheck source=tests/support/harness.sh
. "$here/../support/harness.sh"

# profile OPTIONS... writes the file p.
profile() {
	"$pmukit" profile -o p "$@"
}

# skip_unless REASON COMMAND...: skips if the command says so, and fails if it does.
skip_unless() {
	"${@:2}" || { (($? == 77)) && skip "$1" >&2; }
}

# count FUNCTION [COLUMN [FILE]]
count() {
	name=$1 awk -v column="${2:-1}" '
		/^fn=/ { here = substr($0, 4) == ENVIRON["name"] }
		/^[0-9]/ && here { sum += $(column + 1) }
		END { printf "%.0f\n", sum }' "${3:-p}"
}

# The summary, after checking that the lines add up to it and that nothing is unattributed.
totals() {
	awk '/^[0-9]/ { for (i = 2; i <= NF; i++) sum[i] += $i }
		/^fn=<unattributed>/ { print "unattributed" }
		/^summary:/ { for (i = 2; i <= NF; i++) if (sum[i] != $i) print "unbalanced"
			print substr($0, 10) }' p
}

# agrees_with_stat EVENTS OPTIONS... COMMAND: leaves the profile in p.
agrees_with_stat() {
	local events=$1
	shift
	exits 0 stat -x, -o counts --truth -e "$events" "$@"
	exits 0 profile -e "$events" "$@"
	same "$(totals)" "$(column 1 counts)"
}
