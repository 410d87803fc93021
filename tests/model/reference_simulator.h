/* SPDX-License-Identifier: MIT */
/* The rules of docs/simulation.md, followed one record at a time with no thought for speed. */
#ifndef TESTS_MODEL_REFERENCE_SIMULATOR_H
#define TESTS_MODEL_REFERENCE_SIMULATOR_H

#include <pmukit/simulator.h>

struct reference;

struct reference *reference_create(const struct pmukit_simulator_options *options);
void reference_feed(struct reference *reference, uint64_t record, uint64_t work[PMUKIT_WORK_KINDS]);
void reference_evict(struct reference *reference, uint64_t address,
		     uint64_t work[PMUKIT_WORK_KINDS]);
void reference_free(struct reference *reference);

#endif
