/* SPDX-License-Identifier: MIT */
/* Watches what the uncore driver does on the board. */
#include "rig.h"

#include <inttypes.h>
#include <stdlib.h>

struct rig_allocation {
	struct rig_allocation *next;
	uint64_t bytes[];
};

static void *or_abort(void *memory)
{
	if (!memory)
		abort();
	return memory;
}

void *rig_allocate(struct rig *rig, size_t size)
{
	struct rig_allocation *allocation = or_abort(calloc(1, sizeof(*allocation) + size));

	allocation->next = rig->allocations;
	rig->allocations = allocation;
	return allocation->bytes;
}

static void expect_no_problem(const struct rig *rig)
{
	const struct pmukit_model_diagnostic *found =
		pmukit_uncore_model_diagnostic(rig->board.model);

	if (found)
		fail_msg("register %#x, value %#" PRIx64 ": %s", found->address, found->value,
			 found->text);
}

void rig_expect_problem(struct rig *rig, enum pmukit_model_problem problem)
{
	const struct pmukit_model_diagnostic *found =
		pmukit_uncore_model_diagnostic(rig->board.model);

	assert_int_equal(found ? found->problem : 0, problem);
	pmukit_uncore_model_clear_diagnostic(rig->board.model);
}

static void trespass(struct rig *rig, const char *what, uint64_t which)
{
	rig->nr_trespasses++;
	if (!rig->allow_trespass)
		fail_msg("CPU %u %s %#" PRIx64, rig->board.cpu, what, which);
}

static void expect_running(struct rig *rig, uint32_t cpu)
{
	if (cpu != rig->board.cpu)
		trespass(rig, "acts as if it were CPU", cpu);
}

static void check_rights(struct rig *rig, const struct rig_access *access)
{
	uint32_t package = (uint32_t)access->package;

	if (rig->probing && !access->write)
		return;
	if (!rig->online[rig->board.cpu])
		trespass(rig, "is offline, but accesses", access->address);
	else if (rig->board.cpu / RIG_CPUS_A_PACKAGE != package)
		trespass(rig, "reaches into another package, at", access->address);
	else if (access->write && rig->board.cpu != rig->owner[package] &&
		 rig->board.cpu != rig->leaving)
		trespass(rig, "is not the owner, but writes to", access->address);
}

static void keep(struct rig *rig, const struct rig_access *access)
{
	if (rig->nr_accesses == rig->log_room) {
		rig->log_room = 2 * rig->log_room + 64;
		rig->accesses = or_abort(realloc(rig->accesses, rig->log_room * sizeof(*access)));
	}
	rig->accesses[rig->nr_accesses++] = *access;
}

static void pass_on(void *context, struct pmukit_uncore_access *asked)
{
	struct rig *rig = context;
	const struct pmukit_uncore_board *board = &rig->board;
	struct rig_access access = { asked->space,	  asked->write,	  asked->cpu,
				     (int)asked->package, asked->address, asked->value };

	if (asked->space != PMUKIT_UNCORE_MODEL_MSR)
		access.package =
			pmukit_uncore_model_package_at(board->model, asked->space, asked->address);
	if (access.package >= 0) {
		check_rights(rig, &access);
		if (rig->before_access)
			rig->before_access(rig, &access);
	}
	if (pmukit_uncore_model_access(board->model, asked))
		expect_no_problem(rig);
	access.value = asked->value;
	if (access.package >= 0 && !rig->no_log && !rig->probing)
		keep(rig, &access);
}

static void host_cpuid(void *rig, uint32_t cpu, uint32_t leaf, uint32_t subleaf,
		       uint32_t registers[4])
{
	expect_running(rig, cpu);
	pmukit_uncore_board_host().cpuid(rig, cpu, leaf, subleaf, registers);
}

static uint64_t host_read_msr(void *rig, uint32_t cpu, uint32_t msr)
{
	expect_running(rig, cpu);
	return pmukit_uncore_board_host().read_msr(rig, cpu, msr);
}

