/* SPDX-License-Identifier: MIT */
/* Places events on counters. It knows no hardware, so any kind of PMU can use it. */
#ifndef DRIVER_CORE_ASSIGN_H
#define DRIVER_CORE_ASSIGN_H

#include "bits.h"

#include <pmukit/pmukit.h>

#define MAX_REQUESTS	 32
#define NR_COUNTERS	 64
#define NO_COUNTER	 0xFF
#define GENERAL_COUNTERS PMUKIT_GENERAL_COUNTERS

struct request {
	uint64_t allowed;
	uint8_t previous; /* where the event last was, or NO_COUNTER */
	bool running;	  /* it is still there, so that any other place is a move */
	bool pair;	  /* it takes the next counter too, and so allows only even ones */
	uint8_t counter;  /* the answer */
};

/*
 * Finds a placement if there is one, with the fewest moves, in which at most @max_general events
 * are on general counters. On failure the answers stay as they were.
 */
bool pk_assign(struct request *requests, unsigned int count, unsigned int max_general);

#endif
