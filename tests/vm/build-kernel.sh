#!/bin/bash
# SPDX-License-Identifier: MIT
# Builds a kernel with brs.config as DIRECTORY/bzImage, unless it is there. That takes 5 CPU-minutes.
# Usage: tests/vm/build-kernel.sh DIRECTORY [SOURCE], where SOURCE is a tree or Debian's tarball.
set -euo pipefail

config=$(realpath "$(dirname "$0")/brs.config")
directory=$(realpath -m "${1:?usage: tests/vm/build-kernel.sh DIRECTORY [SOURCE]}")
source=${2:-/usr/src/linux-source-6.12.tar.xz}

[[ ! $directory/bzImage -nt $config ]] || exit 0
if [[ ! -e $source ]]; then
	echo "build-kernel.sh: there is no $source, so the tests of BRS will be skipped" >&2
	exit 0
fi
mkdir -p "$directory"
scratch=$(mktemp -d "$directory/build-XXXXXX")
trap 'rm -rf "$scratch"' EXIT
if [[ -f $source ]]; then
	mkdir "$scratch/source"
	tar -xf "$source" -C "$scratch/source" --strip-components=1
	source=$scratch/source
fi
make=(make --silent -C "$source" O="$scratch/objects" -j"${JOBS:-$(nproc)}")
"${make[@]}" allnoconfig KCONFIG_ALLCONFIG="$config"
"${make[@]}" bzImage
cp "$scratch/objects/arch/x86/boot/bzImage" "$directory"
