/* SPDX-License-Identifier: MIT */
/*
 * A model's state as bytes: a header that names the machine, then a tagged record for each field.
 * What a snapshot lacks stays as after reset, so arrays can grow and members be added or moved with
 * no migration. VERSION changes only if a stored value comes to mean something else.
 */
#include "state.h"

#define MAGIC	UINT64_C(0x6c65646f6d756d70) /* "pmumodel" */
#define VERSION 1
#define WORD	sizeof(uint64_t)

#define BRANCH_WORDS (sizeof(struct branch_record) / WORD)

/* A new member of struct state gets a row with the next tag. A tag is never changed or reused. */
/* clang-format off */
#define FIELDS \
	WHOLE(1, cost) \
	WHOLE(2, idle_ns) \
	WHOLE(3, mode) \
	WHOLE(4, apic) \
	WHOLE(5, pending) \
	SLICE(6, count[0], MAX_GENERAL, 1) \
	SLICE(7, count[UNIT_FIXED], MAX_FIXED, 1) \
	WHOLE(8, select) \
	WHOLE(9, global_control) \
	WHOLE(10, global_status) \
	WHOLE(11, debug_control) \
	SLICE(12, branches[0].from, MAX_BRANCHES, BRANCH_WORDS) \
	SLICE(13, branches[0].to, MAX_BRANCHES, BRANCH_WORDS) \
	SLICE(14, branches[0].info, MAX_BRANCHES, BRANCH_WORDS) \
	WHOLE(15, lbr_top) \
	WHOLE(16, lbr_depth) \
	WHOLE(17, lbr_filter) \
	WHOLE(18, lbr_cycle) \
	WHOLE(19, fixed_control) \
	WHOLE(20, offcore) \
	WHOLE(21, load_latency) \
	WHOLE(22, frontend) \
	WHOLE(23, misc_enable) \
	WHOLE(24, force_abort) \
	WHOLE(25, checkpoint) \
	WHOLE(26, leak_phase) \
	WHOLE(27, loaded) \
	WHOLE(28, metrics) \
	WHOLE(29, metric_slots) \
	WHOLE(30, ds_area) \
	WHOLE(31, pebs_enable) \
	WHOLE(32, pebs_groups) \
	WHOLE(33, pebs_armed) \
	WHOLE(34, pebs_assists) \
	WHOLE(35, pebs_skipped) \
	WHOLE(36, debug_extension) \
	WHOLE(37, brs_capturing) \
	WHOLE(38, ibs) \
	WHOLE(39, ibs_fetches) \
	WHOLE(40, ibs_random) \
	WHOLE(41, tsc_offset) \
	WHOLE(42, snoop_response) \
	SLICE(43, reload_causes[0], MAX_GENERAL, 1) \
	SLICE(44, reload_causes[UNIT_FIXED], MAX_FIXED, 1) \
	SLICE(45, pebs_control[0], MAX_GENERAL, 1) \
	SLICE(46, pebs_control[UNIT_FIXED], MAX_FIXED, 1) \
	WHOLE(47, pebs_base) \
	WHOLE(48, pebs_index)
/* clang-format on */

#define WHOLE(tag, member) SLICE(tag, member, sizeof((struct state){ 0 }.member) / 8, 1)

/* @length words of struct state, @stride words apart. */
static const struct field {
	uint16_t tag;
	uint16_t offset;
	uint16_t length;
	uint16_t stride;
} fields[] = {
#define SLICE(tag, first, length, stride) { tag, offsetof(struct state, first), length, stride },
	FIELDS
#undef SLICE
};

#define SLICE(tag, first, length, stride) +(length) /* NOLINT(bugprone-macro-parentheses) */
_Static_assert((FIELDS)*WORD == sizeof(struct state), "each member needs a row in FIELDS");

struct identity {
	char part[24];
	uint32_t flags;
	uint32_t errata; /* those turned off; in version 0, those in force */
	uint32_t signature;
	uint32_t microcode;
};

struct body {
	uint64_t size;
	uint64_t checksum;
};

/* Version 0 lacks `version`. Its part's name stands there, and is never so small a number. */
struct header {
	uint64_t magic;
	uint64_t version;
	struct identity identity;
	struct body body;
};

/* The values follow it. */
struct record {
	uint32_t tag;
	uint32_t length;
};

#define BODY_SIZE (LENGTH(fields) * sizeof(struct record) + sizeof(struct state))

_Static_assert(sizeof(struct header) + BODY_SIZE <= PMUKIT_MODEL_MAX_SIZE,
	       "callers rely on this bound");

static uint64_t fnv_1a(uint64_t hash, const void *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		hash = (hash ^ ((const unsigned char *)bytes)[i]) * 0x100000001b3;
	return hash;
}

/* Of the identity and the body; in version 0, of the body alone. */
static uint64_t checksum(const struct header *header, const char *body)
{
	uint64_t hash = 0xcbf29ce484222325;

	if (header->version)
		hash = fnv_1a(hash, &header->identity, sizeof(header->identity));
	return fnv_1a(hash, body, header->body.size);
}

static size_t offset_in_state(const struct field *field, size_t index)
{
	return field->offset + index * field->stride * WORD;
}

static struct identity identity_of(const struct pmukit_model *model)
{
	struct identity identity = {
		.flags = model->options.flags,
		.errata = model->options.errata_off,
		.signature = model->options.signature,
		.microcode = model->options.microcode,
	};

	__builtin_memcpy(identity.part, model->part->public.name, sizeof(identity.part));
	return identity;
}

