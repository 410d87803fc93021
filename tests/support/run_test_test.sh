#!/bin/bash
# SPDX-License-Identifier: MIT
# The rules on skips, which every other test relies on.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/harness.sh"

run_test=$(realpath "$(dirname "$0")")/run-test
unset SKIPS SKIP_LOG

# judged STATUS SCRIPT
judged() {
	exits "$1" "$run_test" sh -c "$2"
}

test_a_pass_and_a_failure_keep_their_status() {
	judged 0 'echo fine'
	judged 3 'exit 3'
}

test_one_skipped_part_makes_the_whole_a_skip() {
	SKIP_LOG=log judged 77 'echo ok one; echo "SKIPPED two: no tool" >&2'
	same "$(<log)" "SKIPPED two: no tool"
}

test_a_skip_hides_no_failure() {
	judged 1 'echo "SKIPPED two: no tool"; exit 1'
}

test_a_skip_needs_a_reason() {
	judged 1 'exit 77'
	judged 1 'echo "SKIPPED two: "; exit 77'
	judged 1 'printf "[  SKIPPED ] %s\n" two "1 test(s), listed below:" two'
	says 'gave no reason' out
}

test_ci_takes_only_the_listed_reasons() {
	SKIPS=allowed judged 77 'echo "SKIPPED one: no protection keys here"'
	SKIPS=allowed judged 1 'echo "SKIPPED one: no protection keys here"; echo "SKIPPED two: no tool"'
	says '^FAILED: this skip is not allowed: no tool$' out
}

run_tests "$@"
