/* SPDX-License-Identifier: MIT */
/* Lists a path's references, and chooses where its batches go and which registers are saved. */
#include "engine/instrument/references.h"

#include "engine/thread.h"
#include "engine/translate/operand.h"
#include "model/simulator/state.h"

#include <string.h>

#define PREFIX_EVEX 0x62

_Static_assert(SOURCE_SAVED + 3 * SIMULATED_STEPS <= SOURCE_NONE, "no step saves more than three");

struct lister {
	struct reference_list *list;
	const struct step *step;
	struct listed_step *listed;
	unsigned int changing; /* the registers that are written between here and the next batch */

	unsigned int saved; /* the registers whose present values follow from their saved ones */
	unsigned int nr_saved;
	uint8_t saved_as[GPRS];
	int stack_moved; /* since RSP was saved */

	uint64_t page;	/* of the last fetch */
	uint64_t lines; /* within it, those that need no fetch */
	bool fetches_once_a_page;
};

/* If so, the lines of a page of code can be fetched in any order. */
static bool lines_of_a_page_share_no_set(void)
{
	const struct pmukit_simulator_cache *l1i = &engine.options.simulator.l1i;

	return l1i->bytes / l1i->ways >= PMUKIT_SIMULATOR_PAGE;
}

static struct reference reference_of(const struct step *step, enum reference_kind kind,
				     uint64_t tag)
{
	return (struct reference){
		.record = (step->pc & RECORD_MASK) | tag,
		.done_at = UINT16_MAX,
		.kind = kind & 0x3f,
		.base = SOURCE_NONE,
		.index = SOURCE_NONE,
	};
}

static struct reference *append(struct lister *lister, struct reference reference)
{
	struct reference_list *list = lister->list;

	reference.step = (uint8_t)(lister->listed - list->steps);
	list->references[list->count] = reference;
	return &list->references[list->count++];
}

static struct reference *add(struct lister *lister, enum reference_kind kind, uint64_t tag)
{
	return append(lister, reference_of(lister->step, kind, tag));
}

/* A line that is still the newest of its set, in the newest page, would only hit again. */
static void add_fetches(struct lister *lister)
{
	const struct step *step = lister->step;

	for (uint64_t line = step->pc >> LINE_BITS; line << LINE_BITS < step_end(step); line++) {
		const uint64_t address = line << LINE_BITS, bit = 1UL << line % 64;

		if (lister->page == page_down(address) && (lister->lines & bit))
			continue;
		if (lister->page != page_down(address) || !lister->fetches_once_a_page)
			lister->lines = 0;
		lister->page = page_down(address);
		lister->lines |= bit;
		add(lister, REFERENCE_FETCH, PMUKIT_TOUCH_FETCH)->offset =
			(int64_t)(address & RECORD_MASK);
	}
}

static bool is_narrow(const struct step *step, const struct memory_access *access)
{
	return (step->shape->flags & SHAPE_ADDRESS_32) && access->base != RSP;
}

/* Gives registers as the sources, until save_sources(). */
static void set_address(struct reference *reference, const struct step *step,
			const struct memory_access *access)
{
	const struct shape *shape = step->shape;

	reference->narrow = is_narrow(step, access);
	if (access->segmented)
		reference->segment = shape->flags & SHAPE_USES_FS ? SEGMENT_FS : SEGMENT_GS;
	if (access->base == ACCESS_ABSOLUTE) {
		memcpy(&reference->offset, step->bytes + shape->key_length,
		       reference->narrow ? 4 : 8);
	} else if (access->base != ACCESS_EXPLICIT) {
		reference->base = access->base;
		reference->offset = (int64_t)access->offset;
	} else if (shape->flags & SHAPE_RIP_RELATIVE) {
		reference->offset = (int64_t)operand_address(step);
	} else {
		const struct address address = operand_parts(step);

		reference->base = (uint8_t)address.base;
		reference->index = address.index == NO_INDEX ? SOURCE_NONE : (uint8_t)address.index;
		reference->scale = address.scale & 3;
		reference->offset = address.displacement;
		/* A pop to memory has moved the stack pointer by then. */
		if (address.base == RSP && shape->accesses[0].base == RSP)
			reference->offset += access->size;
	}
}

struct vector_operands vector_operands_of(const struct step *step)
{
	const uint8_t *prefix = step->bytes + step->shape->prefixes;
	const uint8_t index = (uint8_t)((step->bytes[step->shape->modrm_at + 1] >> 3 & 7U) |
					(operand_extensions(step) & 2) << 2);

	if (prefix[0] == PREFIX_EVEX)
		return (struct vector_operands){ prefix[3] & 8 ? index : index + 16U, prefix[3] & 7,
						 prefix[3] >> 5 & 3, true };
	return (struct vector_operands){ index, (prefix[2] >> 3 & 15) ^ 15, prefix[2] >> 2 & 1,
					 false };
}

