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

/* A time is that of a *root* and so much more. A root is a register's cell, or one of these. */
#define ROOT_ZERO TIMING_NONE
#define ROOT_HELD TIMING_SINK /* what R8 stands for */

struct time {
	unsigned int root;
	int32_t plus;
};

/* Between barriers a register's time is *deferred*, for as long as it follows from one root. */
static struct {
	uint8_t *code;
	uint64_t deferred;
	struct time times[TIMING_REGISTERS]; /* of those; a root is deferred to none but itself */
	int32_t plus;			     /* R8 stands for its value and so much more */
	struct reference placed;	     /* whose place R11 has, unless it has no extent */
	unsigned int scale;		     /* of that */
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

unsigned int timing_ops_due(const struct reference *first, const struct reference *end,
			    unsigned int next_op)
{
	const uint64_t run_ends =
		next_op < first->step
			? pmodel_run_ends(made.ops) & pmodel_bits_between(next_op, first->step)
			: 0;

	for (const struct reference *next = first; next < end; next++)
		if (made.may_watch || (next->record & PMUKIT_TOUCH_LOAD))
			return first->step;
	return run_ends ? 64 - (unsigned int)__builtin_clzl(run_ends) : next_op;
}

static struct address cell_of(unsigned int reg)
{
	return sum(STATE, NO_INDEX, 0, AREA_OFFSET(ready) + (int64_t)(reg * sizeof(int32_t)));
}

static uint8_t *emit_add_to_cell(uint8_t *code, struct address cell, int32_t amount)
{
	if (amount == 1)
		return on_memory(code, 0, INDIRECT, DO_INCREMENT, cell);
	if (amount <= INT8_MAX)
		return EMIT(on_memory(code, 0, GROUP_8, DO_ADD, cell), (uint8_t)amount);
	return emit_32(on_memory(code, 0, GROUP_32, DO_ADD, cell), (uint32_t)amount);
}

static struct time time_of(unsigned int reg)
{
	return at.deferred >> reg & 1 ? at.times[reg] : (struct time){ reg, 0 };
}

/* Return: the registers that are deferred to @root. */
static uint64_t followers_of(unsigned int root)
{
	uint64_t followers = 0;

	for (uint64_t left = at.deferred; left; left &= left - 1)
		followers |= (uint64_t)(at.times[lowest_bit(left)].root == root)
			     << lowest_bit(left);
	return followers;
}

/* Makes R8 so much more than the time that it stands for. */
static void offset_by(int32_t more)
{
	const int32_t missing = at.plus + more;

	if (missing == 1)
		at.code = on_register(at.code, 0, INDIRECT, DO_INCREMENT, TIME);
	else if (missing)
		at.code = with_number(at.code, 0, DO_ADD, TIME, missing);
	at.plus = -more;
}

/* @time's root is zero, or R8's. */
static void put(struct address cell, struct time time)
{
	if (time.root == ROOT_ZERO) {
		at.code = emit_32(on_memory(at.code, 0, SET, 0, cell), (uint32_t)time.plus);
		return;
	}
	offset_by(time.plus);
	at.code = on_memory(at.code, 0, STORE, TIME, cell);
}

/* Stores @registers, whose root is zero or what R8 stands for. Each needs one addition at most. */
static void put_all(uint64_t registers, unsigned int root)
{
	at.deferred &= ~registers;
	while (registers) {
		unsigned int next = lowest_bit(registers);

		for (uint64_t left = registers; left; left &= left - 1)
			if (at.times[lowest_bit(left)].plus == -at.plus)
				next = lowest_bit(left);
		put(cell_of(next), (struct time){ root, at.times[next].plus });
		registers &= ~(1UL << next);
	}
}

static void load(struct address cell, int32_t plus)
{
	at.code = on_memory(at.code, 0, LOAD, TIME, cell);
	at.plus = plus;
}

static void free_r8(void)
{
	put_all(followers_of(ROOT_HELD), ROOT_HELD);
}

/* Stores those of @registers that are deferred, and all others with their roots. */
static void settle(uint64_t registers)
{
	if (registers & at.deferred)
		free_r8();
	while (registers & at.deferred) {
		const struct time time = at.times[lowest_bit(registers & at.deferred)];
		const uint64_t followers = followers_of(time.root);

		if (time.root == ROOT_ZERO) {
			put_all(followers, ROOT_ZERO);
		} else if (followers != 1UL << time.root) {
			load(cell_of(time.root), 0);
			put_all(followers, ROOT_HELD);
		} else {
			if (time.plus)
				at.code = emit_add_to_cell(at.code, cell_of(time.root), time.plus);
			at.deferred &= ~followers;
		}
	}
}

static const struct reference *first_access_of(unsigned int index)
{
	const struct reference *access = batching.references;

	while (access->step < index || access->kind != REFERENCE_ACCESS)
		access++;
	return access;
}

/* Whether R11 has the place of @access already, as it may for a store after a load. */
static bool has_place_of(const struct reference *access)
{
	const struct reference *last = &at.placed;

	return last->extent && last->base == access->base && last->index == access->index &&
	       last->scale == access->scale && last->offset == access->offset &&
	       last->segment == access->segment && last->narrow == access->narrow &&
	       (last->extent < PLACE_BYTES) == (access->extent < PLACE_BYTES);
}

static bool needs_both_temporaries(const struct reference *access)
{
	return access->segment ||
	       (access->index != SOURCE_NONE && (access->index >= R8 || batching.rax_is_spilled));
}

/* Puts pmodel_place_of() in R11. Return: the scale that makes it an offset. */
static unsigned int emit_place(const struct reference *access, bool is_narrow)
{
	const bool is_in_register =
		access->base < GPRS && (access->base < R8 || access->base > R11) &&
		(access->base != RAX || !batching.rax_is_spilled) && access->index == SOURCE_NONE &&
		!access->offset && !access->segment;

	if (is_in_register && !is_narrow && engine.has_quick_pext) {
		at.code = emit_extract_bits(at.code, PLACE, access->base, TIMING(place_mask));
		return 2;
	}
	at.code = with_number(emit_address(at.code, access), 0, DO_AND, PLACE,
			      is_narrow ? NARROW_PLACES - 1 : PLACE_MASK);
	return is_narrow ? 2 : 0;
}

/* pmodel_place_for(). */
static struct address find_place(const struct timing_op *op, unsigned int index)
{
	const int64_t offset = TIMING_OFFSET(timing.places) + op->place * PLACE_BYTES;
	struct reference access;

