/* SPDX-License-Identifier: MIT */
/* Hands each register access to the facility that owns it, and faults on the rest. */
#include "amd/amd.h"
#include "intel/intel.h"

#define MSR_TIMESTAMP 0x10

static bool msr_access(struct pmukit_model *model, struct access *access)
{
	bool intel = part_is_intel(model->part);
	uint64_t revision = (uint64_t)microcode_of(model) << (intel ? 32 : 0);

	if (access->address == MSR_TIMESTAMP)
		return pmodel_access_read_only(access, pmodel_timestamp(model));
	if (access->address == MSR_MICROCODE) /* Intel's protocol writes zero before it reads */
		return pmodel_access_plain(access, &revision, 0);
	return intel ? pmodel_intel_access(model, access) : pmodel_amd_access(model, access);
}

static int finish(struct pmukit_model *model, const struct access *access, bool known)
{
	const char *fault = access_fault(access, known);

	if (access->write) {
		model->writes++;
		model->stale = true;
	} else {
		model->reads++;
	}
	if (!fault)
		return 0;

	model->faults++;
	diagnose(model, PMUKIT_MODEL_FAULT, access->address, access->value, fault);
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
