/* SPDX-License-Identifier: MIT */
/* Opens and closes events, and hands the other calls on them to their box's owner. */
#include "state.h"

#define EXCLUDE_FLAGS \
	(PMUKIT_EXCLUDE_USER | PMUKIT_EXCLUDE_KERNEL | PMUKIT_EXCLUDE_GUEST | PMUKIT_EXCLUDE_HOST)

_Static_assert(sizeof(struct event) <= sizeof(struct pmukit_uncore_event),
	       "the public size is fixed");

static int report(struct pmukit_uncore_refusal *why, const struct obstacle *obstacle)
{
	struct pmukit_uncore_refusal refusal = {
		.error = obstacle->error,
		.event = (const struct pmukit_uncore_event *)obstacle->event,
		.rival = (const struct pmukit_uncore_event *)obstacle->rival,
		.counters = obstacle->counters,
		.bits = obstacle->bits,
	};

	if (why)
		pk_copy_out(why, &refusal, sizeof(refusal));
	return -(int)obstacle->error;
}

static uint64_t config_bits(const struct box_type *type)
{
	uint64_t bits = 0;

	for (const struct pmukit_uncore_field *term = type->fields; term->name; term++)
		if (term->word == 0)
			bits |= term->mask;
	return bits;
}

static uint64_t allowed_counters(const struct box *box, uint64_t config)
{
	uint64_t code = config & EVENT_CODE;

	if (config == FIXED_CONFIG && !(box->type->quirks & QUIRK_NO_FIXED_NAME))
		return box->counters & BIT(FIXED);
	for (const struct constraint *row = box->type->constraints; row && row->counters; row++)
		if (code >= row->first_code && code <= row->last_code)
			return row->counters & box->counters;
	return box->counters & GENERAL_COUNTERS;
}

static bool find_free_running(struct event *event)
{
	const struct box *box = event->box;

	for (const struct free_run *run = box->type->free_runs; run && run->count; run++) {
		for (uint32_t i = 0; i < run->count; i++) {
			if (event->config != run->config + EVENT(0, i))
				continue;
			event->free_running_offset = run->offset + i * box->type->counter_stride +
						     box->number * run->box_stride;
			return true;
		}
	}
	return false;
}

static uint32_t check_request(const struct pmukit_uncore_attr *attr, const struct event *leader)
{
	if (attr->flags & ~(uint32_t)(EXCLUDE_FLAGS | (leader ? 0 : PMUKIT_PINNED)))
		return PMUKIT_EINVAL;
	if (leader && (leader->leader != leader || leader->added))
		return PMUKIT_ESTATE;
	if (attr->flags & EXCLUDE_FLAGS)
		return PMUKIT_EFILTER;
	return attr->period ? PMUKIT_EPERIOD : 0;
}

static bool encode(struct event *event, const struct pmukit_uncore_attr *attr,
		   struct obstacle *obstacle)
{
	const struct box_type *type = event->box->type;

	obstacle->bits = attr->config & ~config_bits(type);
	if (obstacle->bits) {
		obstacle->error = PMUKIT_ECONFIG;
		return false;
	}
	event->config = attr->config;
	for (unsigned int i = 0; i < ARRAY_SIZE(type->defaults); i++)
		if (!(attr->config & type->defaults[i].unless))
			event->config |= type->defaults[i].bits;
	event->counters = allowed_counters(event->box, attr->config);
	if (!event->counters && !find_free_running(event)) {
		obstacle->error = PMUKIT_ENOEVENT;
		return false;
	}
	return pk_filter_prepare(event, attr, obstacle);
}

static bool prepare(const struct pmukit_uncore *uncore, struct event *event,
		    const struct pmukit_uncore_attr *their_attr, const struct event *leader,
		    struct obstacle *obstacle)
{
	struct pmukit_uncore_attr attr;

