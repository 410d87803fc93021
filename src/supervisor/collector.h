/* SPDX-License-Identifier: MIT */
/* The supervisor's books: what has been collected from the shared memory, and what is still in it.
 */
#ifndef SUPERVISOR_COLLECTOR_H
#define SUPERVISOR_COLLECTOR_H

#include "supervisor/ended_threads.h"

struct collector {
	struct shm *shm;
	const struct supervisor_options *request;
	struct measurement *result; /* holds all that has ended */
	struct modelled_cpu *cpu;
	struct ring_reader *journal; /* or NULL */
	struct kernel_usage reaped;  /* by wait(), which also knows of native children */
	pid_t command;
	bool knows_migrations;
	unsigned int traced_cpu;
	struct ended_threads **ended; /* by process record, and NULL for most */
	size_t notes_room, threads_room, ended_room;
};

/* Return: false if memory has run out, which is also recorded in the shared memory. */
bool collector_start(struct collector *collector);
void collector_stop(struct collector *collector);

/* Takes in what has ended, and passes the journal and logged register accesses on. */
void collector_poll(struct collector *collector);

/* Reports the counts so far, those of live threads included. */
void collector_report_interval(struct collector *collector, uint64_t elapsed_ns);

/* Takes in everything, ended or not, and closes the shared memory. */
void collector_finish(struct collector *collector);

#endif
