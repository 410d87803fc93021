/* SPDX-License-Identifier: MIT */
/*
 * One thread's CPU: a model, the driver that programs and reads it, and the kernel's part around
 * them, which is the setup's events, the watchdog and the timer that rotates groups.
 */
#ifndef VPMU_MODELLED_CPU_H
#define VPMU_MODELLED_CPU_H

#include "vpmu/cpu_setup.h"

#include <pmukit/board.h>

#define MODELLED_CPU_NO_TIMER UINT64_MAX

/* In modelled time: Linux's interval at HZ=250. */
#define MODELLED_CPU_ROTATION_NS 4000000

/* Unscaled, as the driver reports it. Times are modelled nanoseconds. */
struct event_reading {
	uint64_t count;
	uint64_t enabled;
	uint64_t running;
};

static inline struct event_reading reading_plus(struct event_reading a, struct event_reading b)
{
	return (struct event_reading){ a.count + b.count, a.enabled + b.enabled,
				       a.running + b.running };
}

static inline struct event_reading reading_minus(struct event_reading a, struct event_reading b)
{
	return (struct event_reading){ a.count - b.count, a.enabled - b.enabled,
				       a.running - b.running };
}

typedef void register_observer(void *context, const struct pmukit_access *access);

struct modelled_cpu {
	/* The owner may set these after the start. */
	void (*sampled)(struct modelled_cpu *cpu, const struct pmukit_sample *sample);
	bool keeps_ticking; /* the timer runs although nothing rotates */

	const struct cpu_setup *setup;
	register_observer *observer;
	void *context;
	const char *problem;
	uint64_t rotation_cost;
	uint64_t until_timer; /* in cost; MODELLED_CPU_NO_TIMER while the timer is not needed */
	uint64_t last_tick_ns;
	struct pmukit_board board;
	struct pmukit_cpu driver;
	struct pmukit_event watchdog;
	struct pmukit_event events[CPU_SETUP_EVENTS]; /* the setup's */
	_Alignas(64) uint8_t pebs_memory[8192];
};

static inline struct pmukit_model *modelled_cpu_model(struct modelled_cpu *cpu)
{
	return cpu->board.model;
}

/*
 * Powers @cpu on, whatever it held, and enables the setup's events. It must not move afterwards.
 * @setup has been through a cpu_trial, and outlives it. @observer may be NULL.
 */
void modelled_cpu_start(struct modelled_cpu *cpu, const struct cpu_setup *setup,
			register_observer *observer, void *context);

/* Retires any amount in bulk, and then passes its time. For samples, use a feed instead. */
void modelled_cpu_retire(struct modelled_cpu *cpu, const uint64_t work[PMUKIT_WORK_KINDS]);

/* Tells the timer that @cost has retired. Return: whether it fell due, and the driver ticked. */
bool modelled_cpu_pass_time(struct modelled_cpu *cpu, uint64_t cost);

/* Starts or stops the timer, after events have come or gone. */
void modelled_cpu_review_timer(struct modelled_cpu *cpu);

/* Presets IBS op's running count, so that it tags after @distance, and then as it is armed to. */
void modelled_cpu_preset_ibs_op(struct modelled_cpu *cpu, uint64_t distance);

/* Fills one reading for each of the setup's events. */
void modelled_cpu_read(struct modelled_cpu *cpu, struct event_reading *readings);

/* Return: why the counts cannot be trusted, as after a register access that faulted; or NULL. */
const char *modelled_cpu_problem(const struct modelled_cpu *cpu);

#endif
