/* SPDX-License-Identifier: MIT */
/*
 * Counts of generated code. Its names come only when the run is over, so until then they are kept
 * by address. A program can generate any amount, and all but the newest go to a temporary file.
 */
#ifndef PROFILE_GENERATED_H
#define PROFILE_GENERATED_H

#include "profile/profile.h"

#include <time.h>

/* One for a run. It starts all zero. */
struct spill_file {
	FILE *file;
	off_t size;
	size_t nr_kept; /* rows that ended processes have in memory */
	bool failed;	/* so the rest stay in memory */
};

/* It starts all zero but for the table's width. */
struct generated_counts {
	struct count_table recent;
	struct spilled_rows {
		off_t offset;
		size_t count;
	} * spilled;
	size_t nr_spilled;
};

/* Return: the counts that the instruction at @pc + n has, for each bit n of @starts. */
uint64_t *generated_at(struct generated_counts *counts, struct spill_file *spill, uint64_t pc,
		       uint64_t starts);

/* Leaves @from empty. */
void generated_move(struct generated_counts *to, struct generated_counts *from,
		    struct spill_file *spill);

/* Its process has ended. Return: whether it has any counts. */
bool generated_retire(struct generated_counts *counts, struct spill_file *spill);

/* Adds them to @profile, by the perf maps of those @pids that are not 0. The first map wins. */
void generated_name(const struct generated_counts *counts, const struct spill_file *spill,
		    const int *pids, size_t nr_pids, time_t since, struct profile *profile);

/* Leaves it empty, and ready for use. */
void generated_free(struct generated_counts *counts);

#endif
