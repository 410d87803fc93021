/* SPDX-License-Identifier: MIT */
/* Reads and checks the headers of an executable. */
#ifndef ENGINE_LINUX_ELF_FILE_H
#define ENGINE_LINUX_ELF_FILE_H

#include "engine/linux/launch.h"

#include <elf.h>

#define ELF_MAX_SEGMENTS 256

struct elf_headers {
	Elf64_Ehdr header;
	Elf64_Phdr segments[ELF_MAX_SEGMENTS];
};

/* @interpreter gets the path of the dynamic loader, or an empty string. */
enum obstacle elf_read(int fd, struct elf_headers *elf, char *interpreter, size_t size);

#endif
