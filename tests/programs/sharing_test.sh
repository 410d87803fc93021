#!/bin/bash
# SPDX-License-Identifier: MIT
# The processes of a run share translations: none runs stale code, and no count depends on it.
# The scripts are for the measured shell to expand.
# shellcheck source=tests/support/harness.sh disable=SC2016,SC2317
. "$(dirname "$0")/../support/harness.sh"

one=111111 two=222222 patched=777777

# Makes one.so and two.so, which differ only in answer()'s constant; and programs likewise.
make_files() {
	local name

	for name in one two; do
		echo "int answer(void) { return ${!name}; }" >$name.c
		cc -O1 -fcf-protection=none -shared -fPIC -o $name.so $name.c
		[[ -z ${1:-} ]] || cc -w -o $name -x c - $name.c <<<'int main() { printf("%d\n", answer()); }'
	done
	settle
}

# Code is not shared while its file's time stamps are so new that a change might keep them.
settle() {
	touch stamp
	if [[ $(date -r stamp +%N) == 000000000 ]]; then sleep 2.1; else sleep 0.05; fi
}

# prints WORDS SCRIPT: under pmukit. The shell must not exec the script's last command.
prints() {
	exits 0 stat -e instructions -- sh -c "$2; exit"
	same "$(paste -sd' ' out)" "$1"
}

# both_ways FUNCTION: it prints the same with sharing as without, and that is not nothing.
both_ways() {
	PMUKIT_TUNE=unshared=1 "$1" >unshared
	PMUKIT_TUNE=unshared=0 "$1" >shared
	[[ -s shared ]] || fail "$1 prints nothing"
	diff unshared shared || fail "$1 depends on sharing"
}

# Libraries come in several orders, and later processes find traces that earlier ones made.
round=(run "sharer load ./one.so call load ./two.so call maps 1000"
	run "sharer load ./two.so call unload load ./one.so call"
	run "sharer load ./one.so patch call"
	run "grep -c answer one.c")
workload=(env -i "PATH=$PATH" sharer "${round[@]}" "${round[@]}" "${round[@]}")

test_a_second_process_starts_from_the_first_ones_image() {
	prints "alone shared" 'sharer tell; sharer tell'
	PMUKIT_TUNE=unshared=1 prints "alone alone" 'sharer tell; sharer tell'
}

test_every_command_shares() {
	local words

	for words in stat "stat -e cache-misses,branch-misses" "record -b -g -o perf.data" \
		"profile -o profile" run; do
		# shellcheck disable=SC2086
		exits 0 "$pmukit" $words -- sh -c 'sharer tell; sharer tell >second; exit'
		same "$words: $(<second)" "$words: shared"
	done
}

test_exact_and_simulated_counts_are_the_same() {
	counts() {
		local events

		for events in instructions,branches,cycles \
			L1-dcache-load-misses,L1-icache-load-misses,branch-misses; do
			exits 0 stat -x, -e "$events" -- "${workload[@]}"
			column 1
		done
	}
	make_files
	both_ways counts
}

# Each run takes branches that its image never did, some too seldom to link them and some often.
test_a_large_image_counts_exactly() {
	local pieces=12000 expected=0 arguments rounds way runs=()

	cc -nostdlib -static -o large -x assembler - <<-END
		.globl _start
		_start: mov (%rsp), %ebx
		imul \$20, %ebx, %ebp
		round: .rept $pieces / 4
		.irp argc, 2, 3, 4, 5
		call leaf
		cmp \$\\argc, %ebx
		jne 1f
		inc %r12
		1:
		.endr
		.endr
		dec %ebp
		jnz round
		mov \$60, %eax
		xor %edi, %edi
		syscall
		leaf: ret
	END
	settle
	for arguments in a a "a b" "a b c" "a b c d" a "a b c"; do
		runs+=(run "./large $arguments")
		rounds=$((20 * ($(wc -w <<<"$arguments") + 1)))
		expected=$((expected + 5 + rounds * (4 * pieces + pieces / 4 + 2)))
	done
	cc -nostdlib -static -o small -x assembler - \
		<<<'.globl _start; _start: mov $60, %eax; xor %edi, %edi; syscall'
	for way in large small; do
		exits 0 stat -x, -e instructions -- env -i "PATH=$PATH" sharer "${runs[@]//large/$way}"
		column 1 >$way.count
	done
	same $(($(<large.count) - $(<small.count) + 7 * 3)) $expected
}

test_counts_by_line_are_the_same() {
	lines() {
		exits 0 "$pmukit" profile -o profile -e Ir,Dr,Bc -- "${workload[@]}"
		grep -v '^\(pid\|desc\|#\)' profile
	}
	make_files
	both_ways lines
	says 'two\.(so|c)' shared
}

