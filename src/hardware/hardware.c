/* SPDX-License-Identifier: MIT */
/* Starts, polls and stops all the chosen CPUs and their uncore together. */
#include "hardware/hardware.h"

#include "base/minmax.h"
#include "util/memory.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REGISTERS_A_CPU 64

/* The time between polls bounds what is lost when someone takes a counter. */
#define POLL_NS (250 * NS_PER_MS)

/* One thread rotates all CPUs, by system calls, so a turn grows with their number. */
#define TURN_NS		(10 * NS_PER_MS)
#define CPUS_A_TURN	8
#define LONGEST_TURN_NS NS_PER_SECOND

#define for_each_polled_cpu(cpu, hardware)                                          \
	for (struct polled_cpu *cpu = (hardware)->cpus; /* NOLINT(*-parentheses) */ \
	     (cpu) && (cpu) < (hardware)->cpus + (hardware)->chosen.count; (cpu)++)

static bool is_sound(const struct hardware *hardware)
{
	return !error_is_set(&hardware->devices.error);
}

static uint64_t now_ns(const struct hardware *hardware)
{
	return hardware->devices.system->now_ns();
}

const struct system *hardware_system = &linux_system;

struct hardware *hardware_new(void)
{
	struct hardware *hardware = memory_zeroed(1, sizeof(*hardware));

	hardware->devices.system = hardware_system;
	return hardware;
}

void hardware_free(struct hardware *hardware)
{
	if (!hardware)
		return;
	for_each_polled_cpu(cpu, hardware)
		undo_free(cpu->log);
	polled_uncore_free(&hardware->uncore);
	devices_close(&hardware->devices);
	free(hardware->cores);
	free(hardware->cpus);
	free(hardware);
}

static bool probe_cpu(struct hardware *hardware, struct polled_cpu *cpu, uint32_t number)
{
	uint32_t core = hardware->topology.core_of[number];
	int error;

	cpu->devices = &hardware->devices;
	cpu->log = undo_new(REGISTERS_A_CPU);
	cpu->number = number;
	cpu->core = &hardware->cores[core];
	cpu->thread = number != core;
	error = polled_cpu_probe(cpu);
	if (error)
		devices_fail(cpu->devices, "CPU %u: %s", number, pmukit_strerror(error));
	return is_sound(hardware);
}

bool hardware_choose(struct hardware *hardware, const struct cpu_list *cpus)
{
	struct polled_uncore *uncore = &hardware->uncore;
	size_t count = 0;

	hardware->chosen = *cpus;
	hardware->turn_ns = (uint32_t)MIN(TURN_NS * ((cpus->count + CPUS_A_TURN - 1) / CPUS_A_TURN),
					  LONGEST_TURN_NS);
	hardware->cpus = memory_zeroed(cpus->count, sizeof(*hardware->cpus));
	hardware->cores = memory_zeroed(MAX_CPUS, sizeof(*hardware->cores));
	for_each_listed_cpu(number, cpus)
		if (!probe_cpu(hardware, &hardware->cpus[count++], number))
			return false;
	uncore->devices = &hardware->devices;
	uncore->topology = &hardware->topology;
	uncore->cpus = &hardware->chosen;
	uncore->turn_ns = hardware->turn_ns;
	return true;
}

/* Reading a register makes its CPU run the kernel's code, so a counter that works moves. */
bool hardware_check_counting(struct hardware *hardware)
{
	static const struct core_setup core = {
		.nr_events = 1,
		.events = { { .config = PMUKIT_INSTRUCTIONS,
			      .generic = true,
			      .counts_kernel = true } },
	};
	static const struct uncore_setup uncore;
	struct hardware_counts counts;

	if (hardware_start(hardware, &core, &uncore) && hardware_read(hardware, &counts) &&
	    counts.core[0].running && !counts.core[0].count)
		devices_fail(&hardware->devices,
			     "the hypervisor shows counters, but they do not count");
	return hardware_stop(hardware);
}

