/* SPDX-License-Identifier: MIT */
/* Shorthands that the driver's tests share. Register numbers are spelt out, not the driver's. */
#ifndef TESTS_DRIVER_SUPPORT_H
#define TESTS_DRIVER_SUPPORT_H

#include "driver/rig.h"

#define OPTIONS(...) (&(struct rig_options){ __VA_ARGS__ })
#define REFUSAL	     ((struct pmukit_refusal){ .size = sizeof(struct pmukit_refusal) })

#define NEGATIVE(n) (BIT(48) - (n))
#define TICK_CYCLES 12000000 /* 4 ms at the model's 3 GHz */

#define PMC	      0xC1
#define PERFEVTSEL    0x186
#define DEBUGCTL      0x1D9
#define FIXED_CTR     0x309
#define PERF_METRICS  0x329
#define FIXED_CTRL    0x38D
#define GLOBAL_STATUS 0x38E
#define GLOBAL_CTRL   0x38F
#define STATUS_RESET  0x390
#define PEBS_ENABLE   0x3F1
#define PEBS_DATA_CFG 0x3F2
#define A_PMC	      0x4C1
#define DS_AREA	      0x600

#define FIXED(i) BIT(PMUKIT_COUNTER_FIXED(i))

#define SLOTS	     0x0400
#define CYCLES	     0x003C
#define INSTRUCTIONS 0x00C0
#define BRANCHES     0x00C4
#define LOADS	     0x81D0
#define STORES	     0x82D0

#define for_each_part(part, wanted)                               \
	for (const struct pmukit_model_part *(part), *at_ = NULL; \
	     ((part) = at_ = next_part(at_, wanted));)

/* The next part of the vendor @wanted, or with -1 of any. */
static inline const struct pmukit_model_part *next_part(const struct pmukit_model_part *last,
							int wanted)
{
	const struct pmukit_model_part *part;

	for (size_t i = 0; (part = pmukit_model_part_at(i)); i++) {
		if (!last && (wanted < 0 || part->vendor == (uint32_t)wanted))
			break;
		if (part == last)
			last = NULL;
	}
	return part;
}

static inline struct pmukit_event *start_raw(struct rig *rig, uint64_t config)
{
	return rig_start(rig, ATTR(.config = config));
}

static inline void add(struct rig *rig, struct pmukit_task *task, struct pmukit_event *leader)
{
	assert_int_equal(pmukit_group_add(&rig->cpu, task, leader, NULL), 0);
}

static inline void remove_group(struct rig *rig, struct pmukit_event *leader)
{
	assert_int_equal(pmukit_group_remove(&rig->cpu, leader), 0);
}

static inline void switch_to(struct rig *rig, struct pmukit_task *task)
{
	assert_int_equal(pmukit_task_switch(&rig->cpu, task), 0);
}

static inline void tick(struct rig *rig)
{
	assert_int_equal(pmukit_cpu_tick(&rig->cpu), 0);
}

static inline uint64_t count_of(struct rig *rig, struct pmukit_event *event)
{
	return rig_read(rig, event).count;
}

static inline int counter_of(struct rig *rig, struct pmukit_event *event)
{
	return rig_read(rig, event).counter;
}

static inline bool runs(struct rig *rig, struct pmukit_event *event)
{
	return counter_of(rig, event) != PMUKIT_COUNTER_NONE;
}

/* The counters that such an event may use. */
static inline uint64_t mask_of(struct rig *rig, struct pmukit_event_attr attr)
{
	return rig_read(rig, rig_event(rig, attr, NULL)).counters;
}

static inline struct pmukit_refusal why_waiting(const struct pmukit_event *leader)
{
	struct pmukit_refusal why = REFUSAL;

	assert_int_equal(pmukit_group_why(leader, &why), 0);
	return why;
}

static inline void run_instructions(struct rig *rig, uint64_t count)
{
	rig_run(rig, PMUKIT_WORK_INSTRUCTIONS, count);
}

static inline void run_branches(struct rig *rig, uint64_t count)
{
	rig_run(rig, PMUKIT_WORK_COND_TAKEN, count);
}

static inline void run_ticks(struct rig *rig, unsigned int ticks)
{
	while (ticks--) {
		run_branches(rig, TICK_CYCLES);
		tick(rig);
	}
}

/* In hundredths of a percent, rounded. */
static inline uint64_t share_of(struct rig *rig, struct pmukit_event *event)
{
	struct pmukit_reading reading = rig_read(rig, event);

	return (reading.running_ns * 10000 + reading.enabled_ns / 2) / reading.enabled_ns;
}

#endif
