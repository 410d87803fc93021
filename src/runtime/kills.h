/* SPDX-License-Identifier: MIT */
/*
 * Notes the signals that one process of a run sends to another. A worker that its own program has
 * ended has finished, while one that crashed or that the kernel killed has not.
 */
#ifndef RUNTIME_KILLS_H
#define RUNTIME_KILLS_H

#include "shm/shm.h"

/* Call it before any system call of @self, since the supervisor may see the death at once. */
void kills_note(struct process_record *self, long number, const uint64_t arguments[6]);

/* Call it as @self ends. With the init of a PID namespace, the kernel kills all that is in there.
 */
void kills_note_end(struct process_record *self);

#endif