/* Restores every register. An earlier failure stays at the front of the message. */
static void restore(struct hardware *hardware)
{
	struct devices *devices = &hardware->devices;
	const struct error before = devices->error;
	bool all = true;

	devices->error.message[0] = '\0';
	for_each_polled_cpu(cpu, hardware)
		all &= undo_restore(cpu->log, devices);
	if (hardware->uncore.log)
		all &= undo_restore(hardware->uncore.log, devices);
	if (!all)
		error_set(&devices->error, "%s%snot every register could be restored: %s",
			  before.message, error_is_set(&before) ? "; and " : "",
			  devices->error.message);
	else if (error_is_set(&before))
		devices->error = before;
}

static void restore_in_restorer(void *context)
{
	struct hardware *hardware = context;

	hardware->devices.observer = NULL;
	restore(hardware);
	if (!is_sound(hardware))
		dprintf(STDERR_FILENO, "pmukit: --hardware: %s\n", hardware->devices.error.message);
}

bool hardware_start(struct hardware *hardware, const struct core_setup *core,
		    const struct uncore_setup *uncore)
{
	if (!restorer_start(&hardware->restorer, restore_in_restorer, hardware))
		return devices_fail(&hardware->devices,
				    "cannot start the process that restores the counters: %s",
				    strerror(errno));
	memset(hardware->cores, 0, hardware->chosen.end * sizeof(*hardware->cores));
	hardware->counts_cores = core->nr_events;
	hardware->counts_uncore = uncore->nr_events;
	if (hardware->counts_uncore)
		polled_uncore_start(&hardware->uncore, uncore);
	for_each_polled_cpu(cpu, hardware)
		if (hardware->counts_cores && is_sound(hardware))
			polled_cpu_start(cpu, core);
	hardware->poll_at = now_ns(hardware) + POLL_NS;
	hardware->rotate_at = now_ns(hardware) + hardware->turn_ns;
	return is_sound(hardware);
}

static bool rotates(const struct hardware *hardware, const struct polled_cpu *cpu)
{
	return hardware->counts_cores && pmukit_cpu_needs_tick(&cpu->driver);
}

uint64_t hardware_deadline(const struct hardware *hardware)
{
	uint64_t deadline = hardware->poll_at;

	for_each_polled_cpu(cpu, hardware)
		if (rotates(hardware, cpu))
			deadline = MIN(deadline, hardware->rotate_at);
	if (hardware->counts_uncore)
		deadline = MIN(deadline, polled_uncore_deadline(&hardware->uncore));
	return deadline;
}

static bool serve(struct hardware *hardware, bool poll, bool rotate)
{
	for_each_polled_cpu(cpu, hardware)
		if (hardware->counts_cores && is_sound(hardware) &&
		    (poll || (rotate && rotates(hardware, cpu))))
			polled_cpu_poll(cpu, rotate);
	if (hardware->counts_uncore &&
	    (poll || polled_uncore_deadline(&hardware->uncore) <= now_ns(hardware)))
		polled_uncore_poll(&hardware->uncore);
	if (poll)
		hardware->poll_at = now_ns(hardware) + POLL_NS;
	if (rotate)
		hardware->rotate_at = now_ns(hardware) + hardware->turn_ns;
	return is_sound(hardware);
}

bool hardware_serve(struct hardware *hardware)
{
	uint64_t now = now_ns(hardware);

	return serve(hardware, now >= hardware->poll_at, now >= hardware->rotate_at);
}

bool hardware_read(struct hardware *hardware, struct hardware_counts *counts)
{
	const struct polled_uncore *uncore = &hardware->uncore;

	if (!serve(hardware, true, false))
		return false;
	*counts = (struct hardware_counts){
		.lost_counts = uncore->lost_counts,
		.may_be_short = uncore->sums.may_be_short,
	};
	for (size_t i = 0; i < UNCORE_SETUP_EVENTS; i++)
		reading_add_kept(&counts->uncore[i], &uncore->readings[i]);
	for_each_polled_cpu(cpu, hardware) {
		for (size_t i = 0; hardware->counts_cores && i < CPU_SETUP_EVENTS; i++)
			reading_add_kept(&counts->core[i], &cpu->readings[i]);
		counts->lost_counts |= cpu->lost_counts;
		counts->may_be_short |= cpu->may_be_short;
	}
	return true;
}

bool hardware_stop(struct hardware *hardware)
{
	restore(hardware);
	restorer_stop(&hardware->restorer);
	return is_sound(hardware);
}
