#!/bin/bash
# SPDX-License-Identifier: MIT
# run_directory.sh PMUKIT DIRECTORY: builds and compares each C file of an outside collection.
# A first line of "// flags: ..." adds compiler flags.
set -u

pmukit=$(realpath "${1:?usage: run_directory.sh PMUKIT DIRECTORY}")
directory=${2:?usage: run_directory.sh PMUKIT DIRECTORY}
# shellcheck source=tests/programs/compare.sh
. "$(dirname "$0")/compare.sh"

for source in "$directory"/*.c; do
	name=$(basename "$source" .c)
	if [[ ! -f $source ]]; then
		skip "$directory" "no programs there"
		continue
	fi
	read -ra flags < <(sed -n '1s|^// flags:||p' "$source")
	if gcc -O2 -pthread "$source" "${flags[@]}" -o "$scratch/$name" 2>"$scratch/build.err"; then
		compare "$name" "${WAYS:-plain stressed rotating}" "$scratch/$name"
	else
		fail "$name" "it does not build" build
	fi
done
conclude
