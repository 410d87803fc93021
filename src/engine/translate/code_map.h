/* SPDX-License-Identifier: MIT */
/* Which of the program's memory may be executed, and which may change without a system call. */
#ifndef ENGINE_TRANSLATE_CODE_MAP_H
#define ENGINE_TRANSLATE_CODE_MAP_H

#include <stdbool.h>
#include <stdint.h>

enum vma_flag {
	VMA_EXECUTABLE = 1 << 0,
	VMA_WRITABLE = 1 << 1,
	VMA_ALIASED = 1 << 2, /* another mapping or a descriptor may write to it */
	VMA_OF_FILE = 1 << 3, /* as opposed to anonymous memory */
	VMA_ALL = VMA_EXECUTABLE | VMA_WRITABLE | VMA_ALIASED | VMA_OF_FILE,
};

/* A virtual memory area, as in Linux. Memory with no flag, or only writable, has none. */
struct vma {
	uint64_t start;
	uint64_t end;
	uint32_t flags;
};

/* All of these need the engine's lock. */
void code_map_init(uint32_t tracked); /* other flags are never set */

/* Return: the first VMA that ends after @address, or NULL. */
const struct vma *code_map_next(uint64_t address);

/* Changes the flags of a range, and discards what was translated from it. */
void code_map_change(uint64_t start, uint64_t end, uint32_t clear, uint32_t set);

/* From now on any code may change at any time. */
void code_map_distrust_all(void);

bool code_map_is_volatile(const struct vma *vma);

#endif