static void describe_vector(struct reference *reference, const struct step *step)
{
	const struct vector_operands operands = vector_operands_of(step);
	const unsigned int element = step->bytes[step->shape->prefixes + 2] & 0x80 ? 8 : 4;

	reference->record &= ~PMUKIT_TOUCH_SIZE(PMUKIT_SIMULATOR_LINE);
	reference->record |= PMUKIT_TOUCH_SIZE(element);
	reference->index = SOURCE_NONE;
	reference->wide_indices = step->bytes[step->shape->modrm_at - 1] & 1U;
	reference->masked_by_signs = !operands.has_mask_register;
	reference->extent =
		((16U << operands.length) / (reference->wide_indices ? 8 : element)) & 31;
}

static enum reference_kind kind_of_access(const struct shape *shape,
					  const struct memory_access *access)
{
	static const uint8_t kinds[] = {
		[MEMORY_PLAIN] = REFERENCE_ACCESS,  [MEMORY_PREFETCH] = REFERENCE_PREFETCH,
		[MEMORY_FLUSH] = REFERENCE_FLUSH,   [MEMORY_NON_TEMPORAL] = REFERENCE_NON_TEMPORAL,
		[MEMORY_VECTOR] = REFERENCE_VECTOR,
	};

	return access->size > PMUKIT_SIMULATOR_LINE ? REFERENCE_LARGE : kinds[shape->memory_use];
}

uint64_t tag_of_access(const struct shape *shape, unsigned int number)
{
	const struct memory_access *access = &shape->accesses[number];
	const bool is_write = access->stores & engine_updates_are_writes();
	const bool loads = access->loads & !is_write;

	return PMUKIT_TOUCH_SIZE(MIN(access->size, PMUKIT_SIMULATOR_LINE)) |
	       (loads | (shape->memory_use == MEMORY_PREFETCH)) * PMUKIT_TOUCH_LOAD |
	       (loads & !number) * PMUKIT_TOUCH_FIRST_LOAD | access->stores * PMUKIT_TOUCH_STORE;
}

struct reference reference_of_access(const struct step *step, unsigned int number)
{
	const struct memory_access *access = &step->shape->accesses[number];
	const enum reference_kind kind = kind_of_access(step->shape, access);
	struct reference reference = reference_of(step, kind, tag_of_access(step->shape, number));

	reference.record |= kind == REFERENCE_NON_TEMPORAL ? PMUKIT_TOUCH_NON_TEMPORAL : 0;
	reference.extent = access->size & 0x3ffU;
	reference.is_first_access = !number && (access->loads || access->stores);
	set_address(&reference, step, access);
	if (kind == REFERENCE_VECTOR)
		describe_vector(&reference, step);
	return reference;
}

static void add_access(struct lister *lister, unsigned int number)
{
	const enum reference_kind kind =
		append(lister, reference_of_access(lister->step, number))->kind;

	/* These can take a line of the program's code out of the cache. */
	if (kind == REFERENCE_FLUSH || kind == REFERENCE_NON_TEMPORAL)
		lister->lines = 0;
}

static unsigned int register_in(uint8_t source)
{
	return source < GPRS ? 1U << source : 0;
}

/* Turns the step's sources that will have changed into saved registers. */
static void save_sources(struct lister *lister, struct reference *first)
{
	struct reference *end = &lister->list->references[lister->list->count];
	unsigned int saves = 0;

	for (const struct reference *reference = first; reference < end; reference++)
		saves |= register_in(reference->base) | register_in(reference->index);
	if (!(saves & lister->changing))
		return;
	saves &= lister->changing & ~lister->saved;
	lister->listed->saves = (uint16_t)saves;
	lister->listed->first_save = (uint8_t)lister->nr_saved;
	lister->saved |= saves;
	if (saves & 1U << RSP)
		lister->stack_moved = 0;
	for (; saves; saves &= saves - 1)
		lister->saved_as[__builtin_ctz(saves)] =
			(uint8_t)(SOURCE_SAVED + lister->nr_saved++);
	for (struct reference *reference = first; reference < end; reference++) {
		if (register_in(reference->base) & lister->changing) {
			reference->offset += reference->base == RSP ? lister->stack_moved : 0;
			reference->base = lister->saved_as[reference->base];
		}
		if (register_in(reference->index) & lister->changing)
			reference->index = lister->saved_as[reference->index];
	}
}

static void add_data(struct lister *lister)
{
	const struct shape *shape = lister->step->shape;
	struct reference *first = &lister->list->references[lister->list->count];

	/* With 32-bit addresses the registers' upper halves would not say how far a string went. */
	if (!shape->accesses[0].size || (~shape->flags & (SHAPE_REPEATS | SHAPE_ADDRESS_32)) == 0) {
		if (shape->work.kinds[PMUKIT_WORK_LOADS])
			add(lister, REFERENCE_NO_LOAD, 0);
		return;
	}
	if (shape->flags & SHAPE_REPEATS) {
		add(lister, REFERENCE_REPEAT, 0)->repeat.shape = (uint32_t)(shape - shapes);
		first->is_first_access = true;
		first->base = RSI;
		first->index = RDI;
		lister->changing |= 1U << RSI | 1U << RDI;
	} else {
		for (unsigned int i = 0; i < SHAPE_ACCESSES && shape->accesses[i].size; i++)
			add_access(lister, i);
	}
	save_sources(lister, first);
}

