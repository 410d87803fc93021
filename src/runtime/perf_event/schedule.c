/* SPDX-License-Identifier: MIT */
/*
 * Puts a thread's instances into its driver, and reads them.
 *
 * The driver's groups hold only the hardware events that are enabled. Whenever that set changes,
 * the group is taken out and built anew, and each member goes on with the rest of its period.
 */
#include "runtime/perf_event/schedule.h"

#include "runtime/perf_event/buffer.h"
#include "runtime/perf_event/kernel_events.h"
#include "vpmu/modelled_cpu.h"

#define RDPMC_FIXED  (1U << 30)
#define COUNTER_MASK ((1UL << COUNTER_WIDTH) - 1)
#define FIRST_VALUE  ((1UL << (COUNTER_WIDTH - 1)) + 1)

struct pmukit_event_attr schedule_attr(const struct shared_event *event,
				       const struct shared_event *leader, bool heads_group)
{
	struct pmukit_event_attr attr = event->encoded;

	if (heads_group)
		attr.flags |= (leader->attr.pinned ? PMUKIT_PINNED : 0U) |
			      (leader->attr.exclusive ? PMUKIT_EXCLUSIVE : 0U);
	return attr;
}

/* At an overflow the model has had only sampled work, yet the group may be read or stopped. */
void schedule_expect_group(struct runtime_thread *state, const struct shared_event *event)
{
	const struct pmukit_model_part *part = pmukit_model_part_named(shm->setup.part);
	struct pmukit_event_attr counting[MAX_HARDWARE_MEMBERS];
	size_t count = 0;
	bool samples = false;

	for_each_member(member, leader_of(event)) {
		const struct pmukit_event_attr *attr = &member->encoded;

		if (member->in_kernel)
			continue;
		if (member->attr.sample_period)
			samples = true;
		else if (count < ARRAY_SIZE(counting) &&
			 !pmukit_simulator_needed(part, attr->config, attr->config1))
			counting[count++] = *attr;
	}
	if (!samples)
		return;
	store_unlock();
	while (count--) {
		counting[count].period = 1;
		feeder_expect(&counting[count]);
	}
	store_lock(state);
}

static uint32_t rdpmc_index(int32_t counter)
{
	if (counter == PMUKIT_COUNTER_NONE || counter >= PMUKIT_COUNTER_METRIC(0))
		return 0;
	if (counter < PMUKIT_COUNTER_FIXED(0))
		return (uint32_t)counter + 1;
	return (RDPMC_FIXED | (uint32_t)(counter - PMUKIT_COUNTER_FIXED(0))) + 1;
}

/*
 * The driver arms a counting event afresh whenever it gets a counter, but Linux lets it go on from
 * where it was. PAPI depends on that: it keeps 48 bits of the offset, and subtracts raw values.
 */
static void take_register(struct modelled_cpu *cpu, struct instance *instance)
{
	if (event_at(instance->event)->attr.sample_period)
		pmukit_model_read_pmc(modelled_cpu_model(cpu), instance->index - 1, &instance->raw);
	else
		instance->raw = (FIRST_VALUE + instance->now.count) & COUNTER_MASK;
}

void schedule_show_register(struct runtime_thread *state, uint32_t index, uint64_t *value)
{
	store_lock(state);
	for_each_in_task(instance, task_at(state->perf.task))
		if (instance->index && instance->index - 1 == index)
			*value = instance->raw;
	store_unlock();
}

/* Return: whether it has a counter. */
static bool take_reading(struct modelled_cpu *cpu, struct instance *instance)
{
	const struct shared_event *event = event_at(instance->event);
	struct pmukit_reading reading = { .size = sizeof(reading) };

	instance->index = 0;
	if (instance->idle)
		instance->now.enabled = instance->before.enabled - instance->idle_since +
					pmukit_model_time(modelled_cpu_model(cpu));
	if (!event || !instance->head || instance->frozen ||
	    pmukit_event_read(&cpu->driver, &instance->counter, &reading))
		return false;
	instance->now = (struct event_reading){
		.count = instance->before.count + reading.count,
		.enabled = instance->before.enabled + reading.enabled_ns,
		.running = instance->before.running + reading.running_ns,
	};
	if (event->attr.freq)
		instance->period = reading.period;
	if (event->buffer.start)
		instance->index = rdpmc_index(reading.counter);
	if (instance->index)
		take_register(cpu, instance);
	return reading.counter != PMUKIT_COUNTER_NONE;
}

void schedule_publish(struct runtime_thread *state, struct instance *instance)
{
	bool runs = take_reading(cpu_of(state), instance);
	struct shared_event *event = event_at(instance->event), *leader;

	if (!event || instance->inherited)
		return;
	buffer_update_page(event);

	/* Software members stop while the rest of their group is rotated out. */
	leader = leader_of(event);
	if (leader->mixed && !leader->attr.inherit && instance->head == instance_slot(instance) &&
	    leader->waits == runs) {
		leader->waits = !runs;
		kernel_follow_group(leader);
	}
}

/*
 * Counts must repeat wherever the kernel runs a thread. So it is taken to be on the CPU of its
 * oldest event that it may use, or else on the first that it may.
 */
