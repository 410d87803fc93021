/* SPDX-License-Identifier: MIT */
/*
 * One thread's model of an out-of-order core: docs/timing.md has its rules. Each instruction is an
 * *op*, and the model has two halves. Dataflow *follows* ops: each completes a latency after its
 * inputs. Dispatch only adds up their *usage*, which may wait until the end of a *run*. The halves
 * meet at *stops*: a long miss, a misprediction, a hazard, or the end of an *epoch*, which is most
 * of a window. Misses come between ops, once all before them have been followed.
 */
#ifndef MODEL_TIMING_TIMING_H
#define MODEL_TIMING_TIMING_H

#include "core.h"

#pragma GCC visibility push(hidden)

#define TIMING_OPS	 64 /* in a schedule */
#define MAX_OWNERS	 512
#define MAX_CYCLES_OF_OP (INT32_MAX / PMUKIT_COST_PER_CYCLE) /* as they are given out */

/* No run has more bytes of code, and so more ops. */
#define RUN_BOUNDARY 256

/* Those that are used most come last. */
enum timing_register {
	TIMING_NONE, /* it is always ready */
	TIMING_VECTORS,
	TIMING_MASKS = TIMING_VECTORS + 32,
	TIMING_X87 = TIMING_MASKS + 8, /* the whole stack */
	TIMING_DIVIDER,
	TIMING_SINK, /* an op's results that it lacks */
	TIMING_GPRS,
	/* In the stack pointer's place: the time of dispatch when that was last held up. */
	TIMING_FLOOR = TIMING_GPRS + 4,
	TIMING_FLAGS = TIMING_GPRS + 16,
	/* The latest of the ops with OP_IS_AWAITED, and of the general registers at each epoch. */
	TIMING_COMPLETED,
	TIMING_REGISTERS
};

#define TIMING_SOURCES 4
#define TIMING_RESULTS 3

/* Those that are not used are TIMING_NONE, and come last. */
struct timing_operands {
	uint8_t address[2];
	uint8_t sources[TIMING_SOURCES];
	uint8_t results[TIMING_RESULTS];
};

/* How the model knows where an instruction loads or stores. */
enum addressing {
	ADDRESS_NONE,
	ADDRESS_COMPUTED, /* it is told each time */
	ADDRESS_CONSTANT, /* the displacement */
	ADDRESS_IN_FRAME, /* that, from the stack pointer */
	ADDRESS_PUSHED,	  /* a push or a pop, by its register */
};

/* An instruction, in terms of no core. */
struct timing_instruction {
	struct timing_operands operands;
	uint8_t class;
	uint8_t vector_bytes; /* of its widest vector register, or 0 */
	bool loads, stores;
	bool loads_address, stores_address; /* the one that it is timed with */
	uint8_t addressing;
	uint8_t size; /* of that access */
	uint16_t displacement;
	bool is_branch, taken;
	uint8_t length;
	uint64_t pc;
};

/* The fields of a usage's two words, by their lowest bits. None can overflow within an epoch. */
enum usage_field {
	FLOW_SLOTS = 0,
	FLOW_TAKEN = 12,
	FLOW_DETOURS = 22, /* what calls, returns and indirect branches take beyond a taken one */
	FLOW_LOADS = 33,
	FLOW_STORES = 43,
	FLOW_INSTRUCTIONS = 53,

	/* Most ops have none of these. The first three are what is too much for the flow. */
	UNITS_SLOTS = 0,
	UNITS_LOADS = 15,
	UNITS_STORES = 27,
	UNITS_VECTORS = 39,
	UNITS_MULTIPLIES = 53,
	UNITS_END = 63,
};

#define USED(word, field, next) ((word) >> (field) & ((UINT64_C(1) << ((next) - (field))) - 1))

struct timing_usage {
	uint64_t flow, units;
};

enum timing_op_flag {
	OP_READS_PLACE = 1 << 0,
	OP_WRITES_PLACE = 1 << 1,
	OP_COMPUTES_PLACE = 1 << 2,
	OP_IS_NARROW = 1 << 3, /* its access */
	OP_DIVIDES = 1 << 4,
	OP_IS_AWAITED = 1 << 5, /* an epoch waits for it, even if no register has its result then */
	OP_IS_INVOLVED = 1 << 6,      /* it divides, or has a third source or result */
	OP_ONLY_READS_PLACE = 1 << 7, /* no register is in its address, so none holds its load up */
};

