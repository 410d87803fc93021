/* SPDX-License-Identifier: MIT */
/* The uncore driver's host, on the model. */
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
	const struct pmukit_model_diagnostic *found = pmukit_uncore_model_diagnostic(rig->model);

	if (found)
		fail_msg("register %#x, value %#" PRIx64 ": %s", found->address, found->value,
			 found->text);
}

void rig_expect_problem(struct rig *rig, enum pmukit_model_problem problem)
{
	const struct pmukit_model_diagnostic *found = pmukit_uncore_model_diagnostic(rig->model);

	assert_int_equal(found ? found->problem : 0, problem);
	pmukit_uncore_model_clear_diagnostic(rig->model);
}

static void trespass(struct rig *rig, const char *what, uint64_t which)
{
	rig->nr_trespasses++;
	if (!rig->allow_trespass)
		fail_msg("CPU %u %s %#" PRIx64, rig->cpu, what, which);
}

static void expect_running(struct rig *rig, uint32_t cpu)
{
	if (cpu != rig->cpu)
		trespass(rig, "acts as if it were CPU", cpu);
}

static void check_rights(struct rig *rig, const struct rig_access *access)
{
	uint32_t package = (uint32_t)access->package;

	if (rig->probing && !access->write)
		return;
	if (!rig->online[rig->cpu])
		trespass(rig, "is offline, but accesses", access->address);
	else if (rig->cpu / RIG_CPUS_A_PACKAGE != package)
		trespass(rig, "reaches into another package, at", access->address);
	else if (access->write && rig->cpu != rig->owner[package] && rig->cpu != rig->leaving)
		trespass(rig, "is not the owner, but writes to", access->address);
}

static int ask_model(struct rig *rig, struct rig_access *access, uint32_t bytes)
{
	struct pmukit_uncore_model *model = rig->model;
	uint32_t package = (uint32_t)access->package, address = (uint32_t)access->address, dword;
	uint64_t *value = &access->value;
	int error;

	if (access->space == PMUKIT_UNCORE_MODEL_MSR)
		return access->write
			       ? pmukit_uncore_model_write_msr(model, package, address, *value)
			       : pmukit_uncore_model_read_msr(model, package, address, value);
	if (access->space == PMUKIT_UNCORE_MODEL_MMIO)
		return access->write ? pmukit_uncore_model_write_mmio(model, access->address, bytes,
								      *value)
				     : pmukit_uncore_model_read_mmio(model, access->address, bytes,
								     value);
	if (access->write)
		return pmukit_uncore_model_write_pci(model, address, (uint32_t)*value);
	error = pmukit_uncore_model_read_pci(model, address, &dword);
	*value = dword;
	return error;
}

static void keep(struct rig *rig, const struct rig_access *access)
{
	if (rig->nr_accesses == rig->log_room) {
		rig->log_room = 2 * rig->log_room + 64;
		rig->accesses = or_abort(realloc(rig->accesses, rig->log_room * sizeof(*access)));
	}
	rig->accesses[rig->nr_accesses++] = *access;
}

static uint64_t pass_on(struct rig *rig, enum pmukit_uncore_model_space space, uint64_t address,
			uint32_t bytes, const uint64_t *written)
{
	struct rig_access access = { space, written, rig->cpu, 0, address, written ? *written : 0 };

	access.package = space == PMUKIT_UNCORE_MODEL_MSR
				 ? (int)(rig->cpu / RIG_CPUS_A_PACKAGE)
				 : pmukit_uncore_model_package_at(rig->model, space, address);
	if (access.package >= 0) {
		check_rights(rig, &access);
		if (rig->before_access)
			rig->before_access(rig, &access);
	}
	if (ask_model(rig, &access, bytes))
		expect_no_problem(rig);
	if (access.package >= 0 && !rig->no_log && !rig->probing)
		keep(rig, &access);
	return access.value;
}

static void host_cpuid(void *context, uint32_t cpu, uint32_t leaf, uint32_t subleaf,
		       uint32_t registers[4])
{
	struct rig *rig = context;

	expect_running(rig, cpu);
	pmukit_uncore_model_cpuid(rig->model, leaf, subleaf, registers);
}

static uint64_t host_read_msr(void *context, uint32_t cpu, uint32_t msr)
{
	expect_running(context, cpu);
	return pass_on(context, PMUKIT_UNCORE_MODEL_MSR, msr, 8, NULL);
}

static void host_write_msr(void *context, uint32_t cpu, uint32_t msr, uint64_t value)
{
	expect_running(context, cpu);
	pass_on(context, PMUKIT_UNCORE_MODEL_MSR, msr, 8, &value);
}

static uint32_t host_read_pci(void *context, uint32_t address, uint32_t offset)
{
	return (uint32_t)pass_on(context, PMUKIT_UNCORE_MODEL_PCI, address << 12 | offset, 4, NULL);
}

