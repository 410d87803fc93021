/* SPDX-License-Identifier: MIT */
/*
 * An NMI between every two register accesses of each operation. Wherever it lands, counts and
 * samples must come out as if it had come just before the operation, or just after.
 */
#include "driver/rig.h"

#define PERIOD	   1024
#define HEAD_START 700
#define OVERSHOOT  400
#define FILLERS	   9
#define EVENTS	   (4 + FILLERS)

#define NEVER  (-1)
#define BEFORE (-2)
#define AFTER  (-3)

enum sampler {
	PLAIN,
	WITH_BRANCHES,
	PRECISE,
	BATCHED,
	SAMPLERS
};

enum arrival {
	FOREIGN,  /* the PMU did not send it */
	LATE,	  /* the overflow came before the operation began */
	OVERFLOW, /* the counter overflows at that moment, if it is running then */
	ARRIVALS
};

enum operation {
	ADD,
	REMOVE,
	REMOVE_SAMPLER,
	READ,
	TICK,
	SWITCH,
	PAUSE,
	SET_PERIOD,
	RESERVE,
	IDLE,
	GUEST,
	GUEST_WITH_THE_PMU,
	RELEASE,
	OPERATIONS
};

struct outcome {
	uint64_t counts[EVENTS];
	uint64_t samples;
};

struct trial {
	struct rig *rig;
	struct pmukit_event *events[EVENTS];
	struct pmukit_task *task;
	struct pmukit_event_attr sampler;
	enum arrival arrival;
	int position, accesses;
	struct outcome outcome;
};

#define SAMPLER(trial)	   ((trial)->events[0])
#define COUNTER(trial)	   ((trial)->events[1])
#define NEWCOMER(trial)	   ((trial)->events[2])
#define TASKS_EVENT(trial) ((trial)->events[3])

static bool choose_sampler(struct trial *trial, enum sampler kind)
{
	struct pmukit_event_attr *attr = &trial->sampler;
	bool intel = trial->rig->part->vendor == PMUKIT_MODEL_INTEL;

	*attr = rig_generic(trial->rig, PMUKIT_TAKEN_BRANCHES);
	attr->period = PERIOD;
	attr->flags = PMUKIT_PINNED | (kind == BATCHED && intel ? PMUKIT_BATCH_SAMPLES : 0);
	attr->branches = kind == WITH_BRANCHES ? PMUKIT_BRANCHES_ANY : 0;
	if (kind >= PRECISE && intel) {
		attr->precise = 1;
	} else if (kind >= PRECISE) {
		attr->unit = kind == PRECISE ? PMUKIT_UNIT_IBS_OP : PMUKIT_UNIT_IBS_FETCH;
		attr->config = 0;
	}
	return !rig_refusal(trial->rig, *attr, NULL);
}

static void set_the_scene(struct trial *trial)
{
	struct rig *rig = trial->rig;
	struct pmukit_event_attr filler = rig_generic(rig, PMUKIT_BRANCH_INSTRUCTIONS);
	struct pmukit_event_attr counter = rig_generic(rig, PMUKIT_INSTRUCTIONS);

	counter.flags = PMUKIT_PINNED;
	SAMPLER(trial) = rig_start(rig, trial->sampler);
	COUNTER(trial) = rig_start(rig, counter);
	filler.flags = PMUKIT_PINNED;
	NEWCOMER(trial) = rig_event(rig, filler, NULL);
	TASKS_EVENT(trial) = rig_event(rig, filler, NULL);
	trial->task = rig_allocate(rig, sizeof(*trial->task));
	assert_int_equal(pmukit_group_add(&rig->cpu, trial->task, TASKS_EVENT(trial), NULL), 0);
	filler.flags = 0;
	for (size_t i = EVENTS - FILLERS; i < EVENTS; i++)
		trial->events[i] = rig_start(rig, filler);

	rig->hold_interrupts = true;
	rig_jumps(rig, 1, 1);
	rig_run(rig, PMUKIT_WORK_JUMP, HEAD_START - 1 + (trial->arrival == LATE ? OVERSHOOT : 0));
}

static void arrive(struct trial *trial)
{
	struct rig *rig = trial->rig;

	if (trial->arrival == FOREIGN) {
		rig_nmi(rig);
		rig->nr_unclaimed = 0;
		return;
	}
	if (trial->arrival == OVERFLOW)
		rig_inject(rig, trial->sampler.config, 0, OVERSHOOT);
	rig_deliver(rig);
}

static void before_access(struct rig *rig, const struct rig_access *access)
{
	struct trial *trial = rig->user;

	(void)access;
	if (!rig->in_nmi && trial->accesses++ == trial->position)
		arrive(trial);
}

