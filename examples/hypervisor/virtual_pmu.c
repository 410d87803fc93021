/* SPDX-License-Identifier: MIT */
/* Answers a guest's exits from the model. */
#include "virtual_pmu.h"

#include <stdlib.h>

#define X2APIC_FIRST	 0x800
#define X2APIC_MSRS	 0x100
#define APIC_OFFSET(msr) (((msr)-X2APIC_FIRST) << 4)

struct pmukit_model *virtual_pmu_create(const struct pmukit_model_part *part)
{
	/* A guest should not have to work around errata that the hypervisor can leave out. */
	struct pmukit_model_options options = {
		.size = sizeof(options),
		.part = part,
		.errata_off = UINT32_MAX,
	};
	struct pmukit_model *pmu = malloc(pmukit_model_size());

	if (pmukit_model_init(pmu, pmukit_model_size(), &options)) {
		free(pmu);
		return NULL;
	}
	pmukit_model_set_mode(pmu, PMUKIT_MODEL_IN_KERNEL);
	return pmu;
}

/* A hypervisor answers its own registers first. The model faults on those that are not the PMU's.
 */
static int read_msr(struct pmukit_model *pmu, uint32_t msr, uint64_t *value)
{
	uint32_t entry;
	int error;

	if (msr - X2APIC_FIRST >= X2APIC_MSRS)
		return pmukit_model_read_msr(pmu, msr, value);
	error = pmukit_model_read_apic(pmu, APIC_OFFSET(msr), &entry);
	*value = entry;
	return error;
}

static int write_msr(struct pmukit_model *pmu, uint32_t msr, uint64_t value)
{
	if (msr - X2APIC_FIRST >= X2APIC_MSRS)
		return pmukit_model_write_msr(pmu, msr, value);
	if (value > UINT32_MAX)
		return -PMUKIT_MODEL_EFAULT;
	return pmukit_model_write_apic(pmu, APIC_OFFSET(msr), (uint32_t)value);
}

bool virtual_pmu_exit(struct pmukit_model *pmu, enum exit_reason reason, uint32_t registers[4])
{
	uint64_t value = (uint64_t)registers[EDX] << 32 | registers[EAX];

	if (reason == EXIT_CPUID) {
		pmukit_model_cpuid(pmu, registers[EAX], registers[ECX], registers);
		return true;
	}
	if (reason == EXIT_WRMSR)
		return !write_msr(pmu, registers[ECX], value);
	if (reason == EXIT_RDMSR ? read_msr(pmu, registers[ECX], &value)
				 : pmukit_model_read_pmc(pmu, registers[ECX], &value))
		return false;
	registers[EAX] = (uint32_t)value;
	registers[EDX] = (uint32_t)(value >> 32);
	return true;
}

struct pmukit_model *virtual_pmu_migrate(struct pmukit_model *pmu,
					 const struct pmukit_model_part *part)
{
	unsigned char snapshot[PMUKIT_MODEL_MAX_SIZE];
	size_t size = pmukit_model_save(pmu, snapshot, sizeof(snapshot));

	free(pmu);
	pmu = virtual_pmu_create(part);
	if (pmu && pmukit_model_restore(pmu, snapshot, size)) {
		free(pmu);
		return NULL;
	}
	return pmu;
}
