/* SPDX-License-Identifier: MIT */
/* Notes each process that was not counted to its end: killed, still running, or run natively. */
#ifndef SUPERVISOR_NOTES_H
#define SUPERVISOR_NOTES_H

#include "shm/shm.h"
#include "supervisor/child.h"
#include "supervisor/supervisor.h"

/* For a @process that is gone. @command is the one that pmukit started. */
void notes_add_ended(struct measurement *result, const struct child *command,
		     const struct process_record *process);

/* For every process that still has a record when the command has ended. */
void notes_add_leftovers(struct measurement *result, const struct child *command, struct shm *shm);

enum leftovers {
	LEFTOVERS_NONE,
	LEFTOVERS_ASLEEP,
	LEFTOVERS_AWAKE, /* and so perhaps on their way out */
};

/* Looks at the counted threads that are still there. */
enum leftovers notes_leftovers(struct shm *shm);

#endif
