/* SPDX-License-Identifier: MIT */
/*
 * One thread's CPU: a model, and the driver that programs and reads it. This code also runs
 * inside the measured program, so it calls no C library function and uses no vector register.
 */
#ifndef VPMU_MODELLED_CPU_H
#define VPMU_MODELLED_CPU_H

#include "vpmu/cpu_setup.h"

#include <pmukit/work.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MODELLED_CPU_NO_TIMER UINT64_MAX

/* In modelled time: Linux's interval at HZ=250. */
#define MODELLED_CPU_ROTATION_NS 4000000

struct modelled_cpu;

/* Unscaled, as the driver reports it. Times are modelled nanoseconds. */
struct event_reading {
	uint64_t count;
	uint64_t enabled;
	uint64_t running;
};

enum register_access_kind {
	ACCESS_READ_MSR,
	ACCESS_WRITE_MSR,
	ACCESS_WRITE_APIC,
};

struct register_access {
	uint64_t value;
	uint32_t address;
	uint32_t kind; /* enum register_access_kind */
};

typedef void register_observer(void *context, const struct register_access *access);

size_t modelled_cpu_size(void);

/*
 * @cpu is modelled_cpu_size() bytes, aligned to 64, and must not move afterwards. @setup comes
 * from a cpu_setup_builder and outlives it. @observer may be NULL.
 */
void modelled_cpu_start(struct modelled_cpu *cpu, const struct cpu_setup *setup,
			register_observer *observer, void *context);

/* Takes any amount. Interrupts are served on the way, and a timer that fell due at the end. */
void modelled_cpu_retire(struct modelled_cpu *cpu, const uint64_t work[PMUKIT_WORK_KINDS]);

/* The cost that may retire before events must rotate, or MODELLED_CPU_NO_TIMER if all fit. */
uint64_t modelled_cpu_until_timer(const struct modelled_cpu *cpu);

/* Fills one reading for each of the setup's events. */
void modelled_cpu_read(struct modelled_cpu *cpu, struct event_reading *readings);

/* Return: why the counts cannot be trusted, as after a register access that faulted; or NULL. */
const char *modelled_cpu_problem(const struct modelled_cpu *cpu);

#endif
