/* SPDX-License-Identifier: MIT */
/* Finds the box register at an address in any of the three spaces, and reads or writes it. */
#include "machine.h"

#define MSR_GLOBAL_CONTROL 0x391
#define MSR_AGENT_COUNT	   0x2ffe
#define UNIT_SIZE	   0x100
#define PCI_SPACE_SIZE	   PMUKIT_UNCORE_MODEL_PCI_ADDRESS(256, 0, 0, 0)
#define FABRIC_LOW_PMCS	   4
#define FABRIC_HIGH_PMC	   16

enum role {
	ROLE_BOX_CONTROL,
	ROLE_FILTER,
	ROLE_CONTROL,
	ROLE_COUNTER,
};

struct box_register {
	size_t box;
	enum role role;
	unsigned int index;
	unsigned int shift; /* 32 for the upper dword of a PCI register */
};

/* Whether @offset is in one of @count registers that lie @step apart. */
static bool in_row(const struct box_type *type, uint64_t offset, uint64_t first, uint32_t count,
		   uint32_t step, struct box_register *place)
{
	uint64_t distance = offset - first;
	bool upper =
		type->public.space == PMUKIT_UNCORE_MODEL_PCI && step == 8 && distance % 8 == 4;

	if (distance >= count * step || (distance % step && !upper))
		return false;
	place->index = (unsigned int)(distance / step);
	place->shift = upper ? 32 : 0;
	return true;
}

static bool find_free_running(const struct box *box, uint64_t offset, struct box_register *place)
{
	const struct box_type *type = box->type;
	uint32_t step = type->public.width > 32 ? 8 : 4;
	unsigned int earlier = 0;

	if (type->public.space == PMUKIT_UNCORE_MODEL_MSR)
		step = 1;
	for (const struct free_run *run = type->free_runs; run->count; earlier += run++->count) {
		if (in_row(type, offset, run->address + box->number * run->box_stride, run->count,
			   step, place)) {
			place->index += earlier;
			return true;
		}
	}
	return false;
}

static bool find_in_box(const struct box *box, uint64_t offset, struct box_register *place)
{
	const struct box_type *type = box->type;
	uint32_t general = type->public.counters;
	bool fixed = has_fixed_counter(type, box->number);

	*place = (struct box_register){ .role = ROLE_COUNTER };
	if (type->free_runs)
		return find_free_running(box, offset, place);
	if (in_row(type, offset, type->counter, general, type->counter_step, place))
		return true;
	if (in_row(type, offset, type->fixed_counter, fixed, type->counter_step, place)) {
		place->index = general;
		return true;
	}

	place->role = ROLE_CONTROL;
	if (in_row(type, offset, type->control, general, type->control_step, place))
		return true;
	place->index = general;
	if (fixed && offset == type->fixed_control)
		return true;

	place->role = ROLE_FILTER;
	for (place->index = 0; place->index < FILTER_WORDS; place->index++)
		if (type->filter[place->index] && offset == type->filter[place->index])
			return true;

	place->role = ROLE_BOX_CONTROL;
	return type->box_control_bits && offset == type->box_control;
}

/* An MSR belongs to the package of whoever asks, and any other address says whose it is. */
static bool find(const struct pmukit_uncore_model *model, enum pmukit_uncore_model_space space,
		 uint32_t package, uint64_t address, struct box_register *place)
{
	size_t first = 0, end = all_boxes(model);

	if (space == PMUKIT_UNCORE_MODEL_MSR) {
		first = package * model->boxes_a_package;
		end = at_most(end, first + model->boxes_a_package);
	} else if (space == PMUKIT_UNCORE_MODEL_PCI && !FIELD(address, 11, 6)) {
		return false; /* the standard header, which a scan reads for every function */
	}
	for (size_t i = first; i < end; i++) {
		const struct box *box = &model->boxes[i];

		if (box->type->unit && address - box->base >= UNIT_SIZE)
			continue;
		if (box->type->public.space == space &&
		    find_in_box(box, address - box->base, place)) {
			place->box = i;
			return true;
		}
	}
	return false;
}

static uint32_t bytes_of(const struct box_type *type, const struct box_register *place)
{
	switch (type->public.space) {
	case PMUKIT_UNCORE_MODEL_MSR:
		return 8;
	case PMUKIT_UNCORE_MODEL_PCI:
		return 4;
	default:
		return place->role == ROLE_COUNTER && type->public.width > 32 ? 8 : 4;
	}
}

