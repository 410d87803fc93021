/* SPDX-License-Identifier: MIT */
/*
 * The calls of translated code for a failed check where one record stands for the whole request.
 * R11 has the address, and R8 a *plain request*: the request, above the top 16 bits of the record.
 * The numbers here are the simulator's for plain_miss.S; plain_miss_calls.c checks them.
 */
#ifndef ENGINE_INSTRUMENT_PLAIN_MISS_H
#define ENGINE_INSTRUMENT_PLAIN_MISS_H

#include "engine/instrument/simulation_abi.h"

/* Offsets in the simulator, or in the area below it. */
#define AT_ROOM		  (-1536)
#define AT_MISS_COUNTS	  (-1528)
#define AT_KEPT_CAUSES	  20
#define AT_DATA_LINES	  0x40
#define AT_CODE_LINES	  0x10040
#define AT_PLACES_BY_HINT (0x20040 - AT_DATA_LINES / 4) /* plus twice a hint */
#define AT_DATA_PAGES	  0x28040
#define AT_CODE_PAGES	  0x48040
#define AT_DATA_HINTS	  0x58080
#define AT_CODE_HINTS	  0x158080
#define AT_DTLB		  0x1d8090
#define AT_ITLB		  0x1d8098
#define AT_ITLB_START	  0x1d8104
#define AT_L2		  0x1d80a0
#define AT_TLBS		  0x1d8720
#define AT_L2_HANDS	  0x209000
#define AT_DATA_SETS	  (-1520)
#define AT_CODE_SETS	  (-1516)

#define AT_ONLY_TIMES (-1512)

/* In the timing model, which lies further below. */
#define AT_TIMING	   (-0x24000 + 0x140)
#define AT_DISPATCHED	   (AT_TIMING + 0x28)
#define AT_BUS_OWED	   (AT_TIMING + 0x60)
#define AT_LAST_FETCHED	   (AT_TIMING + 0x68)
#define AT_LOST_TO_FETCHES (AT_TIMING + 0x88)
#define AT_FETCH_STALLS	   (AT_TIMING + 0xa8)
#define AT_LINE_TICKS	   (AT_TIMING + 0xdc)
#define AT_LAST_IN_PAGE	   (AT_TIMING + 0x168)

#define PAGE_HASH_FACTOR 0x61c88647
#define PAGE_HASH_BITS	 6
#define STREAM_STEP	 2

/* In a struct page_hint, and in a struct outer_level. */
#define PAGE_STATES	8
#define PAGE_SHARED	12
#define LEVEL_SET_MASK	0
#define LEVEL_END	12
#define LEVEL_WAY_BYTES 16
#define LEVEL_BYTES	20

#define DATA_HINT_BITS 19
#define CODE_HINT_BITS 18

#define PLAIN_TAG_BITS 16
#define MISSED_TLB_BIT 63 /* machine code adds it to a plain request, for timing */
#define TAG_FIRST_LOAD 0x200

#define STATE_LLC_DIRTY 0x01
#define STATE_LLC_USED	0x02
#define STATE_IN_LLC	0x04
#define STATE_IN_L1I	0x08
#define STATE_L2_DIRTY	0x10
#define STATE_L2_USED	0x20
#define STATE_IN_L2	0x40
#define STATE_IN_L1D	0x80
#define STATE_IN_STLB	0x40
#define STATE_STLB_USED 0x20
#define FOUR_DISABLED	0x0001000100010001

/* Kinds of work, from the first that is simulated. A miss in the L2 follows that in the L1. */
#define FIRST_MISS_KIND	  52
#define KIND_FETCH_MISSES 0
#define KIND_LOAD_MISSES  3
#define KIND_STORE_MISSES 6
#define KIND_WRITEBACKS	  9
#define KIND_LOADS_FROM	  12
#define KIND_TLB_MISSES	  16

/* There is machine code for caches whose ways are a multiple of 4, up to this. */
#define MAX_PLAIN_WAYS 16

/* An entry that takes room begins this many bytes before the one that does not. */
#define TAKING_ROOM_BYTES 16

#ifndef __ASSEMBLER__

static inline uint64_t plain_request(uint32_t request, uint64_t tag)
{
	return (uint64_t)request << PLAIN_TAG_BITS | tag >> PMUKIT_TOUCH_ADDRESS_BITS;
}

static inline uint32_t request_in(uint64_t plain_request)
{
	return (uint32_t)(plain_request >> PLAIN_TAG_BITS);
}

static inline uint64_t record_in(uint64_t plain_request, uint64_t address)
{
	return plain_request << PMUKIT_TOUCH_ADDRESS_BITS | (address & RECORD_MASK);
}

enum simulation_call plain_miss_call(uint64_t tag);

/* Return: the bits of the causes that machine code counts for @call, but for write-backs. */
uint32_t plain_miss_causes(enum simulation_call call);

/* Fills in the area's calls for those, for a thread whose client must hear of each of @causes. */
void plain_miss_choose_calls(struct thread *thread, uint32_t causes);

/* A signal may step through this code. */
extern const char plain_miss_start[], plain_miss_end[];

/*
 * Where it goes on if the miss is not so plain: from the start, or at pmodel_write_back(). Above
 * the place, @leaving has how many levels have missed. If that is 0 the miss is not noted, and
 * there is no request.
 */
void simulation_touch(struct pmukit_simulator *simulator, uint64_t plain_request, uint64_t address);
void simulation_write_back(struct pmukit_simulator *simulator, uint64_t plain_request,
			   uint64_t address, uint64_t leaving);

/* Where it ends if a miss is noted. */
void simulation_note_plain(struct pmukit_simulator *simulator, uint64_t plain_request,
			   uint64_t address, unsigned int levels);

/* Or there, if only timing must hear, and it is no stream's. It may have missed no level. */
void timing_miss_line(struct pmukit_simulator *simulator, uint64_t plain_request, uint64_t address,
		      unsigned int levels);
#endif

#endif
