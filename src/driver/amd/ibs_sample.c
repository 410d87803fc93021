/* SPDX-License-Identifier: MIT */
/* Reads and decodes the registers that an IBS unit has latched. */
#include "../core/data_source.h"
#include "amd.h"
#include "registers.h"

enum fetch_word {
	FETCH_CONTROL,
	FETCH_ADDRESS,
	FETCH_PHYSICAL,
	FETCH_WORDS
};

enum op_word {
	OP_CONTROL,
	OP_IP,
	OP_DATA,
	OP_DATA_2,
	OP_DATA_3,
	OP_ADDRESS,
	OP_PHYSICAL,
	OP_WORDS
};

#define FETCH_COMPLETED	     BIT(50)
#define FETCH_CACHE_MISS     BIT(51)
#define FETCH_PHYSICAL_VALID BIT(52)
#define FETCH_L2_MISS	     BIT(58)

#define DATA_IP_INVALID BIT(38)

#define DATA_2_REMOTE BIT(4)
#define DATA_2_OWNED  BIT(5)

#define DATA_3_LOAD	      BIT(0)
#define DATA_3_STORE	      BIT(1)
#define DATA_3_L1_TLB_MISS    BIT(2)
#define DATA_3_L2_TLB_MISS    BIT(3)
#define DATA_3_CACHE_MISS     BIT(7)
#define DATA_3_UNCACHED	      BIT(14)
#define DATA_3_LOCKED	      BIT(15)
#define DATA_3_NO_MISS_BUFFER BIT(16)
#define DATA_3_ADDRESS_VALID  BIT(17)
#define DATA_3_PHYSICAL_VALID BIT(18)
#define DATA_3_L2_MISS	      BIT(20)
#define DATA_3_PREFETCH	      BIT(21)

enum origin {
	FROM_THIS_COMPLEX = 1,
	FROM_THIS_NODE = 2,
	FROM_DRAM = 3,
	FROM_OTHER_NODE = 4,
	FROM_OTHER_NODE_ZEN4 = 5,
	FROM_PERSISTENT = 6,
	FROM_IO = 7,
	FROM_EXTENSION = 8,
};

static void read_words(const struct cpu *cpu, uint32_t control_msr, uint64_t *words, uint32_t count,
		       struct pmukit_sample *sample)
{
	for (uint32_t i = 1; i < count; i++)
		words[i] = read_msr(cpu, control_msr + i);
	sample->nr_raw = count;
}

static uint32_t fetch_page_size(const struct cpu *cpu, uint64_t control)
{
	static const uint32_t sizes[2][4] = { { 1 << 12, 1 << 21, 1 << 30, 0 },
					      { 1 << 12, 1 << 14, 1 << 21, 1 << 30 } };

	return sizes[fixes(cpu, PMUKIT_FIX_IBS_PAGE_SIZE)][field(control, 54, 53)];
}

static uint64_t fetch_level(const struct cpu *cpu, uint64_t control)
{
	if ((control & FETCH_COMPLETED) && (control & FETCH_L2_MISS))
		return LEVEL_L2 | LEVEL_MISS;
	if (fixes(cpu, PMUKIT_FIX_IBS_FETCH_MISS))
		return LEVEL_UNKNOWN;
	return LEVEL_L1 | (control & FETCH_CACHE_MISS ? LEVEL_MISS : LEVEL_HIT);
}

bool pk_amd_ibs_fetch_sample(const struct cpu *cpu, uint64_t words[IBS_MAX_WORDS],
			     struct pmukit_sample *sample)
{
	uint64_t control = words[FETCH_CONTROL];

	read_words(cpu, MSR_IBS_FETCH, words, FETCH_WORDS, sample);
	if (is_capable(cpu, IBS_HAS_FETCH_EXTRA))
		words[sample->nr_raw++] = read_msr(cpu, MSR_IBS_FETCH_EXTRA);
	sample->ip = words[FETCH_ADDRESS];
	sample->flags |= PMUKIT_SAMPLE_EXACT_IP;
	sample->latency = field(control, 47, 32);
	sample->data_source = SOURCE_FETCH | fetch_level(cpu, control) | SNOOP_UNKNOWN |
			      LOCK_UNKNOWN | TLB_UNKNOWN;
	sample->valid = PMUKIT_SAMPLE_LATENCY | PMUKIT_SAMPLE_DATA_SOURCE;
	if (control & FETCH_PHYSICAL_VALID) {
		sample->physical_address = words[FETCH_PHYSICAL];
		sample->page_size = fetch_page_size(cpu, control);
		sample->valid |= PMUKIT_SAMPLE_PHYSICAL_ADDRESS;
	}
	return sample->ip || !fixes(cpu, PMUKIT_FIX_IBS_FETCH_ZERO);
}

/* Returns 0 for an origin that says nothing. */
static uint64_t load_level(const struct cpu *cpu, uint32_t origin, bool remote)
{
	uint64_t far = SOURCE_REMOTE | SOURCE_HOPS(2);

	if (origin == FROM_DRAM)
		return LEVEL_HIT | (remote ? LEVEL_REMOTE_RAM | far : LEVEL_RAM);
	if (origin == FROM_IO)
		return LEVEL_HIT | LEVEL_IO;
	if (!is_capable(cpu, IBS_HAS_ZEN4)) {
		/* It may be this complex's L3, or another's. */
		if (origin == FROM_THIS_NODE)
			return LEVEL_HIT | (LEVEL_L3 & ~LEVEL_NUMBER(0xF)) | LEVEL_NEAR_CACHE |
			       SOURCE_HOPS(1);
		return origin == FROM_OTHER_NODE ? LEVEL_HIT | LEVEL_FAR_CACHE | far : 0;
	}
	switch (origin) {
	case FROM_THIS_COMPLEX:
		return LEVEL_HIT | LEVEL_L3;
	case FROM_THIS_NODE:
		return LEVEL_HIT | LEVEL_NEAR_CACHE | SOURCE_REMOTE | SOURCE_HOPS(1);
	case FROM_OTHER_NODE_ZEN4:
		return LEVEL_HIT | LEVEL_FAR_CACHE | far;
	case FROM_PERSISTENT:
		return LEVEL_PERSISTENT | (remote ? far : 0);
	case FROM_EXTENSION:
		return LEVEL_EXTENSION | (remote ? far : 0);
	default:
		return 0;
	}
}

