/* SPDX-License-Identifier: MIT */
/*
 * The uncore driver on the uncore model. The board answers the driver's host operations: registers
 * from the model, and CPUs with their timers of its own. What <pmukit/board.h> says of packaging
 * and context holds here too. The caller owns the memory of the model and of the driver:
 *
 *	pmukit_uncore_board_init(&board, model, pmukit_uncore_model_size(&options), &options, 1);
 *	pmukit_uncore_board_configure(&board, &config);
 *	pmukit_uncore_board_probe(&board, driver, pmukit_uncore_size(&config), NULL, &config);
 *
 * Then bring CPUs online with pmukit_uncore_cpu_online(), and fire their timers as time passes.
 */
#ifndef PMUKIT_UNCORE_BOARD_H
#define PMUKIT_UNCORE_BOARD_H

#include <pmukit/uncore.h>
#include <pmukit/uncore_model.h>

#define PMUKIT_UNCORE_BOARD_CPUS (4 * PMUKIT_UNCORE_MODEL_MAX_PACKAGES)

struct pmukit_uncore_access {
	enum pmukit_uncore_model_space space;
	bool write;
	uint32_t cpu;	  /* that makes it */
	uint32_t package; /* of that CPU */
	uint32_t bytes;
	uint64_t address; /* for PCI, a PMUKIT_UNCORE_MODEL_PCI_ADDRESS() */
	uint64_t value;
};

/* It may not move or be copied after pmukit_uncore_board_init(). */
struct pmukit_uncore_board {
	/* pmukit_uncore_board_init() makes these zero. Set the ones that you need, at any time. */
	void *context; /* for the hook */
	/* As in struct pmukit_board. It passes an access on with pmukit_uncore_model_access(). */
	void (*access)(void *context, struct pmukit_uncore_access *access);
	uint32_t cpu; /* the one on which you call the driver */

	/* For you to read. */
	struct pmukit_uncore_model *model;
	struct pmukit_uncore *driver;
	uint32_t nr_packages;
	uint32_t nr_cores;     /* of a package */
	uint32_t nr_cpus;      /* a package's are numbered in a row */
	uint32_t pci_segments; /* a mask */
	uint32_t package_of[PMUKIT_UNCORE_BOARD_CPUS];
	uint64_t deadlines[PMUKIT_UNCORE_BOARD_CPUS]; /* of the timers, or PMUKIT_UNCORE_NEVER */
};

/**
 * pmukit_uncore_model_access() - make @access on @model. A read leaves its result in its value.
 * Return: 0, or -PMUKIT_MODEL_EFAULT with a diagnostic in the model.
 */
static inline int pmukit_uncore_model_access(struct pmukit_uncore_model *model,
					     struct pmukit_uncore_access *access)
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

/* Names that end in an underscore are private. */

static inline uint64_t pmukit_uncore_board_access_(void *context,
						   enum pmukit_uncore_model_space space, bool write,
						   uint64_t address, uint32_t bytes, uint64_t value)
{
	struct pmukit_uncore_board *board = (struct pmukit_uncore_board *)context;
	uint32_t cpu = board->cpu, package = board->package_of[cpu];
	struct pmukit_uncore_access access = { space, write, cpu, package, bytes, address, value };

	if (board->access)
		board->access(board->context, &access);
	else
		pmukit_uncore_model_access(board->model, &access);
	return access.value;
}

static inline void pmukit_uncore_board_cpuid_(void *board, uint32_t cpu, uint32_t leaf,
					      uint32_t subleaf, uint32_t registers[4])
{
	(void)cpu;
	pmukit_uncore_model_cpuid(((struct pmukit_uncore_board *)board)->model, leaf, subleaf,
				  registers);
}

static inline uint64_t pmukit_uncore_board_read_msr_(void *board, uint32_t cpu, uint32_t msr)
{
	(void)cpu;
	return pmukit_uncore_board_access_(board, PMUKIT_UNCORE_MODEL_MSR, false, msr, 8, 0);
}

static inline void pmukit_uncore_board_write_msr_(void *board, uint32_t cpu, uint32_t msr,
						  uint64_t value)
{
	(void)cpu;
	pmukit_uncore_board_access_(board, PMUKIT_UNCORE_MODEL_MSR, true, msr, 8, value);
}

static inline uint32_t pmukit_uncore_board_read_pci_(void *board, uint32_t function,
						     uint32_t offset)
{
	uint32_t address = PMUKIT_UNCORE_MODEL_PCI_ADDRESS(0, 0, function, offset);

	return (uint32_t)pmukit_uncore_board_access_(board, PMUKIT_UNCORE_MODEL_PCI, false, address,
						     4, 0);
}

static inline void pmukit_uncore_board_write_pci_(void *board, uint32_t function, uint32_t offset,
						  uint32_t value)
{
	uint32_t address = PMUKIT_UNCORE_MODEL_PCI_ADDRESS(0, 0, function, offset);

	pmukit_uncore_board_access_(board, PMUKIT_UNCORE_MODEL_PCI, true, address, 4, value);
}

static inline uint64_t pmukit_uncore_board_read_mmio_(void *board, uint64_t address, uint32_t bytes)
{
	return pmukit_uncore_board_access_(board, PMUKIT_UNCORE_MODEL_MMIO, false, address, bytes,
					   0);
}

static inline void pmukit_uncore_board_write_mmio_(void *board, uint64_t address, uint32_t bytes,
						   uint64_t value)
{
	pmukit_uncore_board_access_(board, PMUKIT_UNCORE_MODEL_MMIO, true, address, bytes, value);
}

