/* SPDX-License-Identifier: MIT */
/* Hands each register access to the facility that owns it, and faults on the rest. */
#include "amd/amd.h"
#include "intel/intel.h"

#define MSR_TIMESTAMP 0x10
#define MSR_MICROCODE 0x8b

bool pmodel_access_plain(struct access *access, uint64_t *content, uint64_t writable)
{
	if (!access->write)
		access->value = *content;
	else if (access->value & ~writable)
		access->fault = "a reserved bit is set";
	else
		*content = access->value;
	return true;
}

bool pmodel_access_read_only(struct access *access, uint64_t value)
{
	if (access->write)
		return access_refuse(access, "the register is read-only");
	access->value = value;
	return true;
}

uint64_t pmodel_access_command(struct access *access, uint64_t allowed)
{
	uint64_t ones = 0;

	pmodel_access_plain(access, &ones, allowed);
	return ones;
}

static bool msr_access(struct pmukit_model *model, struct access *access)
{
	bool intel = part_is_intel(model->part);
	uint64_t revision = (uint64_t)model->options.microcode << (intel ? 32 : 0);

	if (access->address == MSR_TIMESTAMP)
		return pmodel_access_read_only(access, pmodel_timestamp(model));
	if (access->address == MSR_MICROCODE) /* Intel's protocol writes zero before it reads */
		return pmodel_access_plain(access, &revision, 0);
	return intel ? pmodel_intel_access(model, access) : pmodel_amd_access(model, access);
}

static int finish(struct pmukit_model *model, struct access *access, bool known)
{
	if (access->write) {
		model->writes++;
		model->stale = true;
	} else {
		model->reads++;
	}
	if (known && !access->fault)
		return 0;

	model->faults++;
	pmodel_diagnose(model, PMUKIT_MODEL_FAULT, access->address, access->value,
			known ? access->fault : "the part has no such register");
	return -PMUKIT_MODEL_EFAULT;
}

int pmukit_model_read_msr(struct pmukit_model *model, uint32_t msr, uint64_t *value)
{
	struct access access = { .address = msr };
	int error = finish(model, &access, msr_access(model, &access));

	*value = access.value;
	return error;
}

int pmukit_model_write_msr(struct pmukit_model *model, uint32_t msr, uint64_t value)
{
	struct access access = { .address = msr, .value = value, .write = true };

	return finish(model, &access, msr_access(model, &access));
}

int pmukit_model_read_pmc(struct pmukit_model *model, uint32_t index, uint64_t *value)
{
	struct access access = { .address = index };
	bool known = part_is_intel(model->part) ? pmodel_intel_read_pmc(model, &access)
						: pmodel_amd_read_pmc(model, &access);

	*value = access.value;
	return finish(model, &access, known);
}

int pmukit_model_read_apic(struct pmukit_model *model, uint32_t offset, uint32_t *value)
{
	struct access access = { .address = offset };
	int error = finish(model, &access, pmodel_apic_access(model, &access));

	*value = (uint32_t)access.value;
	return error;
}

int pmukit_model_write_apic(struct pmukit_model *model, uint32_t offset, uint32_t value)
{
	struct access access = { .address = offset, .value = value, .write = true };

	return finish(model, &access, pmodel_apic_access(model, &access));
}
