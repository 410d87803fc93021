/* SPDX-License-Identifier: MIT */
/* What IBS latches about the instruction that it tags, errata included. */
#include "amd.h"

#define FETCH_COMPLETED	     BIT(50)
#define FETCH_PHYSICAL_VALID BIT(52)

#define DATA_2_REMOTE	      BIT(4)
#define DATA_2_OWNED	      BIT(5)
#define DATA_3_NO_MISS_BUFFER BIT(16)
#define DATA_3_LINEAR_VALID   BIT(17)
#define DATA_3_L2_MISS	      BIT(20)
#define DATA_3_PREFETCH	      BIT(21)
#define DATA_3_OPEN_REQUESTS  BITS(31, 26)

#define SOURCE_DRAM 3

/* The model has no page tables. A fetch needs a physical address to report its page size. */
static uint64_t physical(uint64_t linear)
{
	return linear & BITS(45, 0);
}

void pmodel_ibs_describe_fetch(struct pmukit_model *model,
			       const struct pmukit_model_instruction *instruction)
{
	uint64_t *ibs = model->state.ibs;
	uint64_t address = instruction->address, page_size = 0;
	bool missed = instruction->flags & PMUKIT_MODEL_ICACHE_MISS;

	if (instruction->flags & PMUKIT_MODEL_NO_ADDRESS &&
	    has_erratum(model, PMUKIT_MODEL_ERRATUM_IBS_ZERO_ADDRESS))
		address = 0;
	if (has_erratum(model, PMUKIT_MODEL_ERRATUM_IBS_ICACHE_MISS))
		missed = true;
	if (instruction->flags & PMUKIT_MODEL_HUGE_CODE_PAGE)
		page_size = has_erratum(model, PMUKIT_MODEL_ERRATUM_IBS_PAGE_SIZE) ? 2 : 1;

	ibs[IBS_FETCH_CONTROL] &= ~IBS_FETCH_RESULTS;
	ibs[IBS_FETCH_CONTROL] |=
		FETCH_COMPLETED | bit_if(missed, 51) | FETCH_PHYSICAL_VALID | page_size << 53;
	ibs[IBS_FETCH_LINEAR] = address;
	ibs[IBS_FETCH_PHYSICAL] = physical(address);
	ibs[IBS_FETCH_EXTENDED] = 0;
}

static uint64_t op_data(const struct pmukit_model_instruction *op)
{
	uint64_t cycles = op->cost / PMUKIT_COST_PER_CYCLE +
			  (op->flags & PMUKIT_MODEL_LOAD ? op->latency : 0u);
	uint64_t data =
		at_most(cycles, UINT16_MAX) << 16 | bit_if(op->flags & PMUKIT_MODEL_NO_ADDRESS, 38);

	if (!op->branch)
		return data;
	return data | bit_if(op->branch == PMUKIT_WORK_RETURN, 34) |
	       bit_if(op->branch != PMUKIT_WORK_COND_NOT_TAKEN, 35) |
	       bit_if(op->flags & PMUKIT_MODEL_MISPREDICTED, 36) | BIT(37);
}

static uint64_t op_data_2(const struct pmukit_model *model,
			  const struct pmukit_model_instruction *load)
{
	/* Before Zen 4, and from Zen 4 on. */
	static const uint8_t codes[PMUKIT_MODEL_FROM_UNCACHED + 1][2] = {
		[PMUKIT_MODEL_FROM_L3] = { 2 | DATA_2_OWNED, 1 | DATA_2_OWNED },
		[PMUKIT_MODEL_FROM_PEER_CACHE] = { 2, 2 },
		[PMUKIT_MODEL_FROM_DRAM] = { SOURCE_DRAM, SOURCE_DRAM },
		[PMUKIT_MODEL_FROM_REMOTE_CACHE] = { 4 | DATA_2_REMOTE | DATA_2_OWNED,
						     5 | DATA_2_REMOTE | DATA_2_OWNED },
		[PMUKIT_MODEL_FROM_REMOTE_DRAM] = { SOURCE_DRAM | DATA_2_REMOTE,
						    SOURCE_DRAM | DATA_2_REMOTE },
		[PMUKIT_MODEL_FROM_IO] = { 7, 7 },
		[PMUKIT_MODEL_FROM_UNCACHED] = { SOURCE_DRAM, SOURCE_DRAM },
	};
	uint64_t data = codes[load->source][!!(model->part->ibs & IBS_HAS_ZEN4_EXTENSIONS)];

	return has_erratum(model, PMUKIT_MODEL_ERRATUM_IBS_HIT_STATE) ? data & ~DATA_2_OWNED : data;
}

