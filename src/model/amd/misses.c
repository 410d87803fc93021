/* SPDX-License-Identifier: MIT */
/* AMD's events that the simulator feeds. */
#include "../misses.h"

#define ZEN AMD_SINCE(ZEN1)

#define DATA_STLB_HITS (STLB_HITS(LOAD) | STLB_HITS(STORE))
#define DATA_L2_HITS   (L2_HITS(LOAD) | L2_HITS(STORE))
#define DATA_LLC_HITS  HITS(DATA_MISSES(L2), DATA_MISSES(LLC))

/*
 * A row has one bit of the unit mask, or none if the event has no mask. Bits without a row select
 * what the simulator never does: prefetches, large pages, shared lines and other nodes.
 */
static const struct miss_row rows[] = {
	{ 0x00c3, AMD_CORES, BRANCH_MISSES },
	{ 0x00c5, AMD_CORES, TAKEN_MISSES },
	{ 0x00c9, AMD_CORES, SIM(RETURN_MISSES) },
	{ 0x00ca, AMD_CORES, INDIRECT_MISSES },

	/* The instruction cache: misses, fills from L2 and from beyond it, and its TLB */
	{ 0x0081, AMD_CORES, SIM(L1_FETCH_MISSES) },
	{ 0x0082, AMD_CORES, L2_HITS(FETCH) },
	{ 0x0083, AMD_CORES, SIM(L2_FETCH_MISSES) },
	{ 0x0084, AMD_CORES, STLB_HITS(FETCH) },
	{ 0x0085, ZEN1, SIM(FETCH_WALKS) },
	{ 0x0185, AMD_CORES, SIM(FETCH_WALKS) },

	/* The data TLB */
	{ 0x0145, AMD_CORES, DATA_STLB_HITS },
	{ 0x1045, ZEN, DATA_WALKS },
	{ 0x0146, BULLDOZER, DATA_WALKS },

	/* Data cache misses, and demand fills and all fills by their source */
	{ 0x0141, BULLDOZER, DATA_MISSES(L1) },
	{ 0x0143, AMD_SINCE(ZEN2), DATA_L2_HITS },
	{ 0x0243, AMD_SINCE(ZEN2), DATA_LLC_HITS },
	{ 0x0843, AMD_SINCE(ZEN2), DATA_MISSES(LLC) },
	{ 0x0144, AMD_SINCE(ZEN3), DATA_L2_HITS },
	{ 0x0244, AMD_SINCE(ZEN3), DATA_LLC_HITS },
	{ 0x0844, AMD_SINCE(ZEN3), DATA_MISSES(LLC) },

	/* Requests to L2, and what became of them */
	{ 0x017d, BULLDOZER, SIM(L1_FETCH_MISSES) },
	{ 0x027d, BULLDOZER, DATA_MISSES(L1) },
	{ 0x017e, BULLDOZER, SIM(L2_FETCH_MISSES) },
	{ 0x027e, BULLDOZER, DATA_MISSES(L2) },
	{ 0x1060, ZEN, SIM(L1_FETCH_MISSES) },
	{ 0x4060, ZEN, SIM(L1_STORE_MISSES) },
	{ 0x8060, ZEN, SIM(L1_LOAD_MISSES) },
	{ 0x0164, ZEN, SIM(L2_FETCH_MISSES) },
	{ 0x0264, ZEN, L2_HITS(FETCH) },
	{ 0x0864, ZEN, DATA_MISSES(L2) },
	{ 0x1064, ZEN, L2_HITS(STORE) },
	{ 0x4064, ZEN, L2_HITS(LOAD) },
};

struct meter pmodel_amd_misses(const struct part *part, unsigned int code, unsigned int umask)
{
	uint64_t kinds = 0;

	for (size_t i = 0; i < LENGTH(rows); i++)
		if (FIELD(rows[i].event, 7, 0) == code && rows[i].cores & part->core &&
		    !(FIELD(rows[i].event, 15, 8) & ~umask))
			kinds |= rows[i].kinds;
	return meter_of_misses(kinds);
}
