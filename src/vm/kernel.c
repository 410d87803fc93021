/* SPDX-License-Identifier: MIT */
/* Checks that a file is a kernel, and looks for its modules beside it. */
#include "vm/kernel.h"

#include "base/array.h"
#include "base/text.h"
#include "util/memory.h"

#include <elf.h>
#include <errno.h>
#include <glob.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* In a bzImage. The offset of the version's text counts from the start of the setup code. */
#define SETUP_SECTORS	     0x1f1
#define SYSTEM_PARAGRAPHS    0x1f4
#define SETUP_START	     0x200
#define SETUP_MAGIC	     0x202
#define SETUP_VERSION_OFFSET 0x20e
#define SETUP_SIZE	     0x8000

#define KERNEL_SPACE UINT64_C(0xffff800000000000)
#define UNCORE	     "arch/x86/events/intel/intel-uncore.ko"

/* Return: whether @directory has a file that matches @pattern; @found is the last by version. */
static bool find_newest(const char *directory, const char *pattern, char found[PATH_MAX])
{
	char *whole = memory_zeroed(2 * strlen(directory) + strlen(pattern) + 2, 1), *end = whole;
	glob_t matches = { 0 };

	for (; *directory; *end++ = *directory++)
		if (strchr("*?[\\", *directory))
			*end++ = '\\';
	sprintf(end, "/%s", pattern);
	found[0] = '\0';
	if (!glob(whole, 0, NULL, &matches))
		for (size_t i = 0; i < matches.gl_pathc; i++)
			if (strverscmp(matches.gl_pathv[i], found) > 0)
				text_copy(found, PATH_MAX, matches.gl_pathv[i]);
	globfree(&matches);
	free(whole);
	return found[0];
}

/* Where it is beside a build tree's bzImage or vmlinux, and beside a package's boot directory. */
static void find_uncore_module(struct kernel *kernel, const char *release)
{
	char *path = realpath(kernel->path, NULL);
	char *installed = memory_format("../lib/modules/%s/kernel/" UNCORE "*", release);
	char *merged = memory_format("../usr/%s", installed + strlen("../"));
	const char *const patterns[] = { "../../../" UNCORE, UNCORE, installed, merged };
	const char *directory = path ? dirname(path) : ".";

	for (size_t i = 0; i < ARRAY_SIZE(patterns); i++)
		if (find_newest(directory, patterns[i], kernel->uncore_module))
			break;
	free(merged);
	free(installed);
	free(path);
}

/* A vmlinux, unlike a program, has a segment at a kernel's address. @start is its first bytes. */
static bool is_vmlinux(const char *start)
{
	Elf64_Ehdr header;
	Elf64_Phdr segment;

	memcpy(&header, start, sizeof(header));
	if (memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_machine != EM_X86_64 ||
	    header.e_phoff > SETUP_SIZE - sizeof(segment))
		return false;
	memcpy(&segment, start + header.e_phoff, sizeof(segment));
	return segment.p_vaddr >= KERNEL_SPACE;
}

/* QEMU boots half a bzImage, which then hangs. The last paragraph need not be full. */
static bool is_cut_short(const char *path, const char *start)
{
	const off_t sector = 512, paragraph = 16, sectors = (unsigned char)start[SETUP_SECTORS];
	uint32_t paragraphs;
	struct stat file;

	memcpy(&paragraphs, start + SYSTEM_PARAGRAPHS, sizeof(paragraphs));
	return !stat(path, &file) &&
	       file.st_size <= (1 + sectors) * sector + ((off_t)paragraphs - 1) * paragraph;
}

static bool inspect(struct kernel *kernel, struct error *error)
{
	char start[SETUP_SIZE + 1] = "", *release;
	FILE *file = fopen(kernel->path, "re");
	bool unreadable = !file || (!fread(start, 1, SETUP_SIZE, file) && ferror(file));
	int reason = errno;
	uint16_t offset;

	if (file)
		fclose(file);
	if (unreadable)
		return error_set(error, "cannot read the kernel '%s': %s", kernel->path,
				 strerror(reason));
	if (is_vmlinux(start)) {
		find_uncore_module(kernel, "");
		return true;
	}
	if (memcmp(start + SETUP_MAGIC, "HdrS", 4) != 0)
		return error_set(
			error,
			"'%s' is not an x86 Linux kernel; give a bzImage, a vmlinuz or a vmlinux",
			kernel->path);
	if (is_cut_short(kernel->path, start))
		return error_set(error, "the kernel '%s' is shorter than its header says",
				 kernel->path);
	memcpy(&offset, start + SETUP_VERSION_OFFSET, sizeof(offset));
	release = start + (offset < SETUP_SIZE - SETUP_START ? SETUP_START + offset : SETUP_SIZE);
	release[strcspn(release, " /*?[\\")] = '\0';
	find_uncore_module(kernel, release);
	return true;
}

bool kernel_find(struct kernel *kernel, const char *path, const char *boot, struct error *error)
{
	if (path)
		text_copy(kernel->path, sizeof(kernel->path), path);
	else if (!find_newest(boot, "vmlinuz-*", kernel->path))
		return error_set(error,
				 "there is no kernel in %s; install linux-image-amd64, or name one "
				 "with --kernel",
				 boot);
	return inspect(kernel, error);
}
