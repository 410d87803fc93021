/* SPDX-License-Identifier: MIT */
/*
 * The driver on the model. A board holds one model, answers the driver's host operations from it,
 * and carries its interrupts back. Code that is written for the driver then runs on any modelled
 * part. <pmukit/uncore_board.h> does the same for the uncore.
 *
 * It is all in this header, and as freestanding as the two libraries, both of which you link.
 * The struct is compiled into your program, so its layout may change between releases.
 *
 * Context. Calls on one board must not overlap, nor calls on its model or its driver. The hooks run
 * within the driver's calls, and may do what <pmukit/pmukit.h> allows a host operation to do.
 */
#ifndef PMUKIT_BOARD_H
#define PMUKIT_BOARD_H

#include <pmukit/model.h>
#include <pmukit/pmukit.h>

enum pmukit_access_kind {
	PMUKIT_ACCESS_READ_MSR,
	PMUKIT_ACCESS_WRITE_MSR,
	PMUKIT_ACCESS_WRITE_APIC,
	PMUKIT_ACCESS_READ_APIC, /* the driver makes neither of these */
	PMUKIT_ACCESS_READ_PMC,
};

struct pmukit_access {
	uint64_t value;
	uint32_t address;
	uint32_t kind; /* enum pmukit_access_kind */
};

/* It may not move or be copied after pmukit_board_init(). */
struct pmukit_board {
	/* pmukit_board_init() makes these zero. Set the ones that you need, at any time. */
	void *context; /* for the hooks */
	/* Takes the driver's samples, which are otherwise dropped. */
	void (*sample)(void *context, const struct pmukit_sample *sample);
	/*
	 * Stands between the driver and the registers, to log an access or to spoil it. The access
	 * reaches the model only if the hook passes it to pmukit_model_access().
	 */
	void (*access)(void *context, struct pmukit_access *access);
	/* May change the model's answer to the driver's CPUID. */
	void (*cpuid)(void *context, uint32_t leaf, uint32_t subleaf, uint32_t registers[4]);
	/* As the host operation. Set it before pmukit_board_probe(). */
	uint32_t (*read_code)(void *context, uint64_t address, void *bytes, uint32_t size);
	/* The driver's clock is the model's, but never less than this. Only raise it. */
	uint64_t earliest_ns;

	/* For you to read. */
	struct pmukit_model *model;
	struct pmukit_cpu *driver; /* from pmukit_board_probe() */

	/* Private. */
	uint64_t pebs_address;
	uint64_t pebs_size;
	uint64_t model_storage[PMUKIT_MODEL_MAX_SIZE / sizeof(uint64_t)];
};

/**
 * pmukit_model_access() - make @access on @model. A read leaves its result in @access->value.
 * Return: 0, or -PMUKIT_MODEL_EFAULT with a diagnostic in the model. A read that faults gives 0.
 */
static inline int pmukit_model_access(struct pmukit_model *model, struct pmukit_access *access)
{
	uint32_t entry;
	int error;

	if (access->kind == PMUKIT_ACCESS_READ_MSR)
		return pmukit_model_read_msr(model, access->address, &access->value);
	if (access->kind == PMUKIT_ACCESS_WRITE_MSR)
		return pmukit_model_write_msr(model, access->address, access->value);
	if (access->kind == PMUKIT_ACCESS_WRITE_APIC)
		return pmukit_model_write_apic(model, access->address, (uint32_t)access->value);
	if (access->kind == PMUKIT_ACCESS_READ_PMC)
		return pmukit_model_read_pmc(model, access->address, &access->value);
	error = pmukit_model_read_apic(model, access->address, &entry);
	access->value = entry;
	return error;
}

/* Names that end in an underscore are private. */

static inline uint64_t pmukit_board_access_(void *context, uint32_t kind, uint32_t address,
					    uint64_t value)
{
	struct pmukit_board *board = (struct pmukit_board *)context;
	struct pmukit_access access = { value, address, kind };

	if (board->access)
		board->access(board->context, &access);
	else
		pmukit_model_access(board->model, &access);
	return access.value;
}

static inline void pmukit_board_cpuid_(void *context, uint32_t leaf, uint32_t subleaf,
				       uint32_t registers[4])
{
	const struct pmukit_board *board = (struct pmukit_board *)context;

	pmukit_model_cpuid(board->model, leaf, subleaf, registers);
	if (board->cpuid)
		board->cpuid(board->context, leaf, subleaf, registers);
}

/* A fault is an answer here, and is not left as the first problem. */
static inline bool pmukit_board_has_msr_(void *board, uint32_t msr)
{
	struct pmukit_model *model = ((struct pmukit_board *)board)->model;
	bool was_sound = !pmukit_model_diagnostic(model);
	uint64_t value;
	int error = pmukit_model_read_msr(model, msr, &value);

	if (was_sound)
		pmukit_model_clear_diagnostic(model);
	return !error;
}

static inline uint32_t pmukit_board_read_code_(void *context, uint64_t address, void *bytes,
					       uint32_t size)
{
	const struct pmukit_board *board = (struct pmukit_board *)context;

	return board->read_code(board->context, address, bytes, size);
}

static inline uint64_t pmukit_board_read_msr_(void *board, uint32_t msr)
{
	return pmukit_board_access_(board, PMUKIT_ACCESS_READ_MSR, msr, 0);
}

