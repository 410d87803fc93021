/* SPDX-License-Identifier: MIT */
/* A lane is one PMU's part of a request, grouped and opened as perf stat would. */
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

struct member {
	const struct entry *entry;
	const struct target *target; /* NULL for a software event */
	bool leads;

	enum opening opening;
	bool fell_apart;	      /* it left a weak group */
	const struct member *spoiler; /* a refused member, for want of which its group is unread */
	size_t group;		      /* of the rotation */
};

struct lane {
	const struct request *request;
	struct pool *pool;
	unsigned int pmu;
	struct pmu_info info;
	size_t nr_alike;	/* this box and those after it with the very same events */
	struct member *members; /* in perf's order */
	size_t nr_members;

	const struct member *fatal; /* a leader whose refusal makes perf give up; or NULL */
	struct member **seated;	    /* the member behind each of the rotation's seats */
	struct rotation rotation;
};

/* Whether the last of @group can join the others on an empty PMU. */
typedef bool group_check(const struct lane *lane, struct member *const *group, size_t count);

/* Return: false if the request has nothing on @pmu but the watchdog. */
bool lane_gather(struct lane *lane, const struct request *request, unsigned int pmu,
		 struct pool *pool);

/* Fills in what became of each member, and a rotation that has yet to be played. */
void lane_open(struct lane *lane, group_check *fits);

group_check linux_accepts;

/*
 * Return: what Linux meets when it adds @members from @nr_on up as one group, after the others.
 * The ids are indexes into @members.
 */
struct obstacle lane_obstacle(const struct lane *lane, struct member *const *members, size_t nr_on,
			      size_t count, bool at_open);

static inline bool member_is_watchdog(const struct lane *lane, const struct member *member)
{
	return member->entry->needs == lane->request->watchdog;
}

#endif
