/* SPDX-License-Identifier: MIT */
/* Names generated code from the /tmp/perf-PID.map that its runtime writes. */
#ifndef SYMBOLS_PERF_MAP_H
#define SYMBOLS_PERF_MAP_H

#include "util/names.h"

#include <stdbool.h>
#include <time.h>

struct generated_code {
	uint64_t address;
	uint32_t function;
	size_t row; /* for the caller to find its counts by */
};

/*
 * Names those of @code, which ascends, that the map of @pid covers. Of two lines the later holds.
 * A map that is older than @since, or another user's, is not that process's and is ignored.
 * Return: whether there is one.
 */
bool perf_map_apply(int pid, time_t since, struct generated_code *code, size_t count,
		    struct names *names);

#endif
