/* SPDX-License-Identifier: MIT */
/* Which of the program's memory may be executed, and which may change without a system call. */
#ifndef ENGINE_TRANSLATE_CODE_MAP_H
#define ENGINE_TRANSLATE_CODE_MAP_H

#include <stdbool.h>
#include <stdint.h>

enum region_flag {
	REGION_EXECUTABLE = 1 << 0,
	REGION_WRITABLE = 1 << 1,
	REGION_ALIASED = 1 << 2, /* another mapping or a descriptor may write to it */
	REGION_OF_FILE = 1 << 3, /* noted only if the client hears of mappings */
	REGION_ALL = REGION_EXECUTABLE | REGION_WRITABLE | REGION_ALIASED | REGION_OF_FILE,
};

/* Memory that is at most writable has no region. */
struct region {
	uint64_t start;
	uint64_t end;
	uint32_t flags;
};

/* All of these need the engine's lock. */
void code_map_init(void);

/* Return: the first region that ends after @address, or NULL. */
const struct region *code_map_next(uint64_t address);

/* Changes the flags of a range, and discards what was translated from it. */
void code_map_change(uint64_t start, uint64_t end, uint32_t clear, uint32_t set);

/* From now on any code may change at any time. */
void code_map_distrust_all(void);

bool code_map_is_volatile(const struct region *region);

#endif
