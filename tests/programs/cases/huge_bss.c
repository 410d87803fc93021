// SPDX-License-Identifier: MIT
/* A bss that fills nearly all that the program's code can reach. */
#include "case.h"

static volatile char huge[1900 * MB];

CASE(huge_bss_is_zero_and_not_committed)
{
	for (int i = 0; i < HOT; i++) {
		huge[0]++;
		huge[sizeof(huge) - 1]++;
	}
	CHECK(huge[0] == (char)HOT && huge[sizeof(huge) - 1] == (char)HOT);
	CHECK(!huge[sizeof(huge) / 2] && (char *)sbrk(0) >= huge + sizeof(huge));
	CHECK(status_field(getpid(), "VmRSS:") < 200 * 1024);
}
