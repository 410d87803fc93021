/* SPDX-License-Identifier: MIT */
/* The order in which groups get counters: the one that has run least since the set last changed. */
#ifndef DRIVER_CORE_QUEUE_H
#define DRIVER_CORE_QUEUE_H

#include "bits.h"

/* A group's place in a queue. The queue's user adds to @service, and sets @running. */
struct turn {
	struct turn *next;
	uint64_t service;
	bool running;
};

/* The link that points at @turn, or the one at the end of the queue. */
struct turn **pk_queue_link(struct turn **queue, const struct turn *turn);

/* For when the set changes. */
void pk_queue_forget(struct turn *queue);

/* A rotation sorts the queue, and offers the counters in the new order. */
void pk_queue_sort(struct turn **queue);

/* After a rotation, where a group can be blocked by something that goes while the set stays. */
void pk_queue_forgive(struct turn *queue);

#endif
