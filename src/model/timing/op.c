/* SPDX-License-Identifier: MIT */
/* Turns an instruction into the op that it is on one core. */
#include "../common.h"
#include "charge.h"

/* A flow has room for so many of each op's. */
#define FLOW_MAX_SLOTS 3

#define CROSSING	  3
#define CONVERT		  5
#define VECTOR_COMPOUND	  8
#define GATHER		  20
#define MICROCODED	  40
#define TRANSCENDENTAL	  110
#define SLOW_FENCE	  30
#define VECTOR_LOAD_EXTRA 3

struct execution {
	unsigned int latency; /* in cycles, as is the last */
	unsigned int slots;
	unsigned int vectors, multiplies;
	enum hazard hazard;
	bool divides;
	unsigned int held;
	unsigned int detours;
};

static struct execution dividing(unsigned int latency, unsigned int slots, unsigned int held)
{
	return (struct execution){ latency, slots, .divides = true, .held = held };
}

static struct execution holding(unsigned int held)
{
	return (struct execution){ held, 1, .hazard = HAZARD_HOLD, .held = held };
}

static struct execution vector(unsigned int latency, unsigned int slots, unsigned int shares)
{
	return (struct execution){ latency, slots, .vectors = shares };
}

static struct execution counting_bits(const struct timing_core *core)
{
	return (struct execution){ core->bits, 1, .multiplies = core->bits > 1 };
}

/* A division of doubles, but for taking @quarters of the time. */
static struct execution fp_dividing(const struct timing_core *core, unsigned int bytes,
				    unsigned int quarters)
{
	const unsigned int pieces = bytes > core->divider_bytes ? bytes / core->divider_bytes : 1;

	return dividing((core->fp_divide * quarters + 2) / 4, 1,
			(core->fp_divide_held * pieces * quarters + 2) / 4);
}

static struct execution execution_of(const struct timing_core *core,
				     const struct timing_instruction *instruction)
{
	const unsigned int bytes = instruction->vector_bytes, shares = core->simple_shares;
	const bool divides_in_microcode = core->traits & MICROCODED_DIVIDE;

	switch (instruction->class) {
	case CLASS_NOTHING:
		return (struct execution){ .latency = 0, .slots = 1 };
	case CLASS_MOVE:
		return (struct execution){ .latency = core->move, .slots = 1 };
	case CLASS_INCREMENT:
		return (struct execution){ .latency = !(core->traits & RENAMES_INCREMENTS),
					   .slots = 1 };
	case CLASS_SCALED_ADDRESS:
		return (struct execution){ .latency = core->scaled_address, .slots = 1 };
	case CLASS_TRIPLE_ADDRESS:
		return (struct execution){ .latency = core->triple_address, .slots = 1 };
	case CLASS_FULL_ADDRESS:
		return (struct execution){ .latency = (unsigned int)pmodel_later(
						   core->scaled_address, core->triple_address),
					   .slots = 1 };
	case CLASS_CONDITIONAL:
		return (struct execution){ .latency = 0, .slots = 0 };
	case CLASS_CALL:
		return (struct execution){ .slots = 1, .detours = 1 };
	case CLASS_INDIRECT:
		return (struct execution){ .slots = 1, .detours = 2 };
	case CLASS_COMPOUND:
		return (struct execution){ .latency = 2, .slots = 3 };
	case CLASS_BITS:
		return counting_bits(core);
	case CLASS_SCAN:
		if (core->traits & MICROCODED_SCAN)
			return (struct execution){ 4, 1, .hazard = HAZARD_HOLD, .held = 3 };
		return counting_bits(core);
	case CLASS_DEPOSIT:
		if (core->traits & MICROCODED_DEPOSIT)
			return holding(18);
		return (struct execution){ 3, 1, .multiplies = 1 };
	case CLASS_MULTIPLY:
		return (struct execution){ core->multiply, 1, .multiplies = 1 };
	case CLASS_DIVIDE_32:
		return dividing(core->divide_32, divides_in_microcode ? 10 : 2,
				core->divide_32_held);
	case CLASS_DIVIDE_64:
		return dividing(core->divide_64, divides_in_microcode ? 32 : 2,
				core->divide_64_held);
	case CLASS_VECTOR:
		return vector(core->vector, 1, shares);
	case CLASS_CROSSING:
		return vector(CROSSING, 1, 2 * shares);
	case CLASS_VECTOR_MULTIPLY:
		return vector(core->vector_multiply, 1, core->arithmetic_shares);
	case CLASS_WIDE_MULTIPLY:
		if (core->traits & SLOW_WIDE_MULTIPLY)
			return vector(2U * core->vector_multiply, 2, 2U * core->arithmetic_shares);
		return vector(core->vector_multiply, 1, core->arithmetic_shares);
	case CLASS_FP_ADD:
		return vector(core->fp_add, 1, core->arithmetic_shares);
	case CLASS_FP_MULTIPLY:
		return vector(core->fp_multiply, 1, core->arithmetic_shares);
	case CLASS_FP_FUSED:
		return vector(core->fp_fused, 1, core->fused_shares);
	case CLASS_CONVERT:
		return vector(CONVERT, 2, 2 * shares);
	case CLASS_VECTOR_COMPOUND:
		return vector(VECTOR_COMPOUND, 4, core->vectors);
	case CLASS_FP_DIVIDE:
		return fp_dividing(core, bytes, 4);
	case CLASS_FP_SHORT_DIVIDE:
		return fp_dividing(core, bytes, 3);
	case CLASS_FP_ROOT:
		return fp_dividing(core, bytes, 6);
	case CLASS_GATHER:
		return (struct execution){ GATHER, 1, .hazard = HAZARD_HOLD,
					   .held = core->gather_held };
	case CLASS_LOCKED:
		return (struct execution){ 1, 1, .hazard = HAZARD_HOLD, .held = core->locked };
	case CLASS_PAUSE:
		return holding(core->pause);
	case CLASS_MICROCODED:
		return holding(MICROCODED);
	case CLASS_TRANSCENDENTAL:
		return holding(TRANSCENDENTAL);
	case CLASS_REPEAT:
		return (struct execution){ core->repeat_start, 1, .hazard = HAZARD_REPEAT,
					   .held = 64U / core->repeat_bytes };
	case CLASS_REPEAT_COMPARE:
		return (struct execution){ core->repeat_start, 1, .hazard = HAZARD_REPEAT_COMPARE,
					   .held = 64 * 2 };
	case CLASS_FENCE:
		return (struct execution){ .slots = 1, .hazard = HAZARD_FENCE };
	case CLASS_SLOW_FENCE:
		return (struct execution){ .slots = 1, .hazard = HAZARD_FENCE, .held = SLOW_FENCE };
	default:
		return (struct execution){ .latency = 1, .slots = 1 };
	}
}

