/* SPDX-License-Identifier: MIT */
/* A simulator in storage of its own, and records spelt briefly. */
#ifndef TESTS_MODEL_SIMULATED_H
#define TESTS_MODEL_SIMULATED_H

#include "chip.h"

#include <pmukit/simulator.h>
#include <stdlib.h>

#define LOAD(address, size) \
	((address) | PMUKIT_TOUCH_SIZE(size) | PMUKIT_TOUCH_LOAD | PMUKIT_TOUCH_FIRST_LOAD)
#define STORE(address, size)  ((address) | PMUKIT_TOUCH_SIZE(size) | PMUKIT_TOUCH_STORE)
#define FETCH(address, size)  ((address) | PMUKIT_TOUCH_SIZE(size) | PMUKIT_TOUCH_FETCH)
#define BRANCH(kind, address) (FETCH(address, 2) | PMUKIT_TOUCH_BRANCH(kind))
#define TARGET(address)	      (FETCH(address, 1) | PMUKIT_TOUCH_BRANCH(PMUKIT_TOUCH_TARGET))

static inline struct pmukit_simulator_options options_of(const char *part)
{
	struct pmukit_simulator_options options = { .size = sizeof(options) };

	pmukit_simulator_defaults(pmukit_model_part_named(part), &options);
	return options;
}

/* Each record goes both to the caches and to the predictor. */
static inline void feed_both(struct pmukit_simulator *simulator, const uint64_t *records,
			     size_t count, uint64_t *work)
{
	pmukit_simulator_feed(simulator, records, count, work, KINDS);
	pmukit_simulator_feed_branches(simulator, records, count, work, KINDS);
}

/* The caller frees it. */
static inline struct pmukit_simulator *
cold_simulator(const struct pmukit_simulator_options *options)
{
	size_t size = pmukit_simulator_size(options);
	struct pmukit_simulator *simulator = calloc(1, size);

	assert_int_equal(pmukit_simulator_init(simulator, size, options), 0);
	return simulator;
}

#endif
