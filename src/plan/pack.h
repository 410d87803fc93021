/* SPDX-License-Identifier: MIT */
/* Regroups a request into the fewest groups that Linux will run, with each set kept together. */
#ifndef PLAN_PACK_H
#define PLAN_PACK_H

#include "plan/request.h"

enum packed_as {
	PACKED_WITH_SET,
	PACKED_APART,	 /* its set is too big for any group */
	PACKED_AS_GIVEN, /* it is pinned, exclusive or another tool's, or takes no counter */
	PACKED_NOWHERE,	 /* it can run in no group */
};

struct packed_evsel {
	enum packed_as as;
	size_t copy; /* an evsel of the new request that counts it */
};

struct packing {
	struct plan_request request;
	/* The evsels of the new groups. Around them stands what is as given. */
	size_t first_packed;
	size_t end_packed;
	size_t nr_groups;
	size_t lower_bound;
	struct packed_evsel *evsels; /* one for each of the old request's */
};

/* The sets are @request's groups. The result is in its machine's pool. */
struct packing pack(const struct plan_request *request);

#endif