static int operate(struct trial *trial, enum operation operation)
{
	struct pmukit_cpu *cpu = &trial->rig->cpu;
	int error;

	switch (operation) {
	case ADD:
		return pmukit_group_add(cpu, NULL, NEWCOMER(trial), NULL);
	case REMOVE:
		return pmukit_group_remove(cpu, trial->events[EVENTS - FILLERS]);
	case REMOVE_SAMPLER:
		error = pmukit_group_remove(cpu, SAMPLER(trial));
		return error ? error : pmukit_group_add(cpu, NULL, SAMPLER(trial), NULL);
	case READ:
		rig_read(trial->rig, SAMPLER(trial));
		rig_read(trial->rig, COUNTER(trial));
		return 0;
	case TICK:
		return pmukit_cpu_tick(cpu);
	case SWITCH:
		return pmukit_task_switch(cpu, trial->task);
	case PAUSE:
		error = pmukit_cpu_pause(cpu);
		rig_inject(trial->rig, 0xc0, 0, 5); /* which nothing may count */
		return error ? error : pmukit_cpu_resume(cpu);
	case SET_PERIOD:
		return pmukit_event_set_period(cpu, SAMPLER(trial), 2 * PERIOD);
	case RESERVE:
		return pmukit_cpu_reserve(cpu, trial->sampler.branches ? 2 : 1, NULL);
	case IDLE:
		error = pmukit_cpu_idle(cpu, true);
		return error ? error : pmukit_cpu_idle(cpu, false);
	case GUEST:
		error = pmukit_guest_enter(cpu, NULL);
		return error ? error : pmukit_guest_exit(cpu);
	case GUEST_WITH_THE_PMU:
		error = pmukit_guest_enter(cpu,
					   rig_allocate(trial->rig, sizeof(struct pmukit_guest)));
		return error ? error : pmukit_guest_exit(cpu);
	default:
		return pmukit_cpu_release(cpu);
	}
}

/* Return: the number of accesses that the operation made, or -1 if the part lacks the sampler. */
static int run_trial(const char *part, enum sampler kind, enum operation operation,
		     struct trial *trial)
{
	/* A pinned BRS event would otherwise refuse to let any counter be reserved. */
	uint64_t off = operation == RESERVE ? PMUKIT_FIX_BRS_ALONE : 0;
	struct rig_options options = { .driver.pebs_memory_size = 8192,
				       .driver.workarounds_off = off,
				       .driver.max_sample_rate = PMUKIT_NEVER_THROTTLE };
	struct rig *rig = rig_open(part, &options);
	uint64_t instructions;

	trial->rig = rig;
	rig->no_logs = true;
	if (!choose_sampler(trial, kind)) {
		rig_close(rig);
		return -1;
	}
	set_the_scene(trial);
	if (trial->position == BEFORE)
		arrive(trial);
	rig->user = trial;
	rig->before_access = before_access;
	assert_int_equal(operate(trial, operation), 0);
	rig->before_access = NULL;
	if (trial->position == AFTER)
		arrive(trial);

	instructions = pmukit_model_statistic(rig->model, PMUKIT_MODEL_CYCLES);
	rig->hold_interrupts = false;
	for (int round = 0; round < 3; round++) {
		rig_run(rig, PMUKIT_WORK_JUMP, PERIOD);
		instructions += operation == RELEASE ? 0 : PERIOD;
	}
	for (size_t i = 0; i < EVENTS; i++)
		trial->outcome.counts[i] = rig_read(rig, trial->events[i]).count;
	/* A period that ends as its event is stopped is reported only if the event runs again. */
	trial->outcome.samples = operation == RELEASE ? 0 : rig->nr_samples;
	assert_int_equal(trial->outcome.counts[1], instructions);
	if (rig->nr_unclaimed)
		fail_msg("%s: sampler %d, operation %d, arrival %d: the NMI at access %d was not "
			 "claimed",
			 part, kind, operation, trial->arrival, trial->position);
	rig_close(rig);
	return trial->accesses;
}

static bool same_outcome(const struct trial *one, const struct trial *other)
{
	return one->outcome.samples == other->outcome.samples &&
	       !memcmp(one->outcome.counts, other->outcome.counts, sizeof(one->outcome.counts));
}

static int try_every_position(const char *part, enum sampler kind, enum operation operation,
			      enum arrival arrival)
{
	struct trial before = { .arrival = arrival, .position = BEFORE };
	struct trial after = { .arrival = arrival, .position = AFTER };
	struct trial never = { .arrival = arrival, .position = NEVER };
	int accesses = run_trial(part, kind, operation, &never);

	if (accesses < 0)
		return 0;
	run_trial(part, kind, operation, &before);
	run_trial(part, kind, operation, &after);
	for (int position = 0; position < accesses; position++) {
		struct trial trial = { .arrival = arrival, .position = position };

		run_trial(part, kind, operation, &trial);
		/* A counter that is stopped at that moment does not overflow. */
		if (!same_outcome(&trial, &never) &&
		    (arrival == FOREIGN ||
		     (!same_outcome(&trial, &before) && !same_outcome(&trial, &after))))
			fail_msg("%s: sampler %d, operation %d, arrival %d: an NMI at access %d of "
				 "%d gives count %d and %d samples; before, %d and %d; after, %d "
				 "and %d",
				 part, kind, operation, arrival, position, accesses,
				 (int)trial.outcome.counts[0], (int)trial.outcome.samples,
				 (int)before.outcome.counts[0], (int)before.outcome.samples,
				 (int)after.outcome.counts[0], (int)after.outcome.samples);
	}
	return accesses;
}

static void an_nmi_may_cut_in_anywhere(void **state)
{
	const struct pmukit_model_part *part = *state;
	int positions = 0;

	for (enum sampler kind = PLAIN; kind < SAMPLERS; kind++)
		for (enum operation operation = ADD; operation < OPERATIONS; operation++)
			for (enum arrival arrival = FOREIGN; arrival < ARRIVALS; arrival++)
				positions +=
					try_every_position(part->name, kind, operation, arrival);
	assert_true(positions > 500);
}

int main(void)
{
	return rig_test_each_part("an NMI may cut in anywhere", an_nmi_may_cut_in_anywhere);
}
