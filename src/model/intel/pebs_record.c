/* SPDX-License-Identifier: MIT */
/* The layouts of a PEBS record, formats 1 to 6, and architectural. */
#include "../lbr.h"
#include "intel.h"

#define CAPABILITY_RETIRE_LATENCY BIT(17)
#define ENABLE_LOAD_LATENCY_SHIFT 32
#define ENABLE_PRECISE_STORE	  BIT(63)
#define EVENT_LOAD_SOURCE_HELPER  0x8203

#define GENERAL_REGISTERS 16
#define FLAGS_REGISTER	  16
#define XMM_WORDS	  32

#define ARCH_HEADER_SIZE  16
#define ARCH_64_BIT_MODE  BIT(30)
#define ARCH_CONTINUED	  BIT(31)
#define ARCH_BASIC	  BIT(63)
#define ARCH_RETIRE_VALID BIT(16)
#define ARCH_XMM_IN_USE	  BIT(1)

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

	if (writer->failed)
		return;
	if (has_arch_pebs(writer->model->part) && options->write_physical)
		writer->failed =
			!options->write_physical(options->context, writer->address, data, size);
	else
		writer->failed =
			!options->write_memory ||
			!options->write_memory(options->context, writer->address, data, size);
	writer->address += size;
}

static void put_word(struct writer *writer, uint64_t word)
{
	put(writer, &word, sizeof(word));
}

static void put_zeros(struct writer *writer, size_t words)
{
	while (words--)
		put_word(writer, 0);
}

static uint64_t lbr_entries(uint64_t groups)
{
	return groups & PEBS_GROUP_LBR ? FIELD(groups, 31, 24) + 1 : 0;
}

/* The counters whose values a record holds, in global bits. */
static uint64_t snapshot_counters(uint64_t groups)
{
	return FIELD(groups, 47, 32) | FIELD(groups, 55, 48) << GLOBAL_FIRST_FIXED;
}

static uint64_t snapshot_size(uint64_t groups)
{
	uint64_t words = groups & PEBS_GROUP_METRICS ? 4 : 2;

	if (!(groups & (PEBS_GROUP_COUNTERS | PEBS_GROUP_METRICS)))
		return 0;
	for (uint64_t rest = snapshot_counters(groups); rest; rest &= rest - 1)
		words++;
	return 8 * words;
}

static uint64_t first_fragment_size(uint64_t groups)
{
	return ARCH_HEADER_SIZE + 48 + (groups & PEBS_GROUP_MEMORY ? 64u : 0) +
	       (groups & PEBS_GROUP_REGISTERS ? 160u : 0) + (groups & PEBS_GROUP_XMM ? 272u : 0);
}

/* Branches and counters come in a second fragment, so that software which expects one is found out.
 */
static uint64_t second_fragment_size(uint64_t groups)
{
	uint64_t entries = lbr_entries(groups);
	uint64_t size =
		(entries ? 48 + sizeof(struct branch_record) * entries : 0) + snapshot_size(groups);

	return size ? (ARCH_HEADER_SIZE + size + 15) / 16 * 16 : 0;
}

uint64_t pmodel_pebs_record_size(const struct part *part, uint64_t groups)
{
	static const uint8_t fixed_sizes[] = { [1] = 176, [2] = 192, [3] = 200 };

	if (!has_adaptive_pebs(part))
		return fixed_sizes[pebs_format(part)];
	if (has_arch_pebs(part))
		return first_fragment_size(groups) + second_fragment_size(groups);
	return 32 + (groups & PEBS_GROUP_MEMORY ? 32u : 0) +
	       (groups & PEBS_GROUP_REGISTERS ? 144u : 0) + (groups & PEBS_GROUP_XMM ? 256u : 0) +
	       sizeof(struct branch_record) * lbr_entries(groups) + snapshot_size(groups);
}

