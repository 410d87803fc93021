/* SPDX-License-Identifier: MIT */
/* Plays the kernel's part between the uncore's model and its driver: registers and timers. */
#include "measure/modelled_uncore_state.h"

#include <stdlib.h>

#define ABSENT_FUNCTION UINT32_MAX

static void observe(const struct modelled_uncore *uncore, enum uncore_access_kind kind,
		    uint64_t address, uint64_t value)
{
	const struct uncore_access access = { kind, uncore->current_cpu, address, value };

	if (uncore->observer)
		uncore->observer(uncore->context, &access);
}

static void host_cpuid(void *context, uint32_t cpu, uint32_t leaf, uint32_t subleaf,
		       uint32_t registers[4])
{
	const struct modelled_uncore *uncore = context;

	(void)cpu;
	pmukit_uncore_model_cpuid(uncore->model, leaf, subleaf, registers);
}

/* An access that faults leaves a diagnostic in the model, for modelled_uncore_problem(). */
static uint64_t host_read_msr(void *context, uint32_t cpu, uint32_t msr)
{
	struct modelled_uncore *uncore = context;
	uint64_t value = 0;

	pmukit_uncore_model_read_msr(uncore->model, cpu, msr, &value);
	observe(uncore, UNCORE_READ_MSR, msr, value);
	return value;
}

static void host_write_msr(void *context, uint32_t cpu, uint32_t msr, uint64_t value)
{
	struct modelled_uncore *uncore = context;

	pmukit_uncore_model_write_msr(uncore->model, cpu, msr, value);
	observe(uncore, UNCORE_WRITE_MSR, msr, value);
}

static uint32_t pci_address(uint32_t function, uint32_t offset)
{
	return PMUKIT_UNCORE_MODEL_PCI_ADDRESS(0, 0, function, offset);
}

static uint32_t host_read_pci(void *context, uint32_t function, uint32_t offset)
{
	struct modelled_uncore *uncore = context;
	uint32_t value = 0;

	pmukit_uncore_model_read_pci(uncore->model, pci_address(function, offset), &value);
	/* The scan of the buses would bury all else. */
	if (offset || value != ABSENT_FUNCTION)
		observe(uncore, UNCORE_READ_PCI, pci_address(function, offset), value);
	return value;
}

static void host_write_pci(void *context, uint32_t function, uint32_t offset, uint32_t value)
{
	struct modelled_uncore *uncore = context;

	pmukit_uncore_model_write_pci(uncore->model, pci_address(function, offset), value);
	observe(uncore, UNCORE_WRITE_PCI, pci_address(function, offset), value);
}

static uint64_t host_read_mmio(void *context, uint64_t address, uint32_t bytes)
{
	struct modelled_uncore *uncore = context;
	uint64_t value = 0;

	pmukit_uncore_model_read_mmio(uncore->model, address, bytes, &value);
	observe(uncore, UNCORE_READ_MMIO, address, value);
	return value;
}

static void host_write_mmio(void *context, uint64_t address, uint32_t bytes, uint64_t value)
{
	struct modelled_uncore *uncore = context;

	pmukit_uncore_model_write_mmio(uncore->model, address, bytes, value);
	observe(uncore, UNCORE_WRITE_MMIO, address, value);
}

static uint64_t host_now_ns(void *context)
{
	const struct modelled_uncore *uncore = context;

	return pmukit_uncore_model_time(uncore->model);
}

static void host_set_timer(void *context, uint32_t cpu, uint64_t deadline_ns)
{
	struct modelled_uncore *uncore = context;

	uncore->deadlines[cpu] = deadline_ns;
}

static void host_run_on(void *context, uint32_t cpu, void (*function)(void *), void *argument)
{
	struct modelled_uncore *uncore = context;
	uint32_t caller = uncore->current_cpu;

	uncore->current_cpu = cpu;
	function(argument);
	uncore->current_cpu = caller;
}