static int home_of(const struct shared_task *task)
{
	uint64_t allowed[MAX_CPUS / 64] = { 0 };

	sys(SYS_sched_getaffinity, task->tid, sizeof(allowed), allowed);
	for_each_in_task(instance, task) {
		int cpu = instance->event ? event_at(instance->event)->cpu : -1;

		if (cpu >= 0 && cpu < MAX_CPUS && (allowed[cpu / 64] >> cpu % 64 & 1))
			return cpu;
	}
	for (size_t i = 0; i < ARRAY_SIZE(allowed); i++)
		if (allowed[i])
			return (int)i * 64 + __builtin_ctzl(allowed[i]);
	return 0;
}

static void choose_cpu(struct shared_task *task)
{
	for_each_in_task(instance, task)
		if (instance->event && cares_for_cpu(event_at(instance->event))) {
			task->cpu = home_of(task);
			return;
		}
}

static void choose_group(struct shared_task *task, struct instance *first)
{
	struct shared_event *leader = event_at(first->event);
	uint32_t head = 0;

	for_each_member(member, leader) {
		struct instance *instance = member == leader ? first : instance_in(task, member);

		if (!instance || !instance->enabled || member->in_kernel)
			continue;
		instance->wants_idle = leader->cpu >= 0 && leader->cpu != task->cpu;
		if (instance->wants_idle)
			continue;
		head = head ? head : instance_slot(instance);
		instance->wanted_head = head;
	}
}

static void choose_groups(struct modelled_cpu *cpu, struct shared_task *task)
{
	for_each_in_task(instance, task) {
		if (instance->idle)
			take_reading(cpu, instance);
		instance->wanted_head = 0;
		instance->idle = instance->wants_idle = instance->rebuilding = false;
	}
	for_each_in_task(instance, task) {
		const struct shared_event *event = event_at(instance->event);

		if (event && leader_of(event) == event && instance->enabled && !instance->failed)
			choose_group(task, instance);
	}
	for_each_in_task(instance, task) {
		if (instance->head == instance->wanted_head && !instance->frozen &&
		    !instance->restarts)
			continue;
		if (instance->head)
			instance_at(instance->head)->rebuilding = true;
		if (instance->wanted_head)
			instance_at(instance->wanted_head)->rebuilding = true;
	}
}

static void take_out(struct modelled_cpu *cpu, struct instance *instance)
{
	if (instance->head == instance_slot(instance))
		pmukit_group_remove(&cpu->driver, &instance->counter);
	take_reading(cpu, instance);
	instance->head = 0;
	instance->frozen = false;
}

static void put_in(struct modelled_cpu *cpu, struct instance *instance)
{
	const struct shared_event *event = event_at(instance->event);
	struct instance *head = instance_at(instance->wanted_head);
	struct pmukit_event *leader = head == instance ? NULL : &head->counter;
	struct pmukit_event_attr attr = schedule_attr(event, leader_of(event), !leader);
	uint64_t left = instance->next_overflow - instance->now.count;

	if (leader && !head->head)
		return;
	instance->before = instance->now;
	attr.period = left;
	instance->shortened =
		!attr.frequency && !instance->new_period && left && left < instance->period &&
		!pmukit_event_open(&cpu->driver, &instance->counter, &attr, leader, NULL);
	instance->new_period = false;
	if (!instance->shortened) {
		attr.period = instance->period;
		instance->next_overflow = instance->now.count + instance->period;
		if (pmukit_event_open(&cpu->driver, &instance->counter, &attr, leader, NULL))
			return;
	}
	instance->head = instance->wanted_head;
}

static void start_idling(struct modelled_cpu *cpu, struct instance *instance)
{
	instance->idle = true;
	instance->before = instance->now;
	instance->idle_since = pmukit_model_time(modelled_cpu_model(cpu));
}

static void add_group(struct modelled_cpu *cpu, struct shared_task *task, struct instance *head)
{
	uint32_t slot = head->head;
	struct instance *first;

	if (!pmukit_group_add(&cpu->driver, NULL, &head->counter, NULL))
		return;
	first = instance_in(task, leader_of(event_at(head->event)));
	if (first)
		first->failed = true;
	for_each_in_task(instance, task)
		if (instance->head == slot)
			instance->head = 0;
}

static void rebuild(struct modelled_cpu *cpu, struct shared_task *task)
{
	bool exposed = false;

	choose_cpu(task);
	choose_groups(cpu, task);
	for_each_in_task(instance, task)
		if (instance->head && instance_at(instance->head)->rebuilding)
			take_out(cpu, instance);
	store_free_retired(task);
	for_each_in_task(instance, task) {
		if (instance->wanted_head && !instance->head)
			put_in(cpu, instance);
		if (instance->wants_idle)
			start_idling(cpu, instance);
		instance->restarts = false;
		exposed |= event_at(instance->event)->exposed;
	}
	for_each_in_task(instance, task)
		if (instance->rebuilding && instance->head == instance_slot(instance))
			add_group(cpu, task, instance);
	task->exposed = exposed;
}

void schedule_update(struct runtime_thread *state)
{
	struct shared_task *task;

	store_lock(state);
	state->perf.in_store = true;
	task = task_at(state->perf.task);
	if (task && (atomic_exchange(&task->requests, 0) & TASK_CHANGED)) {
		rebuild(cpu_of(state), task);
		cpu_of(state)->keeps_ticking = task->exposed;
	}
	if (task) {
		for_each_in_task(instance, task)
			schedule_publish(state, instance);
		task->nr_answers++;
	}
	state->perf.in_store = false;
	store_unlock();
}
