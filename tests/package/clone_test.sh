#!/bin/bash
# SPDX-License-Identifier: MIT
# What a new user types, in a clone of the last commit.
# shellcheck source=tests/package/common.sh
. "$(dirname "$0")/common.sh"

# `make test` would build every test once more. CI runs it in the checkout, which is checked here.
follow_the_readme() {
	local command

	while IFS= read -r -u 3 command; do
		if [[ $command =~ ^make\ test\ *(#|$) ]]; then
			says '^step .* make test ' "$root/.ci/run"
		else
			HOME=$PWD/home exits 0 bash -c "cd clone && $command"
			cat err >>printed
		fi
	done 3< <(shown_in clone/README.md | grep '^make ')
}

test_a_clone_builds_installs_and_counts_once_it_is_gone() {
	[[ -e $root/.git ]] || skip "this is not a git checkout"
	exits 0 git clone "file://$root" clone

	follow_the_readme
	says '[1-9][0-9]* +instructions:u .* exact' printed

	exits 0 make -C clone install PREFIX=/usr DESTDIR="$PWD/staged here"
	counts_a_loop "staged here/usr/bin/pmukit"
	exits 0 make -C clone uninstall DESTDIR="$PWD/staged here"
	same "$(find "staged here" ! -type d -o -name pmukit)" ""

	same "$(git -C clone status --porcelain)" ""
	rm -rf clone
	counts_a_loop home/.local/bin/pmukit
}

run_tests "$@"