static struct timing_usage usage_of(const struct timing_core *core,
				    const struct timing_instruction *instruction,
				    const struct execution *execution)
{
	const unsigned int bytes = instruction->vector_bytes;
	const uint64_t pieces = bytes > core->vector_bytes ? 2 : 1;
	/* Vectors have two of the load units at most, and the widest one of those that store. */
	const uint64_t loads = instruction->loads * pieces * (bytes && core->loads > 3 ? 2 : 1);
	const bool stores_alone =
		(bytes == 64 && pieces == 1) || (bytes && (core->traits & ONE_VECTOR_STORE));
	const uint64_t stores = instruction->stores * pieces * (stores_alone ? core->stores : 1U);
	const uint64_t slots = execution->slots + (instruction->loads && instruction->stores);
	const uint64_t few_slots = at_most(slots, FLOW_MAX_SLOTS);

	return (struct timing_usage){
		few_slots << FLOW_SLOTS | (uint64_t)instruction->taken << FLOW_TAKEN |
			(uint64_t)execution->detours << FLOW_DETOURS |
			(uint64_t)instruction->loads << FLOW_LOADS |
			(uint64_t)instruction->stores << FLOW_STORES | BIT(FLOW_INSTRUCTIONS),
		(slots - few_slots) << UNITS_SLOTS | (loads - instruction->loads) << UNITS_LOADS |
			(stores - instruction->stores) << UNITS_STORES |
			execution->vectors * pieces << UNITS_VECTORS |
			(uint64_t)execution->multiplies << UNITS_MULTIPLIES,
	};
}

static unsigned int fixed_place(const struct timing_instruction *instruction)
{
	const struct timing_operands *operands = &instruction->operands;
	const bool is_narrow = instruction->size < PLACE_BYTES;
	const unsigned int place = pmodel_place_of(instruction->displacement, is_narrow);

	if (instruction->addressing == ADDRESS_NONE)
		return OTHER_PLACE;
	if (instruction->addressing == ADDRESS_PUSHED)
		return PUSHED_PLACES +
		       (instruction->loads ? operands->results[0] : operands->sources[0]);
	if (instruction->addressing == ADDRESS_IN_FRAME)
		return FRAME_PLACES +
		       (is_narrow ? place + 128 : place) % (PUSHED_PLACES - FRAME_PLACES);
	return (is_narrow ? FIRST_NARROW_PLACE : PLACE_MARGIN) +
	       (instruction->addressing == ADDRESS_COMPUTED ? 0 : place);
}

