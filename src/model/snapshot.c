/* SPDX-License-Identifier: MIT */
/* A model's state as bytes: a header that names the machine, and then struct state. */
#include "state.h"

#define MAGIC UINT64_C(0x6c65646f6d756d70) /* "pmumodel" */

struct header {
	uint64_t magic;
	char part[24];
	uint32_t flags;
	uint32_t errata;
	uint32_t signature;
	uint32_t microcode;
	uint64_t state_size;
	uint64_t checksum;
};

#define SNAPSHOT_SIZE (sizeof(struct header) + sizeof(struct state))

_Static_assert(SNAPSHOT_SIZE <= PMUKIT_MODEL_MAX_SIZE, "callers rely on this bound");

/* FNV-1a */
static uint64_t checksum(const unsigned char *bytes, size_t size)
{
	uint64_t hash = 0xcbf29ce484222325;

	for (size_t i = 0; i < size; i++)
		hash = (hash ^ bytes[i]) * 0x100000001b3;
	return hash;
}

static struct header header_for(const struct pmukit_model *model, const void *state)
{
	struct header header = {
		.magic = MAGIC,
		.flags = model->options.flags,
		.errata = model->errata,
		.signature = model->options.signature,
		.microcode = model->options.microcode,
		.state_size = sizeof(struct state),
		.checksum = checksum(state, sizeof(struct state)),
	};

	__builtin_memcpy(header.part, model->part->public.name, sizeof(header.part));
	return header;
}

size_t pmukit_model_save(const struct pmukit_model *model, void *snapshot, size_t size)
{
	struct header header = header_for(model, &model->state);

	if (size >= SNAPSHOT_SIZE) {
		__builtin_memcpy(snapshot, &header, sizeof(header));
		__builtin_memcpy((char *)snapshot + sizeof(header), &model->state,
				 sizeof(model->state));
	}
	return SNAPSHOT_SIZE;
}

/* The depth is the one word that bounds an index, so even a forged snapshot must have it right. */
static bool depth_is_possible(const struct pmukit_model *model, const char *state)
{
	uint64_t depth;

	__builtin_memcpy(&depth, state + offsetof(struct state, lbr_depth), sizeof(depth));
	return depth == model->part->lbr_depth ||
	       (model->part->lbr_style == LBR_ARCHITECTURAL && (depth == 8 || depth == 16));
}

int pmukit_model_restore(struct pmukit_model *model, const void *snapshot, size_t size)
{
	struct header expected;
	const char *state;

	if (size < SNAPSHOT_SIZE)
		return -PMUKIT_MODEL_ESNAPSHOT;
	state = (const char *)snapshot + sizeof(expected);
	expected = header_for(model, state);
	if (__builtin_memcmp(snapshot, &expected, sizeof(expected)) != 0 ||
	    !depth_is_possible(model, state))
		return -PMUKIT_MODEL_ESNAPSHOT;

	__builtin_memcpy(&model->state, state, sizeof(model->state));
	model->stale = true;
	return 0;
}
