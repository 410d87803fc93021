/* SPDX-License-Identifier: MIT */
/* Looks the program's mappings up, and writes them to the journal. */
#ifndef RUNTIME_PROC_MAPS_H
#define RUNTIME_PROC_MAPS_H

#include <linux/limits.h>
#include <stdbool.h>
#include <stdint.h>

#define KNOWN_DATA_RANGES 64

struct runtime_thread;

/* One thread's. */
struct mappings {
	uint64_t generation;
	uint32_t nr_known; /* ever; the oldest are overwritten */
	struct {
		uint64_t start, end;
	} known[KNOWN_DATA_RANGES];
	char text[PATH_MAX + 256];
};

void mappings_announce_code(struct runtime_thread *state, uint64_t start, uint64_t end,
			    bool anonymous, uint32_t epoch);

/* Announces the mapping that @address lies in, unless that has been done. */
void mappings_announce_data(struct runtime_thread *state, uint64_t address);

/* What has been announced of the data mappings may no longer be true. */
void mappings_forget_data(void);

#endif