/* What keeps later ops from being dispatched. */
enum hazard {
	HAZARD_NONE,
	HAZARD_HOLD,
	HAZARD_FENCE,
	HAZARD_REPEAT,
	HAZARD_REPEAT_COMPARE,
};

/* Times are in cycles. */
struct timing_op {
	struct timing_usage usage; /* of its run, up to and with this op */
	uint32_t ticks;		   /* that dispatch takes from the first op up to and with this */
	uint16_t place;		   /* that of a computed address is added to it */
	int16_t displacement;	   /* the part of that address which the place has already */
	struct timing_operands operands;
	uint8_t flags;
	uint8_t load_latency, latency;
	int8_t forward; /* from its store to a load, less the L1's latency */
	uint8_t held;	/* the divider; or dispatch, by a hazard or for 64 repeated bytes */
	uint8_t hazard;
};

/* Each mask has a bit for each op. */
struct timing_schedule {
	uint64_t taken;
	uint64_t edges; /* they end a run even if they are not taken: hazards, and at boundaries */
	uint64_t followed; /* the others have no effect on dataflow */

	/* See pmodel_timing_list_owners(). */
	uint16_t owners; /* their offset from here */
	uint8_t grain;	 /* in ticks; or 0 if there are none */
	uint8_t grains_per_cycle;
	struct timing_op ops[];
};

/* The room for a schedule of one op. */
union timing_single {
	struct timing_schedule schedule;
	uint8_t room[sizeof(struct timing_schedule) + sizeof(struct timing_op)];
};

/*
 * Memory is a table of *places*, each with the time at which a load could start. An address's low
 * 16 bits choose one, for each 4 bytes; for a narrower access, its low 12 bits choose one of those
 * that follow. Then come those for the stack, and one for any other load. A small displacement is
 * added after the bits are cut, so the places for words have a margin on each side.
 */
#define PLACE_BYTES	   4
#define PLACE_MARGIN	   (1 << 7)
#define WORD_PLACES	   (1 << 14)
#define FIRST_NARROW_PLACE (WORD_PLACES + 2 * PLACE_MARGIN)
#define NARROW_PLACES	   (1 << 12)
#define FRAME_PLACES	   (FIRST_NARROW_PLACE + NARROW_PLACES)
#define PUSHED_PLACES	   (FRAME_PLACES + 256)
#define OTHER_PLACE	   (PUSHED_PLACES + TIMING_REGISTERS)
#define PLACES		   (OTHER_PLACE + 1)

#define MISS_KINDS (PMUKIT_WORK_STORE_WALKS + 1 - PMUKIT_WORK_L1_FETCH_MISSES)

#define STREAM_BITS	6
#define MAX_STREAM_STEP 2 /* lines */
#define PATTERN_BITS	12

/* In the order of the work vector's slots. */
enum slot_use {
	USE_RETIRING,
	USE_BAD_SPECULATION,
	USE_FETCH_LATENCY,
	USE_FETCH_BANDWIDTH,
	USE_MEMORY,
	USE_CORE,
	SLOT_USES
};

/* Times of 32 bits are in cycles from the origin. The others are in ticks from the start. */
struct timing {
	/* In this epoch. Its instructions start at minus the limit, so its sign shows a stop. */
	struct timing_usage usage;
	int32_t limit;	      /* the instructions from which a run calls: epoch_length, or fewer */
	int32_t epoch_length; /* in instructions: it ends with the run that reaches this */
	int32_t *ready;	      /* of each register */

	int64_t origin;
	int64_t dispatched; /* without the usage */
	int64_t epoch_began;
	uint64_t instructions; /* before this epoch */
	struct epoch {
		int64_t completed, loaded;
	} last_epoch;

	int64_t loaded; /* when the last miss so far ends */
	int64_t bus;
	uint64_t bus_owed; /* by the lines that have been asked for since it was last used */
	uint64_t last_fetched;
	uint64_t repeated_bytes;
	int64_t lost[SLOT_USES]; /* of the time of dispatch; the rest is retiring */

