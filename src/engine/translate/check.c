/* SPDX-License-Identifier: MIT */
/*
 * Code in memory that can be written checks its own bytes before it runs. Write protection would
 * be quicker, but it misses other mappings and other processes, and makes read() fail.
 */
#include "engine/thread.h"
#include "engine/translate/builder.h"

#define NEAR_STACK (1UL << 20)

/* Whether @step could change the instructions that follow it. */
static bool may_write_code(const struct path *path, const struct step *step)
{
	if (!step->shape->work.kinds[PMUKIT_WORK_STORES])
		return false;
	return !(step->shape->flags & SHAPE_STORES_TO_STACK) ||
	       step->pc - path->stack + NEAR_STACK < 2 * NEAR_STACK;
}

/* Compares 1, 4 or 8 bytes through RAX, the only register that can load from any address. */
static uint8_t *emit_compare(uint8_t *code, uint64_t address, const uint8_t *bytes, size_t size,
			     uint32_t stale)
{
	uint64_t value = 0;

	memcpy(&value, bytes, size);
	if (size == 8) {
		code = emit_64(EMIT(code, REX_W, 0xa1), address);
		code = emit_displacement(EMIT(code, REX_W, 0x3b, 0x05), add_literal(value));
	} else if (size == 4) {
		code = emit_64(EMIT(code, 0xa1), address);
		code = emit_32(EMIT(code, 0x3d), (uint32_t)value);
	} else {
		code = emit_64(EMIT(code, 0xa0), address);
		code = EMIT(code, 0x3c, bytes[0]);
	}
	return emit_jump(code, CONDITION_NOT_EQUAL, stale);
}

static uint8_t *emit_bring_back_flags(uint8_t *code)
{
	return emit_restore_flags(emit_load(code, RAX, SLOT_FLAGS));
}

unsigned int emit_check(struct builder *builder, unsigned int first)
{
	static uint8_t bytes[PATH_MAX_STEPS * MAX_INSTRUCTION_BYTES];
	const struct path *path = builder->path;
	uint32_t stale = cache_offset(builder->cold);
	uint64_t start = path->steps[first].pc;
	unsigned int end = first;
	size_t length = 0, size;
	const struct step *step;
	uint8_t *code;

	do {
		step = &path->steps[end++];
		memcpy(bytes + length, step->bytes, step->shape->length);
		length += step->shape->length;
	} while (end < path->length && !step->taken && !may_write_code(path, step));

	builder->cold = emit_bring_back_flags(builder->cold);
	builder->cold =
		emit_leave(builder->cold, exit_code(EXIT_STALE, cache_offset(builder->code)));
	code = emit_store(emit_save_flags(builder->code), SLOT_FLAGS, RAX);
	size = length >= 8 ? 8 : length >= 4 ? 4 : 1;
	for (size_t at = 0; at < length; at += size) {
		size_t from = SMALLER(at, length - size);

		code = emit_compare(code, start + from, bytes + from, size, stale);
	}
	builder->code = emit_bring_back_flags(code);
	return end;
}