# The image's code is of an earlier epoch, and the parent wakes it between two forks.
test_counts_by_line_are_the_same_in_forked_children() {
	lines() {
		exits 0 "$pmukit" profile -o profile -- sharer run "sharer load ./one.so call" \
			run "sharer load ./two.so child unload load ./one.so once child"
		grep -v '^\(pid\|desc\|#\)' profile
	}
	make_files
	both_ways lines
}

test_samples_are_the_same() {
	samples() {
		exits 0 "$pmukit" record -o perf.data -e instructions -c 1009 -b -- "${workload[@]}"
		perf script -i perf.data -F ip,brstack | sort
	}
	needs perf
	make_files
	both_ways samples
}

test_page_faults_are_the_same() {
	local faults=() way

	make_files
	for way in 1 0; do
		PMUKIT_TUNE=unshared=$way exits 0 stat -x, -e page-faults -- "${workload[@]}"
		faults+=("$(column 1)")
	done
	# Natively too, they vary with what the kernel maps around a fault.
	((50 * (faults[0] - faults[1]) < faults[0] && 50 * (faults[1] - faults[0]) < faults[0])) ||
		fail "${faults[0]} without sharing, and ${faults[1]} with"
}

test_page_faults_are_the_same_without_advice_to_populate() {
	local faults=() first

	make_files
	for first in "" filter; do
		exits 0 sharer $first exec "$pmukit" stat -x, -o faults -e page-faults -- "${workload[@]}"
		faults+=("$(grep -o '^[0-9]\+' faults)")
	done
	((50 * (faults[1] - faults[0]) < faults[0])) ||
		fail "${faults[0]} with that advice, and ${faults[1]} without"
}

test_the_list_of_mappings_is_the_same_however_it_is_read() {
	local size

	prints "" 'for size in 7 1024 8192; do sharer maps $size >maps.$size; done'
	says '^10000000-10001000 r--p' maps.7
	says '\[stack\]$' maps.7
	for size in 1024 8192; do
		cmp maps.7 maps.$size
	done
}

# For each line, bash reads a block and seeks back, and dash reads single bytes.
test_shells_read_the_list_of_mappings_by_lines() {
	local shell line='^[0-9a-f]+-[0-9a-f]+ [-r][-w][-x][ps] '

	for shell in bash sh; do
		exits 0 stat -e instructions -- $shell -c 'while read -r line; do
			(echo "$line"); done </proc/self/maps'
		says '\[stack\]$' out
		same "$(grep -Evc "$line" out) $(grep -c pmukit-runtime out)" "0 0"
		exits 0 stat -e instructions -- $shell -c '{ read -r line; cat; } </proc/self/maps'
		says 'libc\.so' out
		same "$(grep -Evc "$line" out)" 0
	done
}

test_a_rebuilt_program_runs_its_new_code() {
	make_files programs
	cp one app
	settle
	prints "$one $one $two $two $one $one" './app; ./app
		cp -p app old; cat two >app; touch -r old app; ./app; sleep 0.05; ./app
		rm app; cp one app; sleep 0.05; ./app; ./app'
}

# From further away, each operand that is relative to RIP would have to borrow a register.
test_a_library_with_a_large_alignment_lies_near_the_cache() {
	local options

	make_files
	cc -shared -fPIC -Wl,-z,max-page-size=0x200000 -o aligned.so one.c
	for options in --scale --repeatable; do
		exits 0 stat $options -e instructions -- sharer load ./aligned.so where once
		says " 0x5500[89a-e][0-9a-f]{7}$" out
		says "^$one$" out
	done
}

test_a_replaced_library_runs_its_new_code() {
	make_files
	cp one.so lib.so
	settle
	prints "$one $one $two $two $one $one" 'run() { sharer load ./lib.so call; }; run; run
		cp -p lib.so old; dd if=two.so of=lib.so conv=notrunc; touch -r old lib.so
		run; sleep 0.05; run
		cp one.so new; mv new lib.so; sleep 0.05; run; run'
}

test_a_library_that_is_rewritten_at_once_runs_its_new_code() {
	make_files
	prints "$one $two $one $two $one $two" 'for i in 1 2 3; do for name in one two; do
		cat $name.so >lib.so; sharer load ./lib.so call; done; done'
}

test_a_library_that_is_rewritten_from_outside_runs_its_new_code() {
	make_files
	cp one.so lib.so
	settle
	mkfifo ready go
	{
		: <ready
		dd if=two.so of=lib.so conv=notrunc status=none
		settle
		: >go
	} &
	prints "$one $one $two" 'run() { sharer load ./lib.so call; }; run; run; : >ready; : <go; run'
}

