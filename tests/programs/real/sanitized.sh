#!/bin/bash
# SPDX-License-Identifier: MIT
# sanitized.sh PROGRAM: what AddressSanitizer makes of each mode of sanitized.cc. Its leak check
# stops the program's threads with ptrace, from a process that shares their memory.
unset ASAN_OPTIONS
for mode in "" use-after-free leak; do
	"$1" ${mode:+"$mode"} 2>report
	echo "status $?"
	grep -Eo '^SUMMARY: AddressSanitizer: [^ ]+| in main ' report
done
exit 0
