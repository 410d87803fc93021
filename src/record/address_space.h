/* SPDX-License-Identifier: MIT */
/* Writes a process's MMAP2 records to perf.data, as each of the file's readers needs them. */
#ifndef RECORD_ADDRESS_SPACE_H
#define RECORD_ADDRESS_SPACE_H

#include "output/perf_data.h"
#include "perf_abi/records.h"
#include "symbols/objects.h"

/* What all processes share. */
struct map_writer {
	struct perf_data *data;
	struct objects objects;
	bool for_branches; /* the samples have branch stacks */
};

struct address_space;

/* Copies @parent, which may be NULL. */
struct address_space *address_space_new(const struct address_space *parent);
void address_space_free(struct address_space *space);

void address_space_map(struct address_space *space, struct map_writer *writer,
		       const struct perf_origin *origin, const struct mapping *mapping);

/* After a fork: writes the mappings of all files' code again. */
void address_space_repeat_all(const struct address_space *space, struct map_writer *writer,
			      const struct perf_origin *origin);

/* Before @sample: the same for its branches' files, if they have had several addresses. */
void address_space_repeat_moving(const struct address_space *space, struct map_writer *writer,
				 const struct perf_origin *origin,
				 const struct pmukit_sample *sample);

#endif