test_other_libraries_at_the_same_addresses_run_their_own_code() {
	make_files
	prints "$one $two $two $one $one $two shared" 'sharer load ./one.so call load ./two.so call
		sharer load ./two.so call load ./one.so thread
		sharer load ./one.so thread unload load ./two.so call tell'
	prints "$one $two $one shared" 'for name in one two one; do
		LD_PRELOAD=./$name.so sharer preloaded call; done; sharer tell'
}

test_code_that_is_not_mapped_still_faults() {
	make_files
	prints "$one shared 139 139 139" 'sharer load ./one.so call where >first; head -n 1 first
		set -- $(tail -n 1 first); ulimit -c 0
		sharer at $2 tell call; echo $?; sharer at $2 once; echo $?
		sharer load ./one.so unload at $2 call; echo $?'
}

test_patched_code_is_neither_missed_nor_passed_on() {
	local how

	make_files
	for how in patch poke cover; do
		prints "$one $patched $one $patched $one" "sharer load ./one.so call
			sharer load ./one.so $how call; sharer load ./one.so call $how call
			sharer load ./one.so call"
		prints "$patched $one shared" "sharer load ./one.so $how call
			sharer load ./one.so call; sharer tell"
	done
}

test_code_that_a_debugger_has_patched_is_not_passed_on() {
	local pid address memory

	make_files
	mkfifo place go
	stat -e instructions -- sh -c 'sharer load ./one.so where wait once >place <go
		sharer load ./one.so once; exit' >out 2>err &
	exec 3<place 4>go
	read -r pid address <&3
	exec {memory}<>"/proc/$pid/mem"
	printf '\001\0\0\0' | dd bs=1 seek=$((address + 1)) status=none >&"$memory"
	echo >&4
	wait $!
	same "$(cat <&3) $(<out)" "1 $one"
}

test_a_stray_store_into_the_cache_harms_no_other_process() {
	make_files
	prints "$one $((one + 1)) $one" 'sharer load ./one.so once scribble once
		sharer load ./one.so once'
}

test_parallel_and_killed_jobs_leave_sound_images() {
	make_files
	prints "16 $one 16 $two shared" 'for i in 1 2 3 4; do
		for name in one two one two one two one two; do
			sharer load ./$name.so call >>answers &
		done
		sharer load ./one.so call >/dev/null & sleep 0.00$i; kill -9 $!; wait
	done; sort answers | uniq -c | xargs; sharer tell'
}

# Not every process leaves an image, so there are far more programs than slots.
test_a_full_store_drops_its_oldest_images() {
	local i

	for ((i = 0; i < 200; i++)); do
		cp "$(command -v sharer)" "copy$i"
	done
	make_files
	prints "127 shared" 'sharer; for copy in ./copy*; do $copy load ./one.so thread >/dev/null; done
		for fd in /proc/$PPID/fd/*; do
			case $(readlink $fd) in *pmukit-images*) echo $(($(stat -Lc %s $fd) >> 27));; esac
		done
		sharer; sharer tell'
}

test_a_sandboxed_process_uses_images_but_leaves_none() {
	prints "alone alone shared" 'sharer filter tell; sharer tell; sharer filter tell'
	unshare -r true 2>/dev/null || skip "user namespaces are not allowed"
	prints "alone alone alone" 'unshare -r sh -c "sharer tell; sharer tell; exit"; sharer tell'
}

test_another_user_leaves_no_image_and_cannot_open_the_store() {
	((EUID == 0)) || skip "only root can become another user"
	prints "alone" 'sharer nobody; sharer tell'
	prints "1 refused" 'sharer nobody
		for fd in /proc/$PPID/fd/*; do
			case $(readlink $fd) in *pmukit-images*) store=$fd; echo 1;; esac
		done
		setpriv --reuid=65534 sh -c "true >>$store" || echo refused'
}

test_limits_on_memory_and_files_are_respected() {
	! grep -q __asan_init "$pmukit" || skip "a sanitizer needs all the address space"
	make_files
	(
		ulimit -v 1000000
		prints "$one $one shared" 'sharer load ./one.so call; sharer load ./one.so call tell'
	)
	prints "$one $one" 'ulimit -f 1; sharer load ./one.so call; sharer load ./one.so call'
}

test_an_image_survives_a_small_cache() {
	make_files
	PMUKIT_TUNE=hot=3,cache=256 prints "$one $two $one $two" 'for name in one two one two; do
		sharer load ./$name.so call; done'
}

run_tests "$@"
