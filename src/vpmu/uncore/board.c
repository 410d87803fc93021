/* SPDX-License-Identifier: MIT */
/* Plays the kernel's part between the uncore's model and its driver. */
#include "vpmu/uncore/board.h"

#include <stdlib.h>

int uncore_model_access(struct pmukit_uncore_model *model, struct uncore_access *access)
{
	uint32_t package = access->package, address = (uint32_t)access->address, dword;
	uint64_t *value = &access->value;
	int error;

	if (access->space == PMUKIT_UNCORE_MODEL_MSR && access->write)
		return pmukit_uncore_model_write_msr(model, package, address, *value);
	if (access->space == PMUKIT_UNCORE_MODEL_MSR)
		return pmukit_uncore_model_read_msr(model, package, address, value);
	if (access->space == PMUKIT_UNCORE_MODEL_MMIO && access->write)
		return pmukit_uncore_model_write_mmio(model, access->address, access->bytes,
						      *value);
	if (access->space == PMUKIT_UNCORE_MODEL_MMIO)
		return pmukit_uncore_model_read_mmio(model, access->address, access->bytes, value);
	if (access->write)
		return pmukit_uncore_model_write_pci(model, address, (uint32_t)*value);
	error = pmukit_uncore_model_read_pci(model, address, &dword);
	*value = dword;
	return error;
}

static uint64_t pass_on(struct uncore_board *board, enum pmukit_uncore_model_space space,
			uint64_t address, uint32_t bytes, const uint64_t *written)
{
	struct uncore_access access = {
		.space = space,
		.write = written,
		.cpu = board->cpu,
		.package = board->cpu / board->cpus_a_package,
		.bytes = bytes,
		.address = address,
		.value = written ? *written : 0,
	};

	board->access(board, &access);
	return access.value;
}

static void host_cpuid(void *context, uint32_t cpu, uint32_t leaf, uint32_t subleaf,
		       uint32_t registers[4])
{
	const struct uncore_board *board = context;

	(void)cpu;
	pmukit_uncore_model_cpuid(board->model, leaf, subleaf, registers);
}

static uint64_t host_read_msr(void *context, uint32_t cpu, uint32_t msr)
{
	(void)cpu;
	return pass_on(context, PMUKIT_UNCORE_MODEL_MSR, msr, 8, NULL);
}

static void host_write_msr(void *context, uint32_t cpu, uint32_t msr, uint64_t value)
{
	(void)cpu;
	pass_on(context, PMUKIT_UNCORE_MODEL_MSR, msr, 8, &value);
}

static uint32_t host_read_pci(void *context, uint32_t function, uint32_t offset)
{
	return (uint32_t)pass_on(context, PMUKIT_UNCORE_MODEL_PCI,
				 PMUKIT_UNCORE_MODEL_PCI_ADDRESS(0, 0, function, offset), 4, NULL);
}

static void host_write_pci(void *context, uint32_t function, uint32_t offset, uint32_t value)
{
	pass_on(context, PMUKIT_UNCORE_MODEL_PCI,
		PMUKIT_UNCORE_MODEL_PCI_ADDRESS(0, 0, function, offset), 4, &(uint64_t){ value });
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
	const struct uncore_board *board = context;

	return pmukit_uncore_model_time(board->model);
}

static void host_set_timer(void *context, uint32_t cpu, uint64_t deadline_ns)
{
	struct uncore_board *board = context;

	board->deadlines[cpu] = deadline_ns;
}

static void host_run_on(void *context, uint32_t cpu, void (*function)(void *), void *argument)
{
	struct uncore_board *board = context;
	uint32_t caller = board->cpu;

	board->cpu = cpu;
	function(argument);
	board->cpu = caller;
}

const struct pmukit_uncore_host uncore_board_host = {
	.size = sizeof(uncore_board_host),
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

const char *uncore_board_init(struct uncore_board *board,
			      const struct pmukit_uncore_model_options *options)
{
	size_t size = pmukit_uncore_model_size(options);

	if (!size)
		return "the model refuses these options";
	board->nr_packages = options->packages ? options->packages : 1;
	board->nr_cpus = board->nr_packages * board->cpus_a_package;
	for (uint32_t cpu = 0; cpu < BOARD_CPUS; cpu++)
		board->deadlines[cpu] = PMUKIT_UNCORE_NEVER;
	board->model = malloc(size);
	if (!board->model || pmukit_uncore_model_init(board->model, size, options))
		return "out of memory";
	return NULL;
}

int uncore_board_probe(struct uncore_board *board, const struct pmukit_uncore_host *host,
		       struct pmukit_uncore_config config, uint32_t cores)
{
	uint32_t package_of[BOARD_CPUS];
	uint64_t size;

	for (uint32_t cpu = 0; cpu < BOARD_CPUS; cpu++)
		package_of[cpu] = cpu / board->cpus_a_package;
	config.size = sizeof(config);
	config.nr_cpus = board->nr_cpus;
	config.nr_cores = cores;
	config.package_of = package_of;
	size = pmukit_uncore_size(&config);
	board->cpu = config.probe_cpu;
	board->driver = size ? malloc(size) : NULL;
	return pmukit_uncore_probe(board->driver, board->driver ? size : 0, host, board, &config);
}

void uncore_board_free(struct uncore_board *board)
{
	free(board->driver);
	free(board->model);
}

uint32_t uncore_board_next_timer(const struct uncore_board *board)
{
	uint32_t next = 0;

	for (uint32_t cpu = 1; cpu < board->nr_cpus; cpu++)
		if (board->deadlines[cpu] < board->deadlines[next])
			next = cpu;
	return next;
}

static void fire_timer(void *context)
{
	struct uncore_board *board = context;

	board->deadlines[board->cpu] = PMUKIT_UNCORE_NEVER;
	pmukit_uncore_timer(board->driver, board->cpu);
}

void uncore_board_fire_timer(struct uncore_board *board, uint32_t cpu)
{
	host_run_on(board, cpu, fire_timer, board);
}
