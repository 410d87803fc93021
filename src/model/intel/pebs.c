/* SPDX-License-Identifier: MIT */
/* PEBS: its registers, and the assist that writes a record and reloads the counter. */
#include "intel.h"

#define MSR_PEBS_ENABLE 0x3f1
#define MSR_PEBS_GROUPS 0x3f2
#define MSR_PEBS_BASE	0x3f4
#define MSR_PEBS_INDEX	0x3f5
#define MSR_DS_AREA	0x600

/* Architectural PEBS. The offset and the threshold count sixteens of bytes. */
#define BASE_ORDER	 BITS(3, 0) /* the buffer has 2^order pages */
#define BASE_ADDRESS	 BITS(51, 12)
#define INDEX_OFFSET	 BITS(26, 4)
#define INDEX_FULL	 BIT(31)
#define INDEX_INTERRUPTS BIT(32)
#define INDEX_THRESHOLD	 BITS(58, 36)

#define DS_PEBS_INDEX		0x28
#define DS_GENERAL_RESET	0x40
#define DS_FIXED_RESET_FORMAT_4 0x80
#define DS_FIXED_RESET_FORMAT_5 0x140

#define SHORTEST_SAFE_PERIOD 128

/* The words from DS_PEBS_INDEX on. */
struct buffer {
	uint64_t index;
	uint64_t maximum;
	uint64_t threshold;
};

static uint64_t enable_bits(const struct pmukit_model *model)
{
	if (has_adaptive_pebs(model->part))
		return all_counter_bits(model);
	return BITS(3, 0) | BITS(35, 32) | bit_if(pebs_format(model->part) == 1, 63);
}

static uint64_t group_bits(const struct pmukit_model *model)
{
	const struct part *part = model->part;
	uint64_t snapshots = PEBS_GROUP_COUNTERS | (part->metrics ? PEBS_GROUP_METRICS : 0) |
			     (BIT(model->general) - 1) << 32 | (uint64_t)part->fixed << 48;

	return BITS(31, 24) | BITS(3, 0) | (pebs_format(part) >= 6 ? snapshots : 0);
}

bool pmodel_pebs_control_access(struct pmukit_model *model, struct access *access,
				unsigned int counter)
{
	const struct part *part = model->part;
	struct state *state = &model->state;
	uint64_t bit = global_bit(counter);

	if (!has_arch_pebs(part))
		return reloadable_counters(part) & bit &&
		       pmodel_access_plain(access, &state->pebs_control[counter], ARCH_RELOAD);
	pmodel_access_plain(access, &state->pebs_control[counter],
			    ARCH_RELOAD | arch_pebs_groups(part) | ARCH_ENABLE);
	state->pebs_enable = (state->pebs_enable & ~bit) |
			     (state->pebs_control[counter] & ARCH_ENABLE ? bit : 0);
	state->pebs_armed &= state->pebs_enable;
	return true;
}

bool pmodel_pebs_access(struct pmukit_model *model, struct access *access)
{
	bool architectural = has_arch_pebs(model->part);
	struct state *state = &model->state;

	switch (access->address) {
	case MSR_PEBS_BASE:
		return architectural &&
		       pmodel_access_plain(access, &state->pebs_base, BASE_ADDRESS | BASE_ORDER);
	case MSR_PEBS_INDEX:
		return architectural &&
		       pmodel_access_plain(access, &state->pebs_index,
					   INDEX_OFFSET | INDEX_FULL | INDEX_INTERRUPTS |
						   INDEX_THRESHOLD);
	case MSR_PEBS_ENABLE:
		if (architectural)
			return false;
		pmodel_access_plain(access, &state->pebs_enable, enable_bits(model));
		state->pebs_armed &= state->pebs_enable;
		return true;
	case MSR_PEBS_GROUPS:
		return has_adaptive_pebs(model->part) && !architectural &&
		       pmodel_access_plain(access, &state->pebs_groups, group_bits(model));
	case MSR_DS_AREA:
		if (access->write && (access->value + BIT(47)) >> 48)
			return access_refuse(access, "the address is not canonical");
		return pmodel_access_plain(access, &state->ds_area, UINT64_MAX);
	default:
		return false;
	}
}

static bool microcode_is_too_old(const struct pmukit_model *model)
{
	uint32_t fixed_in = model->part->public.model == 0x2a ? 0x28 : 0x70c;

	return has_erratum(model, PMUKIT_MODEL_ERRATUM_PEBS_MICROCODE) &&
	       microcode_of(model) < fixed_in;
}

