# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Runs each function named test_* in a directory of its own. A script that uses this is called as
# SCRIPT PMUKIT PROGRAM_DIR [TEST...].

export LC_ALL=C
pmukit=$(realpath "$1")
PATH=$(realpath "$2"):$PATH
shift 2

fail() {
	echo "$*"
	tail -n 40 out err 2>/dev/null
	exit 1
}

skip() {
	echo "$*"
	exit 77
}

# needs TOOL...
needs() {
	local tool

	for tool; do
		command -v "$tool" >/dev/null || skip "$tool is not installed"
	done
	# Ubuntu's perf is a script that may only say which package is missing.
	[[ $* != *perf* ]] || perf --version &>/dev/null || skip "perf does not run"
}

# For a test that empties /proc.
needs_no_sanitizer() {
	! grep -q __asan_init "$pmukit" || skip "a sanitizer needs /proc"
}

# exits STATUS COMMAND...: what it prints lands in the files out and err.
exits() {
	local wanted=$1 status=0
	shift
	"$@" >out 2>err || status=$?
	((status == wanted)) || fail "exit status $status, not $wanted: $*"
}

stat() {
	"$pmukit" stat "$@"
}

same() {
	[[ $1 == "$2" ]] || fail "got '$1', not '$2'"
}

says() {
	grep -qE -- "$1" "${2:-err}" || fail "${2:-err} lacks /$1/"
}

# column N [FILE]: that field of every CSV row, on one line.
column() {
	grep -v -e '^#' -e '^$' "${2:-err}" | cut -d, -f"$1" | paste -sd' '
}

# rows FILTER [FILE]: jq on the array of all JSON rows, which is not empty, must give true.
rows() {
	grep -v '^#' "${2:-err}" | jq -es "length > 0 and ($1)" >/dev/null ||
		fail "not true of ${2:-err}: $1"
}

run_tests() {
	local name names=("$@") status passes=0 failures=0 scratch
	(($#)) || mapfile -t names < <(compgen -A function test_)
	scratch=$(mktemp -d)
	for name in "${names[@]}"; do
		mkdir "$scratch/$name"
		(
			set -e
			cd "$scratch/$name"
			"$name"
		) >"$scratch/log" 2>&1
		status=$?
		case $status in
		0)
			grep -a '^SKIPPED ' "$scratch/log" || echo "ok      ${name#test_}"
			passes=$((passes + 1))
			;;
		77) echo "SKIPPED ${name#test_}: $(tail -n 1 "$scratch/log")" ;;
		*)
			echo "FAILED  ${name#test_}"
			cat "$scratch/log"
			failures=$((failures + 1))
			;;
		esac
	done
	rm -rf "$scratch"
	((failures == 0)) || return 1
	((passes > 0)) || return 77
}
