/* SPDX-License-Identifier: MIT */
/* Opens, closes and reads events. */
#include "branch.h"
#include "generic.h"

#define KNOWN_FLAGS	    (2 * PMUKIT_NO_AUTO_RELOAD - 1)
#define KNOWN_SAMPLE_FIELDS (2 * PMUKIT_SAMPLE_TSC - 1)
#define LEADER_FLAGS	    (PMUKIT_PINNED | PMUKIT_EXCLUSIVE)
#define MAX_PRECISE	    3

static bool generic_has_meaning(uint32_t generic)
{
	uint32_t cache = cache_of(generic), operation = cache_operation_of(generic);

	if (!is_cache_event(generic))
		return generic <= PMUKIT_REF_CYCLES ||
		       (generic >= PMUKIT_MEM_LOADS && generic <= PMUKIT_SLOTS) ||
		       (generic >= PMUKIT_TOPDOWN_RETIRING &&
			generic <= PMUKIT_TOPDOWN_MEMORY_BOUND);
	if (cache > PMUKIT_CACHE_NODE || operation > PMUKIT_CACHE_PREFETCH ||
	    cache_miss_of(generic) > 1)
		return false;
	if (cache == PMUKIT_CACHE_ITLB || cache == PMUKIT_CACHE_BRANCH)
		return operation == PMUKIT_CACHE_LOAD;
	return cache != PMUKIT_CACHE_L1I || operation != PMUKIT_CACHE_STORE;
}

int pmukit_event_encode(const struct pmukit_cpu *cpu_storage, uint32_t generic,
			struct pmukit_event_attr *attr)
{
	const struct cpu *cpu = (const struct cpu *)cpu_storage;
	struct pmukit_event_attr encoded = { 0 };
	int error;

	if (pk_check_size(attr) || attr->size < offsetof(struct pmukit_event_attr, period))
		return -PMUKIT_ESIZE;
	if (!generic_has_meaning(generic))
		return -PMUKIT_EINVAL;
	error = cpu->vendor->encode(cpu, generic, &encoded);
	if (error)
		return error;
	attr->unit = encoded.unit;
	attr->config = encoded.config;
	attr->config1 = encoded.config1;
	return 0;
}

static uint32_t branch_filter(const struct pmukit_event_attr *attr)
{
	if (!attr->branches || (attr->branches & BRANCH_LEVELS))
		return attr->branches;
	return attr->branches | (attr->flags & PMUKIT_EXCLUDE_USER ? 0 : PMUKIT_BRANCHES_USER) |
	       (attr->flags & PMUKIT_EXCLUDE_KERNEL ? 0 : PMUKIT_BRANCHES_KERNEL);
}

static int prepare(const struct cpu *cpu, struct event *event, const struct pmukit_event_attr *attr)
{
	int error;

	if ((attr->flags & ~(uint32_t)KNOWN_FLAGS) || attr->precise > MAX_PRECISE ||
	    (attr->sample & ~(uint32_t)KNOWN_SAMPLE_FIELDS) || attr->unit > PMUKIT_UNIT_IBS_OP ||
	    (event->leader != event && (attr->flags & LEADER_FLAGS)))
		return -PMUKIT_EINVAL;
	if (attr->period > INT64_MAX || attr->frequency > cpu->config.max_sample_rate)
		return -PMUKIT_EPERIOD;

	event->cpu_type = cpu->type;
	event->flags = attr->flags;
	event->sample_fields = attr->sample;
	event->branches = branch_filter(attr);
	event->min_period = 1;
	event->period_step = 1;
	event->counter = NO_COUNTER;
	event->frequency = attr->frequency;
	event->period = attr->period ? attr->period : attr->frequency != 0;
	error = cpu->vendor->prepare(cpu, event, attr);
	if (error)
		return error;

	if (event->frequency)
		event->period = max_u64(event->period, event->min_period);
	if (event->period ? event->period < event->min_period : event->branches != 0)
		return -PMUKIT_EPERIOD;
	if (event->period && (!cpu->host.sample || is_polled(cpu)))
		return -PMUKIT_EINVAL;
	start_whole_period(event);
	return 0;
}

/* The link that points at @member, or the one at the group's end. */
static struct event **link_to_member(struct event *leader, const struct event *member)
{
	struct event **link = &leader->next_member;

	while (*link && *link != member)
		link = &(*link)->next_member;
	return link;
}

static bool may_join(struct event *leader, const struct event *event)
{
	return leader != event && leader->leader == leader && !leader->group.context &&
	       !*link_to_member(leader, event);
}

/* Tries the event out in the group, which it leaves as it found it. */
static void try_draft(const struct cpu *cpu, struct event *draft,
		      const struct pmukit_event_attr *attr, struct obstacle *obstacle)
{
	struct event **link;
	struct plan plan;
	int error = prepare(cpu, draft, attr);

	if (error) {
		obstacle->error = (uint32_t)-error;
		return;
	}
	link = link_to_member(draft->leader, NULL);
	if (draft->leader != draft)
		*link = draft;
	pk_plan_begin_ideal(&plan, cpu);
	pk_plan_add(&plan, draft->leader, obstacle);
	*link = NULL;
}

