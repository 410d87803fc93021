/* SPDX-License-Identifier: MIT */
/*
 * The program's system calls. Most go straight to the kernel. Each handler here returns the
 * call's result, or one of the two values in switch.h that say a signal must come first.
 */
#ifndef ENGINE_LINUX_SYSCALL_H
#define ENGINE_LINUX_SYSCALL_H

#include "engine/linux/executable.h"
#include "engine/linux/launch.h"
#include "engine/thread.h"

enum syscall_outcome {
	SYSCALL_DONE,
	SYSCALL_POSTPONED, /* not executed at all */
	SYSCALL_REPEATED,  /* executed, and to be executed again after the handler */
};

enum syscall_outcome syscall_handle(struct thread *thread);

/* Gives a call that has been let through to the client, or else to its handler or the kernel. */
long syscall_make(struct thread *thread, long number, uint64_t *arguments);

/* Makes a call as the engine must, but with no regard for the client or for --repeatable. */
long syscall_route(struct thread *thread, long number, uint64_t *arguments);

/* syscall_32.c. The same for int $0x80. */
enum syscall_outcome syscall_handle_32(struct thread *thread);

/* Return: true if the pc was in the legacy vsyscall page, and has now returned or faulted. */
bool syscall_emulate_vsyscall(struct thread *thread);

/* memory.c */
long memory_syscall(struct thread *thread, long number, uint64_t *arguments);

/* Tells the client of the code that a program starts with. */
void memory_announce_code(void);

/* In a forked child, with the lock: forgets code that MADV_DONTFORK has left out. */
void memory_forked(void);

/* clone.c */
long clone_syscall(struct thread *thread, long number, const uint64_t *arguments);
long exit_syscall(struct thread *thread, long number, long status);
_Noreturn void process_die(struct thread *thread, int signal);

/* exec.c */
long exec_syscall(struct thread *thread, long number, const uint64_t *arguments);
void exec_release_arguments(struct thread *thread);

/* procfs.c */
long procfs_syscall(struct thread *thread, long number, uint64_t *arguments);

/*
 * Return: a path to the program if @path is a measured process's exe link, else NULL. Either way
 * @file needs executable_close().
 */
const char *procfs_executable(int directory, const char *path, struct executable *file);

/* ptrace.c */
long ptrace_syscall(struct thread *thread, const uint64_t *arguments);

/* With signals blocked: stops the thread, for its tracer to give it the program's registers. */
_Noreturn void ptrace_leave_engine(struct thread *thread);

/* limits.c */
long limits_syscall(struct thread *thread, long number, const uint64_t *arguments);

/* Tells the kernel the limits with room for the runtime, or as the program set them. */
void limits_apply(struct shown_limit *limits, bool with_room);

/* The runtime has reserved more memory, and is about to map it. */
void limits_make_room(void);

/* Until its program is loaded, the next runtime needs two descriptors, and maybe more memory. */
void limits_lend_for_exec(struct shown_limit *limits);

#endif
