/* SPDX-License-Identifier: MIT */
/* Fetches the program's instructions, and selects the path of a block. */
#include "engine/translate/path.h"

#include "engine/linux/userfaultfd.h"
#include "engine/thread.h"
#include "engine/translate/code_map.h"

#include <string.h>

/* What lies past an untaken branch may never run, so a block does not go far. */
#define BLOCK_MAX_STEPS 32

/* The vma of the last fetch. Mappings do not change while we hold the lock. */
static struct vma recent;

void path_start(struct path *path, enum fragment_kind kind, const struct thread *thread)
{
	path->length = 0;
	path->cost = 0;
	path->kind = kind;
	path->copy = NULL;
	path->stack = thread->registers.gpr[RSP];
	path->instrumentation = thread->instrumentation;
	path->loops = path->has_fp = false;
	recent.end = 0;
}

static bool executable(uint64_t address)
{
	const struct vma *vma;

	if (address >= recent.start && address < recent.end)
		return true;
	vma = code_map_next(address);
	if (!vma || vma->start > address || !(vma->flags & VMA_EXECUTABLE))
		return false;
	recent = *vma;
	return true;
}

static bool fetch_piece(const struct path *path, struct step *step, size_t done, size_t size)
{
	uint64_t address = step->pc + done;

	if (!(recent.flags & (VMA_SERVED | VMA_KEYED | VMA_EXECUTE_ONLY)))
		return size == sizeof(step->bytes) ? !guest_fetch(step->bytes, address)
						   : !guest_read(step->bytes + done, address, size);
	step->is_unreadable |= (recent.flags & VMA_UNREADABLE) != 0;
	if (recent.flags & VMA_SERVED)
		return userfaultfd_fetch(path->copy, step->bytes + done, address, size);
	return !guest_fetch_code(step->bytes + done, address, size);
}

/* Return: how many bytes could be fetched. Any fewer than all are explained in @fault. */
static size_t fetch(const struct path *path, struct step *step, struct fetch_fault *fault)
{
	size_t size = 0;

	step->is_volatile = step->is_unreadable = false;
	while (size < sizeof(step->bytes)) {
		uint64_t address = step->pc + size;
		size_t piece = MIN(sizeof(step->bytes) - size, PAGE_BYTES - address % PAGE_BYTES);
		bool mapped = executable(address);

		if (!mapped || !fetch_piece(path, step, size, piece)) {
			*fault = (struct fetch_fault){ address, mapped,
						       mapped && (recent.flags & VMA_SERVED) };
			break;
		}
		step->is_volatile |= code_map_is_volatile(&recent);
		size += piece;
	}
	return size;
}

static uint64_t relative_target(const struct step *step)
{
	const uint8_t *field = step->bytes + step->shape->key_length;
	int32_t wide;
	int16_t half;

	switch (step->shape->length - step->shape->key_length) {
	case 1:
		return step_end(step) + (uint64_t)(int8_t)*field;
	case 2:
		memcpy(&half, field, sizeof(half));
		return step_end(step) + (uint64_t)half;
	default:
		memcpy(&wide, field, sizeof(wide));
		return step_end(step) + (uint64_t)wide;
	}
}

struct step *path_extend(struct path *path, uint64_t pc, struct fetch_fault *fault)
{
	struct step *step;
	uint32_t index;

	if (path->length == path->instrumentation->max_steps)
		return NULL;
	step = &path->steps[path->length];
	step->pc = pc;
	index = shape_find(step->bytes, fetch(path, step, fault));
	if (!index || path->cost + shapes[index].cost > path->instrumentation->max_cost)
		return NULL;
	step->shape = &shapes[index];
	for_each_hook(each, path->instrumentation, must_come_first)
		if (path->length && each->must_come_first(path, step))
			return NULL;
	step->taken = false;
	step->rare_exit = false;
	step->target = 0;
	if (step->shape->operation >= OP_XBEGIN && step->shape->operation <= OP_CALL) {
		step->target = relative_target(step);
		step->taken = !shape_is_conditional(step->shape);
	}
	path->length++;
	path->has_fp |= step->shape->fp_kind != 0;
	path->cost += step->shape->cost;
	return step;
}

bool path_select_block(struct path *path, uint64_t pc, struct fetch_fault *fault)
{
	for (;;) {
		const struct step *step = path_extend(path, pc, fault);

		if (!step || step->taken || step_ends_path(path, step) ||
		    path->kind == FRAGMENT_STEP)
			break;
		if (path->length >= BLOCK_MAX_STEPS && !shape_is_conditional(step->shape))
			break;
		pc = step_end(step);
	}
	return path->length;
}
