#!/bin/bash
# SPDX-License-Identifier: MIT
# scripts/install-packages, with stand-ins for apt, sudo and id that only take notes.
# shellcheck disable=SC2016 source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"

installer=$(realpath "$(dirname "$0")/../../scripts/install-packages")

stand_in() {
	printf '#!/bin/sh\n%s\n' "$2" >"bin/$1"
	chmod +x "bin/$1"
}

# A machine whose user has the given id, and whose apt has only the packages named known*.
machine() {
	mkdir bin
	: >calls
	stand_in id "echo $1"
	stand_in sudo 'echo sudo >>calls; "$@"'
	stand_in apt-get 'echo "$*" | sed "s/ -[^ ]*//g" >>calls; case $* in *broken*) exit 1; esac'
	stand_in apt-cache 'case $2 in known*) echo "  Candidate: 1.0" ;; esac'
	export PATH=$PWD/bin:$PATH PACKAGE_TABLE=table INSTALL_PACKAGES=yes
	cat >table <<-END
		here   required  absent|sh  known-shell
		here   required  stdio.h    known-libc
		here   required  /bin/s?    known-path
		some   required  absent.h   other-name|known-library
		some   optional  absent     known-peer
		some   optional  /absent*   nowhere
		lost   required  absent     nowhere
		peer   optional  absent     known-broken
	END
}

test_nothing_is_touched_when_all_is_present() {
	machine 1000
	exits 0 "$installer" here
	same "$(cat calls err)" ""
}

test_only_what_is_missing_is_installed_and_announced() {
	machine 0
	exits 0 "$installer" here some
	same "$(paste -sd, calls)" "update,install known-library,install known-peer"
	says 'installing known-library'
}

test_a_user_goes_through_sudo() {
	machine 1000
	exits 0 "$installer" some
	same "$(grep -B1 '^install known-library' calls | paste -sd,)" "sudo,install known-library"
}

test_only_a_required_package_is_worth_failing_for() {
	machine 0
	exits 1 "$installer" lost
	says 'please install: nowhere'
	exits 0 "$installer" peer
	says 'going on without: known-broken'
}

test_installing_can_be_turned_off() {
	machine 0
	INSTALL_PACKAGES=no exits 1 "$installer" some
	same "$(<calls)" ""
}

run_tests "$@"