static inline void pmukit_board_write_msr_(void *board, uint32_t msr, uint64_t value)
{
	pmukit_board_access_(board, PMUKIT_ACCESS_WRITE_MSR, msr, value);
}

static inline void pmukit_board_write_apic_(void *board, uint32_t offset, uint32_t value)
{
	pmukit_board_access_(board, PMUKIT_ACCESS_WRITE_APIC, offset, value);
}

static inline void pmukit_board_sample_(void *context, const struct pmukit_sample *sample)
{
	const struct pmukit_board *board = (struct pmukit_board *)context;

	if (board->sample)
		board->sample(board->context, sample);
}

static inline bool pmukit_board_is_pebs_(void *context, uint64_t address, size_t size)
{
	const struct pmukit_board *board = (struct pmukit_board *)context;
	uint64_t offset = address - board->pebs_address;

	return offset < board->pebs_size && size <= board->pebs_size - offset;
}

static inline bool pmukit_board_read_memory_(void *board, uint64_t address, void *data, size_t size)
{
	return pmukit_board_is_pebs_(board, address, size) &&
	       __builtin_memcpy(data, (const void *)(uintptr_t)address, size);
}

static inline bool pmukit_board_write_memory_(void *board, uint64_t address, const void *data,
					      size_t size)
{
	return pmukit_board_is_pebs_(board, address, size) &&
	       __builtin_memcpy((void *)(uintptr_t)address, data, size);
}

/** pmukit_board_time() - the driver's clock, in nanoseconds. */
static inline uint64_t pmukit_board_time(const struct pmukit_board *board)
{
	uint64_t now = pmukit_model_time(board->model);

	return now > board->earliest_ns ? now : board->earliest_ns;
}

static inline uint64_t pmukit_board_now_ns_(void *board)
{
	return pmukit_board_time((struct pmukit_board *)board);
}

/**
 * pmukit_board_init() - give @board, which may hold anything, a model just out of reset.
 * The board replaces the memory operations of @options: PEBS reaches the driver's pebs_memory, and
 * nothing else. Nothing needs freeing.
 * Return: as pmukit_model_init(). After a failure, @board is good only for another try.
 */
static inline int pmukit_board_init(struct pmukit_board *board, struct pmukit_model_options options)
{
	__builtin_memset(board, 0, offsetof(struct pmukit_board, model_storage));
	board->model = (struct pmukit_model *)board->model_storage;
	options.size = sizeof(options);
	options.read_memory = pmukit_board_read_memory_;
	options.write_memory = pmukit_board_write_memory_;
	options.write_physical = NULL;
	options.context = board;
	return pmukit_model_init(board->model, sizeof(board->model_storage), &options);
}

/**
 * pmukit_board_probe() - make @driver the board's, and probe it. @config may be NULL.
 * On a board, physical addresses are the linear ones, so it sets pebs_physical_address itself.
 * An access that faults, now or later, is no error: ask pmukit_model_diagnostic() at the end.
 * Return: as pmukit_cpu_probe().
 */
static inline int pmukit_board_probe(struct pmukit_board *board, struct pmukit_cpu *driver,
				     const struct pmukit_cpu_config *config)
{
	struct pmukit_cpu_config mapped;
	struct pmukit_host host;

	__builtin_memset(&host, 0, sizeof(host));
	host.size = sizeof(host);
	host.cpuid = pmukit_board_cpuid_;
	host.read_msr = pmukit_board_read_msr_;
	host.write_msr = pmukit_board_write_msr_;
	host.now_ns = pmukit_board_now_ns_;
	host.write_apic = pmukit_board_write_apic_;
	host.sample = pmukit_board_sample_;
	host.has_msr = pmukit_board_has_msr_;
	host.read_code = board->read_code ? pmukit_board_read_code_ : NULL;
	board->driver = driver;
	board->pebs_address = config ? (uintptr_t)config->pebs_memory : 0;
	board->pebs_size = board->pebs_address ? config->pebs_memory_size : 0;
	if (config && config->size == sizeof(mapped)) {
		mapped = *config;
		mapped.pebs_physical_address = board->pebs_address;
		config = &mapped;
	}
	return pmukit_cpu_probe(driver, &host, board, config);
}

/**
 * pmukit_board_deliver() - have the probed driver serve each interrupt that waits in the model, as
 * one that came before the instruction at @ip.
 */
static inline void pmukit_board_deliver(struct pmukit_board *board, uint64_t ip)
{
	while (pmukit_model_take_interrupt(board->model))
		pmukit_cpu_interrupt(board->driver, ip);
}

/** pmukit_board_step() - pmukit_model_step(), and deliver at the instruction that comes next. */
static inline void pmukit_board_step(struct pmukit_board *board,
				     const struct pmukit_model_instruction *instruction)
{
	pmukit_model_step(board->model, instruction);
	pmukit_board_deliver(board, instruction->next);
}

/**
 * pmukit_board_retire() - retire all of @work, which is used up, and deliver each interrupt at @ip
 * as soon as it is raised. Counts and periods are exact, but samples have no true address.
 */
static inline void pmukit_board_retire(struct pmukit_board *board, uint64_t *work, size_t kinds,
				       uint64_t ip)
{
	while (pmukit_model_retire_to_interrupt(board->model, work, kinds))
		pmukit_board_deliver(board, ip);
	pmukit_board_deliver(board, ip);
}

#endif
