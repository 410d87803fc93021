/* SPDX-License-Identifier: MIT */
/*
 * Encodes the PERF_RECORD_* records of <linux/perf_event.h>, as Linux lays them out. `record` puts
 * them in perf.data, and `run` in the buffers of a program that opens its own events.
 */
#ifndef PERF_ABI_RECORDS_H
#define PERF_ABI_RECORDS_H

#include "base/mapping.h"

#include <linux/perf_event.h>
#include <pmukit/pmukit.h>
#include <stddef.h>

/* A record's header has 16 bits for its size in bytes. */
#define PERF_RECORD_MAX_WORDS (UINT16_MAX / sizeof(uint64_t))
#define PERF_LOST_MAX_WORDS   9

#define PERF_NO_DATA_SOURCE                                                                        \
	(PERF_MEM_S(OP, NA) | PERF_MEM_S(LVL, NA) | PERF_MEM_S(SNOOP, NA) | PERF_MEM_S(LOCK, NA) | \
	 PERF_MEM_S(TLB, NA) | PERF_MEM_S(LVLNUM, NA))

/* Whose record it is, and when and where it was made. Linux calls this sample_id. */
struct perf_origin {
	const struct perf_event_attr *attr; /* says which fields are written */
	uint64_t id;			    /* of that event */
	int32_t pid, tid;
	uint64_t time_ns;
	uint32_t cpu;
};

/* What a PERF_RECORD_SAMPLE holds besides its origin. */
struct perf_sample_fields {
	struct pmukit_sample taken; /* its raw words are IBS's registers, or there are none */
	uint32_t ibs_capabilities;
	bool hides_predictions; /* no predictor was simulated, so they would be made up */
	uint64_t leaf;		/* of the call chain */
	const uint64_t *callers;
	size_t nr_callers;
	/* For PERF_SAMPLE_READ: writes the counts as read() does. Return: how many words. */
	size_t (*read_counts)(void *context, uint64_t *words);
	void *context;
};

/* Each writes one record to @words, which must have room for it. Return: how many words. */
size_t perf_encode_sample(uint64_t *words, const struct perf_origin *origin,
			  const struct perf_sample_fields *fields);
size_t perf_encode_lost(uint64_t *words, const struct perf_origin *origin, uint64_t nr_lost);
size_t perf_encode_comm(uint64_t *words, const struct perf_origin *origin, const char *name,
			bool after_exec);
size_t perf_encode_mmap2(uint64_t *words, const struct perf_origin *origin,
			 const struct mapping *mapping);

/* @type is PERF_RECORD_FORK, whose origin is the child, or PERF_RECORD_EXIT. */
size_t perf_encode_task(uint64_t *words, const struct perf_origin *origin, uint32_t type,
			int32_t parent_pid, int32_t parent_tid);

#endif