static inline uint64_t pmukit_uncore_board_now_ns_(void *board)
{
	return pmukit_uncore_model_time(((struct pmukit_uncore_board *)board)->model);
}

static inline void pmukit_uncore_board_set_timer_(void *board, uint32_t cpu, uint64_t deadline_ns)
{
	((struct pmukit_uncore_board *)board)->deadlines[cpu] = deadline_ns;
}

static inline void pmukit_uncore_board_run_on_(void *context, uint32_t cpu,
					       void (*function)(void *), void *argument)
{
	struct pmukit_uncore_board *board = (struct pmukit_uncore_board *)context;
	uint32_t caller = board->cpu;

	board->cpu = cpu;
	function(argument);
	board->cpu = caller;
}

/** pmukit_uncore_board_host() - the board's operations, to wrap. Their context is the board. */
static inline struct pmukit_uncore_host pmukit_uncore_board_host(void)
{
	struct pmukit_uncore_host host;

	__builtin_memset(&host, 0, sizeof(host));
	host.size = sizeof(host);
	host.cpuid = pmukit_uncore_board_cpuid_;
	host.read_msr = pmukit_uncore_board_read_msr_;
	host.write_msr = pmukit_uncore_board_write_msr_;
	host.now_ns = pmukit_uncore_board_now_ns_;
	host.set_timer = pmukit_uncore_board_set_timer_;
	host.run_on = pmukit_uncore_board_run_on_;
	host.read_pci = pmukit_uncore_board_read_pci_;
	host.write_pci = pmukit_uncore_board_write_pci_;
	host.read_mmio = pmukit_uncore_board_read_mmio_;
	host.write_mmio = pmukit_uncore_board_write_mmio_;
	return host;
}

/**
 * pmukit_uncore_board_init() - give @board, which may hold anything, a model just out of reset in
 * the @size bytes at @model. Each package gets @cpus_a_package CPUs, from 1 to 4.
 * Return: as pmukit_uncore_model_init(), with -PMUKIT_MODEL_EOPTIONS for other numbers of CPUs too.
 */
static inline int pmukit_uncore_board_init(struct pmukit_uncore_board *board,
					   struct pmukit_uncore_model *model, size_t size,
					   const struct pmukit_uncore_model_options *options,
					   uint32_t cpus_a_package)
{
	int error = -PMUKIT_MODEL_EOPTIONS;

	if (cpus_a_package >= 1 && cpus_a_package <= 4)
		error = pmukit_uncore_model_init(model, size, options);
	if (error)
		return error;
	__builtin_memset(board, 0, sizeof(*board));
	board->model = model;
	board->nr_packages = options->packages ? options->packages : 1;
	board->nr_cores = options->cores ? options->cores : options->part->cores;
	board->nr_cpus = board->nr_packages * cpus_a_package;
	board->pci_segments = options->flags & PMUKIT_UNCORE_MODEL_SEGMENT_PER_PACKAGE
				      ? (1U << board->nr_packages) - 1
				      : 1;
	for (uint32_t cpu = 0; cpu < PMUKIT_UNCORE_BOARD_CPUS; cpu++) {
		board->package_of[cpu] = cpu / cpus_a_package;
		board->deadlines[cpu] = PMUKIT_UNCORE_NEVER;
	}
	return 0;
}

/** pmukit_uncore_board_configure() - set @config's size, and what it says of the machine. */
static inline void pmukit_uncore_board_configure(const struct pmukit_uncore_board *board,
						 struct pmukit_uncore_config *config)
{
	config->size = sizeof(*config);
	config->nr_cpus = board->nr_cpus;
	config->nr_cores = board->nr_cores;
	config->package_of = board->package_of;
	config->pci_segments = board->pci_segments;
}

/**
 * pmukit_uncore_board_probe() - make the @bytes at @driver the board's driver, and probe it on
 * @config's probe_cpu. @host is NULL, or a variation of pmukit_uncore_board_host().
 * Return: as pmukit_uncore_probe().
 */
static inline int pmukit_uncore_board_probe(struct pmukit_uncore_board *board,
					    struct pmukit_uncore *driver, uint64_t bytes,
					    const struct pmukit_uncore_host *host,
					    const struct pmukit_uncore_config *config)
{
	const struct pmukit_uncore_host own = pmukit_uncore_board_host();

	board->driver = driver;
	board->cpu = config->probe_cpu;
	return pmukit_uncore_probe(driver, bytes, host ? host : &own, board, config);
}

/** pmukit_uncore_board_next_timer() - Return: the first CPU whose deadline is the earliest. */
static inline uint32_t pmukit_uncore_board_next_timer(const struct pmukit_uncore_board *board)
{
	uint32_t next = 0;

	for (uint32_t cpu = 1; cpu < board->nr_cpus; cpu++)
		if (board->deadlines[cpu] < board->deadlines[next])
			next = cpu;
	return next;
}

/** pmukit_uncore_board_fire_timer() - run the timer of @cpu, one of the board's, due or not. */
static inline void pmukit_uncore_board_fire_timer(struct pmukit_uncore_board *board, uint32_t cpu)
{
	uint32_t caller = board->cpu;

	board->cpu = cpu;
	board->deadlines[cpu] = PMUKIT_UNCORE_NEVER;
	pmukit_uncore_timer(board->driver, cpu);
	board->cpu = caller;
}

#endif
