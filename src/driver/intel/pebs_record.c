/* SPDX-License-Identifier: MIT */
/* The layouts of PEBS records. */
#include "intel.h"
#include "registers.h"

#define MEMORY_FIELDS                                                                \
	(PMUKIT_SAMPLE_ADDRESS | PMUKIT_SAMPLE_DATA_SOURCE | PMUKIT_SAMPLE_LATENCY | \
	 PMUKIT_SAMPLE_TRANSACTION)

/* Offsets and sizes are in words. */
enum fixed_layout {
	FIXED_REGISTERS = 0,
	FIXED_NEXT_IP = 1,
	FIXED_COUNTERS_WORD = 18,
	FIXED_MEMORY = 19, /* address, source, latency */
	FORMAT_1_WORDS = 22,
	FIXED_EXACT_IP = 22,
	FIXED_TRANSACTION = 23,
	FORMAT_2_WORDS = 24,
	FIXED_TSC = 24,
	FORMAT_3_WORDS = 25,
};

enum adaptive_layout {
	BASIC_IP = 1,
	BASIC_COUNTERS = 2,
	BASIC_TSC = 3,
	BASIC_WORDS = 4,
	MEMORY_WORDS = 4,
	REGISTER_WORDS = 18,
	XMM_WORDS = 32,
	BRANCH_WORDS = 3,
};

/* A record of architectural PEBS comes in fragments, each a header and some of the groups. */
enum arch_layout {
	ARCH_HEADER_WORDS = 2,
	ARCH_BASIC_IP = 0,
	ARCH_BASIC_COUNTERS = 1,
	ARCH_BASIC_TSC = 2,
	ARCH_BASIC_WORDS = 6,
	ARCH_MEMORY_SOURCE = 5, /* then latency and transaction; the address comes first */
	ARCH_MEMORY_WORDS = 8,
	ARCH_REGISTER_WORDS = 20,
	ARCH_XMM_HEADER_WORDS = 2,
	ARCH_BRANCH_DEPTH = 2,
	ARCH_BRANCH_HEADER_WORDS = 6,
};

#define ARCH_CONTINUED BIT(31)

enum memory_word {
	MEMORY_ADDRESS,
	MEMORY_SOURCE,
	MEMORY_LATENCY,
	MEMORY_TRANSACTION,
};

/* Where a record has each register of a sample. R8 to R15 are in the same place in all. */
#define REORDERED_REGISTERS 10
static const uint8_t fixed_order[REORDERED_REGISTERS] = { 2, 3, 4, 5, 6, 7, 8, 9, 1, 0 };
static const uint8_t adaptive_order[REORDERED_REGISTERS] = { 2, 5, 3, 4, 8, 9, 7, 6, 1, 0 };

uint64_t pk_intel_record_groups(const struct cpu *cpu, const struct event *event)
{
	const struct intel_pebs *pebs = &const_intel(cpu)->pebs;
	uint64_t branches = (uint64_t)(cpu->info.branch_depth - 1) << PEBS_BRANCHES_SHIFT;
	bool memory = event->sample_fields & MEMORY_FIELDS;
	bool registers = event->sample_fields & PMUKIT_SAMPLE_REGISTERS;
	bool xmm = event->sample_fields & PMUKIT_SAMPLE_XMM;

	if (pebs->architectural)
		return pebs->groups &
		       ((memory ? ARCH_PEBS_MEMORY : 0) | (registers ? ARCH_PEBS_REGISTERS : 0) |
			(xmm ? ARCH_PEBS_XMM : 0) | (event->branches ? ARCH_PEBS_BRANCHES : 0));
	return (memory ? PEBS_GROUP_MEMORY : 0) | (registers ? PEBS_GROUP_REGISTERS : 0) |
	       (xmm ? PEBS_GROUP_XMM : 0) | (event->branches ? PEBS_GROUP_BRANCHES | branches : 0);
}

/* At worst, each group is a fragment with a header of its own. */
static uint32_t arch_words(const struct cpu *cpu, uint64_t groups)
{
	uint32_t branch_words = ARCH_BRANCH_HEADER_WORDS + BRANCH_WORDS * cpu->info.branch_depth;

	return ARCH_HEADER_WORDS + ARCH_BASIC_WORDS +
	       (groups & ARCH_PEBS_MEMORY ? ARCH_HEADER_WORDS + ARCH_MEMORY_WORDS : 0U) +
	       (groups & ARCH_PEBS_REGISTERS ? ARCH_HEADER_WORDS + ARCH_REGISTER_WORDS : 0U) +
	       (groups & ARCH_PEBS_XMM ? ARCH_HEADER_WORDS + ARCH_XMM_HEADER_WORDS + XMM_WORDS
				       : 0U) +
	       (groups & ARCH_PEBS_BRANCHES ? ARCH_HEADER_WORDS + branch_words : 0U);
}

