/* SPDX-License-Identifier: MIT */
/*
 * Drives every part through random calls, and checks each count against the model's totals.
 *
 * Reading an event changes the driver's state, and could hide a fault. So half the runs read all
 * events after every call, and retire random work; the others hardly read, and retire the same
 * work in every nanosecond, so that a count must be its running time times a known rate.
 */
#include "driver/rig.h"

#include <inttypes.h>
#include <stdlib.h>

#define KINDS PMUKIT_WORK_KINDS

#define SEEDS	       64 /* the environment's PMUKIT_SEEDS overrides it */
#define CALLS	       200
#define GROUPS	       10
#define MAX_EVENTS     (3 * GROUPS)
#define TASKS	       2
#define COST_PER_NS    12
#define OFFCORE_VALUES 3

struct tracked {
	struct pmukit_event_attr attr;
	struct pmukit_event *event;
	struct group *group;
	struct pmukit_reading last;
	uint64_t total; /* of the work retired while it had a counter */
	uint64_t shortest_period;
	bool period_restarted;
};

struct group {
	struct pmukit_event *leader;
	struct pmukit_task *task;
	uint64_t enabled_ns;
	bool added;
};

struct thread {
	struct rig *rig;
	struct group groups[GROUPS];
	struct tracked events[MAX_EVENTS];
	size_t nr_events;
	struct pmukit_task *tasks[TASKS + 1]; /* the last is NULL */
	struct pmukit_task *current;
	struct pmukit_guest *guest;
	bool paused;
	bool has_brs;
};

static struct {
	struct thread threads[2];
	size_t nr_threads;
	uint64_t seed, first_seed;
	uint64_t rate[KINDS];
	bool observed, late, throttled;
	int call;
	uint64_t refusals, rotated, samples, counted;
} run;

