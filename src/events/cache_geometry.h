/* SPDX-License-Identifier: MIT */
/* Sizes and ways of the simulated caches and TLBs as text, as in l1d=32K:8,llc=8M. */
#ifndef EVENTS_CACHE_GEOMETRY_H
#define EVENTS_CACHE_GEOMETRY_H

#include "util/error.h"

#include <pmukit/simulator.h>

#define CACHE_LEVELS	7
#define CACHE_TEXT_SIZE 192

/* It starts all zero, and zero leaves the part's own value. */
struct cache_geometry {
	struct cache_shape {
		uint32_t size; /* bytes, or a TLB's entries */
		uint32_t ways;
	} levels[CACHE_LEVELS];
};

/* Of two settings of a level, the later holds. */
bool cache_geometry_parse(struct cache_geometry *geometry, const char *text, struct error *error);
bool cache_geometry_apply(const struct cache_geometry *geometry,
			  struct pmukit_simulator_options *simulator, struct error *error);

/* Gives the levels that differ from those of the part named @part, in one spelling; or "". */
void cache_geometry_describe(const char *part, const struct pmukit_simulator_options *simulator,
			     char text[CACHE_TEXT_SIZE]);

#endif