uint32_t pk_intel_record_size(const struct cpu *cpu, uint64_t groups)
{
	static const uint8_t fixed_words[] = { 0, FORMAT_1_WORDS, FORMAT_2_WORDS, FORMAT_3_WORDS };
	uint32_t words =
		BASIC_WORDS + (groups & PEBS_GROUP_MEMORY ? MEMORY_WORDS : 0U) +
		(groups & PEBS_GROUP_REGISTERS ? REGISTER_WORDS : 0U) +
		(groups & PEBS_GROUP_XMM ? XMM_WORDS : 0U) +
		(groups & PEBS_GROUP_BRANCHES ? BRANCH_WORDS * cpu->info.branch_depth : 0U);

	if (cpu->info.pebs_format < ARRAY_SIZE(fixed_words))
		words = fixed_words[cpu->info.pebs_format];
	else if (const_intel(cpu)->pebs.architectural)
		words = arch_words(cpu, groups);
	return words * (uint32_t)sizeof(uint64_t);
}

static ptrdiff_t fragment_words(const uint64_t *fragment)
{
	return (ptrdiff_t)(field(*fragment, 15, 0) / sizeof(uint64_t));
}

/* A fragment with no group is padding, after which the record goes on. */
static struct pebs_record arch_record_at(const uint64_t *words, const uint64_t *limit)
{
	struct pebs_record record = { words, words, 0 };
	uint64_t header;

	do {
		const uint64_t *fragment = record.end;

		if (fragment == limit || !fragment_words(fragment) ||
		    fragment_words(fragment) > limit - fragment)
			return (struct pebs_record){ 0 };
		header = *fragment;
		if (header & ARCH_PEBS_BASIC)
			record.counters = fragment[ARCH_HEADER_WORDS + ARCH_BASIC_COUNTERS];
		record.end += fragment_words(fragment);
	} while ((header & ARCH_CONTINUED) || !(header >> 16));
	return record;
}

struct pebs_record pk_intel_record_at(const struct cpu *cpu, const uint64_t *words,
				      const uint64_t *limit)
{
	const struct intel_pebs *pebs = &const_intel(cpu)->pebs;
	ptrdiff_t length = (ptrdiff_t)(pebs->record_size / sizeof(uint64_t));

	if (pebs->architectural)
		return arch_record_at(words, limit);
	if (length > limit - words)
		return (struct pebs_record){ 0 };
	return (struct pebs_record){ words, words + length,
				     words[pebs->adaptive ? BASIC_COUNTERS : FIXED_COUNTERS_WORD] };
}

static void decode_registers(struct cpu *cpu, const uint64_t *words, const uint8_t *order,
			     struct pmukit_sample *sample)
{
	uint64_t *registers = intel(cpu)->pebs.registers;

	for (unsigned int i = 0; i < PMUKIT_SAMPLE_NR_REGISTERS; i++)
		registers[i] = words[i < REORDERED_REGISTERS ? order[i] : i];
	sample->registers = registers;
	sample->valid |= PMUKIT_SAMPLE_REGISTERS;
}

static void decode_memory(const struct cpu *cpu, const struct event *event, const uint64_t *words,
			  struct pmukit_sample *sample)
{
	uint64_t latency = words[MEMORY_LATENCY];

	sample->address = words[MEMORY_ADDRESS];
	sample->data_source = pk_intel_data_source(cpu, event, words[MEMORY_SOURCE]);
	sample->valid |= (sample->address ? PMUKIT_SAMPLE_ADDRESS : 0U) |
			 (sample->data_source ? PMUKIT_SAMPLE_DATA_SOURCE : 0U);
	if (!pk_intel_measures_latency(cpu, event))
		return;
	sample->valid |= PMUKIT_SAMPLE_LATENCY;
	sample->latency = field(latency, 31, 0);
	if (has_quirk(cpu, QUIRK_SPLIT_LATENCY)) {
		sample->latency = field(latency, 47, 32);
		sample->instruction_latency = field(latency, 15, 0);
	}
}

static void decode_fixed(struct cpu *cpu, const struct event *event, const uint64_t *record,
			 struct pmukit_sample *sample)
{
	sample->ip = record[FIXED_NEXT_IP];
	if (event->sample_fields & PMUKIT_SAMPLE_REGISTERS)
		decode_registers(cpu, record + FIXED_REGISTERS, fixed_order, sample);
	decode_memory(cpu, event, record + FIXED_MEMORY, sample);
	if (cpu->info.pebs_format >= 2) {
		sample->ip = record[FIXED_EXACT_IP];
		sample->flags |= PMUKIT_SAMPLE_EXACT_IP;
		sample->transaction = record[FIXED_TRANSACTION];
		sample->valid |= PMUKIT_SAMPLE_TRANSACTION;
	}
	if (cpu->info.pebs_format >= 3) {
		sample->tsc = record[FIXED_TSC];
		sample->valid |= PMUKIT_SAMPLE_TSC;
	}
	if (event->branches) {
		sample->branches = cpu->branches;
		sample->nr_branches = cpu->nr_branches;
	}
}

