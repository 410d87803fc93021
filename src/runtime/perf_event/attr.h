/* SPDX-License-Identifier: MIT */
/* Checks a perf_event_attr as Linux does, and turns it into the driver's terms. */
#ifndef RUNTIME_PERF_EVENT_ATTR_H
#define RUNTIME_PERF_EVENT_ATTR_H

#include "runtime/perf_event/store.h"

#define MAX_SAMPLE_RATE 100000
#define MAX_STACK	127

/* These return 0 or a negated errno. The first writes our size back if it refuses the program's. */
long attr_read(struct perf_event_attr *attr, uint64_t from);
long attr_check(const struct perf_event_attr *attr);
long attr_encode(struct runtime_thread *state, const struct perf_event_attr *attr,
		 struct pmukit_event_attr *encoded);

long attr_errno(int driver_error);

#endif
