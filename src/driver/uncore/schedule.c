/* SPDX-License-Identifier: MIT */
/* Decides which of a box's groups run, and when the box is next polled or rotated. */
#include "state.h"

/* Room for every counter, and for the event that is one too many. */
#define PLAN_SIZE (MAX_GENERAL + 2)

_Static_assert(PLAN_SIZE <= MAX_REQUESTS, "the core's scheduler takes a whole plan");

/* A schedule in the making. It has no effect until it is carried out. */
struct plan {
	unsigned int count;
	struct request requests[PLAN_SIZE];
	struct event *events[PLAN_SIZE];
};

static bool refuse(struct obstacle *obstacle, enum pmukit_error error, const struct event *event,
		   const struct event *rival)
{
	*obstacle = (struct obstacle){
		.error = error,
		.event = event,
		.rival = rival,
		.counters = event->counters,
		.bits = error == PMUKIT_EREGISTER ? pk_filter_clash(event, rival) : 0,
	};
	return false;
}

static bool plan_event(struct plan *plan, struct event *event, struct obstacle *obstacle)
{
	const struct event *rival = NULL;

	for (unsigned int i = 0; i < plan->count; i++) {
		const struct event *other = plan->events[i];

		if (pk_filter_clash(event, other))
			return refuse(obstacle, PMUKIT_EREGISTER, event, other);
		if (event->counters & BIT(plan->requests[i].counter))
			rival = other;
	}
	plan->events[plan->count] = event;
	plan->requests[plan->count++] = (struct request){
		.allowed = event->counters,
		.previous = event->counter,
		.running = event->running,
	};
	return pk_assign(plan->requests, plan->count, MAX_GENERAL) ||
	       refuse(obstacle, PMUKIT_ECOUNTERS, event, rival);
}

static bool plan_group(struct plan *plan, struct event *leader, struct obstacle *obstacle)
{
	unsigned int before = plan->count;

	*obstacle = (struct obstacle){ 0 };
	if (leader->box->type->free_runs)
		return true;
	for_each_member(event, leader) {
		if (!plan_event(plan, event, obstacle)) {
			/* Undoes the moves that were planned for the members before it. */
			plan->count = before;
			pk_assign(plan->requests, plan->count, MAX_GENERAL);
			return false;
		}
	}
	return true;
}

bool pk_group_fits_alone(struct event *leader, struct obstacle *obstacle)
{
	struct plan plan = { 0 };

	return plan_group(&plan, leader, obstacle);
}

static bool fits_beside_pinned(struct event *newcomer, struct obstacle *obstacle)
{
	struct plan plan = { 0 };

	for_each_group(leader, newcomer->box)
		if (leader->pinned)
			plan_group(&plan, leader, obstacle);
	return plan_group(&plan, newcomer, obstacle);
}

/* Polls fall on multiples of the interval, so that one wake-up serves all boxes of a type. */
static uint64_t next_poll(const struct box *box, uint64_t now)
{
	uint64_t interval = poll_interval(box->type);

	return now - now % interval + interval;
}

/* A deadline that is set already stays, or frequent changes would put it off for ever. */
static void set_deadlines(struct box *box, bool any_runs, bool any_waits, uint64_t now)
{
	uint64_t turn_ends = now + box->domain->uncore->rotation_ns;

	box->poll_at = any_runs ? min_u64(box->poll_at, next_poll(box, now)) : PMUKIT_UNCORE_NEVER;
	box->rotate_at = any_waits ? min_u64(box->rotate_at, turn_ends) : PMUKIT_UNCORE_NEVER;
}

