/* SPDX-License-Identifier: MIT */
/* The local APIC's entries for the PMU, and the interrupts that wait behind them. */
#include "intel/intel.h"

#define PERFORMANCE_OFFSET 0x340
#define EXTENDED_OFFSET	   0x500
#define ENTRY_STRIDE	   0x10
#define ENTRY_BITS	   (APIC_MASKED | BITS(10, 0))
#define DELIVER_FIXED	   0
#define DELIVER_NMI	   4
#define FIRST_LEGAL_VECTOR 16

static uint32_t offset_of(unsigned int entry)
{
	if (entry == APIC_PERFORMANCE_ENTRY)
		return PERFORMANCE_OFFSET;
	return EXTENDED_OFFSET + ENTRY_STRIDE * (entry - APIC_FIRST_EXTENDED_ENTRY);
}

bool pmodel_apic_access(struct pmukit_model *model, struct access *access)
{
	unsigned int entries = part_is_intel(model->part) ? 1 : APIC_ENTRIES;

	for (unsigned int entry = 0; entry < entries; entry++) {
		uint64_t *content = &model->state.apic[entry];
		uint64_t before = *content;

		if (access->address != offset_of(entry))
			continue;
		pmodel_access_plain(access, content, ENTRY_BITS);
		if (before & ~*content & APIC_MASKED &&
		    has_erratum(model, PMUKIT_MODEL_ERRATUM_EARLY_UNMASK) &&
		    pmodel_intel_wants_service(model))
			pmodel_interrupt(model, entry);
		return true;
	}
	return false;
}

void pmodel_interrupt(struct pmukit_model *model, unsigned int entry)
{
	uint64_t content = model->state.apic[entry];
	uint64_t delivery = FIELD(content, 10, 8);
	uint64_t vector = FIELD(content, 7, 0);

	if (content & APIC_MASKED)
		return;
	if (delivery == DELIVER_NMI) {
		vector = PMUKIT_MODEL_NMI;
	} else if (delivery != DELIVER_FIXED || vector < FIRST_LEGAL_VECTOR) {
		diagnose(model, PMUKIT_MODEL_MISUSE, offset_of(entry), content,
			 "the APIC entry is neither an NMI nor a legal vector");
		return;
	}
	model->state.pending[entry] = vector;
	model->interrupted = true;
}

unsigned int pmukit_model_pending_interrupt(const struct pmukit_model *model)
{
	unsigned int highest = 0;

	for (unsigned int entry = 0; entry < APIC_ENTRIES; entry++) {
		unsigned int vector = (uint8_t)model->state.pending[entry];

		if (vector == PMUKIT_MODEL_NMI)
			return vector;
		if (vector > highest)
			highest = vector;
	}
	return highest;
}

unsigned int pmukit_model_take_interrupt(struct pmukit_model *model)
{
	unsigned int vector = pmukit_model_pending_interrupt(model);

	if (!vector)
		return 0;
	for (unsigned int entry = 0; entry < APIC_ENTRIES; entry++)
		if ((uint8_t)model->state.pending[entry] == vector)
			model->state.pending[entry] = 0;
	if (part_is_intel(model->part))
		model->state.apic[APIC_PERFORMANCE_ENTRY] |= APIC_MASKED;
	pmukit_model_abort_transaction(model);
	model->interrupts++;
	return vector;
}
