/* SPDX-License-Identifier: MIT */
/* Gets a profile's counts from a thread that cannot send them, since it was killed or runs on. */
#ifndef SUPERVISOR_SALVAGE_H
#define SUPERVISOR_SALVAGE_H

#include "shm/shm.h"
#include "supervisor/ring_reader.h"

/* Gives @callback the entries that @thread would have sent as it ended, each like @entry. */
void salvage_thread(struct shm *shm, const struct thread_record *thread, struct ring_entry entry,
		    ring_callback *callback, void *context);

#endif
