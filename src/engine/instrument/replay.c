/* SPDX-License-Identifier: MIT */
/* Simulates references in C: those of cold code, rare kinds, and what a fault or a signal left. */
#include "engine/instrument/replay.h"

#include "engine/instrument/batch.h"
#include "engine/instrument/miss_path.h"
#include "engine/instrument/timing.h"

#define LINE_BYTES PMUKIT_SIMULATOR_LINE

void replay_no_load(struct pmukit_simulator *simulator, const struct reference *reference)
{
	area_of(simulator)->work[PMUKIT_WORK_LOADS_FROM_L1] -= 2;
	count_miss(simulator, reference, PMUKIT_WORK_LOADS_FROM_L1, 0);
}

/* What simulating a reference needs of the thread. */
struct scene {
	struct pmukit_simulator *simulator;
	const struct thread_counters *counters;
	const struct registers *registers;
};

/* Puts the present registers beside the saved ones, so that finding a source takes no branch. */
static inline struct scene set_scene(struct thread *thread, const struct registers *registers)
{
	uint64_t *sources = thread->counters->saved.registers;

#pragma GCC unroll 16
	for (size_t reg = 0; reg < GPRS; reg++)
		sources[reg] = registers->gpr[reg];
	return (struct scene){ thread->simulation.simulator, thread->counters, registers };
}

/* That for SOURCE_NONE is never written. */
static inline uint64_t value_of(const struct scene *scene, uint8_t source)
{
	return scene->counters->saved.registers[source];
}

static inline uint64_t address_with(const struct scene *scene, const struct reference *reference,
				    uint64_t index)
{
	uint64_t address = value_of(scene, reference->base) + (index << reference->scale) +
			   (uint64_t)reference->offset;

	if (__builtin_expect(!(reference->narrow | reference->segment), 1))
		return address;
	if (reference->narrow)
		address = (uint32_t)address;
	if (reference->segment)
		address +=
			scene->counters->slots[(reference->segment == SEGMENT_FS ? SLOT_GUEST_FS
										 : SLOT_GUEST_GS) /
					       sizeof(uint64_t)];
	return address;
}

static inline uint64_t address_of(const struct scene *scene, const struct reference *reference)
{
	return address_with(scene, reference, value_of(scene, reference->index));
}

static inline void log_access(const struct scene *scene, const struct reference *reference,
			      uint64_t address, uint64_t tag)
{
	struct simulation_area *area = area_of(scene->simulator);

	/* A branch would cost more than a store that is not needed. */
	*(reference->is_first_access ? &area->accesses[reference->step] : &area->unlogged) =
		(address & RECORD_MASK) | tag;
}

/* What is left of one of a repeated instruction's operands. */
struct string_operand {
	uint64_t low, high;
	uint64_t tag;
};

static struct string_operand string_of(const struct scene *scene, const struct reference *repeat,
				       const struct memory_access *access)
{
	const uint64_t first = value_of(scene, access->base == RSI ? repeat->base : repeat->index);
	const uint64_t last = scene->registers->gpr[access->base];
	const uint64_t tag = access->loads ? PMUKIT_TOUCH_LOAD : PMUKIT_TOUCH_STORE;

	if (scene->registers->flags & FLAG_DIRECTION)
		return (struct string_operand){ last + access->size, first + access->size, tag };
	return (struct string_operand){ first, last, tag };
}

/* Return: the record for its next line. */
static uint64_t next_line_of(const struct scene *scene, struct string_operand *string)
{
	const uint64_t tag = string->tag;
	uint64_t low = string->low, high = string->high;

	if (scene->registers->flags & FLAG_DIRECTION)
		string->high = low = MAX(low, (high - 1) & -(uint64_t)LINE_BYTES);
	else
		string->low = high = MIN(high, (low & -(uint64_t)LINE_BYTES) + LINE_BYTES);
	string->tag &= ~PMUKIT_TOUCH_FIRST_LOAD;
	return (low & RECORD_MASK) | tag | PMUKIT_TOUCH_SIZE(high - low);
}

