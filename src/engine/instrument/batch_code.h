/* SPDX-License-Identifier: MIT */
/* What the files that write a batch's code share: its registers, its stubs and the encoders. */
#ifndef ENGINE_INSTRUMENT_BATCH_CODE_H
#define ENGINE_INSTRUMENT_BATCH_CODE_H

#include "engine/instrument/batch.h"
#include "engine/thread.h"
#include "engine/translate/emit_address.h"
#include "engine/translate/fields.h"

#define HINT	R8
#define STATE	R9
#define CLOCK	R10
#define ADDRESS R11

#define CONDITION_NOT_BELOW 0x3
#define CONDITION_EQUAL	    0x4
#define CONDITION_ABOVE	    0x7
#define CONDITION_NO_SIGN   0x9
#define CONDITION_LESS	    0xc

#define ESCAPED(opcode) (0x0f00 | (opcode))

enum opcode {
	ADD_TO_MEMORY = 0x01,
	ADD = 0x03,
	SUB = 0x2b,
	EXCLUSIVE_OR = 0x33,
	CMP = 0x3b,
	IMUL_32 = 0x69,
	IMUL_8 = 0x6b,
	GROUP_BYTE = 0x80,
	GROUP_32 = 0x81,
	GROUP_8 = 0x83,
	STORE_BYTE = 0x88,
	STORE = 0x89,
	LOAD = 0x8b,
	LEA = 0x8d,
	SHIFT = 0xc1,
	SET_BYTE = 0xc6,
	SET = 0xc7,
	INDIRECT = 0xff,
	MOVE_IF = ESCAPED(0x40), /* plus a condition, as is the next */
	SET_IF = ESCAPED(0x90),
	LOAD_BYTE = ESCAPED(0xb6),
	LOAD_WORD = ESCAPED(0xb7),
};

/* The extensions of the opcodes for groups. */
enum extension {
	DO_ADD = 0,
	DO_INCREMENT = 0,
	DO_CALL = 2,
	DO_AND = 4,
	DO_SHIFT_LEFT = 4,
	DO_SUB = 5,
	DO_SHIFT_RIGHT = 5,
	DO_XOR = 6,
	DO_CMP = 7,
};

enum stub_kind {
	STUB_CONSTANT,	/* a check of a constant address has failed */
	STUB_ACCESS,	/* one of a computed address has */
	STUB_UNSURE,	/* a conditional branch's counter is not yet firm */
	STUB_DIRECTION, /* such a branch has been mispredicted */
	STUB_TARGET,	/* a return or an indirect one has */
	STUB_UNSETTLED, /* a loop's history or counters are not yet as they will stay */
	STUB_BACKLOG,	/* it is not empty, or the clock is at its limit */
	STUB_TIMING,	/* a run ends in a stop, or a trace that is watched leaves */
	STUB_APART,	/* a check of a group of accesses has failed */
	STUB_ALSO,	/* another way to the stub before it */
	STUB_REQUEST,	/* no stub, but a request that lacks the list's offset */
};

/* A conditional branch, among those that a batch takes together. */
struct direction {
	uint32_t known; /* of its counter's place */
	uint8_t nr_before;
	uint8_t spare; /* register */
	bool taken;
};

struct stub {
	uint32_t site; /* of the jump's displacement, or of the request */
	uint32_t resume;
	union {
		struct direction direction;
		struct timing_point point;
	};
	uint16_t first;
	uint8_t count;
	uint8_t kind : 7;
	uint8_t off_path : 1;
	bool rax_is_spilled;
	struct stack_relation stack;
};

/* Of the fragment that is being translated. A side exit repeats a few references. */
struct batching {
	const struct reference *references;
	unsigned int nr_references;
	bool in_line, has_clock, reports;
	bool reports_only_time; /* and no op needs its own cycles */
	bool is_long_loop;	/* whose conditional branches are all steady */
	bool keeps_order;	/* between conditional branches and the other references */
	uint64_t logged;	/* the steps whose first accesses are */
	const struct step *steps;
	uint32_t schedule; /* its offset, if it is timed */
	bool rax_is_spilled;
	bool keeps_flags;	     /* the batch in hand has only calls, and has not saved them */
	struct stack_relation stack; /* at the batch in hand */
	unsigned int nr_stubs;
	struct stub stubs[2 * MAX_REFERENCES + (20 + 2 * MAX_DIRECTIONS_AT_ONCE) * SIMULATED_STEPS];
};