static void host_write_msr(void *rig, uint32_t cpu, uint32_t msr, uint64_t value)
{
	expect_running(rig, cpu);
	pmukit_uncore_board_host().write_msr(rig, cpu, msr, value);
}

static void host_set_timer(void *rig, uint32_t cpu, uint64_t deadline_ns)
{
	expect_running(rig, cpu);
	pmukit_uncore_board_host().set_timer(rig, cpu, deadline_ns);
}

static void host_run_on(void *context, uint32_t cpu, void (*function)(void *), void *argument)
{
	struct rig *rig = context;

	if (cpu < rig->board.nr_cpus && rig->online[cpu])
		pmukit_uncore_board_host().run_on(rig, cpu, function, argument);
	else
		trespass(rig, "calls on a CPU that is not online:", cpu);
}

struct rig *rig_try_open(const char *part, const struct rig_options *options)
{
	struct rig_options all = options ? *options : (struct rig_options){ 0 };
	struct rig *rig = or_abort(calloc(1, sizeof(*rig)));
	size_t size;

	all.model.size = sizeof(all.model);
	all.model.part = pmukit_uncore_model_part_named(part);
	size = pmukit_uncore_model_size(&all.model);
	assert_int_equal(pmukit_uncore_board_init(&rig->board, rig_allocate(rig, size), size,
						  &all.model, RIG_CPUS_A_PACKAGE),
			 0);
	rig->board.context = rig;
	rig->board.access = pass_on;
	for (uint32_t package = 0; package < PMUKIT_UNCORE_MODEL_MAX_PACKAGES; package++)
		rig->owner[package] = RIG_NOBODY;
	rig->leaving = RIG_NOBODY;

	rig->host = pmukit_uncore_board_host();
	rig->host.cpuid = host_cpuid;
	rig->host.read_msr = host_read_msr;
	rig->host.write_msr = host_write_msr;
	rig->host.set_timer = host_set_timer;
	rig->host.run_on = host_run_on;
	if (all.edit_host)
		all.edit_host(&rig->host);

	rig->probing = true;
	pmukit_uncore_board_configure(&rig->board, &all.driver);
	size = pmukit_uncore_size(&all.driver);
	/* The driver must not count on zeroed memory. */
	rig->probe_error =
		pmukit_uncore_board_probe(&rig->board, memset(rig_allocate(rig, size), 0xa5, size),
					  size, &rig->host, &all.driver);
	rig->probing = false;
	for (uint32_t cpu = 0; !rig->probe_error && !all.all_offline && cpu < rig->board.nr_cpus;
	     cpu++)
		rig_online(rig, cpu);
	return rig;
}

struct rig *rig_open(const char *part, const struct rig_options *options)
{
	struct rig *rig = rig_try_open(part, options);

	if (rig->probe_error)
		fail_msg("%s: %s", part, pmukit_strerror(rig->probe_error));
	return rig;
}

struct rig *rig_open_packages(const char *part, uint32_t packages)
{
	return rig_open(part, &(struct rig_options){ .model.packages = packages });
}

void rig_close(struct rig *rig)
{
	if (!rig->probe_error)
		assert_int_equal(pmukit_uncore_release(rig->board.driver), 0);
	expect_no_problem(rig);
	for (uint32_t cpu = 0; cpu < rig->board.nr_cpus; cpu++)
		assert_int_equal(rig->board.deadlines[cpu], PMUKIT_UNCORE_NEVER);
	while (rig->allocations) {
		struct rig_allocation *next = rig->allocations->next;

		free(rig->allocations);
		rig->allocations = next;
	}
	free(rig->accesses);
	free(rig);
}

void rig_online(struct rig *rig, uint32_t cpu)
{
	uint32_t *owner = &rig->owner[cpu / RIG_CPUS_A_PACKAGE];

	assert_true(cpu < rig->board.nr_cpus);
	rig->online[cpu] = true;
	if (*owner == RIG_NOBODY)
		*owner = cpu;
	if (!rig->online[rig->board.cpu])
		rig->board.cpu = cpu;
	assert_int_equal(pmukit_uncore_cpu_online(rig->board.driver, cpu), 0);
}

