/* SPDX-License-Identifier: MIT */
/* Where a PEBS record's load or store found its data. */
#include "../core/data_source.h"
#include "intel.h"
#include "registers.h"

#define NR_CODES		 18
#define SMALL_CORE_STORE_LATENCY 0x06D0

#define HIT(level, snoop) (LEVEL_HIT | (level) | (snoop))

#define NEAR_LEVELS                                                            \
	LEVEL_MISS | LEVEL_L3 | SNOOP_UNKNOWN, HIT(LEVEL_L1, SNOOP_NONE),      \
		HIT(LEVEL_FILL_BUFFER, SNOOP_NONE), HIT(LEVEL_L2, SNOOP_NONE), \
		HIT(LEVEL_L3, SNOOP_NONE)
#define DEVICES	     [0xE] = HIT(LEVEL_IO, SNOOP_NONE), [0xF] = HIT(LEVEL_UNCACHED, SNOOP_NONE)
#define REMOTE_CACHE (LEVEL_NEAR_CACHE | SOURCE_REMOTE)

/* Each is a level and a snoop result by the source's code, and 0 for a code that is reserved. */
static const uint64_t sandy_bridge[NR_CODES] = {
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
};

static const uint64_t skylake[NR_CODES] = {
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
};

/* Its two nearest caches both count as L1. */
static const uint64_t lion_cove[NR_CODES] = {
	[0x0] = LEVEL_MISS | LEVEL_L3 | SNOOP_UNKNOWN,
	[0x1] = HIT(LEVEL_L1, SNOOP_NONE),
	[0x2] = HIT(LEVEL_L1, SNOOP_NONE),
	[0x3] = HIT(LEVEL_FILL_BUFFER, SNOOP_NONE),
	[0x5] = HIT(LEVEL_L2, SNOOP_NONE),
	[0x6] = HIT(LEVEL_L2_BUFFER, SNOOP_NONE),
	[0x8] = HIT(LEVEL_L3, SNOOP_NONE),
	[0xC] = HIT(LEVEL_L3, SNOOP_FORWARDED),
	[0xD] = HIT(LEVEL_L3, SNOOP_MODIFIED),
	[0xF] = LEVEL_MISS | LEVEL_L3 | SNOOP_MODIFIED,
	[0x10] = HIT(LEVEL_MEMORY_CACHE, SNOOP_NONE),
	[0x11] = HIT(LEVEL_RAM, SNOOP_NONE),
};

static const uint64_t gracemont[NR_CODES] = {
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
};

static const uint64_t crestmont[NR_CODES] = {
	NEAR_LEVELS,
	[0x5] = HIT(LEVEL_L3, SNOOP_MISS),
	[0x6] = HIT(LEVEL_L3, SNOOP_HIT),
	[0x7] = HIT(LEVEL_L3, SNOOP_FORWARDED),
	[0x8] = HIT(LEVEL_L3, SNOOP_MODIFIED),
	[0x9] = HIT(REMOTE_CACHE, SNOOP_MODIFIED),
	[0xA] = HIT(LEVEL_RAM, SNOOP_NONE),
	[0xB] = HIT(LEVEL_REMOTE_RAM, SNOOP_NONE),
	[0xC] = HIT(LEVEL_REMOTE_RAM, SNOOP_FORWARDED),
	[0xD] = HIT(LEVEL_REMOTE_RAM, SNOOP_MODIFIED),
	DEVICES,
};

/* The fields of a record's source word, as masks. */
static const struct source_layout {
	const uint64_t *levels;
	uint16_t code;
	uint16_t tlb_miss;
	uint16_t locked;
	uint16_t blocked_on_data;
	uint16_t blocked_on_address;
} layouts[] = {
	[SOURCES_SANDY_BRIDGE] = { sandy_bridge, 0xF, BIT(4), BIT(5), 0, 0 },
	[SOURCES_SKYLAKE] = { skylake, 0xF, BIT(4), BIT(5), 0, 0 },
	[SOURCES_GOLDEN_COVE] = { skylake, 0xF, BIT(4), BIT(5), BIT(6), BIT(7) },
	[SOURCES_LION_COVE] = { lion_cove, 0xFF, BIT(10), BIT(11), BIT(12), BIT(13) },
	[SOURCES_GRACEMONT] = { gracemont, 0xF, BIT(5), BIT(4), BIT(6), BIT(7) },
	[SOURCES_CRESTMONT] = { crestmont, 0x1F, BIT(6), BIT(5), BIT(7), 0 },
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
	const struct source_layout *layout = &layouts[const_intel(cpu)->part->sources];
	uint64_t code = word & layout->code, source = code < NR_CODES ? layout->levels[code] : 0;
	uint64_t blocked = (word & layout->blocked_on_data ? BLOCKED_ON_DATA : 0) |
			   (word & layout->blocked_on_address ? BLOCKED_ON_ADDRESS : 0);

	if (!source)
		source = LEVEL_UNKNOWN | SNOOP_UNKNOWN;
	if ((source & LEVEL_NUMBER(0xF)) == LEVEL_L4 && has_quirk(cpu, QUIRK_PERSISTENT_MEMORY))
		source ^= LEVEL_L4 ^ LEVEL_PERSISTENT;
	return source | tlb_and_lock(word & layout->tlb_miss, word & layout->locked) |
	       (blocked ? blocked : BLOCKED_UNKNOWN);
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