/* A line of each operand in turn, as far as the pointers have moved. */
static void simulate_repeat(const struct scene *scene, const struct reference *repeat, bool retires)
{
	const struct memory_access *accesses = shapes[repeat->repeat.shape].accesses;
	struct string_operand strings[SHAPE_ACCESSES] = { string_of(scene, repeat, &accesses[0]) };
	bool first = true;

	if (accesses[1].size)
		strings[1] = string_of(scene, repeat, &accesses[1]);
	if (retires && accesses[0].loads)
		strings[0].tag |= PMUKIT_TOUCH_FIRST_LOAD;
	log_access(scene, repeat, 0, PMUKIT_TOUCH_FETCH);
	if (thread_set(area_of(scene->simulator)->thread)->timed)
		timing_note_repeat(scene->simulator, strings[0].high - strings[0].low);
	while (strings[0].low < strings[0].high || strings[1].low < strings[1].high) {
		for (struct string_operand *string = strings; string < strings + 2; string++) {
			uint64_t record;

			if (string->low >= string->high)
				continue;
			record = next_line_of(scene, string);
			if (first)
				log_access(scene, repeat, record, record & ~RECORD_MASK);
			first = false;
			touch_for(scene->simulator, repeat, record, record & ~RECORD_MASK);
		}
	}
	if (strings[0].tag & PMUKIT_TOUCH_FIRST_LOAD)
		replay_no_load(scene->simulator, repeat);
}

static void simulate_vector(const struct scene *scene, const struct reference *vector)
{
	const struct saved_operands *saved = &scene->counters->saved;
	const size_t size = pmodel_record_size(vector->record);
	uint64_t tag = tag_of(vector);
	bool first = true;

	log_access(scene, vector, 0, PMUKIT_TOUCH_FETCH);
	for (size_t i = 0; i < vector->extent; i++) {
		const int64_t index =
			vector->wide_indices ? saved->indices.wide[i] : saved->indices.narrow[i];
		const uint64_t address = address_with(scene, vector, (uint64_t)index);

		if (!(vector->masked_by_signs ? saved->mask[(i + 1) * size - 1] >> 7
					      : saved->mask[i / 8] >> i % 8 & 1))
			continue;
		if (first)
			log_access(scene, vector, address, tag);
		first = false;
		touch_for(scene->simulator, vector, address, tag);
		tag &= ~PMUKIT_TOUCH_FIRST_LOAD;
	}
	if (tag & PMUKIT_TOUCH_FIRST_LOAD)
		replay_no_load(scene->simulator, vector);
}

static void simulate_large(const struct scene *scene, const struct reference *operand)
{
	const uint64_t address = address_of(scene, operand);
	uint64_t tag = tag_of(operand) & ~PMUKIT_TOUCH_SIZE(LINE_BYTES);

	log_access(scene, operand, address, tag_of(operand));
	for (uint64_t line = address & -(uint64_t)LINE_BYTES; line < address + operand->extent;
	     line += LINE_BYTES, tag &= ~PMUKIT_TOUCH_FIRST_LOAD)
		touch_for(scene->simulator, operand, line, tag);
}

static __attribute__((noinline)) void simulate_rare(const struct scene *scene,
						    const struct reference *reference)
{
	struct pmukit_simulator *simulator = scene->simulator;

	switch (reference->kind) {
	case REFERENCE_LARGE:
		simulate_large(scene, reference);
		break;
	case REFERENCE_FLUSH:
		miss_path_evict(simulator, reference, address_of(scene, reference));
		break;
	case REFERENCE_REPEAT:
		simulate_repeat(scene, reference, true);
		break;
	case REFERENCE_VECTOR:
		simulate_vector(scene, reference);
		break;
	default:
		replay_no_load(simulator, reference);
	}
}