	/* In ticks, for a line from each level: any, and one that follows the last to be fetched.
	 */
	uint32_t fetch_stalls[OUTER_LEVELS][2];
	struct timing_core core;
	struct {
		uint32_t short_epoch, long_epoch;	      /* in instructions */
		uint32_t slot, load, store, vector, multiply; /* the ticks that one takes */
	} derived;

	uint64_t clock; /* in cycles: what has been charged to ops, or shown otherwise */
	uint64_t reported_cycles, reported_slots[SLOT_USES];

	/* For the caller to take. Each repeat's bytes are rounded down to a multiple of
	 * LONG_REPEAT. */
	uint64_t long_repeat_bytes, long_repeat_ticks;

	uint64_t last_in_page[1 << STREAM_BITS]; /* the line that missed */

	int32_t completions[TIMING_OPS]; /* of the last op to be followed with each index */
	int32_t places[PLACES];

	uint32_t next_buffer;
	uint8_t next_in_frame; /* the place that the next epoch raises to the floor */
	int64_t buffers[MAX_FILL_BUFFERS];

	uint64_t weights[MISS_KINDS]; /* see misses.c */
	struct stride {
		uint64_t last, step;
	} strides[1 << STREAM_BITS];

	/* For mispredictions that recur. */
	uint64_t last_mispredicted;
	uint32_t recent_mispredictions[2];
	uint32_t patterns[1 << PATTERN_BITS];
};

/* op.c. Makes the op at @index, after those before it. The masks must begin as zero. */
void pmodel_timing_schedule(const struct timing_core *core, struct timing_schedule *schedule,
			    unsigned int index, const struct timing_instruction *instruction);

/*
 * Makes it quicker to charge @length ops, if they take few cycles. It lists at @owners, soon after
 * the schedule, the op that each grain of their time of dispatch belongs to. Return: how many,
 * which is MAX_OWNERS at most.
 */
size_t pmodel_timing_list_owners(const struct timing_core *core, struct timing_schedule *schedule,
				 unsigned int length, uint8_t *owners);

static inline void pmodel_timing_schedule_one(const struct timing_core *core,
					      union timing_single *single,
					      const struct timing_instruction *instruction)
{
	single->schedule = (struct timing_schedule){ 0 };
	pmodel_timing_schedule(core, &single->schedule, 0, instruction);
}

/* timing.c. @timing must be all zero, and so must the TIMING_REGISTERS times at @ready. */
void pmodel_timing_start(struct timing *timing, const struct timing_core *core, int32_t *ready);

/* Follows the ops from @first to @end. Each has its own of @addresses. */
void pmodel_timing_follow(struct timing *timing, const struct timing_schedule *schedule,
			  const uint64_t *addresses, unsigned int first, unsigned int end);

/* A run has been followed and dispatched. @op is its last, or may be NULL if that is no hazard. */
void pmodel_timing_end_run(struct timing *timing, const struct timing_op *op);

/* Follows, dispatches and charges a schedule's only op. Return: its cycles. */
uint32_t pmodel_timing_run_one(struct timing *timing, const struct timing_schedule *schedule,
			       uint64_t address);

/* Moves the clock on to when every register is ready, without charging an op. */
void pmodel_timing_drain(struct timing *timing);

/* Adds to @work the slots, and the cost up to the clock, that are new. Return: the cycles. */
uint64_t pmodel_timing_report(struct timing *timing, uint64_t *work);

static inline int64_t pmodel_later(int64_t one, int64_t other)
{
	return one > other ? one : other;
}

/* Return: what an op's completion is taken to be less, if it is awaited. That saves an addition. */
static inline int32_t pmodel_awaited_early(const struct timing_op *op)
{
	return op->forward < 0 ? op->forward : 0;
}

/* @first is less than @end. */
static inline uint64_t pmodel_bits_between(unsigned int first, unsigned int end)
{
	return UINT64_MAX << first & UINT64_MAX >> (64 - end);
}

static inline uint64_t pmodel_run_ends(const struct timing_schedule *schedule)
{
	return schedule->taken | schedule->edges;
}

static inline bool pmodel_ends_run(const struct timing_schedule *schedule, unsigned int index,
				   bool strays)
{
	return ((schedule->taken ^ -(uint64_t)strays) | schedule->edges) >> index & 1;
}

