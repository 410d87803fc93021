#!/bin/bash
# SPDX-License-Identifier: MIT
# Runs the commands that the README shows, in order, and compares what they print with what it says
# that they print, figures apart. Those for make are run by clone_test.sh.
# shellcheck source=tests/package/common.sh
. "$(dirname "$0")/common.sh"

# Without what differs between machines: numbers, and the bars and spaces that go with them.
shape() {
	sed -E 's/[-+]?[0-9][0-9,.]*/N/g; s/(█|▉|▊|▋|▌|▍|▎|▏|#)+//g; s/ +/ /g; s/^ //; s/ $//'
}

# follow README: "$ " starts a command. One that is to fail ends in "# exits N".
follow() {
	local line command='' status

	while IFS= read -r -u 3 line; do
		case $line in
		'$ '*)
			command=${line#\$ }
			status=0
			[[ $command != *'# exits '* ]] || status=${command##*'# exits '}
			exits "$status" bash -o pipefail -c "$command" </dev/null
			cat out err | shape >printed
			;;
		'make '* | '' | *...) ;;
		*)
			[[ $command ]] || fail "no test runs this line: $line"
			grep -qxF -- "$(shape <<<"$line")" printed || fail "'$command' does not print: $line"
			;;
		esac
	done 3< <(shown_in "$1")
	[[ $command ]] || fail "$1 shows no command"
}

test_each_command_prints_what_the_readme_shows() {
	needs papi_command_line
	ln -s "$root/bench" .
	ln -s "$build" build
	PATH=$build:$PATH LC_ALL=C.UTF-8 follow "$root/README.md"
}

test_a_wrong_readme_is_noticed() {
	printf '    $ echo 12 apples\n    345 apples\n' >right
	printf '    $ echo 12 apples\n    12 pears\n' >other-output
	printf '    $ false\n' >failing
	follow right
	! (follow other-output) >log || fail "other output passed"
	! (follow failing) >log || fail "a failing command passed"
}

run_tests "$@"
