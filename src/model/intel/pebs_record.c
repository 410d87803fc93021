/* SPDX-License-Identifier: MIT */
/* The layouts of a PEBS record, formats 1 to 5. */
#include "../lbr.h"
#include "intel.h"

#define CAPABILITY_RETIRE_LATENCY BIT(17)
#define ENABLE_LOAD_LATENCY_SHIFT 32
#define ENABLE_PRECISE_STORE	  BIT(63)
#define EVENT_LOAD_SOURCE_HELPER  0x8203

#define GENERAL_REGISTERS 16
#define FLAGS_REGISTER	  16
#define XMM_WORDS	  32

/* Goes straight to memory, as a whole record would not fit a kernel's stack. */
struct writer {
	struct pmukit_model *model;
	uint64_t address;
	bool failed;
};

struct memory_group {
	uint64_t address;
	uint64_t source;
	uint64_t latency;
	uint64_t transaction;
};

static void put(struct writer *writer, const void *data, size_t size)
{
	const struct pmukit_model_options *options = &writer->model->options;

	if (!writer->failed &&
	    !options->write_memory(options->context, writer->address, data, size))
		writer->failed = true;
	writer->address += size;
}

static void put_word(struct writer *writer, uint64_t word)
{
	put(writer, &word, sizeof(word));
}

static uint64_t lbr_entries(uint64_t groups)
{
	return groups & PEBS_GROUP_LBR ? FIELD(groups, 31, 24) + 1 : 0;
}

uint64_t pmodel_pebs_record_size(const struct part *part, uint64_t groups)
{
	static const uint8_t fixed_sizes[] = { [1] = 176, [2] = 192, [3] = 200 };

	if (!has_adaptive_pebs(part))
		return fixed_sizes[pebs_format(part)];
	return 32 + (groups & PEBS_GROUP_MEMORY ? 32u : 0) +
	       (groups & PEBS_GROUP_REGISTERS ? 144u : 0) + (groups & PEBS_GROUP_XMM ? 256u : 0) +
	       sizeof(struct branch_record) * lbr_entries(groups);
}

static uint64_t load_source(const struct part *part, const struct pmukit_model_instruction *load)
{
	static const uint8_t codes[] = {
		[PMUKIT_MODEL_FROM_L1] = 0x1,		[PMUKIT_MODEL_FROM_FILL_BUFFER] = 0x2,
		[PMUKIT_MODEL_FROM_L2] = 0x3,		[PMUKIT_MODEL_FROM_L3] = 0x4,
		[PMUKIT_MODEL_FROM_PEER_CACHE] = 0x7,	[PMUKIT_MODEL_FROM_DRAM] = 0xa,
		[PMUKIT_MODEL_FROM_REMOTE_CACHE] = 0x8, [PMUKIT_MODEL_FROM_REMOTE_DRAM] = 0xb,
		[PMUKIT_MODEL_FROM_IO] = 0xe,		[PMUKIT_MODEL_FROM_UNCACHED] = 0xf,
	};
	bool e_core = part->core == GRACEMONT;
	uint64_t code = codes[load->source];

	if (load->source == PMUKIT_MODEL_FROM_REMOTE_CACHE && part->core >= SKYLAKE)
		code = 0xc;
	if (load->source == PMUKIT_MODEL_FROM_PEER_CACHE && e_core)
		code = 0x6;
	return code | bit_if(load->flags & PMUKIT_MODEL_STLB_MISS, e_core ? 5 : 4) |
	       bit_if(load->flags & PMUKIT_MODEL_LOCKED, e_core ? 4 : 5);
}

static uint64_t store_status(const struct part *part, const struct pmukit_model_instruction *store)
{
	uint64_t tlb_and_lock = pebs_format(part) == 1 ? load_source(part, store) & BITS(5, 4) : 0;

	return (store->source == PMUKIT_MODEL_FROM_L1) | tlb_and_lock;
}

static bool is_running(const struct pmukit_model *model, uint64_t event)
{
	for (unsigned int i = 0; i < model->nr_watches; i++)
		if (model->watches[i].event == event)
			return true;
	return false;
}

static void describe_load(struct pmukit_model *model, unsigned int counter,
			  const struct pmukit_model_instruction *load, struct memory_group *group)
{
	group->source = load_source(model->part, load);
	group->latency = load->latency;
	/* The instruction's latency, and the cache's: the model knows only one. */
	if (model->part->core & (GOLDEN_COVE | GRACEMONT))
		group->latency |= (uint64_t)load->latency << 32;

	if (has_erratum(model, PMUKIT_MODEL_ERRATUM_LOAD_SOURCE) &&
	    !is_running(model, EVENT_LOAD_SOURCE_HELPER)) {
		group->source = 0;
		diagnose(model, PMUKIT_MODEL_ERRATUM, MSR_EVENT_SELECT + counter,
			 model->state.select[counter],
			 "load latency has no data source unless event 0x8203 runs too");
	}
}

