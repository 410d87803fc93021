/* SPDX-License-Identifier: MIT */
/* Keeps groups in the order in which they get counters. It knows no hardware. */
#include "queue.h"

struct turn **pk_queue_link(struct turn **queue, const struct turn *turn)
{
	while (*queue && *queue != turn)
		queue = &(*queue)->next;
	return queue;
}

/*
 * Otherwise a newcomer would keep the counters until it had caught up with the others. The order
 * stays, so a set that changes between all rotations still takes turns.
 */
void pk_queue_forget(struct turn *queue)
{
	for (struct turn *turn = queue; turn; turn = turn->next)
		turn->service = 0;
}

/* A stable insertion sort that starts each search where the last ended, if it can. */
void pk_queue_sort(struct turn **queue)
{
	struct turn *rest = *queue, *last = NULL;

	*queue = NULL;
	while (rest) {
		struct turn *turn = rest, **link = queue;

		rest = turn->next;
		/* A turn costs something even if the clock has not moved. */
		turn->service += turn->running;
		if (last && last->service <= turn->service)
			link = &last->next;
		while (*link && (*link)->service <= turn->service)
			link = &(*link)->next;
		turn->next = *link;
		*link = turn;
		last = turn;
	}
}

/* A group that was asked first and still did not fit must not save up a claim to later turns. */
void pk_queue_forgive(struct turn *queue)
{
	struct turn *first_running = queue;

	while (first_running && !first_running->running)
		first_running = first_running->next;
	for (struct turn *turn = queue; first_running && turn != first_running; turn = turn->next)
		turn->service = first_running->service;
}
