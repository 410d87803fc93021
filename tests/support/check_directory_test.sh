#!/bin/bash
# SPDX-License-Identifier: MIT
# The build refuses an include that points the wrong way, and a freestanding call into libc.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/harness.sh"

root=$(realpath "$(dirname "$0")/../..")

# build_with FILE TEXT: builds a tree of three directories, with this added to one of their files.
build_with() {
	rm -rf tree
	mkdir -p tree/src/{base,low,high}
	ln -s "$root"/{scripts,include} tree
	cp "$root"/src/base/* tree/src/base
	cat >tree/CMakeLists.txt <<-END
		cmake_minimum_required(VERSION 3.20)
		project(tree C)
		include("$root/cmake/targets.cmake")
		foreach(directory base low high)
		  add_subdirectory(src/\${directory})
		endforeach()
	END
	echo 'pmukit_freestanding_directory(low USES base SOURCES low.c)' >tree/src/low/CMakeLists.txt
	echo 'pmukit_hosted_directory(high USES low SOURCES high.c)' >tree/src/high/CMakeLists.txt
	touch tree/src/{low/low,high/high}.{c,h}
	printf '%s\n' "${@:2}" >>"tree/src/$1"
	cmake -G Ninja -S tree -B tree/build && cmake --build tree/build --target pmukit-low pmukit-high
}

test_an_include_may_only_point_down() {
	exits 0 build_with high/high.c '#include "low/low.h"'
	exits 1 build_with low/low.h '#include "high/high.h"'
	says 'low.h:1: error: low/ may not include high/high.h' out
	exits 1 build_with low/low.c '#include "../high/high.h"'
	says 'low/ may not include ../high/high.h' out
}

test_freestanding_code_may_call_only_our_own_functions() {
	local headers=('#include <stdlib.h>' '#include <string.h>')

	exits 0 build_with low/low.c "${headers[@]}" 'size_t f(char *s) { return strlen(s); }'
	exits 1 build_with low/low.c "${headers[@]}" 'void *f(size_t n) { return malloc(n); }'
	says 'low.c.o: error: freestanding code may not call malloc' out
}

run_tests "$@"
