#!/bin/bash
# SPDX-License-Identifier: MIT
# Builds the installed examples by the commands in their README, and checks each result.
# Usage: tests/examples/installed.sh PREFIX
set -euo pipefail

prefix=$(realpath -e "${1:?usage: tests/examples/installed.sh PREFIX}")
check=$(realpath "$(dirname "$0")")/check.sh
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

cp -r "$prefix/share/doc/pmukit/examples/." "$scratch"
cd "$scratch"
PKG_CONFIG_PATH=$(dirname "$(find "$prefix" -name pmukit.pc)")
export PKG_CONFIG_PATH LD_LIBRARY_PATH=$PKG_CONFIG_PATH/.. CMAKE_PREFIX_PATH=$prefix

# shellcheck disable=SC2016 # the backquotes are Markdown's
sed -n '/^```sh$/,/^```$/{/^```/!p}' README.md >commands
bash -e commands >log 2>&1 || {
	cat log >&2
	exit 1
}

"$check" count-and-sample build/count-and-sample
"$check" count-and-sample ./count-and-sample
"$check" hypervisor build/hypervisor
"$check" hypervisor ./vpmu
"$check" kernel build/kernel
