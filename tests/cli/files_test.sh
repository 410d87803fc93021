#!/bin/bash
# SPDX-License-Identifier: MIT
# What every command leaves behind when things go wrong: files, drafts and processes.
# shellcheck disable=SC2016,SC2086 # Scripts for sh are quoted, and each writer is several words.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"

# Each writes the file that is named next.
writers=('profile -q -o' 'stat -e instructions -o' 'stat -e instructions --append -o'
	'stat -e instructions -I 60000 -o' 'stat -e instructions -r 0 -o' 'record -q -o'
	'stat -e instructions --trace' 'stat -e instructions --append --trace'
	'record -q -o /dev/null --trace' 'run --trace')

earlier() {
	rm -rf d/* && mkdir -p d && echo earlier >d/file
}

is_as_it_was() {
	same "$1: $(ls -A d) $(<d/file)" "$1: file earlier"
}

eventually() {
	local i
	for ((i = 0; i < 1000; i++)); do
		"$@" && return
		sleep 0.01
	done
	fail "never true: $*"
}

has_ended() {
	[[ ! -e /proc/$1 ]] || grep -q '^State:.Z' "/proc/$1/status"
}

# in_namespace SCRIPT: as root of new user and mount namespaces, with pmukit as $0.
in_namespace() {
	unshare -rm true || skip "user namespaces are not allowed"
	unshare -rm bash -ec "$1" "$pmukit"
}

test_a_mistyped_command_keeps_the_earlier_file() {
	local writer
	earlier
	for writer in "${writers[@]}"; do
		exits 127 "$pmukit" $writer d/file ./no-such-program
		exits 127 "$pmukit" $writer d/new ./no-such-program
		is_as_it_was "$writer"
	done
}

test_a_kill_keeps_the_earlier_file() {
	local writer
	earlier
	for writer in "${writers[@]}"; do
		exits 137 "$pmukit" $writer d/file sh -c 'kill -KILL $PPID; sleep 60'
		is_as_it_was "$writer"
	done
}

test_a_full_disk_keeps_the_earlier_file() {
	mkdir d
	in_namespace 'mount -t tmpfs -o size=64k none d
		seq 1000 >kept && truncate -s 4096 kept && cp kept d/file
		cat /dev/zero >d/filler || true
		for writer in "profile -q -o" "stat -o" "stat --append -o" "stat -I 1 -o" "record -q -o" \
			"stat -I 1 --append -o" "stat --trace"; do
			status=0 && "$0" $writer d/file true 2>err || status=$?
			echo "$writer: $status" && ls d && ((status == 125)) && grep "No space" err &&
				cmp kept d/file && [[ $(ls -A d | wc -l) == 2 ]] || exit 1
		done'
}

test_links_modes_and_open_descriptors_are_kept() {
	earlier
	chmod 640 d/file
	ln -s file d/link && ln -s absent d/dangling
	exits 0 stat -e instructions -o d/link true
	(umask 027 && stat -e instructions -o d/dangling true)
	same "$(command stat -c '%N %A' d/* | paste -sd,)" \
		"'d/absent' -rw-r-----,'d/dangling' -> 'absent' lrwxrwxrwx,'d/file' -rw-r-----,'d/link' -> 'file' lrwxrwxrwx"
	says instructions d/file
	exec 3<d/file
	exits 0 stat -e branches -o d/file true
	says branches <(cat <&3)
	exec 3<&-
	ln d/file d/other
	exits 0 stat -x, -e instructions -o d/file true
	same "$(column 3 d/other)" instructions:u
	exec 4<>d/gone && rm d/gone
	exits 0 stat -e instructions -o /dev/fd/4 true
	says instructions <(cat <&4)
	exits 0 stat -e instructions -o "d/$(printf '%0255d' 0)" true
	exits 0 stat -e instructions -o "d/$(printf '%0255d' 0)" true
}

test_devices_and_pipes_are_written_directly() {
	mkfifo pipe
	cat pipe >piped &
	exits 0 stat -e instructions -o pipe true
	wait
	says instructions piped
	exits 0 stat -x, -e instructions -o /dev/stdout echo first
	same "$(head -n 1 out) $(grep -c instructions out)" 'first 1'
	exits 0 "$pmukit" profile -q -o /dev/null true
	[[ -p pipe && -c /dev/null ]]
}

test_a_file_that_cannot_be_renamed_over_is_written_in_place() {
	earlier
	touch mounted
	in_namespace 'mount --bind d/file mounted && "$0" stat -e instructions -o mounted true'
	says instructions d/file
	same "$(echo *)" 'd mounted'
}

test_a_file_system_may_lack_nameless_files() {
	local writer
	cc -D_GNU_SOURCE -x c -o no-tmpfile - <<-'END'
		#include <errno.h>
		#include <fcntl.h>
		#include <linux/filter.h>
		#include <linux/seccomp.h>
		#include <stddef.h>
		#include <sys/prctl.h>
		#include <sys/syscall.h>
		#include <unistd.h>
		int main(int argc, char **argv)
		{
			struct sock_filter rules[] = {
				BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
				BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_openat, 0, 3),
				BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
				BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, O_TMPFILE & ~O_DIRECTORY, 0, 1),
				BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EOPNOTSUPP),
				BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
			};
			prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
			prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 6, rules });
			return open(".", O_TMPFILE | O_RDWR, 0600) >= 0 || execv(argv[1], argv + 1);
		}
	END
	for writer in "${writers[@]}"; do
		earlier
		exits 137 ./no-tmpfile "$pmukit" $writer d/file sh -c 'kill -KILL $PPID; sleep 60'
		is_as_it_was "$writer"
	done
	chmod 640 d/file
	exits 0 ./no-tmpfile "$pmukit" stat -x, -e instructions -o d/file true
	exits 0 ./no-tmpfile "$pmukit" stat -x, -e branches --append -o d/file true
	same "$(column 3 d/file | paste -sd' ') $(command stat -c %a d/file)" 'instructions:u branches:u 640'
	exits 0 ./no-tmpfile "$pmukit" profile -q -o d/profile true
	exits 0 "$pmukit" diff d/profile d/profile
	exits 0 ./no-tmpfile "$pmukit" record -q -o d/data true
	same "$(head -c 8 d/data) $(echo d/*)" 'PERFILE2 d/data d/file d/profile'
}

test_a_bad_path_is_refused_before_the_run() {
	local path
	ln -s loop loop
	for path in absent/file absent/ '' . loop; do
		exits 125 stat -e instructions -o "$path" touch ran
	done
	exits 125 stat -e instructions -o file --trace ./file touch ran
	exits 129 "$pmukit" record -o file --trace ./file touch ran
	[[ ! -e ran && ! -e file ]]
}

test_intervals_can_be_watched() {
	local script='until grep -q instructions d/file; do sleep 0.01; done'
	earlier
	exits 0 timeout 60 "$pmukit" stat -x, -e instructions -I 10 -o d/file \
		sh -c "$script"
	same "$(ls -A d)" file
	earlier
	exits 137 stat -x, -e instructions -I 10 -o d/file \
		sh -c "$script; kill -KILL \$PPID"
	same "$(cat d/file.old-*)" earlier
}

# A child, a daemon in a session of its own, and a grandchild that ignores SIGTERM.
family='sleep 600 & echo $! >>pids
	(setsid sleep 600 & echo $! >>pids)
	sh -c "trap \"\" TERM; sleep 600 & echo \$! >>pids; wait" &
	echo $$ >>pids; wait'

has_four_pids() {
	[[ -e pids && $(wc -l <pids) == 4 ]]
}

test_a_killed_pmukit_leaves_no_process() {
	local command signal pid
	for command in 'KILL stat -e instructions' 'KILL profile' 'KILL record' 'KILL run' \
		'TERM stat -e instructions' 'USR1 stat -e instructions'; do
		rm -f pids
		signal=${command%% *}
		"$pmukit" ${command#* } sh -c "$family" 2>err &
		eventually has_four_pids
		kill -"$signal" $!
		wait $! || true
		for pid in $(<pids); do
			eventually has_ended "$pid"
		done
	done
}

test_native_descendants_are_killed_too() {
	exits 137 stat -i -e instructions sh -c \
		'sh -c "sleep 600 & echo \$! >pid; kill -KILL $PPID; wait"; true'
	eventually has_ended "$(<pid)"
}

test_a_daemon_outlives_a_normal_end() {
	exits 0 stat -e instructions sh -c 'setsid sleep 600 >/dev/null 2>&1 & echo $! >pid'
	sleep 0.1
	! has_ended "$(<pid)" || fail "it was killed"
	kill "$(<pid)"
}

test_a_killed_run_leaves_no_directory() {
	in_namespace 'mount -t tmpfs none /dev/shm
		setsid "$0" run sh -c "ls /dev/shm >during; kill -KILL 0" | cat
		ls -A /dev/shm >after'
	says '^pmukit-' during
	same "$(<after)" ''
}

test_without_proc_nothing_is_taken_from_the_working_directory() {
	needs_no_sanitizer
	printf '#!/bin/sh\ntouch ran\n' >pmukit-runtime
	chmod +x pmukit-runtime
	echo earlier >counts
	in_namespace 'mount -t tmpfs none /proc
		PATH=${0%/*}:$PATH pmukit stat -x, -e instructions -o counts true
		"${0%/*}/perf-stand-in/perf" stat -x, -e instructions -o more true'
	says '^[1-9][0-9]*,,instructions' counts
	says '^[1-9][0-9]*,,instructions' more
	same "$(echo *)" 'counts more pmukit-runtime'
}

test_the_stand_in_runs_no_stranger() {
	mkdir -p bin a/build/perf-stand-in a/b/c
	printf '#!/bin/sh\ntouch ran\n' | tee a/b/pmukit >bin/pmukit
	chmod +x bin/pmukit a/b/pmukit
	cp "${pmukit%/*}/perf-stand-in/perf" a/build/perf-stand-in
	cp "${pmukit%/*}/perf-stand-in/perf" a/b/c
	exits 127 a/build/perf-stand-in/perf stat true
	exits 127 a/b/c/perf stat true
	[[ ! -e ran ]]
}

run_tests "$@"
