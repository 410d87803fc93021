#!/bin/bash
# SPDX-License-Identifier: MIT
# Code keeps its name in profile, --toggle-collect and record, however it was packed or mapped.
# shellcheck source=tests/profile/common.sh
. "$(dirname "$0")/common.sh"

# is_named COMMAND...: its function hot runs 2,000,002 instructions.
is_named() {
	exits 0 profile "$@"
	same "$*: $(count hot)" "$*: 2000002"
	exits 0 stat -x, -e instructions --toggle-collect hot "$@"
	same "$*: $(column 1)" "$*: 2000002"
}

# is_sampled COMMAND...: stock perf finds about that many.
is_sampled() {
	needs perf
	exits 0 "$pmukit" record -q -e instructions -c 10007 "$@"
	same "$(<err)" ''
	perf script -F ip,sym >samples
	(($(grep -c ' hot$' samples) >= 199)) || fail "$*: $(cut -c18- samples | sort | uniq -c)"
}

# without_proc: has the rest of the test run pmukit where /proc is empty.
without_proc() {
	needs_no_sanitizer
	unshare -rm true || skip "user namespaces are not allowed"
	cat >wrapper <<-END
		#!/bin/sh
		exec unshare -rm sh -c 'mount -t tmpfs none /proc && exec "\$0" "\$@"' '$pmukit' "\$@"
	END
	chmod +x wrapper
	pmukit=$PWD/wrapper
}

test_a_copy_of_code_in_its_own_place_keeps_its_names() {
	local how
	for how in untouched mmap munmap mremap executable memfd; do
		is_named remap $how
		is_sampled remap $how
	done
}

test_other_code_in_that_place_does_not_get_them() {
	exits 0 profile remap other
	same "$(count hot) $(count '[generated code]')" '0 2000003'
}

test_a_name_may_have_a_line_break() {
	local name
	for name in $'two\nlines' 'not\012a break'; do
		cp "$built/remap" "$name"
		is_named "./$name" untouched
		is_sampled "./$name" untouched
	done
}

test_names_need_no_proc() {
	exits 0 profile scenes plugins "$built"/lib{first,other,first}.so
	local malloc
	malloc=$(count malloc)
	without_proc
	cp "$built/remap" .
	is_named ./remap untouched
	is_named sh -c './remap mmap'
	exits 0 profile scenes plugins "$built"/lib{first,other,first}.so
	same "$(count first) $(count other) $(count '[generated code]')" '8002 4001 0'
	((malloc > 0 && $(count malloc) > 0)) || fail "the C library has no names"
	is_sampled ./remap untouched
}

# As Fedora does it: the compressed table has only what .dynsym lacks.
test_mini_debug_info_gives_names() {
	needs objcopy xz
	objcopy --only-keep-debug "$built/remap" names
	objcopy -S --keep-symbol=hot names
	xz names
	objcopy -S --add-section .gnu_debugdata=names.xz "$built/remap" program
	is_named ./program untouched
	objcopy -S --add-section .gnu_debugdata=names.xz "$built/libother.so" library.so
	exits 0 profile scenes plugins "$PWD/library.so"
	same "$(count other)" 2001
}

test_zstd_sections_give_the_same_lines() {
	local version
	needs objcopy
	for version in 4 5; do
		objcopy --compress-debug-sections=zstd "$built/bare-$version" program
		readelf -t program | grep -q ZSTD || fail "nothing is compressed"
		exits 0 profile -o plain "bare-$version"
		exits 0 profile ./program
		diff <(sed 1,/^events/d plain) <(sed 1,/^events/d p)
	done
}

test_record_takes_the_build_id_of_the_file_that_ran() {
	local wanted replace
	needs perf
	wanted=$(readelf -n "$built/remap" | sed -n 's/.*Build ID: //p')
	for replace in "cp '$built/scenes' program" "cp '$built/scenes' next && mv next program"; do
		cp "$built/workers" program
		exits 0 "$pmukit" record -q -e instructions -c 10007 sh -c \
			"./program term && cp '$built/remap' program && ./program untouched && $replace"
		says "^$wanted .*/program\$" <(perf buildid-list)
	done
}

run_tests "$@"
