/* SPDX-License-Identifier: MIT */
/* What is to be planned: a machine, and the events and groups that perf is to open on it. */
#ifndef PLAN_REQUEST_H
#define PLAN_REQUEST_H

#include "events/event_list.h"
#include "plan/constraints.h"

/* One event as perf opens it, which perf too calls an evsel. */
struct evsel {
	const struct constraints *constraints;
	const char *metric;  /* that asked for it, or NULL */
	unsigned int option; /* which -e it came from: perf sorts each by itself */
	bool joins_group;
	bool weak;
	bool pinned; /* as perf passes them to Linux, which refuses them of a member */
	bool exclusive;
	bool is_filler; /* the packer added it, and it counts nothing */
	bool of_others; /* another tool has it on every CPU already */
};

struct plan_request {
	struct machine *machine;
	const struct constraints *watchdog; /* or NULL if it is off */
	bool cpu_wide;			    /* as with -a; otherwise the events follow a task */
	struct evsel *evsels;
	size_t count;
	size_t nr_allocated;
};

/* Return: a new last evsel, which moves when another is added. */
struct evsel *request_add(struct plan_request *request, const struct evsel *evsel);

/* Appends the events of one -e option, which must outlive @request. See constraints_of(). */
void request_add_list(struct plan_request *request, const struct event_list *list, bool may_sample);

/* Return: a request for the same machine with no events. */
struct plan_request request_emptied(const struct plan_request *request);

/* Return: the evsel after the last of @first's group. */
size_t request_group_end(const struct plan_request *request, size_t first);

/* Runs its body for each group, with @first its leader and @end the evsel after its last. */
#define for_each_evsel_group(first, end, request)                                       \
	for (size_t first = 0, end; /* NOLINT(*-parentheses) */                         \
	     (first) < (request)->count && ((end) = request_group_end(request, first)); \
	     (first) = (end))

/* Whether evsel @index is a topdown event in no group, which perf puts into one. */
bool request_is_lone_topdown(const struct plan_request *request, size_t index);

/* Return: an event list that asks for the groups from evsel @first up to @end. */
const char *request_spell(const struct plan_request *request, size_t first, size_t end);

#endif
