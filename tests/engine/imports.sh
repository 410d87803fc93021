#!/bin/bash
# SPDX-License-Identifier: MIT
# A call into the C library from the runtime would corrupt the program's vector registers.
set -euo pipefail

imports=$(nm -D --undefined-only "$1" | awk '$1 == "U" { print $2 }')
grep -q '^ZydisDecoder' <<<"$imports"
if grep -Ev '^(Zydis|__libc_start_main)' <<<"$imports"; then
	echo "the runtime must not import the symbols above"
	exit 1
fi
