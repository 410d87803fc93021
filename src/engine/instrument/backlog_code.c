/* SPDX-License-Identifier: MIT */
/* The machine code with which a block adds to the backlog. None of it but the charge sets flags. */
#include "engine/instrument/batch_code.h"

#include "engine/instrument/lending.h"
#include "engine/instrument/misses.h"
#include "engine/translate/simple_steps.h"

#define CURSOR R8 /* the end of the entries that count */

#define ENTRY_BYTES   ((int64_t)sizeof(struct backlog_entry))
#define ENTRY(member) ((int64_t)offsetof(struct backlog_entry, member))

static struct {
	const struct step *first;
	uint32_t fragment;
	bool memory, branches;
	unsigned int nr_entries; /* of the whole block */
	unsigned int waiting;	 /* references that do not count yet */
	bool has_cursor;
	bool is_marked; /* traces will know of the backlog */
} block;

static bool has_plain_accesses(const struct shape *shape)
{
	return !shape_is_awkward(shape) & (shape->memory_use <= MEMORY_PREFETCH) &
	       (MAX(shape->accesses[0].size, shape->accesses[1].size) <= PMUKIT_SIMULATOR_LINE) &
	       ((shape->accesses[0].size != 0) | !shape->work.kinds[PMUKIT_WORK_LOADS]);
}

bool backlog_begin_fragment(const struct builder *builder)
{
	const struct path *path = builder->path;
	const struct instrument_set *set = &path->instrumentation->set;
	const struct step *end = path->steps + path->length;
	unsigned int accesses = 0;

	if (path->kind != FRAGMENT_BLOCK || !set_has_backlog(set))
		return false;
	block.memory = set->streams[STREAM_MEMORY];
	block.branches = set->streams[STREAM_BRANCHES];
	for (const struct step *step = path->steps; step < end; step++) {
		if ((step->shape->operation == OP_COND_RCX) |
		    (block.memory & !has_plain_accesses(step->shape)))
			return false;
		accesses += accesses_of(step->shape);
	}
	block.first = path->steps;
	block.fragment = (uint32_t)(builder->fragment - cache.fragments);
	block.nr_entries = block.branches ? path->nr_conditionals + 1 : 0;
	if (block.memory)
		block.nr_entries +=
			accesses + (unsigned int)((end[-1].pc - block.first->pc) >> LINE_BITS) + 2;
	block.waiting = 0;
	block.has_cursor = false;
	block.is_marked = false;
	return true;
}

/* The dispatcher has the fetch of an instruction that it emulates. */
bool backlog_has_references(const struct step *step)
{
	return block.memory && step->shape->operation < OP_CPUID &&
	       (step->shape->accesses[0].size ||
		new_lines_of(step->shape, step->pc, step == block.first));
}

void backlog_forget_r8(void)
{
	block.has_cursor = false;
}

static uint8_t *emit_mark(uint8_t *code)
{
	if (block.is_marked)
		return code;
	block.is_marked = true;
	if (block.memory)
		return on_memory(code, 0, STORE, CLOCK, AREA(backlog_head.clock_limit));
	return EMIT(on_memory(code, 0, SET_BYTE, 0, clock_limit_top()), 0);
}

static inline uint8_t *emit_cursor(uint8_t *code)
{
	if (block.has_cursor)
		return code;
	block.has_cursor = true;
	return on_memory(emit_mark(code), REX_W, LOAD, CURSOR, AREA(backlog_head.entries_end));
}

static struct address in_entry(unsigned int number, int64_t field)
{
	return sum(CURSOR, NO_INDEX, 0, number * ENTRY_BYTES + field);
}

static uint32_t origin_of(const struct step *step)
{
	return block.fragment << ORIGIN_OFFSET_BITS | (uint32_t)(step->pc - block.first->pc);
}

/* All of the next entry but its value. */
static inline uint8_t *emit_description(uint8_t *code, const struct step *step, int64_t offset,
					uint64_t tag)
{
	const unsigned int number = block.waiting++;

	code = emit_32(on_memory(code, 0, SET, 0, in_entry(number, ENTRY(offset))),
		       (uint32_t)pmodel_use_of(tag) << 24 | (uint32_t)pmodel_room_of(tag) << 16 |
			       (uint16_t)offset);
	if (!engine.options.attributes)
		return code;
	return emit_32(on_memory(code, 0, SET, 0, in_entry(number, ENTRY(origin))),
		       origin_of(step));
}

