/* SPDX-License-Identifier: MIT */
/*
 * The machine code with which a trace times its ops: pmodel_timing_follow(), and the ends of runs.
 * Its speed is that at which the host can fetch it, so it is as short as it can be made. It works
 * in R8, adds a constant only when it must, and leaves out each time that nothing will read.
 */
#include "base/array.h"
#include "engine/instrument/batch_code.h"
#include "engine/instrument/miss_path.h"
#include "engine/instrument/timing.h"
#include "model/timing/misses.h"

#define TIME  HINT
#define PLACE ADDRESS

#define TIMING_OFFSET(member) (TIMING_AREA_OFFSET + (int64_t)offsetof(struct timing_area, member))
#define TIMING(member)	      sum(STATE, NO_INDEX, 0, TIMING_OFFSET(member))

_Static_assert(TIMING_REGISTERS <= 64, "a word has a bit for each");

#define FLAGS_BIT (1UL << TIMING_FLAGS)
#define FLOOR_BIT (1UL << TIMING_FLOOR)

/* Of the fragment that is being translated. Registers and ops are sets of bits. */
static struct {
	const struct timing_schedule *ops;
	bool may_watch;
	uint64_t branches;     /* the ops that may be mispredicted, or leave the path */
	uint64_t flags_needed; /* those after which the flags' time is */
	uint64_t inputs[SIMULATED_STEPS], results[SIMULATED_STEPS];
} made;

/* Of the batch in hand. */
static struct {
	unsigned int end;
	bool strays;
	uint64_t live[SIMULATED_STEPS]; /* the registers whose times are needed after each op */
	uint64_t needed, awaited;	/* the ops that must be followed, and waited for */
	uint64_t past_floor;		/* the registers that are known to be no earlier */
} plan;

/* What R8 stands for, which is its value and @plus more; or @plus alone. */
static struct {
	uint8_t *code;
	enum {
		TIME_UNKNOWN,
		TIME_CONSTANT,
		TIME_IN_REGISTER
	} state;
	int32_t plus;
	uint64_t held;	   /* the registers that have that time */
	uint64_t unstored; /* those of them whose cells do not */
	const struct reference *placed; /* whose place R11 has, or NULL */
} at;

static uint64_t set_of(const uint8_t *registers, size_t count)
{
	uint64_t set = 0;

	for (size_t i = 0; i < count; i++)
		set |= 1UL << registers[i];
	return set & ~(1UL << TIMING_NONE | 1UL << TIMING_SINK);
}

static uint64_t address_of(const struct timing_op *op)
{
	return set_of(op->operands.address, ARRAY_SIZE(op->operands.address));
}

static unsigned int lowest_bit(uint64_t set)
{
	return (unsigned int)__builtin_ctzl(set);
}

void timing_begin_trace(const struct path *path)
{
	bool needs_flags = true;

	made.ops = ops_of((const struct schedule *)(cache.base + batching.schedule));
	made.may_watch = timing_may_watch(&path->instrumentation->set);
	made.branches = made.flags_needed = 0;
	for (unsigned int i = path->length; i--;) {
		const struct timing_op *op = &made.ops->ops[i];
		const struct shape *shape = path->steps[i].shape;

		made.inputs[i] = address_of(op) | set_of(op->operands.sources, TIMING_SOURCES);
		made.results[i] = set_of(op->operands.results, TIMING_RESULTS);
		if (shape_is_conditional(shape) || shape_is_indirect(shape) || op->hazard) {
			made.branches |= 1UL << i;
			needs_flags = true;
		}
		made.flags_needed |= (uint64_t)needs_flags << i;
		needs_flags = (needs_flags && !(made.results[i] & FLAGS_BIT)) ||
			      (made.inputs[i] & FLAGS_BIT);
	}
}

unsigned int timing_ops_between(unsigned int first, unsigned int end)
{
	uint64_t left = first < end ? (made.ops->followed | pmodel_run_ends(made.ops)) &
					      pmodel_bits_between(first, end)
				    : 0;
	unsigned int count = 0;

	for (; left; left &= left - 1)
		count++;
	return count;
}

/* After one of these the runtime may look at any register's time. */
static bool is_barrier(unsigned int index)
{
	return index + 1 == plan.end || ((made.branches | pmodel_run_ends(made.ops)) >> index & 1);
}