static uint32_t first_online_but(const struct rig *rig, uint32_t first, uint32_t count,
				 uint32_t but)
{
	for (uint32_t cpu = first; cpu < first + count; cpu++)
		if (rig->online[cpu] && cpu != but)
			return cpu;
	return RIG_NOBODY;
}

void rig_offline(struct rig *rig, uint32_t cpu)
{
	uint32_t package = cpu / RIG_CPUS_A_PACKAGE;
	uint32_t refuge = first_online_but(rig, 0, rig->board.nr_cpus, cpu);

	assert_true(cpu < rig->board.nr_cpus);
	if (rig->owner[package] == cpu) {
		rig->owner[package] =
			first_online_but(rig, RIG_CPU(package, 0), RIG_CPUS_A_PACKAGE, cpu);
		rig->leaving = cpu;
	}
	assert_int_equal(pmukit_uncore_cpu_offline(rig->board.driver, cpu), 0);
	rig->leaving = RIG_NOBODY;
	rig->online[cpu] = false;
	if (rig->board.deadlines[cpu] != PMUKIT_UNCORE_NEVER)
		fail_msg("CPU %u went offline with its timer set", cpu);
	if (rig->board.cpu == cpu && refuge != RIG_NOBODY)
		rig->board.cpu = refuge;
}

static void pass_time_until(struct rig *rig, uint64_t then)
{
	uint64_t now = pmukit_uncore_model_time(rig->board.model);

	if (then <= now)
		return;
	pmukit_uncore_model_elapse(rig->board.model, then - now);
	if (rig->after_stretch)
		rig->after_stretch(rig, then - now);
}

void rig_elapse(struct rig *rig, uint64_t nanoseconds)
{
	struct pmukit_uncore_board *board = &rig->board;
	uint64_t end = pmukit_uncore_model_time(board->model) + nanoseconds;

	while (!rig->hold_timers) {
		uint32_t cpu = pmukit_uncore_board_next_timer(board);

		if (board->deadlines[cpu] > end)
			break;
		pass_time_until(rig, board->deadlines[cpu]);
		rig->nr_timers_fired++;
		pmukit_uncore_board_fire_timer(board, cpu);
		if (board->deadlines[cpu] <= pmukit_uncore_model_time(board->model))
			fail_msg("CPU %u's timer would fire without end", cpu);
	}
	pass_time_until(rig, end);
}

uint32_t rig_pmu(struct rig *rig, const char *pmu)
{
	int number = pmukit_uncore_find(rig->board.driver, pmu);

	if (number < 0)
		fail_msg("there is no %s", pmu);
	return (uint32_t)number;
}

struct pmukit_uncore_info rig_info(struct rig *rig, const char *pmu)
{
	struct pmukit_uncore_info info = { .size = sizeof(info) };

	assert_int_equal(pmukit_uncore_describe(rig->board.driver, rig_pmu(rig, pmu), &info), 0);
	return info;
}

static int open_event(struct rig *rig, struct pmukit_uncore_event **event, const char *pmu,
		      struct pmukit_uncore_attr attr, struct pmukit_uncore_event *leader)
{
	*event = rig_allocate(rig, sizeof(**event));
	attr.size = sizeof(attr);
	attr.pmu = rig_pmu(rig, pmu);
	return -pmukit_uncore_event_open(rig->board.driver, *event, &attr, leader, NULL);
}

struct pmukit_uncore_event *rig_event(struct rig *rig, const char *pmu,
				      struct pmukit_uncore_attr attr,
				      struct pmukit_uncore_event *leader)
{
	struct pmukit_uncore_event *event;
	int error = open_event(rig, &event, pmu, attr, leader);

	if (error)
		fail_msg("%s, config %#" PRIx64 ": %s", pmu, attr.config, pmukit_strerror(error));
	return event;
}

int rig_refusal(struct rig *rig, const char *pmu, struct pmukit_uncore_attr attr,
		struct pmukit_uncore_event *leader)
{
	struct pmukit_uncore_event *event;

