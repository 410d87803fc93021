/* SPDX-License-Identifier: MIT */
/* A PMU context: the events that go to one PMU, grouped and opened as perf stat would. */
#ifndef PLAN_PMU_CONTEXT_H
#define PLAN_PMU_CONTEXT_H

#include "plan/request.h"
#include "plan/rotation.h"

enum opening {
	OPENED,
	REFUSED_ALWAYS, /* see its target */
	REFUSED_NO_SLOTS,
	REFUSED_NOT_LEADER, /* it is pinned or exclusive */
	REFUSED_NO_ROOM,
};

struct group_member {
	const struct evsel *evsel;
	const struct pmu_target *target; /* NULL for a software event */
	bool leads;

	enum opening opening;
	bool fell_apart; /* it left a weak group */
	const struct group_member
		*refused_sibling; /* perf cannot read a group that lacks a member */
	size_t group;		  /* of the rotation */
};

struct pmu_context {
	const struct plan_request *request;
	struct pool *pool;
	unsigned int pmu;
	struct pmu_info info;
	size_t nr_alike;	      /* this box and those after it with the very same events */
	struct group_member *members; /* in perf's order */
	size_t nr_members;

	const struct group_member *fatal; /* a leader whose refusal makes perf give up; or NULL */
	struct group_member **member_of;  /* the member behind each of the rotation's hw_events */
	struct rotation rotation;
};

/* Whether the last of @group can join the others on an empty PMU. */
typedef bool group_check(const struct pmu_context *context, struct group_member *const *group,
			 size_t count);

/* Return: false if the request has nothing on @pmu but the watchdog. */
bool pmu_context_gather(struct pmu_context *context, const struct plan_request *request,
			unsigned int pmu, struct pool *pool);

/* Fills in what became of each member, and a rotation for rotation_play(). */
void pmu_context_open(struct pmu_context *context, group_check *fits);

group_check linux_accepts;

/*
 * Return: what Linux meets when it adds @members from @nr_on up as one group, after the others.
 * The ids are indexes into @members.
 */
struct linux_obstacle pmu_context_obstacle(const struct pmu_context *context,
					   struct group_member *const *members, size_t nr_on,
					   size_t count, bool at_open);

static inline bool member_is_watchdog(const struct pmu_context *context,
				      const struct group_member *member)
{
	return member->evsel->constraints == context->request->watchdog;
}

/* best.c: the shares that our own driver gives. It sets only nr_turns and turns_on. */
void best_play(struct pmu_context *context);

/* reasons.c: after a rotation with causes. Return: why @member loses time, or "" if it does not. */
const char *reason_for(const struct pmu_context *context, const struct group_member *member);

/* Return: @mask as in 0-3,F1, where F is a fixed counter and M a topdown metric. */
const char *counters_text(uint64_t mask, struct pool *pool);

#endif
