/* SPDX-License-Identifier: MIT */
/* The files that the program has run code from. */
#ifndef SYMBOLS_OBJECTS_H
#define SYMBOLS_OBJECTS_H

#include "output/perf_data.h"

/* Its segments are as the file has them, before relocation. All zero unless it is ELF. */
struct object {
	struct perf_data_build_id id;
	uint64_t inode;
	uint64_t code_delta, data_delta; /* from a file offset to its address */
	uint64_t bss_start, bss_end;
	uint64_t first_bias;
	bool moves; /* it has been mapped with another bias too */
	struct object *next;
	char path[];
};

/* It starts all zero. */
struct objects {
	void *tree;
	struct object *newest;
	size_t count;
};

/* Reads the file if it is new, since it may soon be gone. Return: NULL without memory. */
struct object *objects_meet(struct objects *objects, const struct mapping *mapping);

/* Return: the newest build id of each path, in an array to free(); or NULL without memory. */
struct perf_data_build_id *objects_build_ids(const struct objects *objects, size_t *count);

void objects_free(struct objects *objects);

#endif