bool pmodel_pebs_works_on(struct pmukit_model *model, unsigned int counter, uint64_t select)
{
	uint64_t enable = model->state.pebs_enable;

	if (!(enable & global_bit(counter)))
		return false;
	/* Before adaptive PEBS, the fixed counters' bits turn load latency on instead. */
	if (counter >= UNIT_FIXED)
		return has_adaptive_pebs(model->part);
	if (!(model->decoded[counter].precise & BIT(counter))) {
		diagnose(model, PMUKIT_MODEL_WRONG_COUNTER, MSR_EVENT_SELECT + counter, select,
			 "this event is not precise on this counter");
		return false;
	}
	if (microcode_is_too_old(model)) {
		diagnose(model, PMUKIT_MODEL_ERRATUM, MSR_PEBS_ENABLE, enable,
			 "PEBS does not work with this microcode");
		return false;
	}
	return true;
}

void pmodel_pebs_enter_guest(struct pmukit_model *model)
{
	uint32_t fixed_in = model->part->isolation_microcode;

	if (!has_erratum(model, PMUKIT_MODEL_ERRATUM_PEBS_ISOLATION) ||
	    (fixed_in && microcode_of(model) >= fixed_in))
		return;
	diagnose(model, PMUKIT_MODEL_ERRATUM, MSR_PEBS_ENABLE, model->state.pebs_enable,
		 "an armed PEBS counter writes its record into the guest's memory");
	model->state.pebs_armed = 0;
}

/* Each counter has its own wishes, which are put here as PEBS_DATA_CFG would put them. */
static uint64_t arch_groups(const struct pmukit_model *model, uint64_t counters)
{
	const struct state *state = &model->state;
	uint64_t wanted = 0, shown = 0, entries;

	for (unsigned int counter = 0; counter < COUNTERS; counter++) {
		if (counters & global_bit(counter))
			wanted |= state->pebs_control[counter];
		if (state->pebs_control[counter] & ARCH_IN_SNAPSHOTS)
			shown |= global_bit(counter);
	}
	entries = (wanted & ARCH_LBR) == ARCH_LBR ? state->lbr_depth : 8 * FIELD(wanted, 41, 40);
	return (wanted & ARCH_MEMORY ? PEBS_GROUP_MEMORY : 0) |
	       (wanted & ARCH_REGISTERS ? PEBS_GROUP_REGISTERS : 0) |
	       (wanted & ARCH_XMM ? PEBS_GROUP_XMM : 0) |
	       (entries ? PEBS_GROUP_LBR | (entries - 1) << 24 : 0) |
	       (wanted & ARCH_GENERAL_SNAPSHOT ? PEBS_GROUP_COUNTERS | FIELD(shown, 15, 0) << 32
					       : 0) |
	       (wanted & ARCH_FIXED_SNAPSHOT ? PEBS_GROUP_COUNTERS | FIELD(shown, 39, 32) << 48
					     : 0) |
	       (wanted & ARCH_METRICS_SNAPSHOT ? PEBS_GROUP_COUNTERS | PEBS_GROUP_METRICS : 0);
}

uint64_t pmodel_pebs_groups(const struct pmukit_model *model, uint64_t counters)
{
	if (!counters)
		return 0;
	if (has_arch_pebs(model->part))
		return arch_groups(model, counters);
	if (!has_adaptive_pebs(model->part))
		return PEBS_GROUP_MEMORY | PEBS_GROUP_REGISTERS;
	for (unsigned int counter = 0; counter < COUNTERS; counter++)
		if (counters & global_bit(counter) &&
		    pmodel_intel_select(model, counter) & SELECT_ADAPTIVE)
			return model->state.pebs_groups;
	return 0;
}

uint32_t pmodel_pebs_needs(const struct pmukit_model *model)
{
	uint64_t groups = pmodel_pebs_groups(model, model->pebs_counters);

	return (groups & PEBS_GROUP_MEMORY ? PMUKIT_MODEL_NEEDS_DATA : 0u) |
	       (groups & (PEBS_GROUP_REGISTERS | PEBS_GROUP_XMM) ? PMUKIT_MODEL_NEEDS_REGISTERS
								 : 0u);
}

static bool read_ds(struct pmukit_model *model, uint64_t offset, void *data, size_t size)
{
	return model->options.read_memory(model->options.context, model->state.ds_area + offset,
					  data, size);
}

static uint64_t reset_offset(const struct part *part, unsigned int counter)
{
	if (counter < UNIT_FIXED)
		return DS_GENERAL_RESET + 8 * counter;
	return (pebs_format(part) >= 5 ? DS_FIXED_RESET_FORMAT_5 : DS_FIXED_RESET_FORMAT_4) +
	       8 * (counter - UNIT_FIXED);
}