/* These four decode the groups that adaptive and architectural records have in common. */
static void decode_basic(uint64_t ip, uint64_t tsc, struct pmukit_sample *sample)
{
	sample->ip = ip;
	sample->flags |= PMUKIT_SAMPLE_EXACT_IP;
	sample->tsc = tsc;
	sample->valid |= PMUKIT_SAMPLE_TSC;
}

static void decode_memory_group(const struct cpu *cpu, const struct event *event,
				const uint64_t *words, struct pmukit_sample *sample)
{
	decode_memory(cpu, event, words, sample);
	sample->transaction = words[MEMORY_TRANSACTION];
	sample->valid |= PMUKIT_SAMPLE_TRANSACTION;
}

static void decode_xmm(const struct event *event, const uint64_t *words,
		       struct pmukit_sample *sample)
{
	sample->xmm = event->sample_fields & PMUKIT_SAMPLE_XMM ? words : NULL;
	sample->valid |= PMUKIT_SAMPLE_XMM;
}

static void decode_branches(struct cpu *cpu, const uint64_t *entry, uint64_t count,
			    struct pmukit_sample *sample)
{
	struct pmukit_branch *branches = intel(cpu)->pebs.branches;

	sample->branches = branches;
	sample->nr_branches = 0;
	for (; count && entry[0]; count--, entry += BRANCH_WORDS)
		pk_intel_lbr_decode(cpu, entry, branches, &sample->nr_branches);
}

static void decode_adaptive(struct cpu *cpu, const struct event *event, const uint64_t *record,
			    struct pmukit_sample *sample)
{
	uint64_t groups = intel(cpu)->pebs.groups;
	const uint64_t *group = record + BASIC_WORDS;

	decode_basic(record[BASIC_IP], record[BASIC_TSC], sample);
	if (groups & PEBS_GROUP_MEMORY) {
		decode_memory_group(cpu, event, group, sample);
		group += MEMORY_WORDS;
	}
	if (groups & PEBS_GROUP_REGISTERS) {
		if (event->sample_fields & PMUKIT_SAMPLE_REGISTERS)
			decode_registers(cpu, group, adaptive_order, sample);
		group += REGISTER_WORDS;
	}
	if (groups & PEBS_GROUP_XMM) {
		decode_xmm(event, group, sample);
		group += XMM_WORDS;
	}
	if (event->branches)
		decode_branches(cpu, group, cpu->info.branch_depth, sample);
}

static void decode_fragment(struct cpu *cpu, const struct event *event, const uint64_t *fragment,
			    struct pmukit_sample *sample)
{
	const uint64_t header = *fragment, *group = fragment + ARCH_HEADER_WORDS;

	if (header & ARCH_PEBS_BASIC) {
		decode_basic(group[ARCH_BASIC_IP], group[ARCH_BASIC_TSC], sample);
		group += ARCH_BASIC_WORDS;
	}
	if (header & ARCH_PEBS_MEMORY) {
		const uint64_t *source = group + ARCH_MEMORY_SOURCE;
		const uint64_t words[] = { group[0], source[0], source[1], source[2] };

		decode_memory_group(cpu, event, words, sample);
		group += ARCH_MEMORY_WORDS;
	}
	if (header & ARCH_PEBS_REGISTERS) {
		if (event->sample_fields & PMUKIT_SAMPLE_REGISTERS)
			decode_registers(cpu, group, adaptive_order, sample);
		group += ARCH_REGISTER_WORDS;
	}
	if (header & ARCH_PEBS_XMM) {
		decode_xmm(event, group + ARCH_XMM_HEADER_WORDS, sample);
		group += ARCH_XMM_HEADER_WORDS + XMM_WORDS;
	}
	if ((header & ARCH_PEBS_BRANCHES) && event->branches) {
		/* 1 and 2 stand for 8 and 16 entries, and 3 for as many as the LBR has. */
		uint64_t eights = field(header, 41, 40);
		uint64_t count = eights < 3 ? 8 * eights : group[ARCH_BRANCH_DEPTH];

		decode_branches(cpu, group + ARCH_BRANCH_HEADER_WORDS,
				min_u64(count, cpu->info.branch_depth), sample);
	}
}

void pk_intel_record_decode(struct cpu *cpu, const struct event *event,
			    const struct pebs_record *record, struct pmukit_sample *sample)
{
	if (intel(cpu)->pebs.architectural)
		for (const uint64_t *at = record->words; at < record->end; at += fragment_words(at))
			decode_fragment(cpu, event, at, sample);
	else if (intel(cpu)->pebs.adaptive)
		decode_adaptive(cpu, event, record->words, sample);
	else
		decode_fixed(cpu, event, record->words, sample);
	sample->valid &= event->sample_fields;
	sample->raw = record->words;
	sample->nr_raw = (uint32_t)(record->end - record->words);
}
