/* SPDX-License-Identifier: MIT */
/* What perf.data needs to know of the files that a program has run code from. */
#ifndef SYMBOLS_OBJECTS_H
#define SYMBOLS_OBJECTS_H

#include "base/mapping.h"
#include "util/names.h"
#include "util/pool.h"

#include <time.h>

/* A mapped file. Addresses are as it was linked, before relocation, and zero unless it is ELF. */
struct object {
	struct build_id id;
	uint64_t inode;
	struct timespec changed;
	uint64_t code_delta, data_delta; /* from a file offset to its address */
	uint64_t bss_start, bss_end;
	uint64_t first_bias;
	bool moves; /* it has been mapped with another bias too */
	struct object *older;
};

/* It starts all zero. */
struct objects {
	struct names paths;
	struct object **by_path; /* the newest file at each of them */
	struct object *newest;
	struct pool pool;
};

/* Reads the file that process @pid has mapped if it is new, since it may soon be gone. @mapping has
 * a path. */
struct object *objects_add(struct objects *objects, int pid, const struct mapping *mapping);

/* Return: the newest build id of each path, in an array to free(). */
struct build_id *objects_build_ids(const struct objects *objects, size_t *count);

void objects_free(struct objects *objects);

#endif