static void host_write_pci(void *context, uint32_t address, uint32_t offset, uint32_t value)
{
	pass_on(context, PMUKIT_UNCORE_MODEL_PCI, address << 12 | offset, 4, &(uint64_t){ value });
}

static uint64_t host_read_mmio(void *context, uint64_t address, uint32_t bytes)
{
	return pass_on(context, PMUKIT_UNCORE_MODEL_MMIO, address, bytes, NULL);
}

static void host_write_mmio(void *context, uint64_t address, uint32_t bytes, uint64_t value)
{
	pass_on(context, PMUKIT_UNCORE_MODEL_MMIO, address, bytes, &value);
}

static uint64_t host_now_ns(void *context)
{
	return pmukit_uncore_model_time(((struct rig *)context)->model);
}

static void host_set_timer(void *context, uint32_t cpu, uint64_t deadline_ns)
{
	struct rig *rig = context;

	expect_running(rig, cpu);
	rig->deadline[rig->cpu] = deadline_ns;
}

static void host_run_on(void *context, uint32_t cpu, void (*function)(void *), void *argument)
{
	struct rig *rig = context;
	uint32_t caller = rig->cpu;

	if (cpu >= rig->nr_cpus || !rig->online[cpu]) {
		trespass(rig, "calls on a CPU that is not online:", cpu);
		return;
	}
	rig->cpu = cpu;
	function(argument);
	rig->cpu = caller;
}

static const struct pmukit_uncore_host whole_host = {
	.size = sizeof(whole_host),
	.cpuid = host_cpuid,
	.read_msr = host_read_msr,
	.write_msr = host_write_msr,
	.now_ns = host_now_ns,
	.set_timer = host_set_timer,
	.run_on = host_run_on,
	.read_pci = host_read_pci,
	.write_pci = host_write_pci,
	.read_mmio = host_read_mmio,
	.write_mmio = host_write_mmio,
};

static void make_model(struct rig *rig, struct pmukit_uncore_model_options *options,
		       const char *part)
{
	size_t size;

	options->size = sizeof(*options);
	options->part = pmukit_uncore_model_part_named(part);
	size = pmukit_uncore_model_size(options);
	rig->model = rig_allocate(rig, size);
	assert_int_equal(pmukit_uncore_model_init(rig->model, size, options), 0);
	rig->nr_packages = options->packages ? options->packages : 1;
	rig->nr_cpus = rig->nr_packages * RIG_CPUS_A_PACKAGE;
}

struct rig *rig_try_open(const char *part, const struct rig_options *options)
{
	struct rig_options all = options ? *options : (struct rig_options){ 0 };
	struct rig *rig = or_abort(calloc(1, sizeof(*rig)));
	uint32_t package_of[RIG_MAX_CPUS];
	uint64_t size;

	make_model(rig, &all.model, part);
	for (uint32_t cpu = 0; cpu < RIG_MAX_CPUS; cpu++) {
		package_of[cpu] = cpu / RIG_CPUS_A_PACKAGE;
		rig->deadline[cpu] = PMUKIT_UNCORE_NEVER;
		rig->owner[package_of[cpu]] = RIG_NOBODY;
	}
	rig->leaving = RIG_NOBODY;
	rig->host = whole_host;
	if (all.edit_host)
		all.edit_host(&rig->host);

	all.driver.size = sizeof(all.driver);
	all.driver.nr_cpus = rig->nr_cpus;
	all.driver.nr_cores = all.model.cores ? all.model.cores : all.model.part->cores;
	all.driver.package_of = package_of;
	size = pmukit_uncore_size(&all.driver);
	rig->uncore = rig_allocate(rig, size);
	rig->cpu = all.driver.probe_cpu;
	rig->probing = true;
	rig->probe_error = pmukit_uncore_probe(rig->uncore, size, &rig->host, rig, &all.driver);
	rig->probing = false;

	for (uint32_t cpu = 0; !rig->probe_error && !all.all_offline && cpu < rig->nr_cpus; cpu++)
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
		assert_int_equal(pmukit_uncore_release(rig->uncore), 0);
	expect_no_problem(rig);
	for (uint32_t cpu = 0; cpu < rig->nr_cpus; cpu++)
		assert_int_equal(rig->deadline[cpu], PMUKIT_UNCORE_NEVER);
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

	assert_true(cpu < rig->nr_cpus);
	rig->online[cpu] = true;
	if (*owner == RIG_NOBODY)
		*owner = cpu;
	if (!rig->online[rig->cpu])
		rig->cpu = cpu;
	assert_int_equal(pmukit_uncore_cpu_online(rig->uncore, cpu), 0);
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
	uint32_t refuge = first_online_but(rig, 0, rig->nr_cpus, cpu);