static uint64_t snoop(const struct cpu *cpu, uint64_t data_2, uint32_t origin)
{
	bool from_cache = origin == FROM_THIS_NODE ||
			  (is_capable(cpu, IBS_HAS_ZEN4) &&
			   (origin == FROM_THIS_COMPLEX || origin == FROM_OTHER_NODE_ZEN4));

	if (!from_cache || (data_2 & DATA_2_OWNED) || fixes(cpu, PMUKIT_FIX_IBS_HIT_STATE))
		return SNOOP_UNKNOWN;
	return SNOOP_MODIFIED;
}

static uint64_t level_and_snoop(const struct cpu *cpu, uint64_t data_2, uint64_t data_3)
{
	bool junk = fixes(cpu, PMUKIT_FIX_IBS_OP_DATA) &&
		    (data_3 & (DATA_3_NO_MISS_BUFFER | DATA_3_PREFETCH));
	uint32_t origin = 0;
	uint64_t level;

	if (!junk && (data_3 & DATA_3_LOAD))
		origin = field(data_2, 2, 0) |
			 (is_capable(cpu, IBS_HAS_ZEN4) ? field(data_2, 7, 6) << 3 : 0);
	if ((data_3 & DATA_3_UNCACHED) && origin != FROM_IO)
		return LEVEL_HIT | LEVEL_UNCACHED | snoop(cpu, data_2, origin);
	if (!(data_3 & DATA_3_CACHE_MISS))
		return LEVEL_HIT | LEVEL_L1 | SNOOP_UNKNOWN;
	if (!(data_3 & DATA_3_L2_MISS) && !junk)
		return LEVEL_HIT | LEVEL_L2 | SNOOP_UNKNOWN;
	level = load_level(cpu, origin, data_2 & DATA_2_REMOTE);
	if (!level)
		level = data_3 & DATA_3_NO_MISS_BUFFER ? LEVEL_HIT | LEVEL_FILL_BUFFER
						       : LEVEL_UNKNOWN;
	return level | snoop(cpu, data_2, origin);
}

static uint64_t tlb(uint64_t data_3)
{
	if (!(data_3 & DATA_3_ADDRESS_VALID))
		return TLB_UNKNOWN;
	if (!(data_3 & DATA_3_L1_TLB_MISS))
		return TLB_L1 | TLB_HIT;
	return TLB_L2 | (data_3 & DATA_3_L2_TLB_MISS ? TLB_MISS : TLB_HIT);
}

static void decode_memory(const struct cpu *cpu, const uint64_t *words,
			  struct pmukit_sample *sample)
{
	uint64_t data_3 = words[OP_DATA_3];

	sample->valid = PMUKIT_SAMPLE_DATA_SOURCE;
	sample->data_source = SOURCE_NO_OPERATION | SOURCE_UNKNOWN;
	if (!(data_3 & (DATA_3_LOAD | DATA_3_STORE)))
		return;
	sample->data_source = (data_3 & DATA_3_LOAD ? SOURCE_LOAD : SOURCE_STORE) |
			      level_and_snoop(cpu, words[OP_DATA_2], data_3) | tlb(data_3) |
			      (data_3 & DATA_3_LOCKED ? LOCK_LOCKED : LOCK_UNKNOWN);
	if ((data_3 & DATA_3_LOAD) && (data_3 & DATA_3_CACHE_MISS)) {
		sample->latency = field(data_3, 47, 32);
		sample->instruction_latency = field(words[OP_DATA], 31, 16);
		sample->valid |= PMUKIT_SAMPLE_LATENCY;
	}
	if (data_3 & DATA_3_ADDRESS_VALID) {
		sample->address = words[OP_ADDRESS];
		sample->valid |= PMUKIT_SAMPLE_ADDRESS;
	}
	if (data_3 & DATA_3_PHYSICAL_VALID) {
		sample->physical_address = words[OP_PHYSICAL];
		sample->valid |= PMUKIT_SAMPLE_PHYSICAL_ADDRESS;
	}
}

bool pk_amd_ibs_op_sample(const struct cpu *cpu, uint64_t words[IBS_MAX_WORDS],
			  struct pmukit_sample *sample)
{
	read_words(cpu, MSR_IBS_OP, words, OP_WORDS, sample);
	if (is_capable(cpu, IBS_HAS_TARGET))
		words[sample->nr_raw++] = read_msr(cpu, MSR_IBS_TARGET);
	if (is_capable(cpu, IBS_HAS_OP_DATA_4))
		words[sample->nr_raw++] = read_msr(cpu, MSR_IBS_OP_DATA_4);
	if (!is_capable(cpu, IBS_HAS_RIP_INVALID) || !(words[OP_DATA] & DATA_IP_INVALID)) {
		sample->ip = words[OP_IP];
		sample->flags |= PMUKIT_SAMPLE_EXACT_IP;
	}
	decode_memory(cpu, words, sample);
	return true;
}
