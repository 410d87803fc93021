/* SPDX-License-Identifier: MIT */
/* Polls a CPU's counters, and moves out of the way of whoever else starts to use them. */
#include "hardware/polled_cpu.h"

#include "util/clock.h"

#include <string.h>

/* Events a nanosecond: 64 operations in each cycle at 8 GHz. */
#define TOP_RATE 512

/*
 * Linux programs a task's events only while the task runs, so a counter that it has used may look
 * idle and be taken again at once. Whether the task is gone can only be learnt by trying.
 */
#define AVOID_NS (10 * NS_PER_SECOND)

#define SLOTS_COUNTER PMUKIT_COUNTER_FIXED(3)

static struct device_register register_of(const struct polled_cpu *cpu, uint32_t msr)
{
	return (struct device_register){
		.space = IN_MSR, .unit = cpu->number, .address = msr, .bytes = 8
	};
}

static void host_cpuid(void *context, uint32_t leaf, uint32_t subleaf, uint32_t registers[4])
{
	const struct polled_cpu *cpu = context;

	devices_cpuid(cpu->devices, cpu->number, leaf, subleaf, registers);
}

static uint64_t host_read_msr(void *context, uint32_t msr)
{
	const struct polled_cpu *cpu = context;
	struct device_register reg = register_of(cpu, msr);

	return undo_read(cpu->log, cpu->devices, &reg);
}

static void host_write_msr(void *context, uint32_t msr, uint64_t value)
{
	const struct polled_cpu *cpu = context;
	struct device_register reg = register_of(cpu, msr);

	undo_write(cpu->log, cpu->devices, &reg, value);
}

static bool host_has_msr(void *context, uint32_t msr)
{
	const struct polled_cpu *cpu = context;
	struct device_register reg = register_of(cpu, msr);

	return devices_have(cpu->devices, &reg);
}

static uint64_t host_now_ns(void *context)
{
	const struct polled_cpu *cpu = context;

	return cpu->devices->system->now_ns();
}

int polled_cpu_probe(struct polled_cpu *cpu)
{
	static const struct pmukit_host host = {
		.size = sizeof(host),
		.cpuid = host_cpuid,
		.read_msr = host_read_msr,
		.write_msr = host_write_msr,
		.now_ns = host_now_ns,
		.has_msr = host_has_msr,
	};
	const struct pmukit_cpu_config config = {
		.size = sizeof(config),
		.flags = PMUKIT_CPU_POLLED | PMUKIT_CPU_RESERVE_BUSY | PMUKIT_CPU_KEEP_RTM,
		.core = cpu->core,
		.thread = cpu->thread,
	};
	int error;

	undo_restore(cpu->log, cpu->devices);
	error = pmukit_cpu_probe(&cpu->driver, &host, cpu, &config);
	cpu->info = (struct pmukit_cpu_info){ .size = sizeof(cpu->info) };
	return error ? error : pmukit_cpu_describe(&cpu->driver, &cpu->info);
}

/* The old driver is dropped, not released: what it would write may be someone else's by now. */
static void start_driver(struct polled_cpu *cpu)
{
	int error = polled_cpu_probe(cpu);

	for (uint32_t i = 0; i < cpu->setup->nr_events && !error; i++)
		error = setup_events_open(&cpu->driver, cpu->setup->events, cpu->events, i, NULL);
	if (error) {
		devices_fail(cpu->devices, "CPU %u: %s", cpu->number, pmukit_strerror(error));
		return;
	}
	if (cpu->avoided)
		pmukit_cpu_reserve(&cpu->driver, cpu->info.reserved_counters | cpu->avoided, NULL);
	pmukit_cpu_pause(&cpu->driver);
	setup_events_enable(&cpu->driver, cpu->setup->events, cpu->events, cpu->setup->nr_events);
	pmukit_cpu_resume(&cpu->driver);
	cpu->started_ns = cpu->read_ns = host_now_ns(cpu);
}