static uint64_t op_data_3(const struct pmukit_model_instruction *op)
{
	uint32_t flags = op->flags;
	bool missed = op->source != PMUKIT_MODEL_FROM_L1;
	uint64_t data = DATA_3_LINEAR_VALID;

	data |= bit_if(flags & PMUKIT_MODEL_LOAD, 0) | bit_if(flags & PMUKIT_MODEL_STORE, 1);
	data |= bit_if(flags & (PMUKIT_MODEL_DTLB_MISS | PMUKIT_MODEL_STLB_MISS), 2);
	data |= bit_if(flags & PMUKIT_MODEL_STLB_MISS, 3) | bit_if(missed, 7);
	data |= bit_if(op->source >= PMUKIT_MODEL_FROM_IO, 14) |
		bit_if(flags & PMUKIT_MODEL_LOCKED, 15);
	if (op->source == PMUKIT_MODEL_FROM_FILL_BUFFER)
		data |= DATA_3_NO_MISS_BUFFER;
	if (op->source > PMUKIT_MODEL_FROM_L2)
		data |= DATA_3_L2_MISS;
	if (flags & PMUKIT_MODEL_PREFETCH)
		data |= DATA_3_PREFETCH;
	if (op->data_size) {
		data |= (uint64_t)(32 - __builtin_clz(op->data_size)) << 22;
		data |= bit_if(op->data_address % 64 + op->data_size > 64, 8);
	}
	if (missed && flags & PMUKIT_MODEL_LOAD)
		data |= (uint64_t)op->latency << 32;
	return data;
}

void pmodel_ibs_describe_op(struct pmukit_model *model,
			    const struct pmukit_model_instruction *instruction)
{
	bool accesses = instruction->flags & (PMUKIT_MODEL_LOAD | PMUKIT_MODEL_STORE);
	uint64_t *ibs = model->state.ibs;

	ibs[IBS_OP_ADDRESS] =
		instruction->flags & PMUKIT_MODEL_NO_ADDRESS ? 0 : instruction->address;
	ibs[IBS_OP_DATA] = op_data(instruction);
	ibs[IBS_OP_DATA_2] =
		instruction->flags & PMUKIT_MODEL_LOAD ? op_data_2(model, instruction) : 0;
	ibs[IBS_OP_DATA_3] = accesses ? op_data_3(instruction) : 0;
	ibs[IBS_DATA_LINEAR] = accesses ? instruction->data_address : 0;
	ibs[IBS_DATA_PHYSICAL] = 0;
	ibs[IBS_BRANCH_TARGET] = instruction->branch ? instruction->next : 0;

	if (has_erratum(model, PMUKIT_MODEL_ERRATUM_IBS_LOAD_DATA) &&
	    ibs[IBS_OP_DATA_3] & (DATA_3_NO_MISS_BUFFER | DATA_3_PREFETCH)) {
		ibs[IBS_OP_DATA_2] = SOURCE_DRAM | DATA_2_REMOTE;
		ibs[IBS_OP_DATA_3] |= DATA_3_L2_MISS | DATA_3_OPEN_REQUESTS;
	}
}