int pmukit_event_open(const struct pmukit_cpu *cpu, struct pmukit_event *event_storage,
		      const struct pmukit_event_attr *their_attr,
		      struct pmukit_event *leader_storage, struct pmukit_refusal *why)
{
	struct event *event = (struct event *)event_storage,
		     *leader = (struct event *)leader_storage;
	struct event draft = { .leader = leader ? leader : &draft };
	struct obstacle obstacle = { .event = event };
	struct pmukit_event_attr attr;

	if (why && pk_check_size(why))
		return -PMUKIT_ESIZE;
	if (pk_copy_in(&attr, sizeof(attr), their_attr))
		obstacle.error = PMUKIT_ESIZE;
	else if (leader && !may_join(leader, event))
		obstacle.error = PMUKIT_ESTATE;
	else
		try_draft((const struct cpu *)cpu, &draft, &attr, &obstacle);

	if (obstacle.event == &draft)
		obstacle.event = event;
	if (!obstacle.error) {
		*event = draft;
		event->leader = leader ? leader : event;
		if (leader)
			*link_to_member(leader, NULL) = event;
	}
	return pk_report(why, &obstacle);
}

int pmukit_event_close(struct pmukit_event *event_storage)
{
	struct event *event = (struct event *)event_storage, *leader = event->leader;

	if (!leader || leader->group.context)
		return -PMUKIT_ESTATE;
	for_each_member(member, event->next_member)
		if (event == leader || event == member->auxiliary)
			return -PMUKIT_ESTATE;
	if (event != leader)
		*link_to_member(leader, event) = event->next_member;
	event->leader = NULL;
	return 0;
}

static bool is_elsewhere(const struct cpu *cpu, const struct event *event)
{
	const struct context *context = event->leader->group.context;

	return context && context->cpu && context->cpu != cpu;
}

int pmukit_event_read(struct pmukit_cpu *cpu_storage, struct pmukit_event *event_storage,
		      struct pmukit_reading *their_reading)
{
	struct cpu *cpu = (struct cpu *)cpu_storage;
	struct event *event = (struct event *)event_storage;
	const struct context *context;
	struct pmukit_reading reading;
	bool entered;

	if (pk_check_size(their_reading))
		return -PMUKIT_ESIZE;
	if (!event->leader || is_elsewhere(cpu, event))
		return -PMUKIT_ESTATE;
	entered = pk_enter(cpu);
	if (event->running)
		cpu->vendor->update(cpu, event);
	context = event->leader->group.context;
	reading = (struct pmukit_reading){
		.counter = event->running ? event->counter : PMUKIT_COUNTER_NONE,
		.count = event->count,
		.enabled_ns = event->enabled_ns + (context ? context->clock : 0),
		.running_ns = context ? running_time(event) : event->running_ns,
		.counters = event->counters,
		.period = event->period,
		.samples = event->samples,
		.lost_samples = event->lost_samples,
	};
	if (entered)
		pk_leave(cpu);
	return pk_copy_out(their_reading, &reading, sizeof(reading));
}

static void restart_period(struct cpu *cpu, struct event *event, uint64_t period)
{
	if (event->running) {
		pk_halt(cpu);
		pk_flush(cpu);
		cpu->vendor->stop(cpu, event);
	}
	event->throttled = false;
	event->window_samples = 0;
	event->period = period;
	start_whole_period(event);
	if (event->running)
		cpu->vendor->start(cpu, event);
}

/* The overshoot still comes off the period that has just begun. */
static void resize_period(struct cpu *cpu, struct event *event, uint64_t period)
{
	uint64_t used = event->this_period - min_u64((uint64_t)event->left, event->this_period);

	event->left = (int64_t)(used < period ? period - used : period);
	event->period = period;
	event->this_period = period;
	/* The hardware may have reloaded it already, with the old period. */
	if (event->traits & TRAIT_PEBS)
		cpu->stale |= BIT(event->counter);
}

static bool takes_period(const struct cpu *cpu, const struct event *event, uint64_t period)
{
	if ((event->traits & TRAIT_BRS) && period <= cpu->info.branch_depth)
		return false;
	return event->period && period >= event->min_period && period <= INT64_MAX;
}

int pmukit_event_set_period(struct pmukit_cpu *cpu_storage, struct pmukit_event *event_storage,
			    uint64_t value)
{
	struct cpu *cpu = (struct cpu *)cpu_storage;
	struct event *event = (struct event *)event_storage;
	bool own_callback = cpu->sampling == event;
	uint64_t period = event->frequency ? event->period : round_period(event, value);

	if (!event->leader || is_elsewhere(cpu, event))
		return -PMUKIT_ESTATE;
	if (!value || !takes_period(cpu, event, period) ||
	    (event->frequency && value > cpu->config.max_sample_rate))
		return -PMUKIT_EPERIOD;
	if (!own_callback && !pk_enter(cpu))
		return -PMUKIT_ESTATE;
	if (event->frequency)
		event->frequency = value;
	if (own_callback) {
		resize_period(cpu, event, period);
	} else {
		restart_period(cpu, event, period);
		pk_leave(cpu);
	}
	return 0;
}