/* Accesses the part of a register that @place and @bytes name. */
static void access_part(struct access *access, const struct box_register *place, uint32_t bytes,
			uint64_t *content, uint64_t writable)
{
	uint64_t window = (bytes == 8 ? UINT64_MAX : UINT32_MAX) << place->shift;
	uint64_t part = (*content & window) >> place->shift;

	pmodel_access_plain(access, &part, (writable & window) >> place->shift);
	*content = (*content & ~window) | part << place->shift;
}

static void obey_box_control(struct pmukit_uncore_model *model, struct box *box,
			     const struct access *access)
{
	bool unit = box->type->unit;
	uint64_t freeze =
		unit ? UNIT_FREEZE : box->type->box_control_bits & (BOX_FREEZE | BOX_FREEZE_ENABLE);

	if (box->box_control & (unit ? UNIT_RESET_CONTROLS : BOX_RESET_CONTROLS))
		__builtin_memset(box->control, 0, sizeof(box->control));
	if (box->box_control & (unit ? UNIT_RESET_COUNTERS : BOX_RESET_COUNTERS))
		__builtin_memset(box->count, 0, sizeof(box->count));
	box->box_control &= freeze;
	if (box->box_control & BOX_FREEZE && box->box_control != freeze)
		pmodel_uncore_diagnose(model, PMUKIT_MODEL_MISUSE, access->address, access->value,
				       "the box does not freeze without its freeze enable bit");
}

static void access_box(struct pmukit_uncore_model *model, const struct box_register *place,
		       uint32_t bytes, struct access *access)
{
	struct box *box = &model->boxes[place->box];
	const struct box_type *type = box->type;
	unsigned int index = place->index;

	model->statistics[PMUKIT_UNCORE_MODEL_COUNTER_ACCESSES] += place->role == ROLE_COUNTER;
	if (bytes != bytes_of(type, place)) {
		access_refuse(access, "the register has another size");
	} else if (type->free_runs) {
		pmodel_access_read_only(access, box->count[index]);
	} else if (place->role == ROLE_COUNTER) {
		access_part(access, place, bytes, &box->count[index],
			    counter_bits(type, index) |
				    bit_if(type->traits & TRAIT_SATURATES, type->public.width));
	} else if (place->role == ROLE_FILTER) {
		pmodel_access_plain(access, &box->filter[index], type->filter_bits[index]);
	} else if (place->role == ROLE_BOX_CONTROL) {
		pmodel_access_plain(access, &box->box_control, type->box_control_bits);
		if (access_wrote(access))
			obey_box_control(model, box, access);
	} else if (is_fixed_counter(type, index)) {
		pmodel_access_plain(access, &box->control[index], type->fixed_enable);
	} else {
		access_part(access, place, bytes, &box->control[index],
			    type->fields | type->enable | type->reset);
		if (box->control[index] & type->reset)
			box->count[index] = 0;
		box->control[index] &= ~type->reset;
	}
}

static int finish(struct pmukit_uncore_model *model, const struct access *access, bool known)
{
	const char *fault = access_fault(access, known);

	model->statistics[access->write ? PMUKIT_UNCORE_MODEL_WRITES : PMUKIT_UNCORE_MODEL_READS]++;
	if (!fault)
		return 0;

	model->statistics[PMUKIT_UNCORE_MODEL_FAULTS]++;
	pmodel_uncore_diagnose(model, PMUKIT_MODEL_FAULT, access->address, access->value, fault);
	return -PMUKIT_MODEL_EFAULT;
}

static bool access_global_control(struct pmukit_uncore_model *model, uint32_t package,
				  struct access *access)
{
	uint64_t *control = &model->packages[package].global_control;

	if (model->part->design == DESIGN_NEHALEM)
		return pmodel_access_plain(access, control, NEHALEM_FIXED_ENABLE | BITS(7, 0));
	if (model->part->design == DESIGN_SANDY_BRIDGE)
		return pmodel_access_plain(access, control, SANDY_BRIDGE_ENABLE | BITS(3, 0));
	return false;
}

static uint32_t agent_count(const struct pmukit_uncore_model *model)
{
	return model->part->hides_agent_count ? 0 : pmukit_uncore_model_boxes(model, "uncore_cha");
}

static int access_msr(struct pmukit_uncore_model *model, uint32_t package, struct access *access)
{
	struct box_register place;

	if (package >= model->options.packages)
		return finish(model, access, access_refuse(access, "there is no such package"));
	if (access->address == MSR_GLOBAL_CONTROL)
		return finish(model, access, access_global_control(model, package, access));
	if (access->address == MSR_GLOBAL_FREEZE && has_tables(model))
		return finish(model, access,
			      pmodel_access_plain(access, &model->packages[package].global_control,
						  GLOBAL_FREEZE));
	if (access->address == MSR_AGENT_COUNT && model->part->design == DESIGN_SAPPHIRE_RAPIDS)
		return finish(model, access, pmodel_access_read_only(access, agent_count(model)));
	if (!find(model, PMUKIT_UNCORE_MODEL_MSR, package, access->address, &place))
		return finish(model, access, false);
	access_box(model, &place, 8, access);
	return finish(model, access, true);
}

