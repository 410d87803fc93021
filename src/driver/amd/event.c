/* SPDX-License-Identifier: MIT */
/* Checks an AMD event, and works out its counters. */
#include "amd.h"
#include "registers.h"

/* Tools pass whole register values, in which these bits are the driver's to set. */
#define DRIVER_BITS (CONTROL_USER | CONTROL_KERNEL | CONTROL_INTERRUPT | CONTROL_ENABLE)

/* On family 15h, each part of the core is wired to only some of the counters. */
static uint64_t bulldozer_counters(uint32_t code, uint32_t unit_mask)
{
	static const struct {
		uint16_t first;
		uint16_t last;
		uint8_t counters;
	} exceptions[] = {
		{ 0x08F, 0x08F, 0x01 }, { 0x187, 0x188, 0x01 }, { 0x003, 0x003, 0x08 },
		{ 0x00B, 0x00B, 0x08 }, { 0x00D, 0x00D, 0x08 }, { 0x02D, 0x02D, 0x08 },
		{ 0x02E, 0x02E, 0x09 }, { 0x023, 0x023, 0x07 }, { 0x043, 0x043, 0x07 },
		{ 0x045, 0x046, 0x07 }, { 0x054, 0x055, 0x07 }, { 0x1C0, 0x1C0, 0x38 },
		{ 0x0DB, 0x0DF, 0x3F }, { 0x1D6, 0x1D6, 0x3F }, { 0x1D8, 0x1D8, 0x3F },
	};
	/* By bits 7:4 of the code. The last two are the northbridge's. */
	static const uint8_t by_block[16] = { 0x38, 0x38, 0x3F, 0x3F, 0x3F, 0x3F, 0x07, 0x07,
					      0x07, 0x07, 0,	0,    0x3F, 0x07, 0,	0 };

	/* Several of these at once can add more in a cycle than most counters take. */
	if ((code == 0x000 && (unit_mask & 0x0F) && (unit_mask & 0xF0)) ||
	    (code == 0x004 && count_bits(unit_mask) > 1))
		return 0x08;
	if (code == 0x031)
		return count_bits(unit_mask) > 1 ? 0 : 0x07;
	for (size_t i = 0; i < ARRAY_SIZE(exceptions); i++)
		if (code >= exceptions[i].first && code <= exceptions[i].last)
			return exceptions[i].counters;
	return by_block[field(code, 7, 4)];
}

int pk_amd_prepare(const struct cpu *cpu, struct event *event, const struct pmukit_event_attr *attr)
{
	uint32_t code = field(attr->config, 7, 0) | field(attr->config, 35, 32) << 8;

	/* As on Intel, an event that takes no samples has none to make precise. */
	if (attr->unit != PMUKIT_UNIT_CORE || (attr->precise && event->period))
		return pk_amd_ibs_prepare(cpu, event, attr);
	event->config = attr->config & ~DRIVER_BITS;
	if (event->config & ~CONTROL_EVENT_BITS)
		return -PMUKIT_ECONFIG;

	event->counters = cpu->info.counters & GENERAL_COUNTERS;
	if (const_amd(cpu)->has_event_constraints)
		event->counters &= bulldozer_counters(code, field(event->config, 15, 8));
	if (code == EVENT_VECTOR_OPERATIONS && fixes(cpu, PMUKIT_FIX_MERGE)) {
		event->traits |= TRAIT_PAIR;
		event->counters &= EVEN_COUNTERS & event->counters >> 1;
	}
	if (!event->counters || code == EVENT_MERGE)
		return -PMUKIT_ENOEVENT;

	if (!event->branches)
		return 0;
	if (has(cpu, PMUKIT_HAS_LBR_V2))
		return pk_amd_lbr_prepare(event);
	return has(cpu, PMUKIT_HAS_BRS) ? pk_amd_brs_prepare(event) : -PMUKIT_ENOBRANCHES;
}
