/* SPDX-License-Identifier: MIT */
/*
 * Where things are in the program's address space. Libraries, the code cache and a PIE lie
 * together, in that order, so that RIP-relative operands still reach from translated code. They
 * are just below where the kernel puts a PIE, in a range that every sanitizer leaves to programs.
 */
#ifndef ENGINE_LINUX_LAYOUT_H
#define ENGINE_LINUX_LAYOUT_H

#include "base/range.h"
#include "engine/translate/cache.h"

#include <elf.h>
#include <linux/limits.h>
#include <sys/stat.h>

#define LAYOUT_PIE	      0x550100000000UL
#define LAYOUT_CACHE	      (LAYOUT_PIE - CACHE_BYTES)
#define LAYOUT_LOWEST_LIBRARY (LAYOUT_PIE - (2000UL << 20))

struct program_layout {
	char runtime[PATH_MAX];
	char executable[PATH_MAX];
	struct stat file;    /* what that path named at the start */
	uint64_t first_page; /* of that file, in memory */
	struct range arguments, environment, auxiliary;
	struct range heap;
	struct range glibc_loader; /* its code, if that is the interpreter */
	uint64_t libraries;	   /* the lowest so far */
	bool stack_was_mapped_over;
	bool kernel_informed; /* of all this, so that /proc and brk() need no help */
};

extern struct program_layout layout;

/* An ELF file in memory. */
struct loaded_elf {
	uint64_t bias;
	uint64_t entry;
	uint64_t headers;
	uint16_t nr_headers;
	struct range code, data;
	uint64_t end;
	bool executable_stack;
	char interpreter[PATH_MAX]; /* empty if none */
};

/* load.c. A relocatable file goes to @address, or among the libraries if that is 0. */
void load_elf(int fd, const char *path, uint64_t address, struct loaded_elf *loaded);
void load_adopt_vdso(const Elf64_Ehdr *vdso, const char *name);

/* memory.c. Return: a hint for mmap(), or 0 if there is no more room near the cache. */
uint64_t layout_place_library(uint64_t size);

/* Whether the mmap() that the thread is making with @arguments is for a library. */
bool layout_is_for_library(const uint64_t *arguments);

/* Return: the lowest of our large mappings that the range overlaps, or an empty one at @end. */
struct range layout_ours_within(uint64_t start, uint64_t end);

/* The range that the main stack may grow over. */
struct range layout_stack_below(uint64_t top);

/* stack.c */
struct stack_contents {
	char **arguments;
	char **variables;
	size_t nr_arguments, nr_variables;
	const char *name;
	uint64_t old_sp;	       /* as the kernel started the runtime */
	const Elf64_auxv_t *auxiliary; /* the runtime's own */
	uint64_t vdso;
	struct thread *thread;
	const struct loaded_elf *program, *interpreter;
};

/* Replaces the runtime's stack, which must not be in use. Return: the stack pointer. */
uint64_t stack_build(const struct stack_contents *contents);
uint64_t auxiliary_value(const Elf64_auxv_t *vector, uint64_t type);

#endif
