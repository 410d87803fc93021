#!/bin/bash
# SPDX-License-Identifier: MIT
# The installed tree works after it has been moved, for users and for those who link the libraries.
# shellcheck disable=SC2016 source=tests/package/common.sh
. "$(dirname "$0")/common.sh"

install_and_move() {
	DESTDIR=$PWD/stage exits 0 cmake --install "$build" --prefix /opt/first
	mv stage/opt/first moved
	same "$(find stage ! -type d)" ""
	tree=$PWD/moved
}

prints_the_version_and_a_part() {
	exits 0 "$@"
	same "$(<out)" "$("$pmukit" --version) zen3"
}

test_a_moved_tree_counts_even_through_a_link() {
	install_and_move
	mv moved "with space"
	ln -s "with space/bin/pmukit" link
	counts_a_loop ./link
	rm "with space/libexec/pmukit/pmukit-runtime"
	exits 125 ./link stat -e instructions -- ./loop
	says pmukit-runtime
}

test_the_stand_in_for_perf_finds_the_moved_command() {
	install_and_move
	PATH=$tree/libexec/pmukit/bin:$PATH counts_a_loop perf
}

test_the_installed_examples_build_as_their_readme_says() {
	needs pkg-config
	install_and_move
	needs qemu-system-x86_64
	exits 0 "$root/tests/examples/installed.sh" "$tree"
}

test_no_installed_file_points_back_at_the_sources() {
	install_and_move
	# A checkout at /pmukit must not be found in include/pmukit/.
	same "$(grep -rlIP "((?<![\w./])|-[IL])(\Q$root/\E|\Q$build/\E)|/opt/first" moved)" ""
	same "$(readelf -d moved/bin/pmukit moved/libexec/pmukit/pmukit-runtime | grep -E 'R(UN)?PATH')" ""
}

test_pkg_config_links_shared_and_static() {
	local flags
	needs pkg-config
	install_and_move
	PKG_CONFIG_LIBDIR=$(find "$tree" -name pkgconfig)
	export PKG_CONFIG_LIBDIR
	same "pmukit $(pkg-config --modversion pmukit)" "$("$pmukit" --version)"
	read -ra flags < <(pkg-config --cflags --libs pmukit pmukit-model)

	exits 0 cc -std=c11 -Wall -Wextra -Wpedantic -Werror "$root/tests/package/consumer.c" \
		"${flags[@]}" -o shared
	LD_LIBRARY_PATH=$PKG_CONFIG_LIBDIR/.. prints_the_version_and_a_part ./shared
	exits 0 nm -D --with-symbol-versions shared
	says 'pmukit_version@PMUKIT_0' out
	says 'pmukit_model_part_named@PMUKIT_MODEL_0' out

	exits 0 cc -static "$root/tests/package/consumer.c" "${flags[@]}" -o static
	prints_the_version_and_a_part ./static
}

test_the_headers_serve_c_plus_plus() {
	needs g++
	install_and_move
	exits 0 g++ -Wall -Wextra -Werror -I moved/include -x c++ "$root/tests/package/consumer.c" \
		-x none "$(find moved -name libpmukit.a)" "$(find moved -name libpmukit-model.a)" -o linked
	prints_the_version_and_a_part ./linked
}

test_cmake_finds_all_four_libraries() {
	install_and_move
	cp "$root/tests/package/consumer.c" .
	cat >CMakeLists.txt <<-'END'
		cmake_minimum_required(VERSION 3.20)
		project(consumer C)
		find_package(pmukit 0.1 REQUIRED)
		add_executable(shared consumer.c)
		target_link_libraries(shared pmukit::driver pmukit::model)
		add_executable(static consumer.c)
		target_link_libraries(static pmukit::driver-static pmukit::model-static)
	END
	exits 0 cmake -S . -B made -DCMAKE_PREFIX_PATH="$tree"
	exits 0 cmake --build made
	prints_the_version_and_a_part made/shared
	rm -r moved
	prints_the_version_and_a_part made/static
	exits 127 made/shared
}

test_the_export_check_notices_each_kind_of_difference() {
	local check=$root/scripts/check-exports
	printf '%s\n' 'int pmukit_a(void); /* pmukit_comment() */' 'typedef int pmukit_type(void);' \
		'static inline int pmukit_short(void) { return pmukit_a(); }' >one.h
	echo 'int pmukit_b(void);' >other.h
	echo 'int pmukit_a(void) { return 1; } int private(void) { return 2; }' >library.c
	printf 'V1 {\nglobal:\n\tpmukit_a;\nlocal:\n\t*;\n};\n' >one.map
	sed 's/\tpmukit_a;/&\n\tpmukit_b;/' one.map >both.map
	cc -shared -fPIC library.c -Wl,--version-script=one.map -o tight.so
	cc -shared -fPIC library.c -o loose.so

	exits 0 "$check" tight.so one.map one.h
	exits 1 "$check" tight.so one.map one.h other.h
	says 'but not in one.map: pmukit_b$'
	exits 1 "$check" tight.so both.map one.h other.h
	says 'not defined: pmukit_b$'
	exits 1 "$check" loose.so one.map one.h
	says 'in no header: pmukit_a\(unversioned\) private'
}

run_tests "$@"