extern struct batching batching;

static inline uint8_t *on_memory(uint8_t *code, unsigned int rex, enum opcode opcode,
				 unsigned int reg, struct address address)
{
	return emit_addressed(code, rex, opcode, reg, address.base, address.index, address.scale,
			      address.displacement);
}

/* An instruction on two registers, or on an extension and one. */
static inline uint8_t *on_register(uint8_t *code, unsigned int rex, enum opcode opcode,
				   unsigned int reg, enum gpr rm)
{
	return EMIT(emit_opcode(code, rex | (reg > 7 ? REX_R : 0U) | (rm > 7 ? REX_B : 0U), opcode),
		    modrm(3, reg, rm));
}

static inline uint8_t *with_number(uint8_t *code, unsigned int rex, enum extension operation,
				   enum gpr reg, int32_t number)
{
	if ((int8_t)number == number)
		return EMIT(on_register(code, rex, GROUP_8, operation, reg), (uint8_t)number);
	return emit_32(on_register(code, rex, GROUP_32, operation, reg), (uint32_t)number);
}

static inline uint8_t *shift(uint8_t *code, unsigned int rex, enum extension direction,
			     enum gpr reg, uint8_t bits)
{
	return EMIT(on_register(code, rex, SHIFT, direction, reg), bits);
}

static inline uint8_t *load_shifted(uint8_t *code, enum gpr reg, struct address address,
				    unsigned int bits)
{
	if (!bits)
		return on_memory(code, 0, LOAD, reg, address);
	if (1U << bits <= INT8_MAX)
		return EMIT(on_memory(code, 0, IMUL_8, reg, address), (uint8_t)(1U << bits));
	return emit_32(on_memory(code, 0, IMUL_32, reg, address), 1U << bits);
}

/* pext, in 32 bits. @mask must have a base from R8 on. */
static inline uint8_t *emit_extract_bits(uint8_t *code, enum gpr to, enum gpr from,
					 struct address mask)
{
	uint8_t *end = on_memory(code + 2, 0, 0xf5, to, mask); /* after a REX prefix */

	EMIT(code, 0xc4, (uint8_t)(~code[2] << 5 | 2), (uint8_t)((~from & 15) << 3 | 2));
	return end;
}

/* Most of a program is within reach of the cache. */
static inline uint8_t *emit_near_constant(uint8_t *code, enum gpr reg, uint64_t value)
{
	const uint64_t distance = value - (uint64_t)(code + 7);

	if (!fits_32(distance))
		return emit_constant(code, reg, value);
	return emit_32(EMIT(code, reg > 7 ? REX_W | REX_R : REX_W, LEA, modrm(0, reg, RM_NO_BASE)),
		       (uint32_t)distance);
}

static inline uint8_t *set_register(uint8_t *code, enum gpr reg, uint64_t value)
{
	if (value > UINT32_MAX)
		return emit_near_constant(code, reg, value);
	return emit_32(EMIT(code, REX | REX_B, (uint8_t)(0xb8 + (reg & 7))), (uint32_t)value);
}

static inline struct address sum(unsigned int base, unsigned int index, unsigned int scale,
				 int64_t offset)
{
	return (struct address){ base, index, scale, (int32_t)offset };
}

#define OFFSET(member) ((int64_t)offsetof(struct pmukit_simulator, member))
#define FIELD(member)  sum(STATE, NO_INDEX, 0, OFFSET(member))
#define AREA_OFFSET(member)                                  \
	((int64_t)offsetof(struct simulation_area, member) - \
	 (int64_t)sizeof(struct simulation_area))
#define AREA(member) sum(STATE, NO_INDEX, 0, AREA_OFFSET(member))