void timing_begin_batch(unsigned int first, unsigned int end, bool strays)
{
	uint64_t live = 0, covered = 0; /* the registers that an awaited op is no earlier than */

	plan.end = end;
	plan.strays = strays;
	plan.needed = plan.awaited = plan.past_floor = 0;
	for (unsigned int i = end; i-- > first;) {
		const struct timing_op *op = &made.ops->ops[i];
		const bool is_awaited = op->flags & OP_IS_AWAITED;
		bool is_covered;

		if (is_barrier(i)) {
			live = made.flags_needed >> i & 1 ? UINT64_MAX : ~FLAGS_BIT;
			covered = 0;
		}
		plan.live[i] = live;
		is_covered = made.results[i] & covered;
		live &= ~made.results[i];
		covered &= ~made.results[i];
		/* A miss reads those of its address. */
		if (op->load_latency)
			live |= address_of(op);
		if (!(made.ops->followed >> i & 1) ||
		    !((plan.live[i] & made.results[i]) || is_awaited ||
		      (op->flags & OP_WRITES_PLACE) || made.may_watch))
			continue;
		plan.needed |= 1UL << i;
		plan.awaited |= (uint64_t)(is_awaited && !is_covered) << i;
		live |= made.inputs[i];
		if (is_covered || (is_awaited && op->latency + pmodel_awaited_early(op) >= 0))
			covered |= made.inputs[i];
	}
}

static bool only_pops(unsigned int index)
{
	const struct timing_op *op = &made.ops->ops[index];

	return op->place >= PUSHED_PLACES && op->place < OTHER_PLACE &&
	       !(op->flags & OP_WRITES_PLACE);
}

/* The misses of fetches and stores take no part in dataflow, and those of pops none in each
 * other's. */
bool timing_lets_join(const struct reference *first, const struct reference *next)
{
	if (next->step == first->step)
		return true;
	if (made.may_watch ||
	    (pmodel_run_ends(made.ops) & pmodel_bits_between(first->step, next->step)))
		return false;
	for (unsigned int i = first->step; (next->record & PMUKIT_TOUCH_LOAD) && i <= next->step;
	     i++)
		if (!only_pops(i))
			return false;
	return true;
}

static struct address cell_of(unsigned int reg)
{
	return sum(STATE, NO_INDEX, 0, AREA_OFFSET(ready) + (int64_t)(reg * sizeof(int32_t)));
}

/* Makes R8 so much more than the time that it stands for. */
static void offset_by(int32_t more)
{
	const int32_t missing = at.plus + more;

	if (at.state == TIME_CONSTANT)
		at.code = set_register(at.code, TIME, (uint32_t)missing);
	else if (missing == 1)
		at.code = on_register(at.code, 0, INDIRECT, DO_INCREMENT, TIME);
	else if (missing)
		at.code = with_number(at.code, 0, DO_ADD, TIME, missing);
	at.state = TIME_IN_REGISTER;
	at.plus = -more;
}

static void put(struct address cell, int32_t more)
{
	if (at.state == TIME_CONSTANT) {
		at.code = emit_32(on_memory(at.code, 0, SET, 0, cell), (uint32_t)(at.plus + more));
		return;
	}
	offset_by(more);
	at.code = on_memory(at.code, 0, STORE, TIME, cell);
}

/* R8 is about to stand for another time. Of the registers that have this one, some are @needed. */
static void let_go(uint64_t needed)
{
	for (uint64_t left = at.unstored & needed; left; left &= left - 1)
		put(cell_of(lowest_bit(left)), 0);
	at.held = at.unstored = 0;
}

static void raise_to(struct address cell)
{
	at.code = on_memory(at.code, 0, CMP, TIME, cell);
	at.code = on_memory(at.code, 0, MOVE_IF + CONDITION_LESS, TIME, cell);
}

static void take(struct address cell)
{
	if (at.state == TIME_UNKNOWN) {
		at.code = on_memory(at.code, 0, LOAD, TIME, cell);
		at.state = TIME_IN_REGISTER;
		at.plus = 0;
		return;
	}
	offset_by(0);
	raise_to(cell);
}

static void take_registers(uint64_t left)
{
	for (; left; left &= left - 1)
		take(cell_of(lowest_bit(left)));
}

static const struct reference *first_access_of(unsigned int index)
{
	const struct reference *access = batching.references;

	while (access->step < index || access->kind != REFERENCE_ACCESS)
		access++;
	return access;
}

/* Whether R11 has the place of @access already, as it has for a store after a load. */
static bool has_place_of(const struct reference *access)
{
	const struct reference *last = at.placed;

	return last && last->base == access->base && last->index == access->index &&
	       last->scale == access->scale && last->offset == access->offset &&
	       last->segment == access->segment && last->narrow == access->narrow &&
	       last->extent == access->extent;
}

