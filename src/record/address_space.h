/* SPDX-License-Identifier: MIT */
/* Tells a perf.data file of one process's mappings, in the way that each of its readers needs. */
#ifndef RECORD_ADDRESS_SPACE_H
#define RECORD_ADDRESS_SPACE_H

#include "output/perf_data.h"
#include "shm/ring_entry.h"
#include "symbols/objects.h"

/* What all processes share. */
struct map_writer {
	struct perf_data *data;
	struct objects objects;
	bool for_branches;
};

struct address_space;

/* Copies @parent, which may be NULL. Return: NULL without memory. */
struct address_space *address_space_new(const struct address_space *parent);
void address_space_free(struct address_space *space);

/* Return: false without memory. */
bool address_space_map(struct address_space *space, struct map_writer *writer,
		       const struct perf_data_origin *origin, const struct mapping *mapping);

/* After a fork. */
void address_space_repeat_all(const struct address_space *space, struct map_writer *writer,
			      const struct perf_data_origin *origin);

/* Before a sample with branches. */
void address_space_repeat_moving(const struct address_space *space, struct map_writer *writer,
				 const struct perf_data_origin *origin,
				 const struct perf_data_sample *sample);

#endif