static void add_branch(struct lister *lister)
{
	const struct step *step = lister->step;
	const struct shape *shape = step->shape;
	const uint64_t tag = PMUKIT_TOUCH_SIZE(shape->length) |
			     PMUKIT_TOUCH_BRANCH(shape_branch_kind(shape, step->taken));

	if (shape_is_conditional(shape))
		add(lister, REFERENCE_DIRECTION, tag);
	else if (shape->operation == OP_CALL)
		add(lister, REFERENCE_CALL, tag);
	else if (shape_is_indirect(shape))
		add(lister, REFERENCE_TARGET, tag)->target = step->target;
}

static void pass_step(struct lister *lister)
{
	unsigned int lost = lister->saved & lister->listed->written;

	if ((lost & 1U << RSP) && step_stack_movement(lister->step)) {
		lister->stack_moved += step_stack_movement(lister->step);
		lost &= ~(1U << RSP);
	}
	lister->saved &= ~lost;
	if (lister->listed->has_batch)
		lister->nr_saved = lister->saved = 0;
	lister->listed->stack = (struct stack_relation){
		lister->saved & 1U << RSP ? lister->saved_as[RSP] : SOURCE_NONE,
		(int16_t)lister->stack_moved,
	};
}

/*
 * A batch comes before an instruction that overwrites all the flags, and either cannot fault or can
 * be tried first. What a traced fragment simulates before its entry check would be taken for the
 * last one's, and a timed one's time would be out of step there. That check comes no later than the
 * first branch, or the first that cannot fault.
 */
static void place_batches(struct reference_list *list, const struct path *path)
{
	bool entered = !path->instrumentation->set.traceable && !path->instrumentation->set.timed;

	for (unsigned int i = 0; i < path->length; i++) {
		const struct step *step = &path->steps[i];
		const unsigned int flags = step->shape->flags;
		const bool overwrites =
			(flags & (SHAPE_SETS_FLAGS | SHAPE_NEEDS_CARRY)) == SHAPE_SETS_FLAGS;

		entered |= overwrites || shape_is_conditional(step->shape);
		list->steps[i].has_batch =
			overwrites ||
			(entered && (flags & SHAPE_COMPARES_MEMORY) && copies_simply(step));
	}
}

/* A batch takes back the registers that are lent, so it waits if they are about to be used. */
static void spare_lent_registers(struct reference_list *list, const struct path *path)
{
	bool has_later_batch = false, lends = false;

	for (unsigned int i = path->length; i--;) {
		const struct step *step = &path->steps[i];

		if (step->shape->operation >= OP_COND)
			has_later_batch = false;
		lends |= (step_registers(step) & path->instrumentation->taken_registers) != 0;
		if (!list->steps[i].has_batch)
			continue;
		list->steps[i].has_batch = !(has_later_batch && lends);
		lends &= !list->steps[i].has_batch;
		has_later_batch = true;
	}
}

/* Gives each step the registers that are written from it on, before its batch. */
static void find_changing(struct reference_list *list, const struct path *path, uint16_t *changing)
{
	unsigned int later = 0;

	for (unsigned int i = path->length; i--;) {
		const struct step *step = &path->steps[i];
		unsigned int written = step_written_registers(step);

		list->steps[i].written = (uint16_t)written;
		if (shape_is_indirect(step->shape))
			written |= 1U << RCX; /* the branch borrows it */
		later = list->steps[i].has_batch ? 0 : later | written;
		changing[i] = (uint16_t)later;
	}
}

void references_list(struct reference_list *list, const struct path *path, bool batches)
{
	const bool *streams = path->instrumentation->set.streams;
	struct lister lister = { list, .fetches_once_a_page = lines_of_a_page_share_no_set() };
	uint16_t changing[SIMULATED_STEPS];

	memset(list->steps, 0, path->length * sizeof(list->steps[0]));
	list->count = 0;
	if (batches) {
		place_batches(list, path);
		spare_lent_registers(list, path);
	}
	find_changing(list, path, changing);
	for (unsigned int i = 0; i < path->length; i++) {
		lister.step = &path->steps[i];
		lister.listed = &list->steps[i];
		lister.changing = changing[i];
		/* The dispatcher has the fetch of an instruction that it emulates. */
		if (streams[STREAM_MEMORY] && lister.step->shape->operation < OP_CPUID) {
			add_fetches(&lister);
			add_data(&lister);
		}
		if (streams[STREAM_BRANCHES] && lister.step->shape->operation >= OP_COND)
			add_branch(&lister);
		lister.listed->end = (uint16_t)list->count;
		pass_step(&lister);
	}
	list->references[list->count] =
		(struct reference){ .kind = REFERENCE_END, .step = UINT8_MAX };
}
