/* SPDX-License-Identifier: MIT */
/* PEBS: its registers, and the assist that writes a record and reloads the counter. */
#include "intel.h"

#define MSR_PEBS_ENABLE 0x3f1
#define MSR_PEBS_GROUPS 0x3f2
#define MSR_DS_AREA	0x600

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

bool pmodel_pebs_access(struct pmukit_model *model, struct access *access)
{
	struct state *state = &model->state;

	switch (access->address) {
	case MSR_PEBS_ENABLE:
		pmodel_access_plain(access, &state->pebs_enable, enable_bits(model));
		state->pebs_armed &= state->pebs_enable;
		return true;
	case MSR_PEBS_GROUPS:
		return has_adaptive_pebs(model->part) &&
		       pmodel_access_plain(access, &state->pebs_groups, BITS(31, 24) | BITS(3, 0));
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

static uint64_t groups_for(const struct pmukit_model *model, uint64_t counters)
{
	for (unsigned int counter = 0; counter < COUNTERS; counter++)
		if (counters & global_bit(counter) &&
		    pmodel_intel_select(model, counter) & SELECT_ADAPTIVE)
			return model->state.pebs_groups;
	return 0;
}

uint32_t pmodel_pebs_needs(const struct pmukit_model *model)
{
	uint64_t groups = PEBS_GROUP_MEMORY | PEBS_GROUP_REGISTERS;

	if (!model->pebs_counters)
		return 0;
	if (has_adaptive_pebs(model->part))
		groups = groups_for(model, model->pebs_counters);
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
		if (!read_ds(model, reset_offset(model->part, counter), &value, sizeof(value)))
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
static bool assist(struct pmukit_model *model, const struct pebs_sample *sample)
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

void pmodel_pebs_assist(struct pmukit_model *model, uint64_t counters,
			const struct pmukit_model_instruction *instruction)
{
	struct pebs_sample sample = { instruction, counters, groups_for(model, counters) };

	model->state.pebs_assists++;
	model->state.pebs_armed &= ~counters;
	if (!assist(model, &sample))
		diagnose(model, PMUKIT_MODEL_MISUSE, MSR_DS_AREA, model->state.ds_area,
			 "PEBS cannot reach the DS area or its buffer");
}
