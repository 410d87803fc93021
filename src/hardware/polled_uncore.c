/* SPDX-License-Identifier: MIT */
/* Polls a machine's boxes, and gives up those that someone else starts to use. */
#include "hardware/polled_uncore.h"

#include "util/memory.h"

#include <stdlib.h>
#include <string.h>

#define REGISTERS_A_PACKAGE 2048
#define REGISTERS_A_CACHE   8

#define FIXED_CONFIG 0xFF

#define EXTENDED_LEAVES	    0x80000000
#define AMD_NODE_LEAF	    0x8000001E
#define AMD_NODE_ID(ecx)    ((ecx)&0xFF)
#define AMD_MORE_NODES(ecx) ((ecx) >> 8 & 0x7) /* in the package, beside this one */

static uint64_t read_at(struct polled_uncore *uncore, enum register_space space, uint32_t unit,
			uint64_t address, uint32_t bytes)
{
	return undo_read(uncore->log, uncore->devices,
			 &(struct device_register){ space, unit, address, bytes, true });
}

static void write_at(struct polled_uncore *uncore, enum register_space space, uint32_t unit,
		     uint64_t address, uint32_t bytes, uint64_t value)
{
	undo_write(uncore->log, uncore->devices,
		   &(struct device_register){ space, unit, address, bytes, true }, value);
}

static void host_cpuid(void *context, uint32_t cpu, uint32_t leaf, uint32_t subleaf,
		       uint32_t registers[4])
{
	const struct polled_uncore *uncore = context;

	devices_cpuid(uncore->devices, cpu, leaf, subleaf, registers);
}

static uint64_t host_read_msr(void *context, uint32_t cpu, uint32_t msr)
{
	return read_at(context, IN_MSR, cpu, msr, 8);
}

static void host_write_msr(void *context, uint32_t cpu, uint32_t msr, uint64_t value)
{
	write_at(context, IN_MSR, cpu, msr, 8, value);
}

static uint32_t host_read_pci(void *context, uint32_t function, uint32_t offset)
{
	return (uint32_t)read_at(context, IN_PCI, function, offset, 4);
}

static void host_write_pci(void *context, uint32_t function, uint32_t offset, uint32_t value)
{
	write_at(context, IN_PCI, function, offset, 4, value);
}

static uint64_t host_read_mmio(void *context, uint64_t address, uint32_t bytes)
{
	return read_at(context, IN_MMIO, 0, address, bytes);
}

static void host_write_mmio(void *context, uint64_t address, uint32_t bytes, uint64_t value)
{
	write_at(context, IN_MMIO, 0, address, bytes, value);
}

static bool host_map_mmio(void *context, uint64_t address, uint32_t bytes)
{
	const struct polled_uncore *uncore = context;

	return !uncore->without_mmio && devices_map(uncore->devices, address, bytes);
}

static uint64_t host_now_ns(void *context)
{
	const struct polled_uncore *uncore = context;

	return uncore->devices->system->now_ns();
}

static void host_set_timer(void *context, uint32_t cpu, uint64_t deadline_ns)
{
	struct polled_uncore *uncore = context;

	uncore->deadlines[cpu] = deadline_ns;
}

static const struct pmukit_uncore_host host = {
	.size = sizeof(host),
	.cpuid = host_cpuid,
	.read_msr = host_read_msr,
	.write_msr = host_write_msr,
	.now_ns = host_now_ns,
	.set_timer = host_set_timer,
	.read_pci = host_read_pci,
	.write_pci = host_write_pci,
	.read_mmio = host_read_mmio,
	.write_mmio = host_write_mmio,
	.map_mmio = host_map_mmio,
};

/* Where a package has one fixed counter for all boxes of a type, the first box offers it. */
static bool has_counter(void *context, const struct uncore_event *event,
			const struct pmukit_uncore_info *box)
{
	const struct polled_uncore *uncore = context;

	if (event->config != FIXED_CONFIG || box->fixed_width)
		return true;
	for (uint32_t i = 0; i < uncore->nr_boxes; i++)
		if (strcmp(uncore->boxes[i].type, box->type) == 0 && uncore->boxes[i].fixed_width)
			return false;
	return true;
}

/* The old driver is dropped, not released: what it would write may be someone else's by now. */
static int probe_driver(struct polled_uncore *uncore)
{
	const struct topology *topology = uncore->topology;
	const struct pmukit_uncore_config config = {
		.size = sizeof(config),
		.flags = PMUKIT_UNCORE_RESERVE_BUSY,
		.nr_cpus = topology->online.end,
		.nr_cores = topology->nr_cores,
		.package_of = uncore->node_of,
		.l3_of = topology->l3_of,
		.probe_cpu = cpu_list_next(uncore->cpus, 0),
		.rotation_ns = uncore->turn_ns,
		.pci_segments = devices_pci_segments(uncore->devices),
	};
	struct uncore_sums *sums = &uncore->sums;
	uint64_t size = pmukit_uncore_size(&config);
	int error;

	if (!size)
		return -PMUKIT_EINVAL;
	if (!sums->driver)
		sums->driver = pool_array(&uncore->pool, 1, size);
	undo_restore(uncore->log, uncore->devices);
	uncore_sums_reset(sums);
	error = pmukit_uncore_probe(sums->driver, size, &host, uncore, &config);
	for_each_listed_cpu(cpu, uncore->cpus) {
		uncore->deadlines[cpu] = PMUKIT_UNCORE_NEVER;
		if (!error)
			error = pmukit_uncore_cpu_online(sums->driver, cpu);
	}
	return error;
}

/* Moves a failure of the devices to why_missing. Return: whether there was one. */
static bool take_failure(struct polled_uncore *uncore)
{
	struct error *error = &uncore->devices->error;

	if (!error_is_set(error))
		return false;
	uncore->why_missing = *error;
	error->message[0] = '\0';
	return true;
}