	return open_event(rig, &event, pmu, attr, leader);
}

struct pmukit_uncore_event *rig_start(struct rig *rig, const char *pmu,
				      struct pmukit_uncore_attr attr)
{
	struct pmukit_uncore_event *event = rig_event(rig, pmu, attr, NULL);

	assert_int_equal(pmukit_uncore_group_add(event, NULL), 0);
	return event;
}

struct pmukit_uncore_reading rig_read(struct pmukit_uncore_event *event)
{
	struct pmukit_uncore_reading reading = { .size = sizeof(reading) };

	assert_int_equal(pmukit_uncore_event_read(event, &reading), 0);
	return reading;
}

void rig_inject(struct rig *rig, const char *pmu, struct pmukit_uncore_attr attr, uint64_t count)
{
	struct pmukit_uncore_info info = rig_info(rig, pmu);
	struct pmukit_uncore_model_event event = {
		.size = sizeof(event),
		.type = info.type,
		.config = attr.config,
		.config1 = attr.config1,
		.config2 = attr.config2,
		.box = info.box,
	};

	assert_int_equal(pmukit_uncore_model_inject(rig->board.model, attr.cpu / RIG_CPUS_A_PACKAGE,
						    &event, count),
			 0);
}

uint64_t rig_msr(struct rig *rig, uint32_t package, uint32_t msr)
{
	uint64_t value;

	assert_int_equal(pmukit_uncore_model_read_msr(rig->board.model, package, msr, &value), 0);
	return value;
}

void rig_set_msr(struct rig *rig, uint32_t package, uint32_t msr, uint64_t value)
{
	assert_int_equal(pmukit_uncore_model_write_msr(rig->board.model, package, msr, value), 0);
}

uint32_t rig_pci_address(struct rig *rig, uint32_t package, uint32_t device, uint32_t function,
			 uint32_t offset)
{
	for (uint32_t bus = 0; bus < 256; bus++) {
		uint32_t address = PMUKIT_UNCORE_MODEL_PCI_ADDRESS(bus, device, function, offset);

		if (pmukit_uncore_model_package_at(rig->board.model, PMUKIT_UNCORE_MODEL_PCI,
						   address) == (int)package)
			return address;
	}
	fail_msg("package %u has no register %#x at %u.%u", package, offset, device, function);
	return 0;
}

uint32_t rig_pci(struct rig *rig, uint32_t address)
{
	uint32_t value;

	assert_int_equal(pmukit_uncore_model_read_pci(rig->board.model, address, &value), 0);
	return value;
}

void rig_set_pci(struct rig *rig, uint32_t address, uint32_t value)
{
	assert_int_equal(pmukit_uncore_model_write_pci(rig->board.model, address, value), 0);
}

uint64_t rig_mmio(struct rig *rig, uint64_t address, uint32_t bytes)
{
	uint64_t value;

	assert_int_equal(pmukit_uncore_model_read_mmio(rig->board.model, address, bytes, &value),
			 0);
	return value;
}

void rig_forget(struct rig *rig)
{
	rig->nr_accesses = 0;
}

static size_t count_accesses(const struct rig *rig, bool write, uint64_t address, uint64_t *last)
{
	size_t count = 0;

	for (size_t i = 0; i < rig->nr_accesses; i++) {
		const struct rig_access *access = &rig->accesses[i];

		if (access->write == write &&
		    (address == RIG_ANY_ADDRESS || access->address == address)) {
			*last = access->value;
			count++;
		}
	}
	return count;
}

size_t rig_reads(const struct rig *rig, uint64_t address)
{
	return count_accesses(rig, false, address, &(uint64_t){ 0 });
}

size_t rig_writes(const struct rig *rig, uint64_t address)
{
	return count_accesses(rig, true, address, &(uint64_t){ 0 });
}

uint64_t rig_written(const struct rig *rig, uint64_t address)
{
	uint64_t last = 0;

	if (!count_accesses(rig, true, address, &last))
		fail_msg("the driver has not written to %#" PRIx64, address);
	return last;
}
