/* SPDX-License-Identifier: MIT */
/*
 * The interface between the translator and its instruments. An instrument is one thing that
 * translated code keeps, such as counters or a shadow stack. The translator knows them only as
 * tables of hooks, and calls those of the set that it is translating for.
 */
#ifndef ENGINE_INSTRUMENT_INSTRUMENT_H
#define ENGINE_INSTRUMENT_INSTRUMENT_H

#include "engine/translate/locate.h"

struct builder;
struct instrumentation;
struct path;
struct step;
struct thread;

/* A place in a fragment that raises a counter. The counters choose them, and others add to them. */
struct counting_site {
	uint32_t counter;      /* whose vector is the work that one pass stands for */
	uint8_t instructions;  /* of the path, that have been counted once it is passed */
	uint8_t free_register; /* or NO_REGISTER, and then the status flags are free instead */
};

/*
 * Any hook may be NULL. Unless it says otherwise, a hook that emits appends to
 * builder->code and builder->cold, and its code preserves the program's registers and flags.
 * Emitting is done under the engine's lock, so an instrument keeps a fragment's state in statics.
 */
struct instrument {
	/* Return: whether the set has this instrument, as all do by default. It may set limits. */
	bool (*join)(struct instrumentation *instrumentation);

	/*
	 * Whether @step may only be a path's first. Without vets_ordinary_steps, an ordinary step
	 * is vetted only after an awkward one.
	 */
	bool (*must_come_first)(const struct path *path, const struct step *step);

	/* These two come between instructions. Code that they emit needs its own restore point. */
	void (*begin_fragment)(struct builder *builder);
	void (*prepare_instruction)(struct builder *builder, const struct step *step);

	/* Notes what abandon() will need to know at builder->point. It emits nothing. */
	void (*restore_point)(struct builder *builder);

	/* The counters' own: first before builder->counted_step, which it moves on. It starts no
	 * point. */
	void (*count)(struct builder *builder, const struct step *step);

	void (*before_instruction)(struct builder *builder, const struct step *step);

	/*
	 * Translates as many steps before @end as it can by itself: see translate/simple_steps.h.
	 * It is used if no other instrument sees every step or an exit. Return: the next.
	 */
	const struct step *(*simple_steps)(struct builder *builder, const struct step *step,
					   const struct step *end);

	/* Just around a repeated string instruction. Code after it needs its own restore point. */
	void (*before_repeat)(struct builder *builder);
	void (*after_repeat)(struct builder *builder, const struct step *step);

	/*
	 * A call or an indirect branch has had its effect on the stack, and is about to jump. For
	 * an indirect one, R11 has the target and RCX is free.
	 */
	void (*after_branch)(struct builder *builder, const struct step *step);

	/* A direct jump, or a conditional one, has been taken, and the path goes on at its target.
	 */
	void (*after_jump)(struct builder *builder, const struct step *step);

	/* Cold code only, for when a conditional or a predicted indirect branch leaves the path. */
	void (*side_exit)(struct builder *builder, const struct step *step);

	/* The path runs off its end, into a direct jump. */
	void (*end_path)(struct builder *builder);

	/* The last code on every way out of the fragment. Return: its end. */
	uint8_t *(*leave)(const struct builder *builder, uint8_t *code);

	/* The fragment is complete. It emits nothing. */
	void (*end_fragment)(struct builder *builder);

	/* Every counting site but a fragment's first. Return: the end of the code. */
	uint8_t *(*site)(const struct builder *builder, uint8_t *code,
			 const struct counting_site *site);

	/* The first, in place of site(), where it is an entry check. It comes before the check. */
	uint8_t *(*first_site)(const struct builder *builder, uint8_t *code,
			       const struct counting_site *site);

	/*
	 * A fragment's first site, which no way through it avoids. The status flags are free. A
	 * jump to builder->cold fails the check: it runs the cold code of the instruments that come
	 * later, then entry_check_failed() of all, and the fragment goes on after the check.
	 */
	void (*entry_check)(struct builder *builder, const struct counting_site *site);

	/* The same, in blocks only. */
	void (*block_check)(struct builder *builder);

	/* The rest are called by the dispatcher, in the thread that they name. */
	void (*entry_check_failed)(struct thread *thread, const struct fragment *fragment);

	/* The thread leaves its fragment at @position. @correction was added to its counts. */
	void (*abandon)(struct thread *thread, const struct code_position *position,
			const uint64_t *correction);

	/* The thread is not busy, and its stack pointer may have moved anywhere. */
	void (*before_dispatch)(struct thread *thread);
};

#define INSTRUMENTS 13

/* An instrument set, made ready for the translator. It lasts as long as the address space. */
struct instrumentation {
	struct instrument_set set;
	uint8_t index; /* part of each fragment's key */

	/* What the instruments allow of a path. */
	uint16_t max_steps, max_cost;
	uint16_t unroll_steps;	  /* short loops are unrolled up to so many */
	bool vets_ordinary_steps; /* must_come_first() is asked of all with SHAPE_ORDINARY too */
	bool adds_to_block_exits; /* an instrument may have code for a block's taken branches */
	bool reads_points;	  /* an instrument may need a restore point for every instruction */
	bool inlines_calls;
	bool has_bulky_traces; /* so a path ends where another trace begins, and does not copy it */
	bool has_long_exits;   /* so a path should end by its likely way, and not in cold code */
	uint16_t taken_registers; /* between instructions, these may not be the program's */

	/* Each hook's functions are moved up to the first tables, so that calling none is quick. */
	struct instrument hooks[INSTRUMENTS + 1];
};

/* Runs the statement that follows with @each pointing to every table that has @hook. */
/* NOLINTBEGIN(bugprone-macro-parentheses): @each is declared here */
#define for_each_hook(each, instrumentation, hook) \
	for (const struct instrument *each = (instrumentation)->hooks; each->hook; each++)
/* NOLINTEND(bugprone-macro-parentheses) */

#define CALL_HOOKS(instrumentation, hook, ...)     \
	for_each_hook(each, instrumentation, hook) \
	each->hook(__VA_ARGS__)

extern const struct instrument counters_instrument, attribution_instrument, countdowns_instrument,
	simulation_instrument, timing_instrument, safepoints_instrument, regions_instrument,
	rounds_instrument, long_repeats_instrument, running_totals_instrument,
	shadow_stack_instrument, breakpoints_instrument, preemption_instrument;

#endif