static inline __attribute__((always_inline)) void predict(struct pmukit_simulator *simulator,
							  const struct reference *branch,
							  bool off_path, uint64_t off_path_target)
{
	const uint64_t target = off_path ? off_path_target : branch->target;
	const unsigned int kind = branch_of(branch, off_path);
	bool missed = false;

	if (kind == PMUKIT_WORK_CALL || kind == PMUKIT_WORK_INDIRECT_CALL)
		pmodel_push_return(simulator, (uint32_t)reference_return_address(branch));
	if (branch->kind == REFERENCE_DIRECTION)
		missed = pmodel_predict_direction(simulator, branch->record,
						  kind == PMUKIT_WORK_COND_TAKEN);
	else if (kind == PMUKIT_WORK_RETURN)
		missed = pmodel_predict_return(simulator, (uint32_t)target);
	else if (kind != PMUKIT_WORK_CALL)
		missed = pmodel_predict_target(simulator, branch->record, (uint32_t)target);
	if (missed)
		count_miss(simulator, branch, pmodel_branch_miss(kind), target);
}

/* @off_path and @target are for a branch: see REQUEST_OFF_PATH. */
static inline __attribute__((always_inline)) void simulate(const struct scene *scene,
							   const struct reference *reference,
							   bool off_path, uint64_t target)
{
	if (reference->kind <= REFERENCE_PREFETCH || reference->kind == REFERENCE_NON_TEMPORAL) {
		const uint64_t address = address_of(scene, reference);

		log_access(scene, reference, address, tag_of(reference));
		touch_for(scene->simulator, reference, address, tag_of(reference));
	} else if (reference->kind <= REFERENCE_TARGET) {
		predict(scene->simulator, reference, off_path, target);
	} else {
		simulate_rare(scene, reference);
	}
}

void simulation_simulate(struct pmukit_simulator *simulator, uint32_t request,
			 struct registers *registers)
{
	struct thread *thread = area_of(simulator)->thread;
	struct scene scene;
	const struct reference *next = first_in(request), *last = next + count_in(request) - 1;
	const uint64_t own = registers->gpr[R10], target = registers->gpr[R11];
	const bool has_clock = simulates_memory(thread);
	/* A block that adds to the backlog leaves its clock in the limit. */
	const uint32_t limit = area_of(simulator)->backlog_head.clock_limit;
	const uint32_t clock = (has_clock ? limit == (uint32_t)own : limit != CLOCK_LIMIT)
				       ? backlog_close(simulator, (uint32_t)own)
				       : (uint32_t)own;

	if (has_clock)
		simulator->now = clock;
	registers->gpr[RSP] = area_of(simulator)->rsp;
	for (unsigned int reg = R8; reg <= R11; reg++)
		registers->gpr[reg] = *thread_slot(thread, home_slot(reg));
	scene = set_scene(thread, registers);
	for (; next <= last; next++)
		simulate(&scene, next, next == last && (request & REQUEST_OFF_PATH), target);
	if (area_of(simulator)->point.end) {
		timing_interpret(simulator, area_of(simulator)->point);
		area_of(simulator)->point.end = 0;
	}
	registers->gpr[R9] = (uint64_t)simulator;
	registers->gpr[R10] = has_clock ? simulator->now : own;
	registers->gpr[R11] = target;
}

void replay_until(struct thread *thread, const struct reference *next,
		  const struct code_position *position)
{
	const struct scene scene = set_scene(thread, &thread->registers);
	const unsigned int steps = position_steps(position);

	for (; next->step < steps; next++)
		if (next->done_at > position->offset)
			simulate(&scene, next, false, 0);
	/* A repeated instruction goes on from where it was stopped. */
	for (; next->step == steps; next++)
		if (next->kind == REFERENCE_REPEAT && !position->at_start &&
		    position->offset >= next->repeat.starts_at)
			simulate_repeat(&scene, next, false);
}
