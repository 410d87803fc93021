/* SPDX-License-Identifier: MIT */
/*
 * Processes that confine themselves: by a new user, root or namespace, or with Landlock. Each keeps
 * a descriptor of the shared memory, which its program does not see and its children inherit.
 * One that has become another user stays undumpable, so that no outsider gets in through it.
 */
#ifndef RUNTIME_CONFINEMENT_H
#define RUNTIME_CONFINEMENT_H

#include "shm/shm.h"

struct runtime_thread;

/* @from is the record of @process's parent, or of the program that execed it. */
void confinement_inherit(struct process_record *process, const struct process_record *from,
			 bool by_exec);

/* These are struct engine_client's confinement() and syscall(). */
unsigned int confinement_of(void *opaque);
bool confinement_syscall(struct runtime_thread *state, long number, uint64_t arguments[6],
			 long *result);

/* Says whether the next exec leaves the kept descriptor open, as only a runtime may find it. */
void confinement_pass_on(const struct process_record *process, bool passes);

#endif
