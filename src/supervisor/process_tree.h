/* SPDX-License-Identifier: MIT */
/* Ends a command with all that it has started, when pmukit is killed or told to stop. */
#ifndef SUPERVISOR_PROCESS_TREE_H
#define SUPERVISOR_PROCESS_TREE_H

#include "shm/shm.h"

#include <sys/types.h>

#define PROCESS_TREE_REMEMBERED 1000

/* Its members are @command, the processes that have records in @shm, and all their descendants. */
struct process_tree {
	pid_t command;	 /* or 0 once it has been reaped */
	struct shm *shm; /* or NULL */
	pid_t remembered[PROCESS_TREE_REMEMBERED];
};

/* Keeps the present members, since nothing else leads to a native one whose parent has ended. */
void process_tree_remember(struct process_tree *tree);

/* Sends @signal to every member. Those that have not ended a second later get SIGKILL. */
void process_tree_end(const struct process_tree *tree, int signal);

#endif
