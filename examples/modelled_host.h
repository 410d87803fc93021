/* SPDX-License-Identifier: MIT */
/* The driver's host operations, answered by a model. Their context is the model. */
#ifndef EXAMPLES_MODELLED_HOST_H
#define EXAMPLES_MODELLED_HOST_H

#include <pmukit/model.h>
#include <pmukit/pmukit.h>

static void modelled_cpuid(void *model, uint32_t leaf, uint32_t subleaf, uint32_t registers[4])
{
	pmukit_model_cpuid(model, leaf, subleaf, registers);
}

/* An access that would fault leaves a diagnostic in the model, to be looked at later. */
static uint64_t modelled_read_msr(void *model, uint32_t msr)
{
	uint64_t value;

	pmukit_model_read_msr(model, msr, &value);
	return value;
}

static void modelled_write_msr(void *model, uint32_t msr, uint64_t value)
{
	pmukit_model_write_msr(model, msr, value);
}

static void modelled_write_apic(void *model, uint32_t offset, uint32_t value)
{
	pmukit_model_write_apic(model, offset, value);
}

static uint64_t modelled_now_ns(void *model)
{
	return pmukit_model_time(model);
}

static inline struct pmukit_host modelled_host(void (*sample)(void *, const struct pmukit_sample *))
{
	return (struct pmukit_host){
		.size = sizeof(struct pmukit_host),
		.cpuid = modelled_cpuid,
		.read_msr = modelled_read_msr,
		.write_msr = modelled_write_msr,
		.write_apic = modelled_write_apic,
		.now_ns = modelled_now_ns,
		.sample = sample,
	};
}

#endif