int pmukit_uncore_model_read_msr(struct pmukit_uncore_model *model, uint32_t package, uint32_t msr,
				 uint64_t *value)
{
	struct access access = { .address = msr };
	int error = access_msr(model, package, &access);

	*value = access.value;
	return error;
}

int pmukit_uncore_model_write_msr(struct pmukit_uncore_model *model, uint32_t package, uint32_t msr,
				  uint64_t value)
{
	struct access access = { .address = msr, .value = value, .write = true };

	return access_msr(model, package, &access);
}

/* The L3's indexes follow the data fabric's first four, so the rest of those come later. */
static uint32_t pmc_index(const struct box_type *type, uint32_t counter)
{
	if (type->traits & TRAIT_CHANNEL_IN_CODE && counter >= FABRIC_LOW_PMCS)
		return FABRIC_HIGH_PMC + counter - FABRIC_LOW_PMCS;
	return type->first_pmc + counter;
}

int pmukit_uncore_model_read_pmc(struct pmukit_uncore_model *model, uint32_t package,
				 uint32_t index, uint64_t *value)
{
	struct access access = { .address = index };

	*value = 0;
	for (const struct box *box = model->boxes; box < model->boxes + all_boxes(model); box++) {
		if (box->package != package || !box->type->first_pmc)
			continue;
		for (uint32_t counter = 0; counter < box->type->public.counters; counter++) {
			if (pmc_index(box->type, counter) == index) {
				*value = box->count[counter];
				return finish(model, &access, true);
			}
		}
	}
	return finish(model, &access, false);
}

static int access_pci(struct pmukit_uncore_model *model, struct access *access)
{
	struct box_register place;

	if (access->address % 4 ||
	    access->address / PCI_SPACE_SIZE >= (has_segments(model) ? model->options.packages : 1))
		access_refuse(access, "the address is no dword of configuration space");
	else if (find(model, PMUKIT_UNCORE_MODEL_PCI, 0, access->address, &place))
		access_box(model, &place, 4, access);
	else if (pmodel_uncore_describe(model, access))
		return finish(model, access, true);
	else if (access->write)
		access_refuse(access, "there is no such function");
	else
		access->value = UINT32_MAX;
	return finish(model, access, true);
}

int pmukit_uncore_model_read_pci(struct pmukit_uncore_model *model, uint32_t address,
				 uint32_t *value)
{
	struct access access = { .address = address };
	int error = access_pci(model, &access);

	*value = (uint32_t)access.value;
	return error;
}

int pmukit_uncore_model_write_pci(struct pmukit_uncore_model *model, uint32_t address,
				  uint32_t value)
{
	struct access access = { .address = address, .value = value, .write = true };

	return access_pci(model, &access);
}

static int access_mmio(struct pmukit_uncore_model *model, uint64_t address, uint32_t bytes,
		       struct access *access)
{
	struct box_register place;

	access->address = (uint32_t)address;
	if (pmodel_uncore_access_table(model, address, bytes, access))
		return finish(model, access, true);
	if (!find(model, PMUKIT_UNCORE_MODEL_MMIO, 0, address, &place))
		return finish(model, access, false);
	access_box(model, &place, bytes, access);
	return finish(model, access, true);
}

int pmukit_uncore_model_read_mmio(struct pmukit_uncore_model *model, uint64_t address,
				  uint32_t bytes, uint64_t *value)
{
	struct access access = { 0 };
	int error = access_mmio(model, address, bytes, &access);

	*value = access.value;
	return error;
}

int pmukit_uncore_model_write_mmio(struct pmukit_uncore_model *model, uint64_t address,
				   uint32_t bytes, uint64_t value)
{
	struct access access = { .value = value, .write = true };

	return access_mmio(model, address, bytes, &access);
}

int pmukit_uncore_model_package_at(const struct pmukit_uncore_model *model,
				   enum pmukit_uncore_model_space space, uint64_t address)
{
	struct box_register place;

	if (space == PMUKIT_UNCORE_MODEL_MSR || !find(model, space, 0, address, &place))
		return -1;
	return (int)model->boxes[place.box].package;
}
