/* SPDX-License-Identifier: MIT */
/* What the two programs of selectors_test.sh share: each reads events, and runs them one at a time.
 */
#ifndef TESTS_VM_PROGRAMS_SELECTION_H
#define TESTS_VM_PROGRAMS_SELECTION_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

/*
 * It runs after each event, to part that event's registers from the next one's in a trace. Linux
 * writes it again if the task is preempted, so each differs from the last.
 */
#define SEPARATOR(n) \
	((struct selection){ .type = PERF_TYPE_RAW, .config = 0xfe0000c4 | (n) % 2 << 24 })

#define SELECTION_PERIOD 1000000

struct selection {
	unsigned long type, config, config1; /* perf's */
	unsigned long precise;		     /* if it is not 0, the event samples */
};

/* A line has the four numbers, and then a name. */
static inline bool read_selection(struct selection *selection)
{
	char line[512], *next = line;

	if (!fgets(line, sizeof(line), stdin))
		return false;
	selection->type = strtoul(next, &next, 0);
	selection->config = strtoul(next, &next, 0);
	selection->config1 = strtoul(next, &next, 0);
	selection->precise = strtoul(next, &next, 0);
	return true;
}

#endif
