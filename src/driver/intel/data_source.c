/* SPDX-License-Identifier: MIT */
/* Where a PEBS record's load or store found its data. */
#include "../core/data_source.h"
#include "intel.h"
#include "registers.h"

#define NR_CODES		 16
#define SMALL_CORE_STORE_LATENCY 0x06D0

#define HIT(level, snoop) (LEVEL_HIT | (level) | (snoop))

#define NEAR_LEVELS                                                            \
	LEVEL_MISS | LEVEL_L3 | SNOOP_UNKNOWN, HIT(LEVEL_L1, SNOOP_NONE),      \
		HIT(LEVEL_FILL_BUFFER, SNOOP_NONE), HIT(LEVEL_L2, SNOOP_NONE), \
		HIT(LEVEL_L3, SNOOP_NONE)
#define DEVICES	     [0xE] = HIT(LEVEL_IO, SNOOP_NONE), [0xF] = HIT(LEVEL_UNCACHED, SNOOP_NONE)
#define REMOTE_CACHE (LEVEL_NEAR_CACHE | SOURCE_REMOTE)

static const uint64_t levels[][NR_CODES] = {
	[SOURCES_SANDY_BRIDGE] = {
		NEAR_LEVELS,
		[0x5] = HIT(LEVEL_L3, SNOOP_MISS),
		[0x6] = HIT(LEVEL_L3, SNOOP_HIT),
		[0x7] = HIT(LEVEL_L3, SNOOP_MODIFIED),
		[0x8] = HIT(REMOTE_CACHE, SNOOP_HIT),
		[0x9] = HIT(REMOTE_CACHE, SNOOP_MODIFIED),
		[0xA] = HIT(LEVEL_RAM, SNOOP_HIT),
		[0xB] = HIT(LEVEL_REMOTE_RAM, SNOOP_HIT),
		[0xC] = HIT(LEVEL_RAM, SNOOP_NONE | SNOOP_MISS),
		[0xD] = HIT(LEVEL_REMOTE_RAM, SNOOP_NONE | SNOOP_MISS),
		DEVICES,
	},
	[SOURCES_SKYLAKE] = {
		NEAR_LEVELS,
		[0x5] = HIT(LEVEL_L3, SNOOP_MISS),
		[0x6] = HIT(LEVEL_L3, SNOOP_HIT),
		[0x7] = HIT(LEVEL_L3, SNOOP_MODIFIED),
		[0x8] = HIT(LEVEL_L4, SNOOP_HIT),
		[0x9] = HIT(LEVEL_L4 | SOURCE_REMOTE, SNOOP_HIT),
		[0xA] = HIT(LEVEL_RAM, SNOOP_HIT),
		[0xB] = HIT(LEVEL_REMOTE_RAM, SNOOP_NONE),
		[0xC] = HIT(REMOTE_CACHE, SNOOP_FORWARDED),
		[0xD] = HIT(REMOTE_CACHE, SNOOP_MODIFIED),
		DEVICES,
	},
	[SOURCES_GRACEMONT] = {
		NEAR_LEVELS,
		[0x5] = HIT(LEVEL_L3, SNOOP_HIT),
		[0x6] = HIT(LEVEL_L3, SNOOP_MODIFIED),
		[0x7] = HIT(LEVEL_L3, SNOOP_MODIFIED),
		[0x8] = HIT(LEVEL_L3, SNOOP_FORWARDED),
		[0x9] = HIT(REMOTE_CACHE, SNOOP_MODIFIED),
		[0xA] = HIT(LEVEL_RAM, SNOOP_HIT),
		[0xB] = HIT(LEVEL_REMOTE_RAM, SNOOP_HIT),
		[0xC] = HIT(LEVEL_RAM, SNOOP_NONE | SNOOP_MISS),
		[0xD] = HIT(LEVEL_REMOTE_RAM, SNOOP_NONE | SNOOP_MISS),
		DEVICES,
	},
};

static bool is_store_latency(const struct cpu *cpu, const struct event *event)
{
	uint64_t encoding = event->config & SELECT_EVENT;

	if (has_quirk(cpu, QUIRK_SMALL_CORE))
		return encoding == SMALL_CORE_STORE_LATENCY;
	return encoding == EVENT_PRECISE_STORE && has_quirk(cpu, QUIRK_SPLIT_LATENCY);
}

bool pk_intel_measures_latency(const struct cpu *cpu, const struct event *event)
{
	return event->claims[CLAIM_EXTRA].kind == SHARED_LOAD_LATENCY ||
	       is_store_latency(cpu, event);
}

static uint64_t tlb_and_lock(bool tlb_miss, bool locked)
{
	return (tlb_miss ? TLB_MISS | TLB_L2 : TLB_HIT | TLB_L1 | TLB_L2) |
	       (locked ? LOCK_LOCKED : 0);
}

static uint64_t decode_code(const struct cpu *cpu, uint64_t word)
{
	uint64_t source = levels[const_intel(cpu)->part->sources][word % NR_CODES];
	uint64_t blocked =
		(word & BIT(6) ? BLOCKED_ON_DATA : 0) | (word & BIT(7) ? BLOCKED_ON_ADDRESS : 0);

	if ((source & LEVEL_NUMBER(0xF)) == LEVEL_L4 && has_quirk(cpu, QUIRK_PERSISTENT_MEMORY))
		source ^= LEVEL_L4 ^ LEVEL_PERSISTENT;
	if (has_quirk(cpu, QUIRK_SMALL_CORE))
		source |= tlb_and_lock(word & BIT(5), word & BIT(4));
	else
		source |= tlb_and_lock(word & BIT(4), word & BIT(5));
	return source |
	       (blocked && has_quirk(cpu, QUIRK_SPLIT_LATENCY) ? blocked : BLOCKED_UNKNOWN);
}

static uint64_t store_status(uint64_t word)
{
	return SOURCE_STORE | LEVEL_L1 | (word & BIT(0) ? LEVEL_HIT : LEVEL_MISS) | SNOOP_UNKNOWN;
}

uint64_t pk_intel_data_source(const struct cpu *cpu, const struct event *event, uint64_t word)
{
	uint32_t code = field(event->config, 7, 0);

	if (pk_intel_measures_latency(cpu, event))
		return (is_store_latency(cpu, event) ? SOURCE_STORE : SOURCE_LOAD) |
		       decode_code(cpu, word);
	if (has_quirk(cpu, QUIRK_PRECISE_STORE)) {
		if ((event->config & SELECT_EVENT) != EVENT_PRECISE_STORE)
			return 0;
		return store_status(word) | tlb_and_lock(word & BIT(4), word & BIT(5));
	}
	if (const_intel(cpu)->part->sources == SOURCES_UNKNOWN || code < 0xD0 || code > 0xD3)
		return 0;
	/* Code 0xD0's unit mask has bit 0 for loads and bit 1 for stores. */
	if (code == 0xD0 && field(event->config, 9, 8) == 2)
		return store_status(word) | LOCK_UNKNOWN | TLB_UNKNOWN;
	if (code == 0xD0 && field(event->config, 9, 8) != 1)
		return 0;
	return SOURCE_LOAD | SOURCE_UNKNOWN;
}
