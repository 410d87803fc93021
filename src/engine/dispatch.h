/* SPDX-License-Identifier: MIT */
/* What the parts of the runtime ask of the dispatcher. */
#ifndef ENGINE_DISPATCH_H
#define ENGINE_DISPATCH_H

#include "engine/translate/locate.h"

struct thread;

/* The busy thread abandons its fragment at @place: its counts and its pc are put right. */
void dispatch_leave_at(struct thread *thread, const struct place *place);

/* Replaces a hot block by a trace, unless that would mean waiting. The caller is busy. */
void dispatch_promote(struct thread *thread, struct fragment *block);

/* Runs an instruction that translated code cannot. Return: false if it raised a fault. */
bool emulate(struct thread *thread, const struct shape *shape);

#endif
