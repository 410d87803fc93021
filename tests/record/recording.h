/* SPDX-License-Identifier: MIT */
/* Runs pmukit record, and reads the samples back. It shares no code with the writer. */
#ifndef TESTS_RECORD_RECORDING_H
#define TESTS_RECORD_RECORDING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct recorded_branch {
	uint64_t from, to, flags;
};

struct recorded_sample {
	uint64_t id, ip, period, address;
	bool exact;
	const uint64_t *chain; /* the leaf first */
	const struct recorded_branch *branches;
	size_t chain_length, nr_branches;
};

struct recording {
	uint64_t *file;
	struct recorded_sample *samples;
	size_t count;
};

/* @options are words with spaces between them. All its events must have the same fields. */
void recording_make(struct recording *recording, const char *options, char *const *argv);
void recording_free(struct recording *recording);

#endif
