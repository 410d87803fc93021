/* SPDX-License-Identifier: MIT */
/* The fields of perf's perf_mem_data_src, in which samples say where their data came from. */
#ifndef DRIVER_CORE_DATA_SOURCE_H
#define DRIVER_CORE_DATA_SOURCE_H

#include "bits.h"

#define SOURCE_NO_OPERATION BIT(0)
#define SOURCE_LOAD	    BIT(1)
#define SOURCE_STORE	    BIT(2)
#define SOURCE_FETCH	    BIT(4)

/* A level is given twice: as a bit, for older readers, and as a number. */
#define LEVEL_NUMBER(n)	   ((uint64_t)(n) << 33)
#define LEVEL_UNKNOWN	   (BIT(5) | LEVEL_NUMBER(0xF))
#define LEVEL_HIT	   BIT(6)
#define LEVEL_MISS	   BIT(7)
#define LEVEL_L1	   (BIT(8) | LEVEL_NUMBER(1))
#define LEVEL_FILL_BUFFER  (BIT(9) | LEVEL_NUMBER(0xC))
#define LEVEL_L2	   (BIT(10) | LEVEL_NUMBER(2))
#define LEVEL_L3	   (BIT(11) | LEVEL_NUMBER(3))
#define LEVEL_L4	   LEVEL_NUMBER(4)
#define LEVEL_L2_BUFFER	   LEVEL_NUMBER(5) /* of its misses */
#define LEVEL_MEMORY_CACHE LEVEL_NUMBER(6)
#define LEVEL_RAM	   (BIT(12) | LEVEL_NUMBER(0xD))
#define LEVEL_REMOTE_RAM   (BIT(13) | LEVEL_NUMBER(0xD) | SOURCE_REMOTE)
#define LEVEL_NEAR_CACHE   (BIT(15) | LEVEL_NUMBER(0xB))
#define LEVEL_FAR_CACHE	   (BIT(16) | LEVEL_NUMBER(0xB))
#define LEVEL_IO	   (BIT(17) | LEVEL_NUMBER(0xA))
#define LEVEL_UNCACHED	   (BIT(18) | LEVEL_NUMBER(8))
#define LEVEL_EXTENSION	   LEVEL_NUMBER(9)
#define LEVEL_PERSISTENT   LEVEL_NUMBER(0xE)
#define SOURCE_REMOTE	   BIT(37)
#define SOURCE_HOPS(n)	   ((uint64_t)(n) << 43)

#define SNOOP_UNKNOWN	BIT(19)
#define SNOOP_NONE	BIT(20)
#define SNOOP_HIT	BIT(21)
#define SNOOP_MISS	BIT(22)
#define SNOOP_MODIFIED	BIT(23)
#define SNOOP_FORWARDED BIT(38)

#define LOCK_UNKNOWN BIT(24)
#define LOCK_LOCKED  BIT(25)

#define TLB_UNKNOWN BIT(26)
#define TLB_HIT	    BIT(27)
#define TLB_MISS    BIT(28)
#define TLB_L1	    BIT(29)
#define TLB_L2	    BIT(30)

#define BLOCKED_UNKNOWN	   BIT(40)
#define BLOCKED_ON_DATA	   BIT(41)
#define BLOCKED_ON_ADDRESS BIT(42)

#define SOURCE_UNKNOWN (LEVEL_UNKNOWN | SNOOP_UNKNOWN | LOCK_UNKNOWN | TLB_UNKNOWN)

#endif