static bool reload(struct pmukit_model *model, uint64_t counters)
{
	for (unsigned int counter = 0; counter < COUNTERS; counter++) {
		uint64_t value;

		if (!(counters & global_bit(counter)))
			continue;
		if (has_arch_pebs(model->part))
			value = reload_value(&model->state, counter);
		else if (!read_ds(model, reset_offset(model->part, counter), &value, sizeof(value)))
			return false;
		pmodel_intel_load(model, counter, value);
	}
	model->state.global_status &= ~counters;
	return true;
}

/* Haswell and Broadwell write a second record when precise instructions had an unlucky period. */
static bool record_is_doubled(struct pmukit_model *model, uint64_t counters)
{
	unsigned int counter = 1; /* the only one on which that event is precise */
	uint64_t period = -model->state.loaded[counter] & COUNTER_MASK;

	if (!(counters & BIT(counter)) ||
	    FIELD(model->state.select[counter], 15, 0) != EVENT_PRECISE_INSTRUCTIONS)
		return false;
	if (!(has_erratum(model, PMUKIT_MODEL_ERRATUM_SHORT_PERIOD) &&
	      period < SHORTEST_SAFE_PERIOD) &&
	    !(has_erratum(model, PMUKIT_MODEL_ERRATUM_PERIOD_LOW_BITS) && period % 64))
		return false;
	diagnose(model, PMUKIT_MODEL_ERRATUM, MSR_EVENT_SELECT + counter, period,
		 "this period makes precise instructions write redundant records");
	return true;
}

/* Return: false if memory could not be reached. */
static bool assist_through_ds(struct pmukit_model *model, const struct pebs_sample *sample)
{
	const struct pmukit_model_options *options = &model->options;
	uint64_t size = pmodel_pebs_record_size(model->part, sample->groups);
	unsigned int copies = record_is_doubled(model, sample->counters) ? 2 : 1, written = 0;
	struct buffer buffer;

	if (!options->read_memory || !options->write_memory ||
	    !read_ds(model, DS_PEBS_INDEX, &buffer, sizeof(buffer)))
		return false;
	for (; written < copies && buffer.index <= buffer.maximum &&
	       size <= buffer.maximum - buffer.index;
	     written++) {
		if (!pmodel_pebs_write_record(model, buffer.index, sample))
			return false;
		buffer.index += size;
	}
	if (!written) {
		model->state.pebs_skipped++;
		return true;
	}

	if (!options->write_memory(options->context, model->state.ds_area + DS_PEBS_INDEX,
				   &buffer.index, sizeof(buffer.index)) ||
	    !reload(model, sample->counters))
		return false;
	if (buffer.index >= buffer.threshold) {
		model->state.global_status |= STATUS_PEBS_THRESHOLD;
		pmodel_intel_interrupt(model);
	}
	return true;
}

/* Return: false if memory could not be reached. */
static bool assist_architecturally(struct pmukit_model *model, const struct pebs_sample *sample)
{
	struct state *state = &model->state;
	uint64_t offset = state->pebs_index & INDEX_OFFSET;
	uint64_t end = offset + pmodel_pebs_record_size(model->part, sample->groups);

	/* A buffer of the largest size would overflow the offset with its last record. */
	if (end > at_most(BIT(12 + (state->pebs_base & BASE_ORDER)), INDEX_OFFSET)) {
		state->pebs_index |= INDEX_FULL;
		state->pebs_skipped++;
		return true;
	}
	if (!pmodel_pebs_write_record(model, (state->pebs_base & BASE_ADDRESS) + offset, sample))
		return false;
	state->pebs_index = (state->pebs_index & ~INDEX_OFFSET) | end;
	reload(model, sample->counters);
	if (state->pebs_index & INDEX_INTERRUPTS &&
	    end >= (state->pebs_index & INDEX_THRESHOLD) >> 32) {
		state->global_status |= STATUS_ARCH_PEBS;
		pmodel_intel_interrupt(model);
	}
	return true;
}

void pmodel_pebs_assist(struct pmukit_model *model, uint64_t counters,
			const struct pmukit_model_instruction *instruction)
{
	struct pebs_sample sample = { instruction, counters, pmodel_pebs_groups(model, counters) };

	model->state.pebs_assists++;
	model->state.pebs_armed &= ~counters;
	if (has_arch_pebs(model->part)) {
		if (!assist_architecturally(model, &sample))
			diagnose(model, PMUKIT_MODEL_MISUSE, MSR_PEBS_BASE, model->state.pebs_base,
				 "PEBS cannot reach its buffer");
	} else if (!assist_through_ds(model, &sample)) {
		diagnose(model, PMUKIT_MODEL_MISUSE, MSR_DS_AREA, model->state.ds_area,
			 "PEBS cannot reach the DS area or its buffer");
	}
}