	assert_true(cpu < rig->nr_cpus);
	if (rig->owner[package] == cpu) {
		rig->owner[package] =
			first_online_but(rig, RIG_CPU(package, 0), RIG_CPUS_A_PACKAGE, cpu);
		rig->leaving = cpu;
	}
	assert_int_equal(pmukit_uncore_cpu_offline(rig->uncore, cpu), 0);
	rig->leaving = RIG_NOBODY;
	rig->online[cpu] = false;
	if (rig->deadline[cpu] != PMUKIT_UNCORE_NEVER)
		fail_msg("CPU %u went offline with its timer set", cpu);
	if (rig->cpu == cpu && refuge != RIG_NOBODY)
		rig->cpu = refuge;
}

static void pass_time_until(struct rig *rig, uint64_t then)
{
	uint64_t now = host_now_ns(rig);

	if (then <= now)
		return;
	pmukit_uncore_model_elapse(rig->model, then - now);
	if (rig->after_stretch)
		rig->after_stretch(rig, then - now);
}

static uint32_t next_timer(const struct rig *rig)
{
	uint32_t next = 0;

	for (uint32_t cpu = 1; cpu < rig->nr_cpus; cpu++)
		if (rig->deadline[cpu] < rig->deadline[next])
			next = cpu;
	return next;
}

static void fire_timer(void *context)
{
	struct rig *rig = context;

	rig->deadline[rig->cpu] = PMUKIT_UNCORE_NEVER;
	rig->nr_timers_fired++;
	assert_int_equal(pmukit_uncore_timer(rig->uncore, rig->cpu), 0);
	if (rig->deadline[rig->cpu] <= host_now_ns(rig))
		fail_msg("CPU %u's timer would fire without end", rig->cpu);
}

void rig_elapse(struct rig *rig, uint64_t nanoseconds)
{
	uint64_t end = host_now_ns(rig) + nanoseconds;

	for (uint32_t cpu; !rig->hold_timers && rig->deadline[cpu = next_timer(rig)] <= end;) {
		pass_time_until(rig, rig->deadline[cpu]);
		host_run_on(rig, cpu, fire_timer, rig);
	}
	pass_time_until(rig, end);
}

uint32_t rig_pmu(struct rig *rig, const char *pmu)
{
	int number = pmukit_uncore_find(rig->uncore, pmu);

	if (number < 0)
		fail_msg("there is no %s", pmu);
	return (uint32_t)number;
}

struct pmukit_uncore_info rig_info(struct rig *rig, const char *pmu)
{
	struct pmukit_uncore_info info = { .size = sizeof(info) };

	assert_int_equal(pmukit_uncore_describe(rig->uncore, rig_pmu(rig, pmu), &info), 0);
	return info;
}

static int open_event(struct rig *rig, struct pmukit_uncore_event **event, const char *pmu,
		      struct pmukit_uncore_attr attr, struct pmukit_uncore_event *leader)
{
	*event = rig_allocate(rig, sizeof(**event));
	attr.size = sizeof(attr);
	attr.pmu = rig_pmu(rig, pmu);
	return -pmukit_uncore_event_open(rig->uncore, *event, &attr, leader, NULL);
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

	assert_int_equal(pmukit_uncore_model_inject(rig->model, attr.cpu / RIG_CPUS_A_PACKAGE,
						    &event, count),
			 0);
}

uint64_t rig_msr(struct rig *rig, uint32_t package, uint32_t msr)
{
	uint64_t value;

	assert_int_equal(pmukit_uncore_model_read_msr(rig->model, package, msr, &value), 0);
	return value;
}

void rig_set_msr(struct rig *rig, uint32_t package, uint32_t msr, uint64_t value)
{
	assert_int_equal(pmukit_uncore_model_write_msr(rig->model, package, msr, value), 0);
}

uint32_t rig_pci_address(struct rig *rig, uint32_t package, uint32_t device, uint32_t function,
			 uint32_t offset)
{
	for (uint32_t bus = 0; bus < 256; bus++) {
		uint32_t address = PMUKIT_UNCORE_MODEL_PCI_ADDRESS(bus, device, function, offset);

		if (pmukit_uncore_model_package_at(rig->model, PMUKIT_UNCORE_MODEL_PCI, address) ==
		    (int)package)
			return address;
	}
	fail_msg("package %u has no register %#x at %u.%u", package, offset, device, function);
	return 0;
}

uint32_t rig_pci(struct rig *rig, uint32_t address)
{
	uint32_t value;

	assert_int_equal(pmukit_uncore_model_read_pci(rig->model, address, &value), 0);
	return value;
}

void rig_set_pci(struct rig *rig, uint32_t address, uint32_t value)
{
	assert_int_equal(pmukit_uncore_model_write_pci(rig->model, address, value), 0);
}

uint64_t rig_mmio(struct rig *rig, uint64_t address, uint32_t bytes)
{
	uint64_t value;

	assert_int_equal(pmukit_uncore_model_read_mmio(rig->model, address, bytes, &value), 0);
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
