/* SPDX-License-Identifier: MIT */
/*
 * Finds ELF files, and makes sure that each is the one that is meant. libdwfl is not used: its
 * search for debug files can ask a debuginfod server, and it scans the whole symbol table for each
 * address.
 */
#include "symbols/elf_file.h"

#include "base/array.h"
#include "symbols/decompress.h"
#include "util/memory.h"

#include <dirent.h>
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#define DEBUG_ROOT	 "/usr/lib/debug"
#define LONGEST_BUILD_ID 64

/* Opening a device or a pipe can have effects, or block. */
static int open_regular(const char *path)
{
	struct stat status;

	if (stat(path, &status) || !S_ISREG(status.st_mode))
		return -1;
	return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

/* Overlays and Btrfs give stat() another device, and overlays other high bits of the inode. */
static int open_if_mapped(const char *path, const struct mapping *mapping)
{
	int descriptor = open_regular(path);
	struct stat status;

	if (descriptor < 0 ||
	    (!fstat(descriptor, &status) && (uint32_t)status.st_ino == (uint32_t)mapping->inode))
		return descriptor;
	close(descriptor);
	return -1;
}

/* A loader still has the file open when it maps it, even one that has no name. */
static int open_among_descriptors(int pid, const struct mapping *mapping)
{
	char path[PATH_MAX], target[PATH_MAX];
	const struct dirent *entry;
	int descriptor = -1;
	DIR *directory;

	snprintf(path, sizeof(path), "/proc/%d/fd", pid);
	directory = opendir(path);
	if (!directory)
		return -1;
	while (descriptor < 0 && (entry = readdir(directory))) {
		ssize_t length;

		snprintf(path, sizeof(path), "/proc/%d/fd/%s", pid, entry->d_name);
		length = readlink(path, target, sizeof(target) - 1);
		target[length < 0 ? 0 : length] = '\0';
		if (strcmp(target, mapping->path) == 0)
			descriptor = open_if_mapped(path, mapping);
	}
	closedir(directory);
	return descriptor;
}

int elf_file_find(int pid, const struct mapping *mapping)
{
	int descriptor = open_if_mapped(mapping->path, mapping);
	char *path;

	if (descriptor >= 0)
		return descriptor;
	path = memory_format("/proc/%d/root%s", pid, mapping->path);
	descriptor = open_if_mapped(path, mapping);
	free(path);
	return descriptor >= 0 ? descriptor : open_among_descriptors(pid, mapping);
}

static struct elf_handle checked(struct elf_handle file)
{
	if (file.elf && elf_kind(file.elf) != ELF_K_ELF) {
		elf_end(file.elf);
		file.elf = NULL;
	}
	return file;
}

struct elf_handle elf_file_open(int descriptor)
{
	elf_version(EV_CURRENT);
	return checked((struct elf_handle){
		.elf = descriptor < 0 ? NULL : elf_begin(descriptor, ELF_C_READ, NULL),
		.descriptor = descriptor,
	});
}

struct elf_handle elf_file_at(const char *path)
{
	return elf_file_open(open_regular(path));
}

struct elf_handle elf_file_of_vdso(void)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	struct elf_handle file = { .descriptor = -1 };
	size_t size;

	if (!header)
		return file;
	size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
	file.image = memcpy(memory_zeroed(size, 1), header, size);
	elf_version(EV_CURRENT);
	file.elf = elf_memory(file.image, size);
	return checked(file);
}

static bool has_checksum(int descriptor, GElf_Word wanted)
{
	unsigned char buffer[1 << 16];
	uLong sum = crc32(0, NULL, 0);
	ssize_t got;

	for (off_t at = 0; (got = pread(descriptor, buffer, sizeof(buffer), at)) > 0; at += got)
		sum = crc32(sum, buffer, (uInt)got);
	return sum == wanted;
}

struct debug_identity {
	const void *build_id;
	ssize_t build_id_size;
	GElf_Word checksum;
};