/*
 * AMD's fabric belongs to a node, and the first EPYC has four in a package. The driver is then
 * given each node as a package. Intel has no such leaf. Return: how many the machine has.
 */
static uint32_t find_nodes(struct polled_uncore *uncore)
{
	uint32_t first = cpu_list_next(uncore->cpus, 0), id[4], nodes_a_package = 1;

	devices_cpuid(uncore->devices, first, EXTENDED_LEAVES, 0, id);
	if (id[0] >= AMD_NODE_LEAF) {
		devices_cpuid(uncore->devices, first, AMD_NODE_LEAF, 0, id);
		nodes_a_package += AMD_MORE_NODES(id[2]);
	}
	memcpy(uncore->node_of, uncore->topology->package_of, sizeof(uncore->node_of));
	for_each_listed_cpu(cpu, uncore->cpus) {
		if (nodes_a_package == 1)
			break;
		devices_cpuid(uncore->devices, cpu, AMD_NODE_LEAF, 0, id);
		uncore->node_of[cpu] = AMD_NODE_ID(id[2]);
	}
	return nodes_a_package * uncore->topology->nr_packages;
}

void polled_uncore_probe(struct polled_uncore *uncore)
{
	const struct topology *topology = uncore->topology;
	const char *problem;
	int error;

	if (uncore->log)
		return;
	uncore->sums.memory = pool_allocator(&uncore->pool);
	uncore->sums.nr_cpus = topology->online.end;
	uncore->sums.wanted = has_counter;
	uncore->sums.context = uncore;
	uncore->log = undo_new(find_nodes(uncore) * REGISTERS_A_PACKAGE +
			       topology->online.count * REGISTERS_A_CACHE);
	error = probe_driver(uncore);
	/* A sum of some of a type's boxes would pass for all, so a failure drops every MMIO box. */
	if (take_failure(uncore)) {
		uncore->without_mmio = true;
		error = probe_driver(uncore);
	}
	if (take_failure(uncore) || (error && error != -PMUKIT_ENOPMU))
		return;
	problem = pmukit_uncore_problem(uncore->sums.driver);
	if (problem)
		error_set_first(&uncore->why_missing, "%s", problem);
	if (error)
		return;
	for (; uncore->nr_boxes < UNCORE_MAX_BOXES; uncore->nr_boxes++) {
		struct pmukit_uncore_info *box = &uncore->boxes[uncore->nr_boxes];

		box->size = sizeof(*box);
		if (pmukit_uncore_describe(uncore->sums.driver, uncore->nr_boxes, box))
			break;
	}
}

void polled_uncore_free(struct polled_uncore *uncore)
{
	pool_free(&uncore->pool);
	undo_free(uncore->log);
}

static void start_driver(struct polled_uncore *uncore)
{
	int error = probe_driver(uncore);
	const char *problem;

	if (!error)
		uncore_sums_start(&uncore->sums);
	problem = error ? pmukit_strerror(error) : uncore->sums.problem;
	if (problem)
		devices_fail(uncore->devices, "the uncore: %s", problem);
	uncore->started_ns = uncore->read_ns = host_now_ns(uncore);
}

void polled_uncore_start(struct polled_uncore *uncore, const struct uncore_setup *setup)
{
	uncore->sums.setup = setup;
	uncore->lost_counts = uncore->sums.may_be_short = false;
	memset(uncore->readings, 0, sizeof(uncore->readings));
	start_driver(uncore);
}

/* The readings hold only if the boxes were still ours after the last of them. */
static void read_events(struct polled_uncore *uncore)
{
	struct uncore_sums *sums = &uncore->sums;
	struct event_reading readings[UNCORE_SETUP_EVENTS];
	uint32_t count = sums->setup->nr_events;
	uint64_t now;

	for (uint32_t i = 0; i < count; i++)
		readings[i] = uncore_sums_read(sums, i);
	now = host_now_ns(uncore);
	if (undo_check(uncore->log, uncore->devices))
		return;
	for (uint32_t i = 0; i < count; i++) {
		if (!readings[i].enabled)
			readings[i].enabled = (now - uncore->started_ns) * sums->opened[i].count;
		uncore->readings[i].latest = readings[i];
	}
	uncore->read_ns = now;
}

static void start_afresh(struct polled_uncore *uncore)
{
	uint64_t read_ns = uncore->read_ns;

	uncore->lost_counts = true;
	start_driver(uncore);
	for (uint32_t i = 0; i < uncore->sums.setup->nr_events; i++)
		reading_carry_over(&uncore->readings[i],
				   (uncore->started_ns - read_ns) * uncore->sums.opened[i].count);
}

void polled_uncore_poll(struct polled_uncore *uncore)
{
	if (error_is_set(&uncore->devices->error))
		return;
	/* Reading may set a counter that saturates back, so check for other users before that
	 * write. */
	if (!undo_check(uncore->log, uncore->devices))
		read_events(uncore);
	for_each_listed_cpu(cpu, uncore->cpus) {
		if (uncore->deadlines[cpu] > host_now_ns(uncore))
			continue;
		uncore->deadlines[cpu] = PMUKIT_UNCORE_NEVER;
		pmukit_uncore_timer(uncore->sums.driver, cpu);
	}
	if (undo_intrusion(uncore->log))
		start_afresh(uncore);
}

uint64_t polled_uncore_deadline(const struct polled_uncore *uncore)
{
	uint64_t deadline = PMUKIT_UNCORE_NEVER;

	for_each_listed_cpu(cpu, uncore->cpus)
		if (uncore->deadlines[cpu] < deadline)
			deadline = uncore->deadlines[cpu];
	return deadline;
}