static uint64_t load_source(const struct part *part, const struct pmukit_model_instruction *load)
{
	/* The first row for the core decides. Its codes are by enum pmukit_model_source. */
	static const struct source_format {
		uint32_t cores;
		uint8_t stlb_miss_bit, locked_bit;
		uint8_t codes[PMUKIT_MODEL_FROM_UNCACHED + 1];
	} formats[] = {
		{ CORES(SANDY_BRIDGE, BROADWELL), 4, 5, { 1, 2, 3, 4, 7, 0xa, 8, 0xb, 0xe, 0xf } },
		{ CORES(SKYLAKE, GOLDEN_COVE), 4, 5, { 1, 2, 3, 4, 7, 0xa, 0xc, 0xb, 0xe, 0xf } },
		{ BIG_CORES, 10, 11, { 1, 3, 5, 8, 0xd, 0x11, 0xf, 0x11, 0, 0 } },
		{ GRACEMONT, 5, 4, { 1, 2, 3, 4, 6, 0xa, 0xc, 0xb, 0xe, 0xf } },
		{ SMALL_CORES, 6, 5, { 1, 2, 3, 4, 8, 0xa, 0xc, 0xb, 0xe, 0xf } },
	};
	const struct source_format *format = formats;

	while (!(format->cores & part->core))
		format++;
	return format->codes[load->source] |
	       bit_if(load->flags & PMUKIT_MODEL_STLB_MISS, format->stlb_miss_bit) |
	       bit_if(load->flags & PMUKIT_MODEL_LOCKED, format->locked_bit);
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
	if (model->part->core & (BIG_SINCE(GOLDEN_COVE) | SMALL_CORES))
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
	bool e_core = part->core & SMALL_CORES;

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

static void put_xmm(struct writer *writer, const struct pmukit_model_instruction *instruction)
{
	for (size_t i = 0; i < XMM_WORDS; i++)
		put_word(writer, instruction->xmm ? instruction->xmm[i] : 0);
}

static void put_branches(struct writer *writer, uint64_t groups)
{
	struct state *state = &writer->model->state;

	for (uint64_t age = 0; age < lbr_entries(groups); age++) {
		struct branch_record record = { 0 };

		if (age < state->lbr_depth)
			record = *lbr_entry(state, age);
		put(writer, &record, sizeof(record));
	}
}

/* The values are from before the reload. Metrics come with the slots that they divide. */
static void put_snapshot(struct writer *writer, uint64_t groups)
{
	const struct state *state = &writer->model->state;

	if (!snapshot_size(groups))
		return;
	put_word(writer, snapshot_counters(groups));
	put_word(writer, groups & PEBS_GROUP_METRICS ? 3 : 0);
	for (unsigned int counter = 0; counter < COUNTERS; counter++)
		if (snapshot_counters(groups) & global_bit(counter))
			put_word(writer, state->count[counter]);
	if (groups & PEBS_GROUP_METRICS) {
		put_word(writer, state->count[SLOTS_COUNTER]);
		put_word(writer, state->metrics);
	}
}

static uint64_t retire_latency(const struct part *part, const struct pebs_sample *sample)
{
	if (!(part->capabilities & CAPABILITY_RETIRE_LATENCY))
		return 0;
	return at_most(sample->instruction->cost / PMUKIT_COST_PER_CYCLE, UINT16_MAX);
}

static void put_basic(struct writer *writer, const struct pebs_sample *sample)
{
	put_word(writer, sample->instruction->address);
	put_word(writer, sample->counters);
	put_word(writer, pmodel_timestamp(writer->model));
}

static void put_adaptive(struct writer *writer, const struct pebs_sample *sample)
{
	struct pmukit_model *model = writer->model;
	uint64_t groups = sample->groups;

	put_word(writer, pmodel_pebs_record_size(model->part, groups) << 48 |
				 retire_latency(model->part, sample) << 32 | FIELD(groups, 31, 0));
	put_basic(writer, sample);
	if (groups & PEBS_GROUP_MEMORY) {
		struct memory_group memory = memory_group(model, sample);

		put(writer, &memory, sizeof(memory));
	}
	if (groups & PEBS_GROUP_REGISTERS)
		put_registers(writer, sample->instruction, true);
	if (groups & PEBS_GROUP_XMM)
		put_xmm(writer, sample->instruction);
	put_branches(writer, groups);
	put_snapshot(writer, groups);
}

static void put_first_fragment(struct writer *writer, const struct pebs_sample *sample)
{
	struct pmukit_model *model = writer->model;
	uint64_t groups = sample->groups;

	put_word(writer, first_fragment_size(groups) | ARCH_64_BIT_MODE | ARCH_BASIC |
				 (second_fragment_size(groups) ? ARCH_CONTINUED : 0) |
				 (groups & PEBS_GROUP_MEMORY ? ARCH_MEMORY : 0) |
				 (groups & PEBS_GROUP_REGISTERS ? ARCH_REGISTERS : 0) |
				 (groups & PEBS_GROUP_XMM ? ARCH_XMM : 0));
	put_zeros(writer, 1);
	put_basic(writer, sample);
	put_word(writer, retire_latency(model->part, sample) | ARCH_RETIRE_VALID);
	put_zeros(writer, 2);
	if (groups & PEBS_GROUP_MEMORY) {
		struct memory_group memory = memory_group(model, sample);

		put_word(writer, memory.address);
		put_zeros(writer, 4);
		put_word(writer, memory.source);
		put_word(writer, memory.latency);
		put_word(writer, memory.transaction);
	}
	if (groups & PEBS_GROUP_REGISTERS) {
		put_registers(writer, sample->instruction, true);
		put_zeros(writer, 2); /* the shadow stack's pointer, and padding */
	}
	if (groups & PEBS_GROUP_XMM) {
		put_word(writer, ARCH_XMM_IN_USE);
		put_zeros(writer, 1);
		put_xmm(writer, sample->instruction);
	}
}

static void put_second_fragment(struct writer *writer, uint64_t groups)
{
	const struct state *state = &writer->model->state;
	uint64_t size = second_fragment_size(groups), entries = lbr_entries(groups);
	uint64_t end = writer->address + size;

	if (!size)
		return;
	put_word(writer,
		 size | ARCH_64_BIT_MODE | at_most(entries / 8, 3) << 40 |
			 (groups & PEBS_GROUP_COUNTERS ? ARCH_GENERAL_SNAPSHOT | ARCH_FIXED_SNAPSHOT
						       : 0) |
			 (groups & PEBS_GROUP_METRICS ? ARCH_METRICS_SNAPSHOT : 0));
	put_zeros(writer, 1);
	if (entries) {
		put_zeros(writer, 1);
		put_word(writer, state->lbr_filter);
		put_word(writer, state->lbr_depth);
		put_zeros(writer, 3); /* the last exception */
		put_branches(writer, groups);
	}
	put_snapshot(writer, groups);
	if (writer->address < end)
		put_zeros(writer, 1);
}

bool pmodel_pebs_write_record(struct pmukit_model *model, uint64_t address,
			      const struct pebs_sample *sample)
{
	struct writer writer = { model, address, false };

	if (has_arch_pebs(model->part)) {
		put_first_fragment(&writer, sample);
		put_second_fragment(&writer, sample->groups);
	} else if (has_adaptive_pebs(model->part)) {
		put_adaptive(&writer, sample);
	} else {
		put_fixed_layout(&writer, sample);
	}
	return !writer.failed;
}