static void describe_access(struct pmukit_model *model, unsigned int counter,
			    const struct pmukit_model_instruction *instruction,
			    struct memory_group *group)
{
	const struct part *part = model->part;
	uint64_t enable = model->state.pebs_enable;
	uint64_t event = FIELD(model->state.select[counter], 15, 0);
	bool format_1 = pebs_format(part) == 1;
	bool e_core = part->core == GRACEMONT;

	if (is_load_latency(part, event)) {
		if (!has_adaptive_pebs(part) &&
		    !(enable & BIT(ENABLE_LOAD_LATENCY_SHIFT + counter)))
			return;
		describe_load(model, counter, instruction, group);
	} else if (event == (e_core ? EVENT_ATOM_STORE_LATENCY : EVENT_STORE_SAMPLE)) {
		if (format_1 && !(enable & ENABLE_PRECISE_STORE))
			return;
		group->source =
			format_1 ? store_status(part, instruction) : load_source(part, instruction);
	} else if (format_1) {
		return;
	} else if (FIELD(event, 7, 0) == 0xd0 && event & 0x0200) {
		group->source = store_status(part, instruction);
	}
	group->address = instruction->data_address;
}

static struct memory_group memory_group(struct pmukit_model *model,
					const struct pebs_sample *sample)
{
	struct memory_group group = { 0 };

	for (unsigned int counter = 0; counter < model->general; counter++)
		if (sample->counters & BIT(counter) &&
		    sample->instruction->flags & (PMUKIT_MODEL_LOAD | PMUKIT_MODEL_STORE))
			describe_access(model, counter, sample->instruction, &group);
	return group;
}

static void put_registers(struct writer *writer, const struct pmukit_model_instruction *instruction,
			  bool encoding_order)
{
	/* RAX, RBX, RCX, RDX, RSI, RDI, RBP, RSP */
	static const uint8_t old_order[] = { 0, 3, 1, 2, 6, 7, 5, 4 };
	uint64_t words[2 + GENERAL_REGISTERS] = { 0, instruction->next };

	if (instruction->registers) {
		words[0] = instruction->registers[FLAGS_REGISTER];
		for (size_t i = 0; i < GENERAL_REGISTERS; i++)
			words[2 + i] =
				instruction->registers[encoding_order || i >= LENGTH(old_order)
							       ? i
							       : old_order[i]];
	}
	put(writer, words, sizeof(words));
}

static void put_fixed_layout(struct writer *writer, const struct pebs_sample *sample)
{
	struct pmukit_model *model = writer->model;
	struct memory_group memory = memory_group(model, sample);
	unsigned int format = pebs_format(model->part);

	put_registers(writer, sample->instruction, false);
	put_word(writer, format >= 3 ? sample->counters : model->state.global_status);
	put(writer, &memory, offsetof(struct memory_group, transaction));
	if (format >= 2) {
		put_word(writer, sample->instruction->address);
		put_word(writer, memory.transaction);
	}
	if (format >= 3)
		put_word(writer, pmodel_timestamp(model));
}

static void put_adaptive(struct writer *writer, const struct pebs_sample *sample)
{
	const struct pmukit_model_instruction *instruction = sample->instruction;
	struct pmukit_model *model = writer->model;
	uint64_t groups = sample->groups, retire_latency = 0;

	if (model->part->capabilities & CAPABILITY_RETIRE_LATENCY)
		retire_latency = at_most(instruction->cost / PMUKIT_COST_PER_CYCLE, UINT16_MAX);
	put_word(writer, pmodel_pebs_record_size(model->part, groups) << 48 | retire_latency << 32 |
				 groups);
	put_word(writer, instruction->address);
	put_word(writer, sample->counters);
	put_word(writer, pmodel_timestamp(model));

	if (groups & PEBS_GROUP_MEMORY) {
		struct memory_group memory = memory_group(model, sample);

		put(writer, &memory, sizeof(memory));
	}
	if (groups & PEBS_GROUP_REGISTERS)
		put_registers(writer, instruction, true);
	for (size_t i = 0; groups & PEBS_GROUP_XMM && i < XMM_WORDS; i++)
		put_word(writer, instruction->xmm ? instruction->xmm[i] : 0);
	for (uint64_t age = 0; age < lbr_entries(groups); age++) {
		struct branch_record record = { 0 };

		if (age < model->state.lbr_depth)
			record = *lbr_entry(&model->state, age);
		put(writer, &record, sizeof(record));
	}
}

bool pmodel_pebs_write_record(struct pmukit_model *model, uint64_t address,
			      const struct pebs_sample *sample)
{
	struct writer writer = { model, address, false };

	if (has_adaptive_pebs(model->part))
		put_adaptive(&writer, sample);
	else
		put_fixed_layout(&writer, sample);
	return !writer.failed;
}