static bool needs_both_temporaries(const struct timing_op *op, const struct reference *access)
{
	return (op->flags & OP_IS_NARROW) || access->segment ||
	       (access->index != SOURCE_NONE && (access->index >= R8 || batching.rax_is_spilled));
}

/* pmodel_place_for(). */
static struct address find_place(const struct timing_op *op, unsigned int index)
{
	const struct address computed = sum(STATE, PLACE, 0, TIMING_OFFSET(timing.places));
	const struct reference *access;

	_Static_assert(PLACE_BYTES == sizeof(int32_t), "an address is then an offset");
	if (!(op->flags & OP_COMPUTES_PLACE))
		return sum(STATE, NO_INDEX, 0,
			   TIMING_OFFSET(timing.places) + op->place * PLACE_BYTES);
	access = first_access_of(index);
	if (has_place_of(access))
		return computed;
	if (needs_both_temporaries(op, access))
		let_go((plan.live[index] & ~made.results[index]) | made.inputs[index]);
	at.placed = access;
	at.code = emit_address(at.code, access);
	if (op->flags & OP_IS_NARROW) {
		at.code = EMIT(on_register(at.code, 0, IMUL_8, TIME, PLACE), 16);
		at.code = with_number(at.code, 0, DO_AND, TIME, 0x30);
		at.code = on_register(at.code, 0, EXCLUSIVE_OR, PLACE, TIME);
	}
	at.code = with_number(at.code, 0, DO_AND, PLACE, 0x10000 - PLACE_BYTES);
	return computed;
}

/* Return: the op's inputs, without the floor if another is known to be past it. */
static uint64_t inputs_of(unsigned int index)
{
	const uint64_t inputs = made.inputs[index];
	const bool has_floor_as_source = !(address_of(&made.ops->ops[index]) & FLOOR_BIT);

	return has_floor_as_source && (inputs & plan.past_floor) ? inputs & ~FLOOR_BIT : inputs;
}

/* Makes R8 stand for the op's completion. */
static void work_out(const struct timing_op *op, unsigned int index, struct address place)
{
	const bool loads = op->load_latency || (op->flags & OP_READS_PLACE);
	const uint64_t address = loads ? address_of(op) : 0, held = at.held;
	uint64_t left = inputs_of(index) & ~address;
	const bool goes_on = !loads && (left & held);

	if (goes_on && !(left & ~held) && !op->latency && !(op->flags & OP_DIVIDES))
		return;
	let_go((plan.live[index] & ~made.results[index]) | (goes_on ? 0 : made.inputs[index]));
	if (goes_on)
		left &= ~held;
	else
		at.state = TIME_UNKNOWN;
	if (op->flags & OP_READS_PLACE)
		take(place);
	take_registers(address);
	at.plus += op->load_latency;
	take_registers(left);
	if (op->flags & OP_DIVIDES) {
		take(cell_of(TIMING_DIVIDER));
		put(cell_of(TIMING_DIVIDER), op->held);
	}
	if (at.state == TIME_UNKNOWN) {
		at.state = TIME_CONSTANT;
		at.plus = 0;
	}
	at.plus += op->latency;
}

/* Whether the op only adds to one register's time, which the next will not read at once. */
static bool is_in_place(const struct timing_op *op, unsigned int index, unsigned int end)
{
	const uint64_t result = made.results[index] & plan.live[index];

	return !op->flags && !op->load_latency && !made.may_watch && inputs_of(index) == result &&
	       !(result & (result - 1)) && !(result & at.held) &&
	       (index + 1 == end || !(made.inputs[index + 1] & result));
}

static void emit_op(unsigned int index, unsigned int end)
{
	const struct timing_op *op = &made.ops->ops[index];
	const uint64_t results = made.results[index];

	if (is_in_place(op, index, end)) {
		if (op->latency)
			at.code = EMIT(on_memory(at.code, 0, GROUP_8, DO_ADD,
						 cell_of(lowest_bit(results & plan.live[index]))),
				       op->latency);
		at.held &= ~results;
		at.unstored &= ~results;
		return;
	}
	const struct address place = find_place(op, index);

	work_out(op, index, place);
	at.held |= results;
	at.unstored |= results;
	if (made.may_watch)
		put(sum(STATE, NO_INDEX, 0,
			TIMING_OFFSET(timing.completions) + (int64_t)(index * sizeof(int32_t))),
		    0);
	if (op->flags & (OP_WRITES_PLACE | OP_IS_AWAITED) &&
	    (op->forward || plan.awaited >> index & 1))
		let_go(plan.live[index]);
	if (op->flags & OP_WRITES_PLACE)
		put(place, op->forward);
	if (plan.awaited >> index & 1) {
		offset_by(pmodel_awaited_early(op));
		raise_to(cell_of(TIMING_COMPLETED));
		at.code = on_memory(at.code, 0, STORE, TIME, cell_of(TIMING_COMPLETED));
	}
}

