/* SPDX-License-Identifier: MIT */
/* The --cache option: sizes and ways of caches and TLBs, as in l1d=32K:8,llc=8M. */
#ifndef EVENTS_CACHE_GEOMETRY_H
#define EVENTS_CACHE_GEOMETRY_H

#include <pmukit/simulator.h>
#include <stdbool.h>

#define CACHE_LEVELS	7
#define CACHE_TEXT_SIZE 192

/* It starts all zero, and zero leaves the part's own value. */
struct cache_option {
	struct cache_shape {
		uint32_t size; /* bytes, or a TLB's entries */
		uint32_t ways;
	} levels[CACHE_LEVELS];
};

/* Both return false having said what is wrong. Of two settings of a level, the later holds. */
bool cache_option_parse(struct cache_option *option, const char *text);
bool cache_option_apply(const struct cache_option *option,
			struct pmukit_simulator_options *simulator);

/* Gives the levels that are not as in @part, in one spelling for each geometry; or "". */
void cache_option_describe(const struct pmukit_model_part *part,
			   const struct pmukit_simulator_options *simulator,
			   char text[CACHE_TEXT_SIZE]);

#endif
