/* SPDX-License-Identifier: MIT */
/* Opens each uncore event in all of its boxes, and sums what they read. */
#include "vpmu/uncore_sums.h"

#include "base/text.h"

/* One of the setup's events in one box. */
struct box_event {
	struct pmukit_uncore_event event;
	uint32_t pmu;
	uint32_t cpu;
	bool leads;
};

bool uncore_sums_find(const struct uncore_sums *sums, const struct uncore_event *event,
		      uint32_t *pmu, struct pmukit_uncore_info *box)
{
	for (box->size = sizeof(*box); !pmukit_uncore_describe(sums->driver, *pmu, box); ++*pmu)
		if ((text_equal(event->pmu, box->type) || text_equal(event->pmu, box->name)) &&
		    (!sums->wanted || sums->wanted(sums->context, event, box)))
			return true;
	return false;
}

static bool owns(const struct uncore_sums *sums, uint32_t pmu, uint32_t cpu)
{
	return pmukit_uncore_owner(sums->driver, pmu, cpu) == (int)cpu;
}

static size_t count_boxes(const struct uncore_sums *sums, const struct uncore_event *event)
{
	struct pmukit_uncore_info box;
	size_t count = 0;

	for (uint32_t pmu = 0; uncore_sums_find(sums, event, &pmu, &box); pmu++)
		for (uint32_t cpu = 0; cpu < sums->nr_cpus; cpu++)
			count += owns(sums, pmu, cpu);
	return count;
}

static struct pmukit_uncore_event *find_leader(struct uncore_sums *sums, uint32_t index,
					       const struct box_event *member)
{
	const struct uncore_event *events = sums->setup->events;

	for (uint32_t i = index; i-- && events[i].group == events[index].group;) {
		for (size_t j = 0; j < sums->opened[i].count; j++) {
			struct box_event *other = &sums->opened[i].list[j];

			if (other->leads && other->pmu == member->pmu && other->cpu == member->cpu)
				return &other->event;
		}
	}
	return NULL;
}

static int open_in_box(struct uncore_sums *sums, uint32_t index, uint32_t pmu, uint32_t cpu,
		       bool twin, struct pmukit_uncore_refusal *why)
{
	const struct uncore_event *event = &sums->setup->events[index];
	struct box_events *opened = &sums->opened[index];
	struct box_event *in_box = &opened->list[opened->count];
	struct pmukit_uncore_event *leader;
	struct pmukit_uncore_attr attr = {
		.size = sizeof(attr),
		.pmu = pmu,
		.cpu = cpu,
		.config = event->config ^ (twin ? event->twin : 0),
		.config1 = event->config1,
		.config2 = event->config2,
	};
	int status;

	*in_box = (struct box_event){ .pmu = pmu, .cpu = cpu };
	leader = find_leader(sums, index, in_box);
	if (twin && !leader)
		leader = &in_box[-1].event;
	in_box->leads = !leader;
	if (event->pinned && !leader)
		attr.flags = PMUKIT_PINNED;
	status = pmukit_uncore_event_open(sums->driver, &in_box->event, &attr, leader, why);
	opened->count += !status;
	return status;
}

struct pmukit_uncore_refusal uncore_sums_open(struct uncore_sums *sums, uint32_t index)
{
	const struct uncore_event *event = &sums->setup->events[index];
	struct box_events *opened = &sums->opened[index];
	struct pmukit_uncore_refusal why = { .size = sizeof(why) };
	size_t copies = event->twin ? 2 : 1, boxes = copies * count_boxes(sums, event);
	struct pmukit_uncore_info box;

	opened->count = 0;
	if (event->truth_only || event->copy != sums->copy)
		return why;
	if (boxes > opened->capacity) {
		opened->list =
			sums->memory.zeroed(sums->memory.owner, boxes * sizeof(*opened->list));
		opened->capacity = boxes;
	}
	why.error = boxes ? 0 : PMUKIT_ENOEVENT;
	for (uint32_t pmu = 0; uncore_sums_find(sums, event, &pmu, &box); pmu++)
		for (uint32_t cpu = 0; cpu < sums->nr_cpus; cpu++)
			for (size_t copy = 0; copy < copies && !why.error && owns(sums, pmu, cpu);
			     copy++)
				why.error =
					(uint32_t)-open_in_box(sums, index, pmu, cpu, copy, &why);
	/* An event that one box refuses must not stay in the groups of the others. */
	while (why.error && opened->count)
		pmukit_uncore_event_close(&opened->list[--opened->count].event);
	return why;
}

int uncore_sums_index(const struct uncore_sums *sums, const struct pmukit_uncore_event *event)
{
	for (int i = 0; i < UNCORE_SETUP_EVENTS; i++)
		for (size_t j = 0; j < sums->opened[i].count; j++)
			if (event == &sums->opened[i].list[j].event)
				return i;
	return -1;
}

/* A pinned group without room, or one in a reserved box, is never enabled, as its reading shows. */
static void add_groups(struct uncore_sums *sums, bool pinned)
{
	for (uint32_t i = 0; i < sums->setup->nr_events; i++) {
		struct box_events *opened = &sums->opened[i];

		if (sums->setup->events[i].pinned != pinned)
			continue;
		for (size_t j = 0; j < opened->count; j++)
			if (opened->list[j].leads)
				pmukit_uncore_group_add(&opened->list[j].event, NULL);
	}
}

void uncore_sums_start(struct uncore_sums *sums)
{
	for (uint32_t i = 0; i < sums->setup->nr_events && !sums->problem; i++) {
		uint32_t error = uncore_sums_open(sums, i).error;

		sums->problem = error ? pmukit_strerror((int)error) : NULL;
	}
	add_groups(sums, true);
	add_groups(sums, false);
}

struct event_reading uncore_sums_read(struct uncore_sums *sums, uint32_t index)
{
	struct box_events *opened = &sums->opened[index];
	struct event_reading sum = { 0 };
	bool lacks_a_box = false;

	for (size_t i = 0; i < opened->count; i++) {
		struct pmukit_uncore_reading reading = { .size = sizeof(reading) };

		pmukit_uncore_event_read(&opened->list[i].event, &reading);
		sums->may_be_short |= reading.flags & PMUKIT_UNCORE_MAY_BE_SHORT;
		lacks_a_box |= !reading.enabled_ns;
		sum.count += reading.count;
		sum.enabled += reading.enabled_ns;
		sum.running += reading.running_ns;
	}
	/* A sum over only some of the boxes would pass for the sum of all. */
	return lacks_a_box ? (struct event_reading){ 0 } : sum;
}

void uncore_sums_reset(struct uncore_sums *sums)
{
	for (size_t i = 0; i < UNCORE_SETUP_EVENTS; i++)
		sums->opened[i].count = 0;
}
