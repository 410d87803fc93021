/* SPDX-License-Identifier: MIT */
/* Where a counter's registers are: in a row for each kind, or from version 6 in its own block. */
#ifndef DRIVER_INTEL_ADDRESSES_H
#define DRIVER_INTEL_ADDRESSES_H

#include "intel.h"
#include "registers.h"

static inline bool has_blocks(const struct cpu *cpu)
{
	return const_intel(cpu)->version >= 6;
}

static inline uint32_t block_msr(uint64_t counter, enum block_register which)
{
	return (counter < FIRST_FIXED ? MSR_GENERAL_BLOCK : MSR_FIXED_BLOCK) +
	       (uint32_t)counter % FIRST_FIXED * BLOCK_REGISTERS + which;
}

static inline uint32_t select_msr(const struct cpu *cpu, uint64_t counter)
{
	return has_blocks(cpu) ? block_msr(counter, BLOCK_SELECT)
			       : MSR_EVENT_SELECT + (uint32_t)counter;
}

/* Without @wide, a write to a general counter takes 32 bits. A read always gives them all. */
static inline uint32_t count_msr(const struct cpu *cpu, uint64_t counter, bool wide)
{
	if (counter < FIRST_FIXED && !wide)
		return MSR_COUNTER + (uint32_t)counter;
	if (has_blocks(cpu))
		return block_msr(counter, BLOCK_COUNTER);
	return (uint32_t)counter +
	       (counter < FIRST_FIXED ? MSR_FULL_COUNTER : MSR_FIXED_COUNTER - FIRST_FIXED);
}

#endif
