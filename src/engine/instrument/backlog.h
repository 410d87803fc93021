/* SPDX-License-Identifier: MIT */
/*
 * The *backlog*: what cold code has done that the simulator has yet to see. A block only writes an
 * *entry* for each reference, which takes few bytes and no flags. The runtime takes them in bulk:
 * when they fill up, before a trace simulates anything itself, and before counts are read. Caches
 * and the predictor have no order between them, so each has a stream of its own.
 */
#ifndef ENGINE_INSTRUMENT_BACKLOG_H
#define ENGINE_INSTRUMENT_BACKLOG_H

#include "engine/instrument/references.h"

#define BACKLOG_ROOM 2048 /* entries, of both streams together */

/* A block's most: for each step two accesses or branches, and a third of a line of code. */
#define BLOCK_MAX_ENTRIES (3 * SIMULATED_STEPS)

#define ORIGIN_OFFSET_BITS (32 - FRAGMENT_INDEX_BITS)

/* A fetch or an access. */
struct backlog_entry {
	uint64_t value;	 /* most of its address, */
	int16_t offset;	 /* and the rest */
	uint8_t room;	 /* see pmodel_room_of() */
	uint8_t use;	 /* see pmodel_use_of() */
	uint32_t origin; /* for attribution only: its block's index, and its offset in that */
};

/*
 * A conditional branch, an indirect jump or call, or a return that was mispredicted: blocks keep
 * the stack of returns themselves. For attribution its origin follows, and then any target.
 */
union backlog_branch {
	struct {
		uint16_t address; /* its low bits */
		uint8_t not_taken;
		uint8_t kind; /* of work; that for a taken one, if it is conditional */
	};
	uint32_t origin, target;
};

#define BRANCH_MAX_WORDS 3

/* What translated code uses of the backlog. It lies near the simulator, to keep that code short. */
struct backlog_head {
	struct backlog_entry *entries_end; /* later ones do not count yet */
	union backlog_branch *branches_end;
	int32_t room;
	/*
	 * A trace calls the runtime unless its clock is below this. It is CLOCK_LIMIT until a block
	 * stores its clock here; or without caches, clears the top byte.
	 */
	uint32_t clock_limit;
};

#define BACKLOG_CAPACITY (BACKLOG_ROOM + 3 * BLOCK_MAX_ENTRIES)

struct backlog {
	const struct backlog_entry *entries_taken; /* up to here */
	const union backlog_branch *branches_taken;
	bool has_clock; /* the simulator's is later than translated code's */
	_Alignas(64) struct backlog_entry entries[BACKLOG_CAPACITY];
	union backlog_branch branches[BACKLOG_CAPACITY * BRANCH_MAX_WORDS];
};

struct builder;
struct pmukit_simulator;

/* backlog.c */
void backlog_start(struct pmukit_simulator *simulator);

/* Simulates the entries that count. A block may be under way, as it may for the next. */
void backlog_take(struct pmukit_simulator *simulator);

/* For a failed entry check: if the backlog is full, takes it and starts its streams again. */
void backlog_make_room(struct pmukit_simulator *simulator);

/*
 * Takes it and leaves it empty, so that traces can simulate. No block may be under way.
 * Return: what translated code's @clock becomes, which is below its limit.
 */
uint32_t backlog_close(struct pmukit_simulator *simulator, uint32_t clock);

/* The thread leaves its block: the entries of the instructions before @position now count. */
void backlog_abandon(struct pmukit_simulator *simulator, const struct code_position *position);

/* backlog_code.c. Return: whether the path is to use the backlog. */
bool backlog_begin_fragment(const struct builder *builder);
bool backlog_has_references(const struct step *step);

/* R8 no longer points to the end of a stream. */
void backlog_forget_r8(void);

/* These need all of the simulator's registers. The first two come before @step, the third after. */
uint8_t *emit_backlog_references(uint8_t *code, const struct step *step);
uint8_t *emit_backlog_direction(uint8_t *code, const struct step *step);
void emit_backlog_transfer(struct builder *builder, const struct step *step);

/* The instrument's hook simple_steps, for while no register is lent. */
const struct step *emit_backlog_steps(struct builder *builder, const struct step *step,
				      const struct step *end);

/* Makes the references so far count, as the last two do. */
uint8_t *emit_backlog_commit(uint8_t *code);

/* Charges the block's entries, and sets the sign flag if there is no room. It needs only R9. */
uint8_t *emit_backlog_charge(uint8_t *code);

/* Return: how many lines, from that of @pc on, hold none of the block's earlier instructions. */
static inline unsigned int new_lines_of(const struct shape *shape, uint64_t pc, bool is_first)
{
	return (unsigned int)((pc + shape->length - 1) / PMUKIT_SIMULATOR_LINE -
			      (pc - !is_first) / PMUKIT_SIMULATOR_LINE + is_first);
}

static inline unsigned int accesses_of(const struct shape *shape)
{
	return (shape->accesses[0].size != 0) + (unsigned int)(shape->accesses[1].size != 0);
}

#endif
