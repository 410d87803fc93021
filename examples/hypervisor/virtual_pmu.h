/* SPDX-License-Identifier: MIT */
/* One virtual CPU's PMU: the part of this example that a real hypervisor would keep. */
#ifndef EXAMPLES_HYPERVISOR_VIRTUAL_PMU_H
#define EXAMPLES_HYPERVISOR_VIRTUAL_PMU_H

#include <pmukit/model.h>

enum exit_reason {
	EXIT_CPUID,
	EXIT_RDMSR,
	EXIT_WRMSR,
	EXIT_RDPMC,
};

/* In the order of CPUID's results. */
enum {
	EAX,
	EBX,
	ECX,
	EDX
};

/* The caller frees it. Return: NULL without memory, or if @part is NULL. */
struct pmukit_model *virtual_pmu_create(const struct pmukit_model_part *part);

/* Does what the instruction would. Return: false if the guest must get #GP instead. */
bool virtual_pmu_exit(struct pmukit_model *pmu, enum exit_reason reason, uint32_t registers[4]);

/* Moves the state to a new PMU by way of plain bytes, and frees @pmu. Return: NULL on failure. */
struct pmukit_model *virtual_pmu_migrate(struct pmukit_model *pmu,
					 const struct pmukit_model_part *part);

#endif
