/* SPDX-License-Identifier: MIT */
/* A process that waits for this one to end, however it does, and then cleans up after it. */
#ifndef HARDWARE_RESTORER_H
#define HARDWARE_RESTORER_H

#include <stdbool.h>
#include <sys/types.h>

struct restorer {
	pid_t pid; /* 0 if there is none */
	int lifeline;
};

/* @clean_up sees this process's shared memory. Return: false, with errno set. */
bool restorer_start(struct restorer *restorer, void (*clean_up)(void *), void *context);

/* Ends it without its cleaning up. */
void restorer_stop(struct restorer *restorer);

#endif