static inline struct address clock_limit_top(void)
{
	return sum(STATE, NO_INDEX, 0, AREA_OFFSET(backlog_head.clock_limit) + 3);
}

static inline struct address line_field(size_t offset)
{
	return sum(STATE, HINT, 3, (int64_t)offset);
}

static inline uint32_t count_slot(unsigned int kind)
{
	return (uint32_t)(offsetof(struct thread_counters, simulated) + kind * sizeof(uint64_t));
}

static inline struct stub *add_stub(enum stub_kind kind, const uint8_t *after_site,
				    const struct reference *first, size_t count, bool off_path)
{
	struct stub *stub = &batching.stubs[batching.nr_stubs++];

	*stub = (struct stub){
		.site = cache_offset(after_site) - 4,
		.resume = cache_offset(after_site),
		.first = (uint16_t)(first - batching.references),
		.count = (uint8_t)count,
		.kind = kind & 0x7f,
		.off_path = off_path,
		.rax_is_spilled = batching.rax_is_spilled,
		.stack = batching.stack,
	};
	return stub;
}

static inline bool is_memory(const struct reference *reference)
{
	return reference->kind <= REFERENCE_PREFETCH;
}

/* batch.c */
unsigned int batch_directions_between(unsigned int first, unsigned int end);

uint8_t *emit_backlog_check(uint8_t *code);

/* batch_hits.c */
bool has_registers(const struct reference *access);

/* These leave it in ADDRESS, and may clobber HINT. The second knows the batch's stack pointer. */
uint8_t *emit_address_from_sources(uint8_t *code, const struct reference *access);
uint8_t *emit_address(uint8_t *code, const struct reference *access);

uint64_t joint_tag(const struct reference *first, size_t count);
const struct reference *end_of_repeats(const struct reference *first, const struct reference *end);
uint8_t *emit_group_stub(uint8_t *code, const struct reference *first, size_t count);
uint8_t *emit_memory(uint8_t *code, struct batch_progress *progress, const struct reference *next,
		     const struct reference *end);

/* timing_code.c, for traces that are timed. */
void timing_begin_trace(const struct path *path);

/* Return: how many of the ops from @first to @end need code. */
unsigned int timing_ops_between(unsigned int first, unsigned int end);

/* The batch has the ops from @first to @end, the last of which @strays if it leaves the path. */
void timing_begin_batch(unsigned int first, unsigned int end, bool strays);

/* Whether @next may be checked along with @first, ahead of the ops between them. */
bool timing_lets_join(const struct reference *first, const struct reference *next);

/* Return: the end of the ops, from @next_op on, that must come before the checks from @first to
 * @end. */
unsigned int timing_ops_due(const struct reference *first, const struct reference *end,
			    unsigned int next_op);

/* These clobber the flags and R8, and the first R11 too. It follows the ops up to @end. */
uint8_t *emit_ops(uint8_t *code, struct batch_progress *progress, unsigned int end);

/* Stores every time, before the runtime takes a reference: the rest may need no code at all. */
uint8_t *emit_deferred_times(uint8_t *code);

/* Ends a batch that leaves the trace. */
uint8_t *emit_timed_exit(uint8_t *code);
uint8_t *emit_timed_misprediction(uint8_t *code, const struct reference *branch, bool strays);
uint8_t *emit_timing_stub(uint8_t *code, struct timing_point point);
bool timing_has_exit_code(unsigned int end, bool strays);

/* batch_predictor.c */
uint8_t *emit_directions(uint8_t *code, struct batch_progress *progress, unsigned int end,
			 const struct batch *batch);
uint8_t *emit_predictor_stub(uint8_t *code, const struct stub *stub, uint32_t request);
uint8_t *emit_push_return_address(uint8_t *code, uint64_t address, bool keeps_flags);
uint8_t *emit_push_return(uint8_t *code, const struct reference *call);
uint8_t *emit_indirect_branch(uint8_t *code, const struct reference *branch, bool is_known,
			      bool has_target);

#endif