void polled_cpu_start(struct polled_cpu *cpu, const struct core_setup *setup)
{
	cpu->setup = setup;
	cpu->lost_counts = cpu->may_be_short = false;
	cpu->avoided = 0;
	memset(cpu->readings, 0, sizeof(cpu->readings));
	start_driver(cpu);
	for (uint32_t i = 0; i < setup->nr_events; i++)
		cpu->trusted_ns[i] = cpu->started_ns;
}

/* An event may also depend on the odd counter of its pair, or on the one that counts slots. */
static bool is_spoiled(const struct polled_cpu *cpu, int32_t counter, uint64_t spoiled)
{
	if (counter == PMUKIT_COUNTER_NONE)
		return false;
	if (cpu->info.features & PMUKIT_HAS_PAIRS)
		spoiled |= spoiled >> 1 & UINT64_C(0x5555555555555555);
	return spoiled >> (cpu->info.counters >> counter & 1 ? counter : SLOTS_COUNTER) & 1;
}

/* A group's readings hold only if its counters were still ours after the last of them. */
static void read_events(struct polled_cpu *cpu)
{
	struct pmukit_reading readings[CPU_SETUP_EVENTS];
	uint32_t count = cpu->setup->nr_events;
	uint64_t now, spoiled;

	for (uint32_t i = 0; i < count; i++) {
		readings[i].size = sizeof(readings[i]);
		pmukit_event_read(&cpu->driver, &cpu->events[i], &readings[i]);
	}
	now = host_now_ns(cpu);
	undo_check(cpu->log, cpu->devices);
	spoiled = undo_intruded_counters(cpu->log).spoiled;
	for (uint32_t first = 0, end = 0; first < count; first = end) {
		bool holds = true;

		do
			holds &= !is_spoiled(cpu, readings[end++].counter, spoiled);
		while (end < count && cpu->setup->events[end].joins_group);
		for (uint32_t i = first; holds && i < end; i++) {
			cpu->readings[i].latest = (struct event_reading){
				.count = readings[i].count,
				.enabled = readings[i].enabled_ns ? readings[i].enabled_ns
								  : now - cpu->started_ns,
				.running = readings[i].running_ns,
			};
			cpu->trusted_ns[i] = now;
		}
	}
	cpu->may_be_short |=
		now - cpu->read_ns > (UINT64_C(1) << cpu->info.counter_width) / TOP_RATE;
	cpu->read_ns = now;
}

static void start_afresh(struct polled_cpu *cpu)
{
	start_driver(cpu);
	for (uint32_t i = 0; i < cpu->setup->nr_events; i++) {
		reading_carry_over(&cpu->readings[i], cpu->started_ns - cpu->trusted_ns[i]);
		cpu->trusted_ns[i] = cpu->started_ns;
	}
}

static bool is_short_of_counters(const struct polled_cpu *cpu)
{
	for (uint32_t i = 0; i < cpu->setup->nr_events; i++)
		if (cpu->readings[i].latest.running < cpu->readings[i].latest.enabled)
			return true;
	return false;
}

void polled_cpu_poll(struct polled_cpu *cpu, bool rotate)
{
	if (error_is_set(&cpu->devices->error))
		return;
	/* Reading topdown's counters resets them, so check for other users before that write. */
	if (cpu->info.features & PMUKIT_HAS_TOPDOWN)
		undo_check(cpu->log, cpu->devices);
	read_events(cpu);
	if (rotate && !undo_intrusion(cpu->log))
		pmukit_cpu_tick(&cpu->driver);
	cpu->lost_counts |= undo_intrusion(cpu->log) == INTRUSION_TAKEN;
	if (undo_intrusion(cpu->log)) {
		cpu->avoided |= undo_intruded_counters(cpu->log).used;
		cpu->avoided_until_ns = cpu->read_ns + AVOID_NS;
		start_afresh(cpu);
	} else if (cpu->avoided && cpu->read_ns >= cpu->avoided_until_ns &&
		   is_short_of_counters(cpu)) {
		cpu->avoided = 0;
		start_afresh(cpu);
	}
}
