/* SPDX-License-Identifier: MIT */
/* Opens the file behind a mapping, and the separate file that holds its debug information. */
#ifndef SYMBOLS_ELF_FILE_H
#define SYMBOLS_ELF_FILE_H

#include "shm/ring_entry.h"

#include <gelf.h>
#include <stdbool.h>

/*
 * Sections are read into memory, never mapped: the program may cut the file short at any time.
 * What has been read outlasts the descriptor.
 */
struct elf_file {
	Elf *elf; /* NULL if it is not an ELF file */
	int descriptor;
	void *image;
};

/* Return: a descriptor of the very file that process @pid has mapped, or -1. */
int elf_file_find(int pid, const struct mapping *mapping);

/* It takes @descriptor over, and may be given -1. */
struct elf_file elf_file_open(int descriptor);

/* The kernel gives every process the same one. */
struct elf_file elf_file_of_vdso(void);

/* Looks where GDB does, and takes only a file whose build ID or checksum is right. */
struct elf_file elf_file_of_debug_info(Elf *elf, const char *path);

/* Return: the section with contents that has this name, or NULL. */
Elf_Scn *elf_file_section(Elf *elf, const char *name);

/* After this nothing more can be read. */
void elf_file_release(struct elf_file *file);
void elf_file_close(struct elf_file *file);

#endif
