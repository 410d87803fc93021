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
	uint64_t branches = (uint64_t)(cpu->info.branch_depth - 1) << PEBS_BRANCHES_SHIFT;

	return (event->sample_fields & MEMORY_FIELDS ? PEBS_GROUP_MEMORY : 0) |
	       (event->sample_fields & PMUKIT_SAMPLE_REGISTERS ? PEBS_GROUP_REGISTERS : 0) |
	       (event->sample_fields & PMUKIT_SAMPLE_XMM ? PEBS_GROUP_XMM : 0) |
	       (event->branches ? PEBS_GROUP_BRANCHES | branches : 0);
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
	return words * (uint32_t)sizeof(uint64_t);
}

uint64_t pk_intel_record_counters(const struct cpu *cpu, const uint64_t *record)
{
	return record[const_intel(cpu)->pebs.adaptive ? BASIC_COUNTERS : FIXED_COUNTERS_WORD];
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

static void decode_adaptive(struct cpu *cpu, const struct event *event, const uint64_t *record,
			    struct pmukit_sample *sample)
{
	struct intel_pebs *pebs = &intel(cpu)->pebs;
	const uint64_t *group = record + BASIC_WORDS;

	sample->ip = record[BASIC_IP];
	sample->flags |= PMUKIT_SAMPLE_EXACT_IP;
	sample->tsc = record[BASIC_TSC];
	sample->valid |= PMUKIT_SAMPLE_TSC;
	if (pebs->groups & PEBS_GROUP_MEMORY) {
		decode_memory(cpu, event, group, sample);
		sample->transaction = group[MEMORY_TRANSACTION];
		sample->valid |= PMUKIT_SAMPLE_TRANSACTION;
		group += MEMORY_WORDS;
	}
	if (pebs->groups & PEBS_GROUP_REGISTERS) {
		if (event->sample_fields & PMUKIT_SAMPLE_REGISTERS)
			decode_registers(cpu, group, adaptive_order, sample);
		group += REGISTER_WORDS;
	}
	if (pebs->groups & PEBS_GROUP_XMM) {
		sample->xmm = event->sample_fields & PMUKIT_SAMPLE_XMM ? group : NULL;
		sample->valid |= PMUKIT_SAMPLE_XMM;
		group += XMM_WORDS;
	}
	if (!event->branches)
		return;
	sample->branches = pebs->branches;
	for (uint32_t i = 0; i < cpu->info.branch_depth && group[0]; i++, group += BRANCH_WORDS)
		pk_intel_lbr_decode(cpu, group, pebs->branches, &sample->nr_branches);
}

void pk_intel_record_decode(struct cpu *cpu, const struct event *event, const uint64_t *record,
			    struct pmukit_sample *sample)
{
	if (intel(cpu)->pebs.adaptive)
		decode_adaptive(cpu, event, record, sample);
	else
		decode_fixed(cpu, event, record, sample);
	sample->valid &= event->sample_fields;
	sample->raw = record;
	sample->nr_raw = intel(cpu)->pebs.record_size / (uint32_t)sizeof(uint64_t);
}