static uint8_t *emit_constant_value(uint8_t *code, uint64_t value)
{
	const unsigned int number = block.waiting;

	code = emit_cursor(code);
	if (fits_32(value))
		return emit_32(on_memory(code, REX_W, SET, 0, in_entry(number, 0)),
			       (uint32_t)value);
	return on_memory(emit_near_constant(code, ADDRESS, value), REX_W, STORE, ADDRESS,
			 in_entry(number, 0));
}

static inline uint8_t *emit_value(uint8_t *code, unsigned int reg)
{
	return on_memory(emit_cursor(code), REX_W, STORE, reg, in_entry(block.waiting, 0));
}

static bool is_ours(unsigned int source)
{
	return source >= R8 && source <= R11;
}

static __attribute__((noinline)) uint8_t *emit_any_access(uint8_t *code, const struct step *step,
							  unsigned int number)
{
	struct reference access = reference_of_access(step, number);
	const int64_t offset =
		!access.narrow && (int16_t)access.offset == access.offset ? access.offset : 0;

	access.offset -= offset;
	if (!access.narrow && !access.segment && !has_registers(&access)) {
		code = emit_constant_value(code, (uint64_t)access.offset);
	} else {
		code = emit_address_from_sources(code, &access);
		if (access.segment || is_ours(access.index))
			backlog_forget_r8();
		code = emit_value(code, ADDRESS);
	}
	return emit_description(code, step, offset, access.record);
}

/* Most accesses are near a register, which is all that their code needs to store. */
static inline uint8_t *emit_access(uint8_t *code, const struct step *step, unsigned int number)
{
	const struct shape *shape = step->shape;
	const struct memory_access *access = &shape->accesses[number];
	const struct address operand = operand_parts(step);
	const unsigned int explicit = all_if(access->base == ACCESS_EXPLICIT);
	const unsigned int base = (operand.base & explicit) | (access->base & ~explicit);
	const int32_t offset = (int32_t)(((uint32_t)operand.displacement & explicit) |
					 ((uint32_t)access->offset & ~explicit));
	/* A pop to memory moves the stack pointer first. */
	const bool has_more = (operand.index != NO_INDEX) | (shape->accesses[0].base == RSP);

	if ((shape->flags & (SHAPE_ADDRESS_32 | SHAPE_USES_FS)) | (explicit & has_more) |
	    (base >= GPRS) | is_ours(base) | ((int16_t)offset != offset))
		return emit_any_access(code, step, number);
	return emit_description(emit_value(code, base), step, offset, tag_of_access(shape, number));
}

static __attribute__((noinline)) uint8_t *emit_fetches(uint8_t *code, const struct step *step,
						       uint64_t count)
{
	const uint64_t last_line = (step_end(step) - 1) >> LINE_BITS;

	while (count--)
		code = emit_description(emit_constant_value(code, (last_line - count) << LINE_BITS),
					step, 0, PMUKIT_TOUCH_FETCH);
	return code;
}

inline uint8_t *emit_backlog_references(uint8_t *code, const struct step *step)
{
	const struct shape *shape = step->shape;
	const unsigned int lines = new_lines_of(shape, step->pc, step == block.first);

	if (lines)
		code = emit_fetches(code, step, lines);
	if (shape->accesses[0].size)
		code = emit_access(code, step, 0);
	return shape->accesses[1].size ? emit_any_access(code, step, 1) : code;
}

uint8_t *emit_backlog_commit(uint8_t *code)
{
	if (!block.waiting)
		return code;
	code = on_memory(emit_cursor(code), REX_W, LEA, CURSOR, in_entry(block.waiting, 0));
	block.waiting = 0;
	return on_memory(code, REX_W, STORE, CURSOR, AREA(backlog_head.entries_end));
}

/* Adds @step to the stream of branches, through @cursor. A target is in R11. */
static inline uint8_t *emit_branch(uint8_t *code, const struct step *step, unsigned int kind,
				   enum gpr cursor)
{
	const union backlog_branch branch = { { (uint16_t)step->pc, .kind = (uint8_t)kind } };
	int64_t bytes = sizeof(branch);

