/* SPDX-License-Identifier: MIT */
/* A bit for each microarchitecture, by which the tables of names say who has an event. */
#ifndef EVENTS_CORES_H
#define EVENTS_CORES_H

/* Parts whose cores name their events alike may share a bit. */
enum {
	SNB = 1 << 0,
	JKT = 1 << 1,
	IVB = 1 << 2,
	HSW = 1 << 3,
	BDW = 1 << 4,
	SKL = 1 << 5,
	SKX = 1 << 6,
	ICL = 1 << 7,
	ICX = 1 << 8,
	GLC = 1 << 9,
	SPR = 1 << 10,
	GNR = 1 << 11,
	MTL = 1 << 12,
	LNL = 1 << 13,
	ARL = 1 << 14,
	PTL = 1 << 15,
	GRT = 1 << 16,
	MTE = 1 << 17,
	SRF = 1 << 18,
	LNE = 1 << 19,
	ARE = 1 << 20,
	PTE = 1 << 21,
	F15H = 1 << 22,
	ZEN1 = 1 << 23,
	ZEN2 = 1 << 24,
	ZEN3 = 1 << 25,
	ZEN4 = 1 << 26,
	ZEN5 = 1 << 27,
	ZEN6 = 1 << 28,

	BRIDGES = SNB | JKT | IVB,
	WELLS = HSW | BDW,
	SKYLAKES = SKL | SKX,
	ICE_LAKES = ICL | ICX,
	LAKES = SKYLAKES | ICE_LAKES,
	RAPIDS = SPR | GNR,
	LION_COVE = LNL | ARL,
	UP_TO_BDW = BRIDGES | WELLS,
	UP_TO_SKL = UP_TO_BDW | SKYLAKES,
	GLC_TO_MTL = GLC | RAPIDS | MTL,
	ICL_TO_MTL = ICE_LAKES | GLC_TO_MTL,
	SKL_TO_MTL = SKYLAKES | ICL_TO_MTL,
	UP_TO_MTL = UP_TO_SKL | ICL_TO_MTL,
	FROM_LNL = LION_COVE | PTL,
	FROM_GLC = GLC_TO_MTL | FROM_LNL,
	FROM_ICL = ICE_LAKES | FROM_GLC,
	FROM_SKL = SKYLAKES | FROM_ICL,
	FROM_BDW = BDW | FROM_SKL,
	FROM_HSW = HSW | FROM_BDW,
	AVX512 = SKX | ICE_LAKES | RAPIDS,
	BIG_CORE = BRIDGES | FROM_HSW,
	CRESTMONT = MTE | SRF,
	SKYMONT = LNE | ARE,
	GRT_TO_SKYMONT = GRT | CRESTMONT | SKYMONT,
	FROM_CRESTMONT = CRESTMONT | SKYMONT | PTE,
	SMALL_CORE = GRT | FROM_CRESTMONT,
	INTEL = BIG_CORE | SMALL_CORE,
	FROM_ZEN4 = ZEN4 | ZEN5 | ZEN6,
	FROM_ZEN2 = ZEN2 | ZEN3 | FROM_ZEN4,
	ZEN = ZEN1 | FROM_ZEN2,
	AMD = F15H | ZEN,
};

/* Return: the bit of @part, or 0. */
unsigned int core_of(const char *part);

#endif
