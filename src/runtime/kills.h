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

/* @from is the record of @process's parent, or with @by_exec that of its last program. */
void kills_inherit(struct process_record *process, const struct process_record *from, bool by_exec);

/* Call it as a thread of @self ends, since the kernel may then send signals of its own. */
void kills_note_end(struct process_record *self, bool process_ends);

#endif