	code = on_memory(emit_mark(code), REX_W, LOAD, cursor, AREA(backlog_head.branches_end));
	code = emit_32(on_memory(code, 0, SET, 0, sum(cursor, NO_INDEX, 0, 0)), branch.origin);
	if (engine.options.attributes) {
		code = emit_32(on_memory(code, 0, SET, 0, sum(cursor, NO_INDEX, 0, bytes)),
			       origin_of(step));
		bytes += (int64_t)sizeof(branch);
	}
	if (kind == PMUKIT_WORK_COND_TAKEN) {
		const unsigned int condition = step->bytes[step->shape->key_length - 1] & 0xfU;

		code = on_memory(
			code, 0, SET_IF + (condition ^ 1), 0,
			sum(cursor, NO_INDEX, 0, offsetof(union backlog_branch, not_taken)));
	} else if (kind != PMUKIT_WORK_RETURN) {
		code = on_memory(code, 0, STORE, ADDRESS, sum(cursor, NO_INDEX, 0, bytes));
		bytes += (int64_t)sizeof(branch);
	}
	code = on_memory(code, REX_W, LEA, cursor, sum(cursor, NO_INDEX, 0, bytes));
	return on_memory(code, REX_W, STORE, cursor, AREA(backlog_head.branches_end));
}

uint8_t *emit_backlog_direction(uint8_t *code, const struct step *step)
{
	code = emit_backlog_commit(code);
	return block.branches ? emit_branch(code, step, PMUKIT_WORK_COND_TAKEN, ADDRESS) : code;
}

/* pmodel_predict_return(), for the target in R11. Only a miss is left to the runtime. */
static void emit_return(struct builder *builder, uint8_t *code, const struct step *step)
{
	const uint32_t missed = cache_offset(builder->cold);
	const bool was_marked = block.is_marked;

	code = on_memory(code, 0, LOAD_BYTE, HINT, FIELD(top));
	code = on_memory(code, 0, LOAD, RCX, sum(STATE, HINT, 0, OFFSET(returns)));
	code = on_memory(code, 0, LEA, HINT, sum(HINT, NO_INDEX, 0, -(int64_t)sizeof(uint64_t)));
	code = on_memory(code, 0, STORE_BYTE, HINT, FIELD(top));
	code = emit_lea(emit_not(code, RCX), 0, RCX, RCX, ADDRESS, 0, 1);
	builder->code = emit_jump(EMIT(code, JRCXZ, JUMP_BYTES), CONDITION_ALWAYS, missed);
	builder->cold = emit_jump(emit_branch(builder->cold, step, PMUKIT_WORK_RETURN, RCX),
				  CONDITION_ALWAYS, cache_offset(builder->code));
	block.is_marked = was_marked;
}

/* An indirect branch has its target in R11, and has borrowed RCX. */
void emit_backlog_transfer(struct builder *builder, const struct step *step)
{
	const struct shape *shape = step->shape;
	uint8_t *code = builder->code = emit_backlog_commit(builder->code);

	if (!block.branches)
		return;
	backlog_forget_r8();
	if (shape->operation == OP_RETURN) {
		emit_return(builder, code, step);
		return;
	}
	if (shape->operation != OP_INDIRECT_JUMP)
		code = emit_push_return_address(code, step_end(step), true);
	if (shape->operation != OP_CALL)
		code = emit_branch(code, step, shape_branch_kind(shape, true), RCX);
	builder->code = code;
}

static inline bool needs_hooks(const struct builder *builder, const struct step *step)
{
	return wanted_by(builder, step) || may_set_odd_flags(step);
}

static inline __attribute__((always_inline)) uint8_t *emit_entries(uint8_t *code,
								   const struct step *step)
{
	if (block.memory)
		code = emit_backlog_references(code, step);
	return step->shape->operation == OP_COND ? emit_backlog_direction(code, step) : code;
}

const struct step *emit_backlog_steps(struct builder *builder, const struct step *step,
				      const struct step *end)
{
	static const struct simple_hooks hooks = { needs_hooks, emit_entries };

	return emit_simple_steps(builder, step, end, true, &hooks);
}

/* To make room moves the entries. */
uint8_t *emit_backlog_charge(uint8_t *code)
{
	backlog_forget_r8();
	if (block.nr_entries <= INT8_MAX)
		return EMIT(on_memory(code, 0, GROUP_8, DO_SUB, AREA(backlog_head.room)),
			    (uint8_t)block.nr_entries);
	return emit_32(on_memory(code, 0, GROUP_32, DO_SUB, AREA(backlog_head.room)),
		       block.nr_entries);
}