/* Machine code then finds the place from the base register alone. */
static void fold_displacement(const struct timing_instruction *instruction, struct timing_op *op)
{
	const int16_t displacement = (int16_t)instruction->displacement;

	if ((op->flags & (OP_COMPUTES_PLACE | OP_IS_NARROW)) != OP_COMPUTES_PLACE ||
	    displacement % PLACE_BYTES || displacement < -PLACE_MARGIN * PLACE_BYTES ||
	    displacement > PLACE_MARGIN * PLACE_BYTES)
		return;
	op->displacement = displacement;
	op->place = (uint16_t)(op->place + displacement / PLACE_BYTES);
}

static void add_access(const struct timing_core *core, const struct timing_instruction *instruction,
		       struct timing_op *op)
{
	const bool is_indexed = instruction->operands.address[1] != TIMING_NONE;
	const bool is_renamed = !instruction->vector_bytes && !is_indexed &&
				(!instruction->loads || (core->traits & RENAMES_UPDATES));
	const unsigned int index_extra = is_indexed && (core->traits & SLOW_INDEX);
	unsigned int flags = (instruction->loads_address ? OP_READS_PLACE : 0) |
			     (instruction->stores_address ? OP_WRITES_PLACE : 0);

	if (instruction->addressing == ADDRESS_NONE && instruction->loads)
		flags = OP_READS_PLACE;
	/* A load that needs a store's data has its own address to wait for. */
	if ((instruction->stores && !instruction->loads) ||
	    instruction->addressing >= ADDRESS_IN_FRAME)
		op->operands.address[0] = op->operands.address[1] = TIMING_NONE;
	/* A register comes back from the stack as it went. A return has been predicted. */
	if (instruction->addressing == ADDRESS_PUSHED) {
		flags = instruction->is_branch ? 0 : flags;
	} else {
		if (instruction->loads || instruction->loads_address)
			op->load_latency =
				(uint8_t)(core->l1 + (instruction->vector_bytes ? VECTOR_LOAD_EXTRA
										: index_extra));
		if (flags & OP_WRITES_PLACE)
			op->forward =
				(int8_t)((is_renamed ? core->renamed : core->forward) - core->l1);
	}
	if (flags && instruction->addressing == ADDRESS_COMPUTED)
		flags |= OP_COMPUTES_PLACE | (instruction->size < PLACE_BYTES ? OP_IS_NARROW : 0);
	if ((flags & OP_READS_PLACE) && !op->operands.address[0] && !op->operands.address[1])
		flags |= OP_ONLY_READS_PLACE;
	op->place = (uint16_t)fixed_place(instruction);
	op->flags |= (uint8_t)flags;
	fold_displacement(instruction, op);
}

/* Return: the highest of the @count registers, and so a general one or the flags if any is. */
static unsigned int highest_of(const uint8_t *registers, size_t count)
{
	unsigned int highest = TIMING_NONE;

	for (size_t i = 0; i < count; i++)
		highest = registers[i] > highest ? registers[i] : highest;
	return highest;
}

/*
 * Most flags are a branch's, whose penalty hides a cycle. So the cycle of a comparison is that of
 * what else reads its flags.
 */
static uint8_t simple_latency(const struct timing_op *op)
{
	const struct timing_operands *operands = &op->operands;
	const bool reads_flags = highest_of(operands->sources, TIMING_SOURCES) == TIMING_FLAGS;

	if (op->flags & OP_WRITES_PLACE)
		return 1;
	if (operands->results[0] == TIMING_FLAGS)
		return 0;
	return reads_flags && highest_of(operands->results, TIMING_RESULTS) != TIMING_FLAGS ? 2 : 1;
}

static void wait_for_floor(struct timing_op *op)
{
	size_t vacant = 0;

	while (vacant < TIMING_SOURCES - 1 && op->operands.sources[vacant])
		vacant++;
	op->operands.sources[vacant] = TIMING_FLOOR;
}

/* A stop raises only the general registers to the floor, so other chains must start from it. */
static void add_floor(struct timing_op *op)
{
	const struct timing_operands *operands = &op->operands;
	const uint8_t result = operands->results[0];
	const bool accumulates = op->latency && result && result < TIMING_GPRS &&
				 (result == operands->sources[0] || result == operands->sources[1]);

	if (op->load_latency && !accumulates)
		return;
	if (highest_of(operands->address, LENGTH(operands->address)) >= TIMING_GPRS ||
	    highest_of(operands->sources, TIMING_SOURCES) >= TIMING_GPRS)
		return;
	/* What only passes a time on needs none: a store, a pop, a move between vectors. */
	if (!op->latency && (operands->sources[0] || (op->flags & OP_READS_PLACE) ||
			     !operands->results[0] || operands->results[0] == TIMING_FLAGS))
		return;
	wait_for_floor(op);
}

