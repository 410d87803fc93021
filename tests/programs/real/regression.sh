#!/bin/bash
# SPDX-License-Identifier: MIT
# regression.sh PYTHON MODULE: the outcome of one of Python's own tests, without the timings.
"$1" -m test -v "$2" >log 2>&1
echo "status $?"
grep -E '^(OK|FAIL|ERROR)' log
grep -Eo '^Ran [1-9][0-9]* tests' log
