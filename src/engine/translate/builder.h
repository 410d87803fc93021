/* SPDX-License-Identifier: MIT */
/* The state of one translation, shared by the translator and the instruments. */
#ifndef ENGINE_TRANSLATE_BUILDER_H
#define ENGINE_TRANSLATE_BUILDER_H

#include "engine/translate/emit.h"
#include "engine/translate/path.h"

struct builder {
	const struct path *path;
	const struct instrumentation *instrumentation; /* the path's */
	struct fragment *fragment;
	uint8_t *code;
	uint8_t *cold;		     /* out of line: what seldom runs */
	struct restore_point *point; /* the newest */
};

/* fragment.c. For code that is none of the program's instructions, @shape is shapes[0]. */
void start_restore_point(struct builder *builder, const struct shape *shape, unsigned int flags);

/* branch.c */
void emit_indirect_entry(struct builder *builder);
void emit_exit(struct builder *builder, uint64_t target);
void emit_conditional(struct builder *builder, const struct step *step);
void emit_call(struct builder *builder, const struct step *step);
void emit_indirect(struct builder *builder, const struct step *step);
void emit_syscall(struct builder *builder, const struct step *step);

/* Return: the offset of cold code that takes an indirect branch to its target by the dispatcher. */
uint32_t emit_dispatcher_exit(struct builder *builder);

/* Return: the offset of a copy of @value among the literals. */
uint32_t add_literal(uint64_t value);

/* check.c. Return: the first step that the check does not cover. */
unsigned int emit_check(struct builder *builder, unsigned int first);

#endif
