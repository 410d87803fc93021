# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2016,SC2034
# What the tests of the installed product share. Each is called as SCRIPT PMUKIT BUILD_DIR [TEST...].

build=$(realpath "$2")
root=$(realpath "$(dirname "$0")/../..")
path_before=$PATH
# shellcheck source=tests/support/harness.sh
. "$root/tests/support/harness.sh"
# Nothing of the build may stand in for a file that was not installed.
PATH=$path_before
unset PMUKIT_RUNTIME DESTDIR MAKEFLAGS MAKELEVEL BUILD CMAKE_FLAGS

# The commands that the help lists, less the two that only print.
commands() {
	"$pmukit" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p' | grep -vxE 'help|version'
}

# counts_a_loop PMUKIT: one instruction before the loop, two in it, and three to exit.
counts_a_loop() {
	cat >loop.s <<-'END'
		.globl _start
		_start: mov $1000, %ecx
		1: dec %ecx
		jnz 1b
		mov $60, %eax
		xor %edi, %edi
		syscall
	END
	cc -nostdlib -static loop.s -o loop
	exits 0 "$1" stat -x, -e instructions -- ./loop
	same "$(column 1)" 2004
}

# shown_in PAGE: the lines of its code blocks.
shown_in() {
	sed -n '/^```/,/^```/{/^```/!p;d}; s/^    //p' "$1"
}
