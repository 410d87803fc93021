/* SPDX-License-Identifier: MIT */
/* The state of one translation, shared by the files that write its parts. */
#ifndef ENGINE_TRANSLATE_BUILDER_H
#define ENGINE_TRANSLATE_BUILDER_H

#include "engine/translate/emit.h"
#include "engine/translate/path.h"

/* Work along the path, small enough for bytes. */
struct path_work {
	union work_bytes bytes;
	int cost;
	unsigned int steps; /* floating-point kinds are rare, and looked up from these if need be */
};

struct builder {
	const struct path *path;
	struct fragment *fragment;
	uint8_t *code;
	uint8_t *cold;
	struct mark *mark;	  /* the newest */
	struct path_work done;	  /* by the instructions before the current one */
	struct path_work charged; /* by the counters passed so far */
	bool has_fp;

	/* When recording what is touched: */
	struct holds holds;
	unsigned int records;
	uint64_t page;	/* of the last fetch */
	uint64_t lines; /* within it, those that need no fetch */
	uint64_t line;	/* of the last fetch, as its number */
};

/* counter.c */
struct segment {
	unsigned int slot; /* the step that its counter comes before; the path's length if none */
	unsigned int end;
	struct path_work work; /* from the path's start to the exit that closes it */
};

void work_add_step(struct path_work *work, const struct step *step, bool taken);

/* The segment that starts at step @first: up to the next exit that has no counter. */
struct segment segment_plan(const struct builder *builder, unsigned int first);
void segment_emit_counter(struct builder *builder, const struct segment *segment);

/* Counts, in cold code, the way off the path at the current step. An indirect one has RCX free. */
void emit_exit_counter(struct builder *builder, const struct step *step);

/* tick.c. What one site does: raises a counter, and lowers the countdowns. */
struct tick {
	uint32_t slot; /* 0 if the counter is not kept */
	int64_t weights[COUNTDOWNS];
};

/* The first clobbers the flags, and the second a register. */
uint8_t *emit_tick(uint8_t *code, const struct tick *tick);
uint8_t *emit_tick_through(uint8_t *code, const struct tick *tick, enum gpr scratch);

/* A fragment's first, which calls the runtime if a quota, a countdown or a buffer has run out. */
void emit_checked_tick(struct builder *builder, const struct tick *tick, bool flags_dead);

/* branch.c */
void emit_landing(struct builder *builder);
void emit_exit(struct builder *builder, uint64_t target);
void emit_conditional(struct builder *builder, const struct step *step);
void emit_call(struct builder *builder, const struct step *step);
void emit_indirect(struct builder *builder, const struct step *step);
void emit_syscall(struct builder *builder, const struct step *step);

/* Return: the offset of a copy of @value among the literals. */
uint32_t add_literal(uint64_t value);

/* frames.c. The last two have RCX free; the checks come once an unpredicted target is known. */
void emit_toggle_check(struct builder *builder);
void emit_push_frame(struct builder *builder, uint64_t return_address);
void emit_frame_checks(struct builder *builder, const struct step *step);

/* touch.c */
bool touch_needs_registers(const struct builder *builder, const struct step *step);
void touch_take_registers(struct builder *builder);
void touch_emit_step(struct builder *builder, const struct step *step);
void touch_emit_target(struct builder *builder);
uint8_t *touch_emit_other_direction(const struct builder *builder, uint8_t *code,
				    const struct step *step);

/* For every way out of a fragment. It adds nothing if the fragment does not record. */
uint8_t *touch_emit_leaving(const struct builder *builder, uint8_t *code);

/* check.c. Return: the first step that the check does not cover. */
unsigned int emit_check(struct builder *builder, unsigned int first);

#endif
