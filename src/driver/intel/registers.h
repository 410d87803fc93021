/* SPDX-License-Identifier: MIT */
/* The registers of Intel's core PMU. */
#ifndef DRIVER_INTEL_REGISTERS_H
#define DRIVER_INTEL_REGISTERS_H

#include "../core/bits.h"

#define MSR_MICROCODE	     0x8B
#define MSR_COUNTER	     0xC1 /* a write takes 32 bits and sign-extends them */
#define MSR_TSX_FORCE_ABORT  0x10F
#define MSR_EVENT_SELECT     0x186
#define MSR_MISC_ENABLE	     0x1A0
#define MSR_OFFCORE_RESPONSE 0x1A6
#define MSR_LBR_SELECT	     0x1C8
#define MSR_LBR_TOP	     0x1C9
#define MSR_DEBUG_CONTROL    0x1D9
#define MSR_FIXED_COUNTER    0x309
#define MSR_METRICS	     0x329
#define MSR_CAPABILITIES     0x345
#define MSR_FIXED_CONTROL    0x38D
#define MSR_GLOBAL_STATUS    0x38E
#define MSR_GLOBAL_CONTROL   0x38F
#define MSR_STATUS_RESET     0x390
#define MSR_STATUS_SET	     0x391
#define MSR_PEBS_ENABLE	     0x3F1
#define MSR_PEBS_GROUPS	     0x3F2
#define MSR_PEBS_BASE	     0x3F4
#define MSR_PEBS_INDEX	     0x3F5
#define MSR_LOAD_LATENCY     0x3F6
#define MSR_FRONT_END	     0x3F7
#define MSR_FULL_COUNTER     0x4C1
#define MSR_DS_AREA	     0x600
#define MSR_LBR_FROM	     0x680
#define MSR_LBR_TO	     0x6C0
#define MSR_LBR_INFO	     0xDC0
#define MSR_ARCH_LBR_INFO    0x1200
#define MSR_SNOOP_RESPONSE   0x1328
#define MSR_ARCH_LBR_CONTROL 0x14CE
#define MSR_ARCH_LBR_DEPTH   0x14CF
#define MSR_ARCH_LBR_FROM    0x1500
#define MSR_ARCH_LBR_TO	     0x1600

/* From version 6, each counter has a block of these registers. A fixed one lacks the select. */
#define MSR_GENERAL_BLOCK 0x1900
#define MSR_FIXED_BLOCK	  0x1980

enum block_register {
	BLOCK_COUNTER,
	BLOCK_SELECT,
	BLOCK_RELOAD_CAUSES, /* the counters whose overflow reloads this one */
	BLOCK_PEBS,	     /* and the reload value */
	BLOCK_REGISTERS
};

#define SELECT_EVENT	    0xFFFF /* unit mask and code */
#define SELECT_USER	    BIT(16)
#define SELECT_KERNEL	    BIT(17)
#define SELECT_EDGE	    BIT(18)
#define SELECT_PIN	    BIT(19)
#define SELECT_INTERRUPT    BIT(20)
#define SELECT_ANY_THREAD   BIT(21)
#define SELECT_ENABLE	    BIT(22)
#define SELECT_INVERT	    BIT(23)
#define SELECT_THRESHOLD    (UINT64_C(0xFF) << 24)
#define SELECT_IN_TX	    BIT(32)
#define SELECT_CHECKPOINTED BIT(33)
#define SELECT_ADAPTIVE	    BIT(34)
#define SELECT_EQUAL	    BIT(36)
#define SELECT_UNIT_MASK_2  (UINT64_C(0xFF) << 40)

/* Fixed counter i has these bits shifted left by 4i. */
#define FIXED_KERNEL	 BIT(0)
#define FIXED_USER	 BIT(1)
#define FIXED_ANY_THREAD BIT(2)
#define FIXED_INTERRUPT	 BIT(3)
#define FIXED_ADAPTIVE	 BIT(32)
#define FIXED_FIELDS	 (LOW_BITS(4) | FIXED_ADAPTIVE)

#define GLOBAL_METRICS		   BIT(48)
#define STATUS_ARCH_PEBS_THRESHOLD BIT(54)
#define STATUS_TRACE_BUFFER	   BIT(55)
#define STATUS_LBR_FROZEN	   BIT(58)
#define STATUS_PEBS_THRESHOLD	   BIT(62)

#define CAPABILITY_FULL_WIDTH	 BIT(13)
#define CAPABILITY_ADAPTIVE_PEBS BIT(14)
#define CAPABILITY_METRICS	 BIT(15)

#define MISC_NO_PEBS BIT(12)

#define DEBUG_LBR	 BIT(0)
#define DEBUG_FREEZE_LBR BIT(11)

#define PEBS_PRECISE_STORE BIT(63)

#define PEBS_GROUP_MEMORY    BIT(0)
#define PEBS_GROUP_REGISTERS BIT(1)
#define PEBS_GROUP_XMM	     BIT(2)
#define PEBS_GROUP_BRANCHES  BIT(3)
#define PEBS_BRANCHES_SHIFT  24

/* Architectural PEBS has the same bits in a counter's control and in a record's header. */
#define PEBS_FORMAT_ARCH    15
#define ARCH_PEBS_BRANCHES  (UINT64_C(3) << 40)
#define ARCH_PEBS_XMM	    BIT(49)
#define ARCH_PEBS_REGISTERS BIT(61)
#define ARCH_PEBS_MEMORY    BIT(62)
#define ARCH_PEBS_BASIC	    BIT(63) /* in the control, it enables PEBS */

#define FIRST_FIXED    32
#define FIXED(i)       BIT(FIRST_FIXED + (i))
#define FIXED_COUNTERS (UINT64_C(0xFF) << FIRST_FIXED)
#define SLOTS_COUNTER  (FIRST_FIXED + 3)
#define FIRST_METRIC   48
#define METRICS	       (UINT64_C(0xFF) << FIRST_METRIC)

#define EVENT_CYCLES		   0x003C
#define EVENT_INSTRUCTIONS	   0x00C0
#define EVENT_PRECISE_INSTRUCTIONS 0x01C0
#define EVENT_BUS_CYCLES	   0x013C
#define EVENT_LOAD_LATENCY	   0x01CD
#define EVENT_PRECISE_STORE	   0x02CD
#define EVENT_LOAD_AUXILIARY	   0x8203
#define EVENT_FIXED(i)		   (((i) + 1) << 8)
#define EVENT_METRIC(i)		   (0x8000 + ((i) << 8))

#endif