static uint8_t *emit_add_to(uint8_t *code, struct address word, uint64_t amount)
{
	return amount ? on_memory(emit_constant(code, TIME, amount), REX_W, ADD_TO_MEMORY, TIME,
				  word)
		      : code;
}

/* pmodel_timing_dispatch(). If it adds anything, the sign flag is then clear at the limit. */
static uint8_t *emit_dispatch(uint8_t *code, struct timing_usage usage)
{
	return emit_add_to(emit_add_to(code, TIMING(timing.usage.units), usage.units),
			   TIMING(timing.usage.flow), usage.flow);
}

static uint8_t *emit_call_if(uint8_t *code, unsigned int condition, struct timing_point point)
{
	code = emit_jump(code, condition, 0);
	add_stub(STUB_TIMING, code, batching.references, 0, false)->point = point;
	return code;
}

uint8_t *emit_ops(uint8_t *code, struct batch_progress *progress, unsigned int end)
{
	at.code = code;
	at.held = at.unstored = 0;
	at.placed = NULL;
	for (; progress->next_op < end; progress->next_op++) {
		const unsigned int index = progress->next_op;
		const bool strays = plan.strays && index + 1 == plan.end;
		const bool is_past_floor = made.inputs[index] & (FLOOR_BIT | plan.past_floor);

		if (plan.needed >> index & 1)
			emit_op(index, end);
		else
			at.held &= ~made.results[index], at.unstored &= ~made.results[index];
		plan.past_floor &= ~made.results[index];
		plan.past_floor |= is_past_floor ? made.results[index] : 0;
		if (index + 1 == end || is_barrier(index))
			let_go(plan.live[index]);
		if (is_barrier(index))
			plan.past_floor = 0;
		if (pmodel_ends_run(made.ops, index, strays))
			at.code = emit_call_if(
				emit_dispatch(at.code, pmodel_usage_until(made.ops, index, strays)),
				made.ops->ops[index].hazard ? CONDITION_ALWAYS : CONDITION_NO_SIGN,
				(struct timing_point){ .end = (uint8_t)(index + 1),
						       .strays = strays });
	}
	return at.code;
}

bool timing_has_exit_code(unsigned int end, bool strays)
{
	return made.may_watch || pmodel_usage_waiting(made.ops, end, strays).flow;
}

uint8_t *emit_timed_exit(uint8_t *code)
{
	if (made.may_watch)
		code = emit_call_if(
			EMIT(on_memory(code, 0, GROUP_BYTE, DO_CMP, TIMING(watches)), 0),
			CONDITION_NOT_EQUAL,
			(struct timing_point){ (uint8_t)plan.end, plan.strays, true, 0 });
	return emit_dispatch(code, pmodel_usage_waiting(made.ops, plan.end, plan.strays));
}

uint8_t *emit_timing_stub(uint8_t *code, struct timing_point point)
{
	if (!made.may_watch && !made.ops->ops[point.end - 1].hazard)
		return emit_runtime_call(code, CALL_END_EPOCH);
	return emit_runtime_call(set_register(code, HINT, timing_point_word(point)), CALL_TIME);
}

/* As timing_note() does for a branch, but with all that it would look up in constants. */
uint8_t *emit_timed_misprediction(uint8_t *code, const struct reference *branch, bool strays)
{
	const struct timing_usage waiting =
		pmodel_usage_waiting(made.ops, branch->step + 1U, strays);
	const unsigned int kind = pmodel_branch_miss(branch_of(branch, strays));

	code = emit_on_slot(emit_dispatch(code, waiting), REX_W, INDIRECT, DO_INCREMENT,
			    count_slot(kind));
	if (branch->kind == REFERENCE_DIRECTION)
		code = set_register(code, HINT, pmodel_outcome_of(branch->record, kind));
	else
		code = with_number(
			emit_32(on_register(code, 0, IMUL_32, HINT, ADDRESS), OUTCOME_FACTOR), 0,
			DO_ADD, HINT, (int32_t)pmodel_outcome_of(branch->record, 0));
	return emit_dispatch(emit_runtime_call(code, CALL_RECOVER),
			     (struct timing_usage){ -waiting.flow, -waiting.units });
}