static const struct pmukit_uncore_host host = {
	.size = sizeof(host),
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

static const char *power_on(struct modelled_uncore *uncore,
			    const struct pmukit_uncore_model_part *part)
{
	static const uint32_t package_of[UNCORE_PACKAGES] = { 0, 1, 2, 3, 4, 5, 6, 7 };
	const struct pmukit_uncore_model_options options = {
		.size = sizeof(options),
		.part = part,
		.packages = uncore->setup->packages,
	};
	const struct pmukit_uncore_config config = {
		.size = sizeof(config),
		.nr_cpus = uncore->setup->packages,
		.nr_cores = part->cores,
		.package_of = package_of,
		.rotation_ns = MODELLED_CPU_ROTATION_NS,
	};
	size_t model_size = pmukit_uncore_model_size(&options), driver_size;

	if (!model_size)
		return "it cannot have so many packages";
	driver_size = pmukit_uncore_size(&config);
	uncore->model = malloc(model_size);
	uncore->driver = malloc(driver_size);
	if (!uncore->model || !uncore->driver)
		return "out of memory";
	if (pmukit_uncore_model_init(uncore->model, model_size, &options))
		return "the model refuses these options";
	for (uint32_t cpu = 0; cpu < config.nr_cpus; cpu++)
		uncore->deadlines[cpu] = PMUKIT_UNCORE_NEVER;
	uncore_succeeded(uncore,
			 pmukit_uncore_probe(uncore->driver, driver_size, &host, uncore, &config));
	for (uint32_t cpu = 0; cpu < config.nr_cpus && !uncore->problem; cpu++)
		uncore_succeeded(uncore, pmukit_uncore_cpu_online(uncore->driver, cpu));
	if (pmukit_uncore_model_diagnostic(uncore->model))
		return "a register access faulted during the probe";
	return uncore->problem;
}

struct modelled_uncore *modelled_uncore_new(const struct uncore_setup *setup,
					    uncore_observer *observer, void *context,
					    const char **problem)
{
	const struct pmukit_uncore_model_part *part = pmukit_uncore_model_part_named(setup->part);
	struct modelled_uncore *uncore = part ? calloc(1, sizeof(*uncore)) : NULL;

	*problem = part ? "out of memory" : "its uncore is not modelled";
	if (!uncore)
		return NULL;
	uncore->setup = setup;
	uncore->observer = observer;
	uncore->context = context;
	*problem = power_on(uncore, part);
	if (!*problem)
		return uncore;
	modelled_uncore_free(uncore);
	return NULL;
}

void modelled_uncore_free(struct modelled_uncore *uncore)
{
	if (!uncore)
		return;
	for (size_t i = 0; i < UNCORE_SETUP_EVENTS; i++)
		free(uncore->placements[i].list);
	free(uncore->driver);
	free(uncore->model);
	free(uncore);
}

/* Return: the next deadline, which is after @now. */
static uint64_t serve_timers(struct modelled_uncore *uncore, uint64_t now)
{
	uint64_t next = PMUKIT_UNCORE_NEVER;

	for (uint32_t cpu = 0; cpu < uncore->setup->packages; cpu++) {
		if (uncore->deadlines[cpu] <= now) {
			uncore->deadlines[cpu] = PMUKIT_UNCORE_NEVER;
			uncore->current_cpu = cpu;
			uncore_succeeded(uncore, pmukit_uncore_timer(uncore->driver, cpu));
		}
		if (uncore->deadlines[cpu] < next)
			next = uncore->deadlines[cpu];
	}
	return next > now ? next : now + 1;
}

/* Takes from @left the share that @part is of @whole, which for all of it is all. */
static void retire_share(struct modelled_uncore *uncore, uint32_t package, uint64_t *left,
			 uint64_t part, uint64_t whole)
{
	uint64_t share[PMUKIT_WORK_KINDS];

	for (size_t kind = 0; kind < PMUKIT_WORK_KINDS; kind++) {
		share[kind] = part == whole
				      ? left[kind]
				      : (uint64_t)((unsigned __int128)left[kind] * part / whole);
		left[kind] -= share[kind];
	}
	pmukit_uncore_model_retire(uncore->model, package, share, PMUKIT_WORK_KINDS);
}

void modelled_uncore_pass(struct modelled_uncore *uncore, uint64_t (*work)[PMUKIT_WORK_KINDS],
			  uint64_t nanoseconds)
{
	do {
		uint64_t now = host_now_ns(uncore), until_timer = serve_timers(uncore, now) - now;
		uint64_t stretch = until_timer < nanoseconds ? until_timer : nanoseconds;

		for (uint32_t package = 0; package < uncore->setup->packages; package++)
			retire_share(uncore, package, work[package], stretch, nanoseconds);
		pmukit_uncore_model_elapse(uncore->model, stretch);
		nanoseconds -= stretch;
	} while (nanoseconds);
}

const char *modelled_uncore_problem(const struct modelled_uncore *uncore)
{
	const struct pmukit_model_diagnostic *diagnostic =
		pmukit_uncore_model_diagnostic(uncore->model);

	return uncore->problem ? uncore->problem : diagnostic ? diagnostic->text : NULL;
}
