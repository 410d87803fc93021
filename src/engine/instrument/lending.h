/* SPDX-License-Identifier: MIT */
/*
 * Simulating code keeps its registers from one fragment to the next, while the program's values of
 * them are in their *homes*, which are slots. An instruction that uses one is *lent* it until the
 * simulator needs it again. To lend R9 or R10 costs more, so in a trace a temporary may be its
 * *alias* instead. What is written to that goes home at once.
 */
#ifndef ENGINE_INSTRUMENT_LENDING_H
#define ENGINE_INSTRUMENT_LENDING_H

#include "engine/translate/builder.h"
#include "engine/translate/fields.h"

#define TEMPORARIES (1U << R8 | 1U << R11)
#define STORE_BYTES 9

/* At the place on the path that translation has reached. Registers are sets of bits. */
struct lending {
	unsigned int lent;
	unsigned int dirty;	  /* those of them whose homes are out of date */
	unsigned int overwritten; /* one that the step in hand needs only for its result */
	uint8_t aliases[GPRS];	  /* of R9 and R10, for that step; or 0 */
	uint8_t holds[GPRS];	  /* the register whose value a temporary has, as an alias; or 0 */
	uint8_t substitute[STEP_BYTES + 2 * STORE_BYTES];
};

extern struct lending lending;

/* Loads the aliases of the step in hand too. */
void lend(struct builder *builder, const struct step *step, unsigned int registers);
void take_back(struct builder *builder, unsigned int registers);

/* The same for a way out, which leaves the path's state as it is. */
uint8_t *emit_take_back(uint8_t *code, unsigned int registers);

/*
 * A register that is only written need not be loaded, if it is lent after the restore point. The
 * first notes it for the second. Return: the rest of @wanted.
 */
unsigned int without_overwritten(const struct step *step, unsigned int wanted);
void lend_overwritten(struct builder *builder);

/* Takes them from @spare. @lent will stay so. Return: the rest of @wanted. */
unsigned int choose_aliases(struct builder *builder, const struct step *step, unsigned int wanted,
			    unsigned int lent, unsigned int spare);

/* @registers are about to change, be they aliases or what those stand for. */
void forget_aliases(unsigned int registers);

/* Return: where the step in hand finds the program's @reg. */
enum gpr place_of(enum gpr reg);

static inline enum gpr lowest_of(unsigned int registers)
{
	return (enum gpr)__builtin_ctz(registers);
}

/* Return: those of the simulator's registers that @step uses. */
static inline unsigned int wanted_by(const struct builder *builder, const struct step *step)
{
	return step_may_use_r8_to_r11(step)
		       ? step_registers(step) & builder->instrumentation->taken_registers
		       : 0;
}

#endif
