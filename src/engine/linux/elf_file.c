/* SPDX-License-Identifier: MIT */
/* Reads and checks the headers of an executable. */
#include "engine/linux/elf_file.h"

#include "base/sys.h"

#include <string.h>
#include <sys/stat.h>

#define USER_ADDRESSES (1UL << 47)

static bool read_at(int fd, void *buffer, size_t size, uint64_t offset)
{
	return sys(SYS_pread64, fd, buffer, size, offset) == (long)size;
}

static enum obstacle check_header(const Elf64_Ehdr *header, long size)
{
	const long through_machine = offsetof(Elf64_Ehdr, e_version);

	if (size < SELFMAG || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
		return OBSTACLE_UNKNOWN_FORMAT;
	if (size < through_machine)
		return OBSTACLE_TRUNCATED;
	if (header->e_machine != EM_X86_64 && header->e_machine != EM_386)
		return OBSTACLE_FOREIGN;
	if (header->e_machine == EM_386 || header->e_ident[EI_CLASS] == ELFCLASS32)
		return OBSTACLE_32_BIT;
	if (size < (long)sizeof(*header))
		return OBSTACLE_TRUNCATED;
	if (header->e_type != ET_EXEC && header->e_type != ET_DYN)
		return OBSTACLE_NOT_A_PROGRAM;
	if (header->e_phentsize != sizeof(Elf64_Phdr) || !header->e_phnum ||
	    header->e_phnum > ELF_MAX_SEGMENTS)
		return OBSTACLE_DAMAGED;
	return OBSTACLE_NONE;
}

static enum obstacle check_load(const Elf64_Phdr *segment, uint64_t file_size)
{
	if (segment->p_filesz > segment->p_memsz || segment->p_memsz >= USER_ADDRESSES ||
	    segment->p_vaddr >= USER_ADDRESSES - segment->p_memsz ||
	    (segment->p_filesz && (segment->p_vaddr - segment->p_offset) % PAGE_BYTES))
		return OBSTACLE_DAMAGED;
	if (segment->p_filesz &&
	    (segment->p_offset > file_size || segment->p_filesz > file_size - segment->p_offset))
		return OBSTACLE_TRUNCATED;
	return OBSTACLE_NONE;
}

static enum obstacle read_interpreter(int fd, const Elf64_Phdr *segment, char *path, size_t size)
{
	if (segment->p_filesz < 2 || segment->p_filesz > size)
		return OBSTACLE_DAMAGED;
	if (!read_at(fd, path, segment->p_filesz, segment->p_offset))
		return OBSTACLE_TRUNCATED;
	return path[segment->p_filesz - 1] ? OBSTACLE_DAMAGED : OBSTACLE_NONE;
}

enum obstacle elf_read(int fd, struct elf_headers *elf, char *interpreter, size_t size)
{
	Elf64_Ehdr *header = memset(&elf->header, 0, sizeof(elf->header));
	enum obstacle obstacle =
		check_header(header, sys(SYS_pread64, fd, header, sizeof(*header), 0));
	struct stat file = { 0 };
	bool loads = false;

	interpreter[0] = '\0';
	if (obstacle)
		return obstacle;
	memset(elf->segments, 0, header->e_phnum * sizeof(Elf64_Phdr));
	if (sys(SYS_fstat, fd, &file) ||
	    !read_at(fd, elf->segments, header->e_phnum * sizeof(Elf64_Phdr), header->e_phoff))
		return OBSTACLE_TRUNCATED;
	for (int i = 0; i < header->e_phnum && !obstacle; i++) {
		const Elf64_Phdr *segment = &elf->segments[i];

		loads |= segment->p_type == PT_LOAD && segment->p_memsz;
		if (segment->p_type == PT_LOAD)
			obstacle = check_load(segment, (uint64_t)file.st_size);
		else if (segment->p_type == PT_INTERP && !interpreter[0])
			obstacle = read_interpreter(fd, segment, interpreter, size);
	}
	if (obstacle || !loads)
		return obstacle ? obstacle : OBSTACLE_DAMAGED;
	return header->e_entry || interpreter[0] ? OBSTACLE_NONE : OBSTACLE_NOT_A_PROGRAM;
}