/* With a @newcomer, the groups that wait are passed over: they cannot fit any better now. */
static void schedule(struct box *box, const struct event *newcomer, uint64_t now)
{
	bool any_runs = false, any_waits = false;
	struct plan plan = { 0 };

	for_each_group(leader, box) {
		bool offered =
			leader->added && (!newcomer || leader == newcomer || leader->running);

		leader->turn.running = offered && plan_group(&plan, leader, &leader->obstacle);
		for_each_member(event, leader)
			event->target = leader->turn.running ? FREE_RUNNING : NO_COUNTER;
		any_runs |= leader->turn.running;
		any_waits |= leader->added && !leader->turn.running;
	}
	for (unsigned int i = 0; i < plan.count; i++)
		plan.events[i]->target = plan.requests[i].counter;
	pk_box_commit(box, now);
	set_deadlines(box, any_runs, any_waits, now);
}

static void begin_afresh(struct box *box, uint64_t now)
{
	pk_queue_forget(box->flexible);
	box->turn_began = now;
}

static struct turn **link_to(struct event *leader)
{
	struct box *box = leader->box;

	return pk_queue_link(leader->pinned ? &box->pinned : &box->flexible, &leader->turn);
}

static bool may_add(struct event *leader, struct obstacle *obstacle)
{
	if (leader->leader != leader || leader->added)
		return refuse(obstacle, PMUKIT_ESTATE, leader, NULL);
	if (leader->box->domain->owner == NO_CPU)
		return refuse(obstacle, PMUKIT_EOFFLINE, leader, NULL);
	if (pk_box_is_reserved(leader->box))
		return refuse(obstacle, PMUKIT_ERESERVED, leader, NULL);
	return !leader->pinned || fits_beside_pinned(leader, obstacle);
}

void pk_box_add(struct event *leader, struct obstacle *obstacle)
{
	struct box *box = leader->box;
	uint64_t now = now_ns(box->domain->uncore);

	if (!may_add(leader, obstacle))
		return;
	*link_to(leader) = &leader->turn;
	leader->added = true;
	for_each_member(event, leader)
		event->enabled_ns -= now;
	begin_afresh(box, now);
	schedule(box, leader->pinned ? NULL : leader, now);
}

void pk_box_remove(struct event *leader)
{
	struct box *box = leader->box;
	uint64_t now = now_ns(box->domain->uncore);

	leader->added = false;
	if (box->poll_at != PMUKIT_UNCORE_NEVER) /* or else the box is suspended */
		schedule(box, NULL, now);
	*link_to(leader) = leader->turn.next;
	leader->turn = (struct turn){ 0 };
	leader->obstacle = (struct obstacle){ 0 };
	for_each_member(event, leader)
		event->enabled_ns += now;
	begin_afresh(box, now);
}

void pk_box_resume(struct box *box, uint64_t now)
{
	if (pk_box_is_reserved(box)) {
		for_each_group(leader, box)
			refuse(&leader->obstacle, PMUKIT_ERESERVED, leader, NULL);
		return;
	}
	begin_afresh(box, now);
	schedule(box, NULL, now);
}

void pk_box_suspend(struct box *box, uint64_t now)
{
	for_each_group(leader, box) {
		leader->turn.running = refuse(&leader->obstacle, PMUKIT_EOFFLINE, leader, NULL);
		for_each_member(event, leader)
			event->target = NO_COUNTER;
	}
	pk_box_commit(box, now);
	pk_box_give_back(box);
	set_deadlines(box, false, false, now);
}

static void rotate(struct box *box, uint64_t now)
{
	for (struct turn *turn = box->flexible; turn; turn = turn->next)
		if (turn->running)
			turn->service += now - box->turn_began;
	box->turn_began = now;
	box->rotate_at = PMUKIT_UNCORE_NEVER;
	pk_queue_sort(&box->flexible);
	schedule(box, NULL, now);
}

void pk_box_serve_timer(struct box *box, uint64_t now)
{
	if (now >= box->poll_at) {
		for_each_group(leader, box)
			for_each_member(event, leader)
				if (event->running)
					pk_event_fold(event, now);
		box->poll_at = next_poll(box, now);
	}
	if (now >= box->rotate_at)
		rotate(box, now);
}