	_Static_assert(PLACE_BYTES == sizeof(int32_t), "an address is then an offset");
	if (!(op->flags & OP_COMPUTES_PLACE))
		return sum(STATE, NO_INDEX, 0, offset);
	access = *first_access_of(index);
	access.offset -= op->displacement;
	if (!has_place_of(&access)) {
		if (needs_both_temporaries(&access))
			free_r8();
		at.placed = access;
		at.scale = emit_place(&access, op->flags & OP_IS_NARROW);
	}
	return sum(STATE, PLACE, at.scale, offset);
}

/* The times that an op waits for, with its latencies. No two have one root. */
struct inputs {
	unsigned int count;
	struct time times[ARRAY_SIZE(((struct timing_operands *)0)->address) + TIMING_SOURCES];
};

static void add_inputs(struct inputs *inputs, uint64_t registers, int32_t latency)
{
	for (; registers; registers &= registers - 1) {
		const struct time time = time_of(lowest_bit(registers));
		struct time *same = inputs->times;

		while (same < inputs->times + inputs->count && same->root != time.root)
			same++;
		if (same == inputs->times + inputs->count)
			inputs->times[inputs->count++] = (struct time){ time.root, 0 };
		same->plus = MAX(same->plus, time.plus + latency);
	}
}

/* The floor is left out if another input is known to be past it. */
static struct inputs inputs_of(const struct timing_op *op, unsigned int index)
{
	const uint64_t address = address_of(op);
	const uint64_t known = made.inputs[index] & plan.past_floor ? FLOOR_BIT : 0;
	struct inputs inputs = { 0 };

	add_inputs(&inputs, address, op->load_latency + op->latency);
	add_inputs(&inputs, made.inputs[index] & ~address & ~known, op->latency);
	return inputs;
}

/* Makes R8 stand for the later of its own time, if it @has_time, and that of @cell and @plus. */
static void take(struct address cell, int32_t plus, bool has_time)
{
	if (!has_time) {
		load(cell, plus);
		return;
	}
	offset_by(-plus);
	at.code = on_memory(at.code, 0, CMP, TIME, cell);
	at.code = on_memory(at.code, 0, MOVE_IF + CONDITION_LESS, TIME, cell);
}

/* Return: the op's completion, whose root is zero or R8's. No register is left deferred to R8. */
static struct time work_out(const struct timing_op *op, const struct inputs *inputs,
			    struct address place)
{
	const struct time *end = inputs->times + inputs->count;
	bool has_time = false;

