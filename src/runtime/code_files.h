/* SPDX-License-Identifier: MIT */
/*
 * Says which file a range of code came from where /proc/self/maps cannot: when there is no /proc,
 * and when the program has put a copy of its code in the file's place, to get huge pages.
 */
#ifndef RUNTIME_CODE_FILES_H
#define RUNTIME_CODE_FILES_H

#include "base/mapping.h"

#include <linux/limits.h>

/* What a thread's latest system calls say of the next mapping. A loader opens a file, and maps it.
 */
struct mapping_clues {
	int descriptor; /* that the present call maps, or -1 */
	uint64_t offset;
	bool is_shared;
	char opened[PATH_MAX];
};

/* Call it before each of the program's system calls. */
void code_files_note_call(struct mapping_clues *clues, long number, const uint64_t arguments[6]);

/* The rest need the engine's lock. A path that they give lasts until the next call. */

/* Remembers @mapping if it is of a file. */
void code_files_add(const struct mapping *mapping);

/*
 * Fills in the file at the start of @mapping, and lowers its end to that of the file's code.
 * Return: false if it is unknown.
 */
bool code_files_identify(const struct mapping_clues *clues, struct mapping *mapping);

/* Return: whether a part of @mapping is a copy of what a file had there. @original is the lowest.
 */
bool code_files_find_original(const struct mapping *mapping, struct mapping *original);

#endif