#define expect(condition, thread, tracked)                   \
	do {                                                 \
		if (!(condition))                            \
			report(#condition, thread, tracked); \
	} while (0)

static void report(const char *condition, const struct thread *thread,
		   const struct tracked *tracked)
{
	fail_msg("%s, seed %" PRIu64 ", call %d: event %td (%#" PRIx64 ", period %" PRIu64
		 ", precise %u, flags %#x, branches %#x) has count %" PRIu64 " of %" PRIu64
		 " and %" PRIu64 " samples, against %s",
		 thread->rig->part->name, run.first_seed, run.call, tracked - thread->events,
		 tracked->attr.config, tracked->attr.period, tracked->attr.precise,
		 tracked->attr.flags, tracked->attr.branches, tracked->last.count, tracked->total,
		 tracked->last.samples, condition);
}

static uint32_t below(uint64_t limit)
{
	return draw(&run.seed, limit);
}

static bool one_in(uint64_t chances)
{
	return !below(chances);
}

static bool is_intel(const struct thread *thread)
{
	return thread->rig->part->vendor == PMUKIT_MODEL_INTEL;
}

static uint64_t offcore_event(struct thread *thread)
{
	return rig_generic(thread->rig,
			   PMUKIT_CACHE_EVENT(PMUKIT_CACHE_LAST_LEVEL, PMUKIT_CACHE_LOAD, 0))
		.config;
}

static struct pmukit_event_attr random_attr(struct thread *thread)
{
	static const uint16_t intel[] = { 0x003c, 0x00c0, 0x01c0, 0x0300, 0x0400, 0x00c4,
					  0x20c4, 0x81d0, 0x82d0, 0x3fc7, 0x0148, 0x08a3 };
	static const uint16_t amd[] = { 0x76, 0xc0, 0xc2, 0xc4, 0xc8, 0x0f03, 0x0129, 0x2e, 0x8f };
	struct pmukit_event_attr attr = { .size = sizeof(attr) };

	attr.config =
		is_intel(thread) ? intel[below(ARRAY_SIZE(intel))] : amd[below(ARRAY_SIZE(amd))];
	if (is_intel(thread) && one_in(8)) {
		attr.config = offcore_event(thread);
		attr.config1 = 0x10001 + below(OFFCORE_VALUES);
	}
	if (run.observed && one_in(4))
		attr.flags |= one_in(2) ? PMUKIT_EXCLUDE_KERNEL : PMUKIT_EXCLUDE_USER;
	if (one_in(2))
		return attr;

	if (one_in(8))
		attr.frequency = 100000 + below(400000);
	else
		attr.period = one_in(6) ? BIT(30 + below(20)) + below(1000) : 2000 + below(20000);
	if (one_in(4))
		attr.branches = one_in(4) ? PMUKIT_BRANCHES_ANY_CALL : PMUKIT_BRANCHES_ANY;
	if (is_intel(thread) && one_in(3)) {
		attr.precise = 1 + below(3);
		attr.flags |= (one_in(2) ? PMUKIT_BATCH_SAMPLES : 0) |
			      (one_in(4) ? PMUKIT_NO_AUTO_RELOAD : 0);
		attr.sample = one_in(2) ? PMUKIT_SAMPLE_REGISTERS : 0;
	} else if (!is_intel(thread) && one_in(5)) {
		attr = ATTR(.size = sizeof(attr), .unit = 1 + below(2),
			    .period = 16 * (200 + below(999)));
	}
	return attr;
}

static void open_group(struct thread *thread, struct group *group)
{
	for (uint32_t members = 1 + below(3), tries = 0; members && (tries < 20 || !group->leader);
	     tries++) {
		struct tracked *tracked = &thread->events[thread->nr_events];

		*tracked = (struct tracked){ .attr = random_attr(thread), .group = group };
		if (!group->leader)
			tracked->attr.flags |= one_in(5)    ? PMUKIT_PINNED
					       : one_in(12) ? PMUKIT_EXCLUSIVE
							    : 0;
		tracked->event = rig_allocate(thread->rig, sizeof(*tracked->event));
		tracked->shortest_period = tracked->attr.period;
		if (pmukit_event_open(&thread->rig->cpu, tracked->event, &tracked->attr,
				      group->leader, NULL))
			continue;
		if (!group->leader)
			group->leader = tracked->event;
		if (tracked->attr.branches && thread->rig->part->facilities & PMUKIT_MODEL_HAS_BRS)
			thread->has_brs = true;
		thread->nr_events++;
		members--;
	}
}

static uint64_t total_of(const struct thread *thread, const struct tracked *tracked,
			 const uint64_t *work)
{
	if (tracked->attr.unit == PMUKIT_UNIT_IBS_FETCH)
		return work[PMUKIT_WORK_INSTRUCTIONS];
	if (tracked->attr.unit == PMUKIT_UNIT_IBS_OP)
		return work[PMUKIT_WORK_COST] / PMUKIT_COST_PER_CYCLE;
	/* Each offcore value occurs at a rate of its own. */
	if (tracked->attr.config1)
		return work[PMUKIT_WORK_COST] / COST_PER_NS * (tracked->attr.config1 & 0xf) +
		       pmukit_model_total(thread->rig->part, tracked->attr.config,
					  tracked->attr.config1, work, KINDS);
	return pmukit_model_total(thread->rig->part, tracked->attr.config, 0, work, KINDS);
}

/* The occurrence that writes a PEBS record may go uncounted. IBS stops while it holds a sample. */
static uint64_t most_uncounted(struct thread *thread, const struct tracked *tracked)
{
	if (tracked->attr.unit)
		return run.late ? tracked->total : 16 * CALLS;
	if (!tracked->attr.precise)
		return 0;
	return tracked->last.samples + tracked->last.lost_samples +
	       rig_info(thread->rig).pebs_records_dropped;
}

static void check_samples(struct thread *thread, const struct tracked *tracked)
{
	const struct pmukit_reading *reading = &tracked->last;
	/* IBS takes a period with fewer than 16 to go as complete. */
	uint64_t early = tracked->attr.unit ? 15 : 0;

	expect(reading->samples <= (tracked->total + early) / tracked->shortest_period, thread,
	       tracked);
	if (!run.late && !run.throttled && !tracked->period_restarted && !thread->has_brs)
		expect(reading->samples + reading->lost_samples + 1 >=
			       reading->count / tracked->attr.period,
		       thread, tracked);
}

static void check(struct thread *thread, struct tracked *tracked)
{
	const struct pmukit_reading *reading = &tracked->last;

	tracked->last = rig_read(thread->rig, tracked->event);
	if (!run.observed)
		tracked->total = reading->running_ns * total_of(thread, tracked, run.rate);
	expect(reading->enabled_ns == tracked->group->enabled_ns, thread, tracked);
	expect(reading->running_ns <= reading->enabled_ns, thread, tracked);
	expect(reading->count <= tracked->total, thread, tracked);
	expect(reading->count + most_uncounted(thread, tracked) >= tracked->total, thread, tracked);
	if (tracked->attr.period)
		check_samples(thread, tracked);
}

static void check_all(struct thread *thread)
{
	for (size_t i = 0; i < thread->nr_events; i++)
		check(thread, &thread->events[i]);
}

static void draw_rate(uint64_t *work)
{
	work[PMUKIT_WORK_COST] = COST_PER_NS;
	for (size_t kind = PMUKIT_WORK_INSTRUCTIONS; kind < KINDS; kind++)
		work[kind] = kind < PMUKIT_WORK_FP_FIRST ? below(3) : one_in(16);
}

static void let_time_pass(struct thread *thread, uint64_t nanoseconds)
{
	for (struct group *group = thread->groups; group < thread->groups + GROUPS; group++)
		if (group->added && (!group->task || group->task == thread->current))
			group->enabled_ns += nanoseconds;
}

static void retire(struct thread *thread)
{
	uint64_t nanoseconds = one_in(4) ? below(20) : below(6000), work[KINDS];
	bool in_kernel = one_in(4);

	if (run.observed)
		draw_rate(run.rate);
	for (size_t kind = 0; kind < KINDS; kind++)
		work[kind] = run.rate[kind] * nanoseconds;
	pmukit_model_set_mode(thread->rig->model, in_kernel ? PMUKIT_MODEL_IN_KERNEL : 0);
	rig_retire(thread->rig, work);
	for (uint64_t value = 1; is_intel(thread) && value <= OFFCORE_VALUES; value++)
		rig_inject(thread->rig, offcore_event(thread), 0x10000 + value,
			   value * nanoseconds);

	let_time_pass(thread, nanoseconds);
	for (struct tracked *tracked = thread->events; tracked < thread->events + thread->nr_events;
	     tracked++)
		if (run.observed && tracked->last.counter != PMUKIT_COUNTER_NONE &&
		    !thread->paused &&
		    !(tracked->attr.flags &
		      (in_kernel ? PMUKIT_EXCLUDE_KERNEL : PMUKIT_EXCLUDE_USER)))
			tracked->total += total_of(thread, tracked, work);
}

static int add(struct thread *thread, struct group *group)
{
	struct pmukit_task *task = thread->tasks[below(TASKS + 1)];
	int error = pmukit_group_add(&thread->rig->cpu, task, group->leader, NULL);

	if (!error) {
		assert_false(group->added);
		group->added = true;
		group->task = task;
	}
	return error;
}

static int take_away(struct thread *thread, struct group *group)
{
	int error = pmukit_group_remove(&thread->rig->cpu, group->leader);

	assert_int_equal(error, group->added ? 0 : -PMUKIT_ESTATE);
	group->added = false;
	return error;
}

static int set_period(struct thread *thread, struct tracked *tracked)
{
	uint64_t period = one_in(4) ? 0 : 16 * (200 + below(999));
	int error = pmukit_event_set_period(&thread->rig->cpu, tracked->event, period);

	if (!error) {
		tracked->period_restarted = true;
		if (period < tracked->shortest_period)
			tracked->shortest_period = period;
	}
	return error;
}

/* The guest's own counter must count the guest's work, and no event of the host may. */
static int run_guest(struct thread *thread)
{
	uint32_t select = is_intel(thread) ? 0x186 : 0xc0010200,
		 counter = is_intel(thread) ? 0xc1 : 0xc0010201;
	struct rig *rig = thread->rig;
	uint64_t before;
	int error;

	/* An NMI in flight would be the guest's, and the guest knows nothing of the sibling. */
	if (pmukit_model_pending_interrupt(rig->model) || run.nr_threads > 1)
		return 0;
	error = pmukit_guest_enter(&rig->cpu, thread->guest);
	if (error)
		return error;
	rig_deliver(rig);
	rig_set_msr(rig, select, 0x4300c0);
	if (is_intel(thread) || rig->part->facilities & PMUKIT_MODEL_HAS_PERFMON_V2)
		rig_set_msr(rig, is_intel(thread) ? 0x38f : 0xc0000301, 1);
	before = rig_msr(rig, counter);
	assert_int_equal(before % 3000, 0);
	rig_run(rig, PMUKIT_WORK_JUMP, 3000);
	assert_int_equal(rig_msr(rig, counter), before + 3000);
	let_time_pass(thread, 1000);
	return pmukit_guest_exit(&rig->cpu);
}

static int random_call(struct thread *thread)
{
	struct pmukit_cpu *cpu = &thread->rig->cpu;
	struct group *group = &thread->groups[below(GROUPS)];
	struct tracked *tracked = &thread->events[below(thread->nr_events)];
	uint32_t choice = below(32);

	if (choice < 9)
		return add(thread, group);
	if (choice < 13)
		return take_away(thread, group);
	if (choice < 19)
		return pmukit_cpu_tick(cpu);
	if (choice < 23) {
		thread->current = thread->tasks[below(TASKS + 1)];
		return pmukit_task_switch(cpu, thread->current);
	}
	if (choice < 24)
		return set_period(thread, tracked);
	if (choice < 25)
		return pmukit_cpu_reserve(cpu, one_in(2) ? 0 : BIT(below(4)), NULL);
	if (choice < 26)
		return pmukit_cpu_idle(cpu, true) | pmukit_cpu_idle(cpu, false);
	if (choice < 27)
		return run_guest(thread);
	if (run.observed && (choice < 28 || thread->paused)) {
		thread->paused = !thread->paused;
		return thread->paused ? pmukit_cpu_pause(cpu) : pmukit_cpu_resume(cpu);
	}
	check(thread, tracked);
	return 0;
}

static void call_and_compare(struct thread *thread)
{
	static unsigned char before[PMUKIT_MODEL_MAX_SIZE], after[PMUKIT_MODEL_MAX_SIZE];
	static struct pmukit_reading readings[MAX_EVENTS];
	size_t size;

	check_all(thread);
	for (size_t i = 0; i < thread->nr_events; i++)
		readings[i] = thread->events[i].last;
	size = pmukit_model_save(thread->rig->model, before, sizeof(before));
	if (!random_call(thread))
		return;

	run.refusals++;
	pmukit_model_save(thread->rig->model, after, sizeof(after));
	check_all(thread);
	for (size_t i = 0; i < thread->nr_events; i++)
		expect(!memcmp(&readings[i], &thread->events[i].last, sizeof(readings[i])), thread,
		       &thread->events[i]);
	expect(!memcmp(before, after, size), thread, thread->events);
}

static void set_up(const struct pmukit_model_part *part)
{
	struct rig_options options = { .driver.tick_ns = 20000 };
	struct rig *rigs[2];

	options.model.flags = (one_in(4) ? PMUKIT_MODEL_SMT_OFF : 0) |
			      (one_in(4) ? PMUKIT_MODEL_LEGACY_WRITES : 0);
	options.driver.max_sample_rate = run.throttled ? 150000 : PMUKIT_NEVER_THROTTLE;
	options.driver.flags = one_in(4) ? PMUKIT_CPU_KEEP_RTM : 0;
	run.nr_threads = part->errata & PMUKIT_MODEL_ERRATUM_SMT_CORRUPTION &&
					 !(options.model.flags & PMUKIT_MODEL_SMT_OFF)
				 ? 2
				 : 1;
	if (run.nr_threads == 2)
		rig_open_siblings(rigs, part->name, &options);
	else
		rigs[0] = rig_open(part->name, &options);

	for (size_t i = 0; i < run.nr_threads; i++) {
		struct thread *thread = &run.threads[i];

		*thread = (struct thread){ .rig = rigs[i] };
		thread->rig->no_logs = true;
		thread->guest = rig_allocate(thread->rig, sizeof(*thread->guest));
		for (size_t task = 0; task < TASKS; task++)
			thread->tasks[task] = rig_allocate(thread->rig, sizeof(struct pmukit_task));
		for (size_t group = 0; group < GROUPS; group++)
			open_group(thread, &thread->groups[group]);
	}
	draw_rate(run.rate);
}

static void tear_down(struct thread *thread)
{
	rig_deliver(thread->rig);
	assert_int_equal(pmukit_cpu_release(&thread->rig->cpu), 0);
	check_all(thread);
	for (size_t i = 0; i < thread->nr_events; i++) {
		const struct pmukit_reading *reading = &thread->events[i].last;

		run.rotated += reading->running_ns && reading->running_ns < reading->enabled_ns;
		run.samples += reading->samples;
		run.counted += reading->count != 0;
	}
	expect(!thread->rig->nr_unclaimed, thread, thread->events);
	if (pmukit_model_diagnostic(thread->rig->model))
		print_error("seed %" PRIu64 "\n", run.first_seed);
	rig_close(thread->rig);
}

static void drive(const struct pmukit_model_part *part, uint64_t seed)
{
	run.first_seed = seed;
	run.seed = seed << 32 | part->family << 16 | part->model << 8 | (part->facilities & 0xff);
	run.observed = seed & 1;
	run.late = seed & 2;
	run.throttled = (seed & 12) == 12;
	set_up(part);
	for (run.call = 0; run.call < CALLS; run.call++) {
		struct thread *thread = &run.threads[below(run.nr_threads)];

		thread->rig->hold_interrupts = run.late && one_in(2);
		if (run.observed) {
			call_and_compare(thread);
			check_all(thread);
		} else {
			random_call(thread);
		}
		if (!one_in(4))
			retire(thread);
	}
	for (size_t i = run.nr_threads; i--;)
		tear_down(&run.threads[i]);
}

static void random_calls_lose_and_double_no_count(void **state)
{
	const char *asked = getenv("PMUKIT_SEEDS");
	uint64_t seeds = asked ? strtoull(asked, NULL, 0) : SEEDS;

	run.refusals = run.rotated = run.samples = run.counted = 0;
	for (uint64_t seed = 0; seed < seeds; seed++)
		drive(*state, seed);
	/* The runs did exercise what they are meant to. */
	assert_true(run.refusals > seeds && run.rotated > seeds && run.counted > seeds);
	assert_true(run.samples > 20 * seeds);
}

int main(void)
{
	return rig_test_each_part("random calls lose and double no count",
				  random_calls_lose_and_double_no_count);
}
