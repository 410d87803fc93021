/* SPDX-License-Identifier: MIT */
/* The loop that translates most of a block's instructions without a call of a hook for each. */
#ifndef ENGINE_TRANSLATE_SIMPLE_STEPS_H
#define ENGINE_TRANSLATE_SIMPLE_STEPS_H

#include "engine/translate/builder.h"
#include "engine/translate/operand.h"

/* What an instrument has done in place of its hooks. It is compiled into the loop. */
struct simple_hooks {
	bool (*refuses)(const struct builder *builder, const struct step *step);
	uint8_t *(*before_instruction)(uint8_t *code, const struct step *step);
};

/*
 * Translates the steps before @end for as long as they are copies, or conditional branches with
 * @bare_exits. @hooks may be NULL. Return: the next.
 */
static inline __attribute__((always_inline)) const struct step *
emit_simple_steps(struct builder *builder, const struct step *step, const struct step *end,
		  bool bare_exits, const struct simple_hooks *hooks)
{
	const struct shape *const all = shapes;
	const uint8_t *entry = cache.base + builder->fragment->entry;
	struct restore_point *point = &cache.points[cache.nr_points];
	const bool has_runs = !hooks && builder->fragment->has_runs;
	uint8_t *code = builder->code;
	bool in_run = false;

	for (; step < end && !(hooks && hooks->refuses(builder, step)); step++, point++) {
		const struct shape *shape = step->shape;

		set_point(point, shape - all, 0, code - entry);
		if (step == builder->counted_step) {
			if (!(shape->flags & SHAPE_VERBATIM))
				break;
			builder->code = code;
			builder->point = point;
			builder->instrumentation->hooks->count(builder, step);
			code = hooks ? hooks->before_instruction(builder->code, step)
				     : builder->code;
			code = emit_verbatim(code, step);
		} else if (shape->flags & SHAPE_VERBATIM) {
			code = emit_verbatim(hooks ? hooks->before_instruction(code, step) : code,
					     step);
			point -= in_run & shape->has_form;
			in_run = has_runs;
			continue;
		} else if (shape->operation == OP_COND && bare_exits) {
			code = hooks ? hooks->before_instruction(code, step) : code;
			code = emit_bare_conditional(builder, code, step);
		} else {
			break;
		}
		in_run = false;
	}
	builder->code = code;
	cache.nr_points = (uint32_t)(point - cache.points);
	return step;
}

#endif
