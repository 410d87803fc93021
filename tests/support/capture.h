/* SPDX-License-Identifier: MIT */
/* Catches what the code under test prints to a stream. */
#ifndef TESTS_SUPPORT_CAPTURE_H
#define TESTS_SUPPORT_CAPTURE_H

#include <stdio.h>

static char captured[16384];

/* After fclose(), `captured` holds all that was printed. */
static inline FILE *capture(void)
{
	captured[0] = '\0';
	return fmemopen(captured, sizeof(captured), "w");
}

#endif
