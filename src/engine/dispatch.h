/* SPDX-License-Identifier: MIT */
/* What the parts of the runtime ask of the dispatcher. */
#ifndef ENGINE_DISPATCH_H
#define ENGINE_DISPATCH_H

#include "engine/translate/cache.h"

struct thread;

/* Replaces a hot block by a trace, unless that would mean waiting. The caller is busy. */
void dispatch_promote(struct thread *thread, struct fragment *block);

/* Runs an instruction that translated code cannot. Return: false if it raised a fault. */
bool emulate(struct thread *thread, const struct shape *shape);

#endif
