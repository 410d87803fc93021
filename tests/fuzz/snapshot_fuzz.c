/* SPDX-License-Identifier: MIT */
/* A model's snapshot, with its checksum mended. Refused, it changes nothing; taken, it can run. */
#include "fuzz/fuzz.h"

#include <pmukit/model.h>

#define IDENTITY_SIZE 40
#define NAME_SIZE     24
#define WORD	      sizeof(uint64_t)

static uint64_t fnv_1a(uint64_t hash, const uint8_t *bytes, size_t size)
{
	while (size--)
		hash = (hash ^ *bytes++) * 0x100000001b3;
	return hash;
}

/* Return: the part that the snapshot names, or NULL. Version 0 has no word for its version. */
static const struct pmukit_model_part *seal(uint8_t *bytes, size_t size)
{
	const bool versioned = size > 2 * WORD && !bytes[WORD + 1];
	const size_t identity = versioned ? 2 * WORD : WORD,
		     body = identity + IDENTITY_SIZE + 2 * WORD;
	uint64_t words[2] = { size - body, 0xcbf29ce484222325 };
	char name[NAME_SIZE + 1] = "";

	if (size < body)
		return NULL;
	if (versioned)
		words[1] = fnv_1a(words[1], bytes + identity, IDENTITY_SIZE);
	words[1] = fnv_1a(words[1], bytes + body, size - body);
	memcpy(bytes + body - sizeof(words), words, sizeof(words));
	memcpy(name, bytes + identity, NAME_SIZE);
	return pmukit_model_part_named(name);
}

static void use(struct pmukit_model *model)
{
	static const uint32_t ranges[] = { 0, 0x1000, 0xc0000000, 0xc0010000, 0xc0011000 };
	const uint64_t work[PMUKIT_WORK_KINDS] = {
		[PMUKIT_WORK_COST] = 100, [PMUKIT_WORK_INSTRUCTIONS] = 100
	};
	uint64_t value;

	pmukit_model_retire(model, work, PMUKIT_WORK_KINDS);
	for (size_t i = 0; i < sizeof(ranges) / sizeof(*ranges); i++)
		for (uint32_t address = ranges[i]; address < ranges[i] + 0x1000; address++)
			pmukit_model_read_msr(model, address, &value);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static uint8_t before[PMUKIT_MODEL_MAX_SIZE], after[PMUKIT_MODEL_MAX_SIZE];
	struct pmukit_model_options options = { .size = sizeof(options) };
	struct pmukit_model *model = malloc(pmukit_model_size());
	uint8_t *bytes = malloc(size ? size : 1);
	size_t saved;

	CHECK(model && bytes);
	options.part = seal(memcpy(bytes, data, size), size);
	options.part = options.part ? options.part : pmukit_model_part_at(0);
	CHECK(!pmukit_model_init(model, pmukit_model_size(), &options));
	saved = pmukit_model_save(model, before, sizeof(before));
	if (pmukit_model_restore(model, bytes, size)) {
		pmukit_model_save(model, after, sizeof(after));
		CHECK(!memcmp(before, after, saved));
	} else {
		count_accepted();
		use(model);
		pmukit_model_save(model, after, sizeof(after));
		CHECK(!pmukit_model_restore(model, after, saved));
	}
	free(bytes);
	free(model);
	return 0;
}
