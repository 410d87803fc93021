/* SPDX-License-Identifier: MIT */
/*
 * A snapshot is the runtime and its libraries, as the dynamic loader left them, written to a memfd
 * as one static executable. A confined process execs that: it needs no file that the sandbox might
 * hide, and makes no call before it has the key to the seccomp filters.
 */
#ifndef ENGINE_LINUX_SNAPSHOT_H
#define ENGINE_LINUX_SNAPSHOT_H

#include "engine/linux/seccomp.h"

/* What a snapshot tells the runtime that starts from it. A command line would show the key. */
struct snapshot_handoff {
	const struct seccomp_filter *filter;
	bool has_cache; /* the exec maps the code cache, which mmap() would refuse */
};

/* Remembers the runtime's variables. Call it before any has changed. Return: what was handed on. */
struct snapshot_handoff snapshot_start(void);

/*
 * @unreadable makes the process undumpable from the exec on.
 * Return: a descriptor to exec, which that closes; or a negated errno.
 */
long snapshot_make(const struct snapshot_handoff *handoff, bool unreadable);

/* Return: as guest_syscall() does, if the exec fails. */
long snapshot_exec(struct thread *thread, long fd, const char **arguments, const char **variables);

/* Where switch.S goes from a snapshot's entry point, with the kernel's stack. */
_Noreturn void snapshot_main(uint64_t *stack);

#endif