	free_r8();
	for (const struct time *input = inputs->times; input < end; input++) {
		at.plus += input->root == ROOT_HELD ? input->plus : 0;
		has_time |= input->root == ROOT_HELD;
	}
	if (op->flags & OP_READS_PLACE) {
		take(place, op->load_latency + op->latency, has_time);
		has_time = true;
	}
	for (const struct time *input = inputs->times; input < end; input++) {
		if (input->root == ROOT_HELD)
			continue;
		take(cell_of(input->root), input->plus, has_time);
		has_time = true;
	}
	if (op->flags & OP_DIVIDES) {
		take(cell_of(TIMING_DIVIDER), op->latency, has_time);
		put(cell_of(TIMING_DIVIDER), (struct time){ ROOT_HELD, op->held - op->latency });
		has_time = true;
	}
	return has_time ? (struct time){ ROOT_HELD, 0 } : (struct time){ ROOT_ZERO, op->latency };
}

static struct time later_by(struct time time, int32_t more)
{
	return (struct time){ time.root, time.plus + more };
}

static void define(uint64_t registers, struct time time)
{
	at.deferred |= registers;
	for (; registers; registers &= registers - 1)
		at.times[lowest_bit(registers)] = time;
}

/* Nothing may be deferred to the cell of a result, which is about to have another root. */
static void detach_results(const struct timing_op *op, unsigned int index)
{
	const uint64_t results = made.results[index];
	const struct inputs inputs = inputs_of(op, index);
	const bool is_deferred = !op->flags && !made.may_watch && inputs.count == 1;

	for (uint64_t left = results & plan.live[index]; left; left &= left - 1)
		if (!is_deferred || inputs.times[0].root != lowest_bit(left))
			settle(followers_of(lowest_bit(left)) & ~results);
}

static void emit_op(unsigned int index)
{
	const struct timing_op *op = &made.ops->ops[index];
	const uint64_t results = made.results[index] & plan.live[index];
	struct address place;
	struct inputs inputs;
	struct time time;

	detach_results(op, index);
	place = find_place(op, index);
	inputs = inputs_of(op, index);
	at.deferred &= plan.live[index] & ~made.results[index];
	time = inputs.count ? inputs.times[0] : (struct time){ ROOT_ZERO, op->latency };
	if (inputs.count > 1 || (op->flags & (OP_READS_PLACE | OP_DIVIDES)) ||
	    ((op->flags || made.may_watch) && time.root != ROOT_HELD))
		time = work_out(op, &inputs, place);
	define(results, time);
	if (made.may_watch)
		put(sum(STATE, NO_INDEX, 0,
			TIMING_OFFSET(timing.completions) + (int64_t)(index * sizeof(int32_t))),
		    time);
	if (plan.awaited >> index & 1)
		free_r8();
	if (op->flags & OP_WRITES_PLACE)
		put(place, later_by(time, op->forward));
	if (plan.awaited >> index & 1) {
		const int32_t plus = time.plus + pmodel_awaited_early(op);

		take(cell_of(TIMING_COMPLETED), -plus, true);
		put(cell_of(TIMING_COMPLETED), (struct time){ ROOT_HELD, plus });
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

/* What follows may clobber both temporaries, and a miss of the next op reads its address's time. */
static uint8_t *finish_ops(unsigned int next)
{
	free_r8();
	if (next < plan.end && made.ops->ops[next].load_latency)
		settle(address_of(&made.ops->ops[next]));
	return at.code;
}

uint8_t *emit_ops(uint8_t *code, struct batch_progress *progress, unsigned int end)
{
	at.code = code;
	at.placed.extent = 0;
	for (; progress->next_op < end; progress->next_op++) {
		const unsigned int index = progress->next_op;
		const bool strays = plan.strays && index + 1 == plan.end;
		const bool is_past_floor = made.inputs[index] & (FLOOR_BIT | plan.past_floor);

		if (plan.needed >> index & 1)
			emit_op(index);
		else
			at.deferred &= plan.live[index] & ~made.results[index];
		plan.past_floor &= ~made.results[index];
		plan.past_floor |= is_past_floor ? made.results[index] : 0;
		if (is_barrier(index)) {
			settle(UINT64_MAX);
			plan.past_floor = 0;
		}
		if (pmodel_ends_run(made.ops, index, strays))
			at.code = emit_call_if(
				emit_dispatch(at.code, pmodel_usage_until(made.ops, index, strays)),
				made.ops->ops[index].hazard ? CONDITION_ALWAYS : CONDITION_NO_SIGN,
				(struct timing_point){ .end = (uint8_t)(index + 1),
						       .strays = strays });
	}
	return finish_ops(end);
}

uint8_t *emit_deferred_times(uint8_t *code)
{
	at.code = code;
	settle(UINT64_MAX);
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

/* Unless it is watched, every epoch ends in one of these two. So only they look at the stamps'
 * clock. */
uint8_t *emit_timing_stub(uint8_t *code, struct timing_point point)
{
	if (!made.may_watch)
		code = emit_backlog_check(code);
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

	code = emit_on_slot(emit_dispatch(emit_backlog_check(code), waiting), REX_W, INDIRECT,
			    DO_INCREMENT, count_slot(kind));
	if (branch->kind == REFERENCE_DIRECTION)
		code = set_register(code, HINT, pmodel_outcome_of(branch->record, kind));
	else
		code = with_number(
			emit_32(on_register(code, 0, IMUL_32, HINT, ADDRESS), OUTCOME_FACTOR), 0,
			DO_ADD, HINT, (int32_t)pmodel_outcome_of(branch->record, 0));
	return emit_dispatch(emit_runtime_call(code, CALL_RECOVER),
			     (struct timing_usage){ -waiting.flow, -waiting.units });
}