/*
 * A load from a fixed place does not wait for the floor, so a chain through one would be free until
 * it had caught up with the present. Spills are too many to wait: see raise_next_in_frame().
 */
static bool may_begin_chain_in_past(const struct timing_op *op,
				    const struct timing_instruction *instruction)
{
	if (!(op->flags & OP_WRITES_PLACE))
		return false;
	return instruction->addressing == ADDRESS_CONSTANT ||
	       (instruction->addressing == ADDRESS_IN_FRAME && !op->operands.sources[0]);
}

/* A chain of quick ops shows in the general registers, unless it goes through memory. */
static bool is_awaited(const struct timing_op *op, const struct timing_instruction *instruction)
{
	const uint8_t result = op->operands.results[0];

	if ((op->flags & OP_WRITES_PLACE) &&
	    (op->load_latency ||
	     (op->operands.sources[0] && instruction->addressing != ADDRESS_PUSHED)))
		return true;
	return op->latency > (result && result < TIMING_GPRS ? 0 : 2);
}

void pmodel_timing_schedule(const struct timing_core *core, struct timing_schedule *schedule,
			    unsigned int index, const struct timing_instruction *instruction)
{
	const struct execution execution = execution_of(core, instruction);
	const uint64_t end = instruction->pc + instruction->length;
	struct timing_op *op = &schedule->ops[index];
	uint8_t *results = op->operands.results;
	bool has_result = false;

	*op = (struct timing_op){
		.usage = usage_of(core, instruction, &execution),
		.operands = instruction->operands,
		.flags = execution.divides ? OP_DIVIDES : 0,
		.latency = (uint8_t)execution.latency,
		.held = (uint8_t)execution.held,
		.hazard = (uint8_t)execution.hazard,
	};
	op->ticks = (index ? op[-1].ticks : 0) +
		    (uint32_t)pmodel_ticks_of(op->usage, TICKS_PER_CYCLE / core->width,
					      core->bubble_ticks);
	if (index && !(pmodel_run_ends(schedule) & BIT(index - 1))) {
		op->usage.flow += op[-1].usage.flow;
		op->usage.units += op[-1].usage.units;
	}
	if (instruction->loads || instruction->stores)
		add_access(core, instruction, op);
	/* Every branch then resolves when the flags are ready. */
	if (instruction->class == CLASS_INDIRECT)
		results[0] = TIMING_FLAGS;
	if (op->latency == 1)
		op->latency = simple_latency(op);
	add_floor(op);
	if (is_awaited(op, instruction))
		op->flags |= OP_IS_AWAITED;
	if (may_begin_chain_in_past(op, instruction))
		wait_for_floor(op);
	for (int i = 0; i < TIMING_RESULTS; i++) {
		if (results[i] == TIMING_NONE || results[i] == TIMING_FLOOR)
			results[i] = TIMING_SINK;
		has_result |= results[i] != TIMING_SINK;
	}
	if ((op->flags & OP_DIVIDES) || op->operands.sources[2] || results[2] != TIMING_SINK)
		op->flags |= OP_IS_INVOLVED;
	if (has_result || (op->flags & (OP_WRITES_PLACE | OP_IS_AWAITED)))
		schedule->followed |= BIT(index);
	if (op->hazard || end / RUN_BOUNDARY != instruction->pc / RUN_BOUNDARY)
		schedule->edges |= BIT(index);
	schedule->taken |= (uint64_t)instruction->taken << index;
}

size_t pmodel_timing_list_owners(const struct timing_core *core, struct timing_schedule *schedule,
				 unsigned int length, uint8_t *owners)
{
	const uint32_t all = schedule->ops[length - 1].ticks;
	unsigned int grain = TICKS_PER_CYCLE / core->width;
	size_t count = 0;

	while (core->bubble_ticks % grain || TICKS_PER_CYCLE / core->width % grain)
		grain--;
	if (all > (TIMING_CHARGES - 2) * TICKS_PER_CYCLE || all > MAX_OWNERS * grain)
		return 0;
	for (unsigned int i = 0; i < length; i++)
		while (count * grain < schedule->ops[i].ticks)
			owners[count++] = (uint8_t)i;
	schedule->owners = (uint16_t)(owners - (uint8_t *)schedule);
	schedule->grain = (uint8_t)grain;
	schedule->grains_per_cycle = (uint8_t)(TICKS_PER_CYCLE / grain);
	return count;
}
