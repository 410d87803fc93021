/* SPDX-License-Identifier: MIT */
/* ELF headers: the segments of an accepted file can be mapped as they stand. */
#include "fuzz/fuzz.h"

#include "engine/linux/elf_file.h"

#include <sys/mman.h>

#define USER_END (1ULL << 47)
#define PAGE	 4096

static void check_load(const Elf64_Phdr *segment, size_t size)
{
	uint64_t end;

	CHECK(!__builtin_add_overflow(segment->p_vaddr, segment->p_memsz, &end) && end <= USER_END);
	CHECK(segment->p_filesz <= segment->p_memsz);
	if (!segment->p_filesz)
		return;
	CHECK(!__builtin_add_overflow(segment->p_offset, segment->p_filesz, &end) && end <= size);
	CHECK(segment->p_offset % PAGE == segment->p_vaddr % PAGE);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct elf_headers elf;
	static int descriptor;
	/* The reads are bare system calls, which no sanitizer sees, so a guard follows it. */
	struct {
		char path[64];
		uint64_t guard;
	} interpreter;
	enum obstacle obstacle;
	size_t loads = 0;

	if (!descriptor)
		descriptor = memfd_create("program", 0);
	fill_file(descriptor, data, size);
	memset(&interpreter, 0xff, sizeof(interpreter));
	obstacle = elf_read(descriptor, &elf, interpreter.path, sizeof(interpreter.path));
	CHECK(interpreter.guard == UINT64_MAX);
	if (obstacle)
		return 0;
	count_accepted();
	CHECK(memchr(interpreter.path, '\0', sizeof(interpreter.path)));
	CHECK(elf.header.e_machine == EM_X86_64 && elf.header.e_phnum <= ELF_MAX_SEGMENTS);
	CHECK(elf.header.e_phoff + elf.header.e_phnum * sizeof(Elf64_Phdr) <= size);
	for (size_t i = 0; i < elf.header.e_phnum; i++) {
		if (elf.segments[i].p_type != PT_LOAD)
			continue;
		check_load(&elf.segments[i], size);
		loads++;
	}
	CHECK(loads);
	return 0;
}
