/* SPDX-License-Identifier: MIT */
/* The one reader of ELF files outside the engine: mapped files, and their separate debug files. */
#ifndef SYMBOLS_ELF_FILE_H
#define SYMBOLS_ELF_FILE_H

#include "base/mapping.h"

#include <gelf.h>
#include <stdbool.h>

/*
 * Sections are read into memory, never mapped: the program may cut the file short at any time.
 * What has been read outlasts the descriptor.
 */
struct elf_handle {
	Elf *elf; /* NULL if it is not an ELF file */
	int descriptor;
	void *image;
};

/* Return: a descriptor of the very file that process @pid has mapped, or -1. */
int elf_file_find(int pid, const struct mapping *mapping);

/* Takes over @descriptor, which may be -1. */
struct elf_handle elf_file_open(int descriptor);

/* Only a regular file is opened. */
struct elf_handle elf_file_at(const char *path);

/* Our own vDSO, since the kernel gives every process the same one. */
struct elf_handle elf_file_of_vdso(void);

/* Looks where GDB does, and takes only a file whose build ID or checksum is right. */
struct elf_handle elf_file_of_debug_info(Elf *elf, const char *path);

/* MiniDebugInfo: the compressed file in .gnu_debugdata, which has the symbols that .dynsym lacks.
 */
struct elf_handle elf_file_of_mini_debug_info(Elf *elf);

/* Walks the loadable segments. *@index starts at 0. Return: false after the last. */
bool elf_file_next_segment(Elf *elf, int *index, GElf_Phdr *header);

/* Fills in @header. Return: NULL if the file is damaged. */
const char *elf_file_section_name(Elf *elf, Elf_Scn *section, GElf_Shdr *header);

/* Return: the section with contents that has this name, or NULL. */
Elf_Scn *elf_file_section(Elf *elf, const char *name);

/* Closes the descriptor. What has been read stays until elf_file_close(). */
void elf_file_release(struct elf_handle *file);
void elf_file_close(struct elf_handle *file);

#endif
