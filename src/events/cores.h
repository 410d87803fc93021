/* SPDX-License-Identifier: MIT */
/* A bit for each microarchitecture, by which the tables of names say who has an event. */
#ifndef EVENTS_CORES_H
#define EVENTS_CORES_H

/* Parts whose cores name these events alike share a bit. */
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
	GRT = 1 << 11,
	F15H = 1 << 12,
	ZEN1 = 1 << 13,
	ZEN2 = 1 << 14,
	ZEN3 = 1 << 15,
	ZEN4 = 1 << 16,
	ZEN5 = 1 << 17,

	BRIDGES = SNB | JKT | IVB,
	WELLS = HSW | BDW,
	LAKES = SKL | SKX | ICL | ICX,
	UP_TO_BDW = BRIDGES | WELLS,
	UP_TO_SKL = UP_TO_BDW | SKL | SKX,
	FROM_ICL = ICL | ICX | GLC | SPR,
	FROM_SKL = SKL | SKX | FROM_ICL,
	FROM_BDW = BDW | FROM_SKL,
	FROM_HSW = HSW | FROM_BDW,
	AVX512 = SKX | ICL | ICX | SPR,
	BIG_CORE = UP_TO_SKL | FROM_ICL,
	INTEL = BIG_CORE | GRT,
	FROM_ZEN2 = ZEN2 | ZEN3 | ZEN4 | ZEN5,
	ZEN = ZEN1 | FROM_ZEN2,
	AMD = F15H | ZEN,
};

/* Return: the bit of @part, or 0. */
unsigned int core_of(const char *part);

#endif