/* Opens @path, which it frees, as @file if that is the debug file that is @wanted. */
static bool try_debug_file(struct elf_handle *file, char *path, const struct debug_identity *wanted)
{
	const void *build_id;

	*file = elf_file_at(path);
	free(path);
	if (file->elf && wanted->build_id_size > 0) {
		if (dwelf_elf_gnu_build_id(file->elf, &build_id) == wanted->build_id_size &&
		    !memcmp(build_id, wanted->build_id, (size_t)wanted->build_id_size))
			return true;
	} else if (file->elf && has_checksum(file->descriptor, wanted->checksum)) {
		return true;
	}
	elf_file_close(file);
	return false;
}

static char *path_of_build_id(const struct debug_identity *identity)
{
	const unsigned char *bytes = identity->build_id;
	char digits[2 * LONGEST_BUILD_ID + 1];

	for (ssize_t i = 0; i < identity->build_id_size; i++)
		snprintf(digits + 2 * i, 3, "%02x", bytes[i]);
	return memory_format(DEBUG_ROOT "/.build-id/%.2s/%s.debug", digits, digits + 2);
}

struct elf_handle elf_file_of_debug_info(Elf *elf, const char *path)
{
	static const struct {
		const char *before, *after;
	} directories[] = { { "", "" }, { "", "/.debug" }, { DEBUG_ROOT, "" } };
	const char *slash = strrchr(path, '/'), *link;
	struct elf_handle file = { .descriptor = -1 };
	struct debug_identity wanted = { 0 };

	wanted.build_id_size = dwelf_elf_gnu_build_id(elf, &wanted.build_id);
	if (wanted.build_id_size > 0 && wanted.build_id_size <= LONGEST_BUILD_ID &&
	    try_debug_file(&file, path_of_build_id(&wanted), &wanted))
		return file;
	link = dwelf_elf_gnu_debuglink(elf, &wanted.checksum);
	for (size_t i = 0; link && slash && i < ARRAY_SIZE(directories); i++) {
		char *candidate =
			memory_format("%s%.*s%s/%s", directories[i].before, (int)(slash - path),
				      path, directories[i].after, link);

		/* The link may have the file's own name, and mean one in another directory. */
		if (strcmp(candidate, path) == 0)
			free(candidate);
		else if (try_debug_file(&file, candidate, &wanted))
			break;
	}
	return file;
}

struct elf_handle elf_file_of_mini_debug_info(Elf *elf)
{
	const Elf_Data *data = elf_rawdata(elf_file_section(elf, ".gnu_debugdata"), NULL);
	struct elf_handle file = { .descriptor = -1 };
	size_t size = 0;

	file.image = data && data->d_buf ? decompress_xz(data->d_buf, data->d_size, &size) : NULL;
	file.elf = file.image ? elf_memory(file.image, size) : NULL;
	return checked(file);
}

bool elf_file_next_segment(Elf *elf, int *index, GElf_Phdr *header)
{
	while (gelf_getphdr(elf, (*index)++, header))
		if (header->p_type == PT_LOAD)
			return true;
	return false;
}

const char *elf_file_section_name(Elf *elf, Elf_Scn *section, GElf_Shdr *header)
{
	size_t names;
	bool named = !elf_getshdrstrndx(elf, &names) && gelf_getshdr(section, header);

	return named ? elf_strptr(elf, names, header->sh_name) : NULL;
}

Elf_Scn *elf_file_section(Elf *elf, const char *name)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		GElf_Shdr header;
		const char *found = elf_file_section_name(elf, section, &header);

		if (found && header.sh_type != SHT_NOBITS && strcmp(found, name) == 0)
			return section;
	}
	return NULL;
}

void elf_file_release(struct elf_handle *file)
{
	if (file->descriptor < 0)
		return;
	if (file->elf)
		elf_cntl(file->elf, ELF_C_FDDONE);
	close(file->descriptor);
	file->descriptor = -1;
}

void elf_file_close(struct elf_handle *file)
{
	elf_file_release(file);
	elf_end(file->elf);
	free(file->image);
	*file = (struct elf_handle){ .descriptor = -1 };
}
