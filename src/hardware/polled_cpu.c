/* SPDX-License-Identifier: MIT */
/* Polls a CPU's counters, and moves out of the way of whoever else starts to use them. */
#include "hardware/polled_cpu.h"

#include <string.h>

/* Events a nanosecond: 64 operations in each cycle at 8 GHz. */
#define TOP_RATE 512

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
	pmukit_cpu_pause(&cpu->driver);
	setup_events_enable(&cpu->driver, cpu->setup->events, cpu->events, cpu->setup->nr_events);
	pmukit_cpu_resume(&cpu->driver);
	cpu->started_ns = cpu->read_ns = host_now_ns(cpu);
}

void polled_cpu_start(struct polled_cpu *cpu, const struct core_setup *setup)
{
	cpu->setup = setup;
	cpu->lost_counts = cpu->may_be_short = false;
	memset(cpu->readings, 0, sizeof(cpu->readings));
	start_driver(cpu);
}

/* The readings hold only if the counters were still ours after the last of them. */
static void read_events(struct polled_cpu *cpu)
{
	struct pmukit_reading readings[CPU_SETUP_EVENTS];
	uint32_t count = cpu->setup->nr_events;
	uint64_t now;

	for (uint32_t i = 0; i < count; i++) {
		readings[i].size = sizeof(readings[i]);
		pmukit_event_read(&cpu->driver, &cpu->events[i], &readings[i]);
	}
	now = host_now_ns(cpu);
	if (undo_check(cpu->log, cpu->devices) == INTRUSION_TAKEN)
		return;
	for (uint32_t i = 0; i < count; i++)
		cpu->readings[i].latest = (struct event_reading){
			.count = readings[i].count,
			.enabled = readings[i].enabled_ns ? readings[i].enabled_ns
							  : now - cpu->started_ns,
			.running = readings[i].running_ns,
		};
	cpu->may_be_short |=
		now - cpu->read_ns > (UINT64_C(1) << cpu->info.counter_width) / TOP_RATE;
	cpu->read_ns = now;
}

static void start_afresh(struct polled_cpu *cpu)
{
	uint64_t read_ns = cpu->read_ns;

	start_driver(cpu);
	for (uint32_t i = 0; i < cpu->setup->nr_events; i++)
		reading_carry_over(&cpu->readings[i], cpu->started_ns - read_ns);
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
	if (undo_intrusion(cpu->log))
		start_afresh(cpu);
}