	obstacle->error = (uint32_t)-pk_copy_in(&attr, sizeof(attr), their_attr);
	if (!obstacle->error)
		obstacle->error = check_request(&attr, leader);
	if (!obstacle->error)
		obstacle->error =
			(uint32_t)-pk_uncore_locate(uncore, attr.pmu, attr.cpu, &event->box);
	if (obstacle->error)
		return false;
	if (leader && leader->box != event->box) {
		obstacle->error = PMUKIT_EINVAL;
		obstacle->rival = leader;
		return false;
	}
	event->pinned = attr.flags & PMUKIT_PINNED;
	return encode(event, &attr, obstacle);
}

/* The link that points at @member, or the one at the group's end. */
static struct event **link_to(struct event *leader, const struct event *member)
{
	struct event **link = &leader->next_member;

	while (*link && *link != member)
		link = &(*link)->next_member;
	return link;
}

/* The event is made on the stack, so that a refusal leaves the caller's storage as it was. */
int pmukit_uncore_event_open(struct pmukit_uncore *uncore,
			     struct pmukit_uncore_event *event_storage,
			     const struct pmukit_uncore_attr *attr,
			     struct pmukit_uncore_event *leader_storage,
			     struct pmukit_uncore_refusal *why)
{
	struct event *event = (struct event *)event_storage,
		     *leader = (struct event *)leader_storage;
	struct event draft = { .leader = leader ? leader : event, .counter = NO_COUNTER };
	struct obstacle obstacle = { 0 };

	if (why && pk_check_size(why))
		return -PMUKIT_ESIZE;
	if (leader && (event == leader || *link_to(leader, event))) {
		obstacle.error = PMUKIT_ESTATE;
	} else if (prepare(uncore, &draft, attr, leader, &obstacle) && leader) {
		struct event **end = link_to(leader, NULL);

		*end = &draft;
		*end = pk_group_fits_alone(leader, &obstacle) ? event : NULL;
	}
	if (obstacle.error)
		obstacle.event = event;
	else
		*event = draft;
	return report(why, &obstacle);
}

int pmukit_uncore_event_close(struct pmukit_uncore_event *event_storage)
{
	struct event *event = (struct event *)event_storage, *leader = event->leader;

	if (leader->added || (event == leader && event->next_member))
		return -PMUKIT_ESTATE;
	if (event != leader)
		*link_to(leader, event) = event->next_member;
	event->leader = event;
	event->next_member = NULL;
	return 0;
}

static struct cross_call cross_call_for(struct pmukit_uncore_event *storage,
					enum cross_call_kind kind)
{
	struct event *event = (struct event *)storage;
	const struct domain *domain = event->box->domain;

	return (struct cross_call){
		.kind = kind,
		.cpu = domain->owner,
		.uncore = domain->uncore,
		.event = event,
	};
}

int pmukit_uncore_group_add(struct pmukit_uncore_event *leader, struct pmukit_uncore_refusal *why)
{
	struct cross_call call = cross_call_for(leader, CROSS_CALL_ADD);

	if (why && pk_check_size(why))
		return -PMUKIT_ESIZE;
	pk_run_cross_call(&call);
	return report(why, &call.obstacle);
}

int pmukit_uncore_group_remove(struct pmukit_uncore_event *leader)
{
	struct cross_call call = cross_call_for(leader, CROSS_CALL_REMOVE);

	pk_run_cross_call(&call);
	return -(int)call.obstacle.error;
}

int pmukit_uncore_group_why(struct pmukit_uncore_event *leader, struct pmukit_uncore_refusal *why)
{
	struct cross_call call = cross_call_for(leader, CROSS_CALL_WHY);

	if (why && pk_check_size(why))
		return -PMUKIT_ESIZE;
	pk_run_cross_call(&call);
	report(why, &call.obstacle);
	return 0;
}

int pmukit_uncore_event_read(struct pmukit_uncore_event *event,
			     struct pmukit_uncore_reading *reading)
{
	struct cross_call call = cross_call_for(event, CROSS_CALL_READ);

	if (pk_check_size(reading))
		return -PMUKIT_ESIZE;
	pk_run_cross_call(&call);
	return pk_copy_out(reading, &call.reading, sizeof(call.reading));
}
