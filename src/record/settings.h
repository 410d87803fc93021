/* SPDX-License-Identifier: MIT */
/* What `record` is asked to sample, and what each sample is to hold. */
#ifndef RECORD_SETTINGS_H
#define RECORD_SETTINGS_H

#include <stdbool.h>
#include <stdint.h>

struct record_settings {
	uint64_t period;	/* 0 unless it is exact */
	uint64_t frequency;	/* if it is not */
	uint64_t branch_filter; /* PERF_SAMPLE_BRANCH_*; 0 for no branch stacks */
	uint64_t chain_depth;	/* 0 for no call chains */
	bool data, weight, mispredicts;
	bool no_inherit, no_build_ids;
};

#endif
