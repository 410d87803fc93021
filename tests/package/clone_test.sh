#!/bin/bash
# SPDX-License-Identifier: MIT
# What a new user types, in a clone of the last commit.
# shellcheck source=tests/package/common.sh
. "$(dirname "$0")/common.sh"

test_a_clone_builds_installs_and_counts_once_it_is_gone() {
	[[ -e $root/.git ]] || skip "this is not a git checkout"
	exits 0 git clone "file://$root" clone

	exits 0 make -C clone demo
	says '[1-9][0-9]* +instructions:u .* exact'

	exits 0 make -C clone install PREFIX=/usr DESTDIR="$PWD/staged here"
	counts_a_loop "staged here/usr/bin/pmukit"
	exits 0 make -C clone uninstall DESTDIR="$PWD/staged here"
	same "$(find "staged here" ! -type d -o -name pmukit)" ""

	# shellcheck disable=SC2088 # as a shell that leaves the ~ alone passes it
	HOME=$PWD/home exits 0 make -C clone install PREFIX='~/.local'
	same "$(git -C clone status --porcelain)" ""
	rm -rf clone
	counts_a_loop home/.local/bin/pmukit
}

run_tests "$@"