size_t pmukit_model_save(const struct pmukit_model *model, void *snapshot, size_t size)
{
	struct header header = { MAGIC, VERSION, identity_of(model), { BODY_SIZE, 0 } };
	char *body, *next;

	if (size < sizeof(header) + BODY_SIZE)
		return sizeof(header) + BODY_SIZE;
	body = next = (char *)snapshot + sizeof(header);
	for (const struct field *field = fields; field < fields + LENGTH(fields); field++) {
		struct record record = { field->tag, field->length };

		__builtin_memcpy(next, &record, sizeof(record));
		next += sizeof(record);
		for (size_t i = 0; i < field->length; i++, next += WORD)
			__builtin_memcpy(next,
					 (const char *)&model->state + offset_in_state(field, i),
					 WORD);
	}
	header.body.checksum = checksum(&header, body);
	__builtin_memcpy(snapshot, &header, sizeof(header));
	return sizeof(header) + BODY_SIZE;
}

/* A snapshot is read twice: to check it, and then to store it. */
struct reader {
	struct pmukit_model *model;
	const char *next;
	size_t left;
	bool store;
};

/* Return: the next @size bytes, or NULL if the snapshot ends before. */
static const char *take(struct reader *reader, size_t size)
{
	if (size > reader->left)
		return NULL;
	reader->left -= size;
	reader->next += size;
	return reader->next - size;
}

static bool take_copy(struct reader *reader, void *to, size_t size)
{
	const char *bytes = take(reader, size);

	return bytes && __builtin_memcpy(to, bytes, size);
}

/* The depth is the one word that bounds an index, so even a forged snapshot must have it right. */
static bool is_possible(const struct part *part, size_t offset, uint64_t value)
{
	return offset != offsetof(struct state, lbr_depth) || value == part->lbr_depth ||
	       (part->lbr_style == LBR_ARCHITECTURAL && (value == 8 || value == 16));
}

/* @values is NULL if the snapshot ended early. They are @stride words apart. */
static bool load_field(struct reader *reader, struct record record, const char *values,
		       size_t stride)
{
	const struct field *field = fields;

	while (field < fields + LENGTH(fields) && field->tag != record.tag)
		field++;
	if (!values || field == fields + LENGTH(fields) || record.length > field->length)
		return false;
	for (size_t i = 0; i < record.length; i++) {
		size_t offset = offset_in_state(field, i);
		uint64_t value;

		__builtin_memcpy(&value, values + i * stride * WORD, WORD);
		if (!is_possible(reader->model->part, offset, value))
			return false;
		if (reader->store)
			__builtin_memcpy((char *)&reader->model->state + offset, &value, WORD);
	}
	return true;
}

static bool load_records(struct reader *reader)
{
	struct record record;

	while (reader->left)
		if (!take_copy(reader, &record, sizeof(record)) ||
		    !load_field(reader, record, take(reader, record.length * WORD), 1))
			return false;
	return true;
}

/* Version 0 is the values alone, in the order of their tags, with branch records interleaved. */
static bool load_version_0(struct reader *reader)
{
	static const uint8_t lengths[] = { 1, 1, 1, 5, 5, 8, 4, 8, 1, 1,  1, 32, 32, 32,
					   1, 1, 1, 1, 1, 2, 1, 1, 1, 1,  1, 8,	 8,  1,
					   8, 1, 1, 1, 1, 1, 1, 1, 1, 13, 1, 1 };
	const uint32_t branch_tag = 12, branch_words = 3;

	for (uint32_t tag = 1; tag <= LENGTH(lengths);) {
		uint32_t length = lengths[tag - 1], stride = tag == branch_tag ? branch_words : 1;
		const char *values = take(reader, WORD * length * stride);

		for (size_t i = 0; i < stride; i++, tag++)
			if (!values || !load_field(reader, (struct record){ tag, length },
						   values + i * WORD, stride))
				return false;
	}
	return !reader->left;
}

/* A part's errata and the default microcode may have changed since the snapshot was saved. */
static bool is_same_machine(const struct pmukit_model *model, struct identity saved,
			    uint64_t version)
{
	const uint32_t version_0_microcode = 0x1000;
	struct identity own = identity_of(model);

	if (version ? (saved.errata ^ own.errata) & model->part->public.errata
		    : saved.errata & own.errata)
		return false;
	saved.errata = own.errata;
	if (!version && !own.microcode)
		own.microcode = version_0_microcode;
	return __builtin_memcmp(&saved, &own, sizeof(own)) == 0;
}

static bool load(struct reader reader)
{
	struct header header;

	if (!take_copy(&reader, &header, offsetof(struct header, identity)) ||
	    header.magic != MAGIC || !header.version)
		return false;
	if (header.version > UINT8_MAX) {
		reader.next -= sizeof(header.version);
		reader.left += sizeof(header.version);
		header.version = 0;
	}
	if (header.version > VERSION ||
	    !take_copy(&reader, &header.identity, sizeof(header.identity)) ||
	    !take_copy(&reader, &header.body, sizeof(header.body)) ||
	    !is_same_machine(reader.model, header.identity, header.version) ||
	    header.body.size > reader.left ||
	    header.body.checksum != checksum(&header, reader.next))
		return false;
	reader.left = header.body.size;
	return header.version ? load_records(&reader) : load_version_0(&reader);
}

int pmukit_model_restore(struct pmukit_model *model, const void *snapshot, size_t size)
{
	if (!load((struct reader){ model, snapshot, size, false }))
		return -PMUKIT_MODEL_ESNAPSHOT;
	pmodel_reset(model);
	load((struct reader){ model, snapshot, size, true });
	return 0;
}
