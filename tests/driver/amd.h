/* SPDX-License-Identifier: MIT */
/* AMD's registers and events, as the tests name them. */
#ifndef TESTS_DRIVER_AMD_H
#define TESTS_DRIVER_AMD_H

#include "driver/rig.h"

#define MINUS(n)       (BIT(48) - (n))
#define MS	       UINT64_C(1000000)
#define KERNEL_ADDRESS 0xffffffff81000000

#define CTL(n)	     (0xc0010200 + 2 * (n))
#define CTR(n)	     (0xc0010201 + 2 * (n))
#define BRANCH_TO(n) (0xc0010301 + 2 * (n))
#define BRS_CONTROL  0xc000010f
#define FETCH_CTL    0xc0011030
#define OP_CTL	     0xc0011033

#define CYCLES	     0x76
#define INSTRUCTIONS 0xc0
#define BRANCHES     0xc2
#define TAKEN	     0xc4
#define FLOPS	     0x0f03

#define WIDEST_FMA PMUKIT_WORK_FP(PMUKIT_FP_FMA, PMUKIT_FP_512_SINGLE)

#endif