/* Return: the usage of a run up to the op at @index, which may have gone the other way. */
static inline struct timing_usage pmodel_usage_until(const struct timing_schedule *schedule,
						     unsigned int index, bool strays)
{
	struct timing_usage usage = schedule->ops[index].usage;

	if (strays)
		usage.flow += (1 - 2 * (schedule->taken >> index & 1)) << FLOW_TAKEN;
	return usage;
}

/* Return: the usage of the ops before @end that waits for their run to end. */
static inline struct timing_usage pmodel_usage_waiting(const struct timing_schedule *schedule,
						       unsigned int end, bool strays)
{
	return !end || pmodel_ends_run(schedule, end - 1, strays)
		       ? (struct timing_usage){ 0 }
		       : pmodel_usage_until(schedule, end - 1, strays);
}

static inline void pmodel_timing_dispatch(struct timing *timing, struct timing_usage usage)
{
	timing->usage.flow += usage.flow;
	timing->usage.units += usage.units;
}

/* For a usage that was dispatched early, for a stop, and will be again with the rest of its run. */
static inline void pmodel_timing_take_back(struct timing *timing, struct timing_usage usage)
{
	timing->usage.flow -= usage.flow;
	timing->usage.units -= usage.units;
}

static inline int32_t pmodel_instructions_in_epoch(const struct timing *timing)
{
	return (int32_t)((int64_t)timing->usage.flow >> FLOW_INSTRUCTIONS) + timing->limit;
}

static inline void pmodel_timing_set_limit(struct timing *timing, int32_t limit)
{
	timing->usage.flow += (uint64_t)(timing->limit - limit) << FLOW_INSTRUCTIONS;
	timing->limit = limit;
}

/* Whether a run that ends now must be passed to pmodel_timing_end_run(), as a hazard's must. */
static inline bool pmodel_timing_is_at_limit(const struct timing *timing)
{
	return (int64_t)timing->usage.flow >= 0;
}

static inline int64_t pmodel_ticks_of(struct timing_usage usage, unsigned int slot,
				      unsigned int bubble)
{
	return (int64_t)((USED(usage.flow, FLOW_SLOTS, FLOW_TAKEN) +
			  USED(usage.units, UNITS_SLOTS, UNITS_LOADS)) *
				 slot +
			 USED(usage.flow, FLOW_TAKEN, FLOW_DETOURS) * bubble);
}

static inline int64_t pmodel_time_of_dispatch(const struct timing *timing)
{
	return timing->dispatched +
	       pmodel_ticks_of(timing->usage, timing->derived.slot, timing->core.bubble_ticks);
}

static inline int64_t pmodel_in_ticks(const struct timing *timing, int32_t time)
{
	return (timing->origin + time) * TICKS_PER_CYCLE;
}

static inline int64_t pmodel_last_completion(const struct timing *timing)
{
	return pmodel_later(pmodel_in_ticks(timing, timing->ready[TIMING_COMPLETED]),
			    timing->loaded);
}

/* Return: in cycles, the time of dispatch, or of what that is sure to wait for. */
static inline uint64_t pmodel_timing_now(const struct timing *timing)
{
	return (uint64_t)pmodel_later(pmodel_time_of_dispatch(timing),
				      pmodel_last_completion(timing)) /
	       TICKS_PER_CYCLE;
}

/* Moves the clock on to pmodel_timing_now(). Return: how far. */
static inline uint64_t pmodel_timing_advance(struct timing *timing)
{
	const uint64_t before = timing->clock, now = pmodel_timing_now(timing);

	timing->clock = now > before ? now : before;
	return timing->clock - before;
}

/* Return: @address's place, among those for words or those for narrower accesses. */
static inline unsigned int pmodel_place_of(uint64_t address, bool is_narrow)
{
	return (unsigned int)(is_narrow ? address % NARROW_PLACES
					: address / PLACE_BYTES % WORD_PLACES);
}

/* Return: @op's place, if it accesses @address. The host could not predict a branch here. */
static inline int32_t *pmodel_place_for(struct timing *timing, const struct timing_op *op,
					uint64_t address)
{
	const unsigned int computed =
		pmodel_place_of(address - (uint64_t)op->displacement, op->flags & OP_IS_NARROW);

	return &timing->places[op->place + (computed & -(op->flags / OP_COMPUTES_PLACE % 2U))];
}

#pragma GCC visibility pop

#endif
