/* SPDX-License-Identifier: MIT */
/* Reads each mapped file's build id and segments, once. */
#include "symbols/objects.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <gelf.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void read_segments(Elf *elf, struct object *object)
{
	bool has_code = false;
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type != PT_LOAD)
			continue;
		if ((segment.p_flags & PF_X) && !has_code) {
			object->code_delta = segment.p_vaddr - segment.p_offset;
			has_code = true;
		}
		if (segment.p_memsz > segment.p_filesz) {
			object->data_delta = segment.p_vaddr - segment.p_offset;
			object->bss_start = segment.p_vaddr + segment.p_filesz;
			object->bss_end = segment.p_vaddr + segment.p_memsz;
		}
	}
}

static void read_elf(int fd, struct object *object)
{
	Elf *elf = elf_version(EV_CURRENT) ? elf_begin(fd, ELF_C_READ, NULL) : NULL;
	const void *id;
	ssize_t size;

	if (elf && elf_kind(elf) == ELF_K_ELF) {
		size = dwelf_elf_gnu_build_id(elf, &id);
		if (size > 0) {
			object->id.size = size < PERF_DATA_BUILD_ID_BYTES
						  ? (uint8_t)size
						  : PERF_DATA_BUILD_ID_BYTES;
			memcpy(object->id.bytes, id, object->id.size);
		}
		read_segments(elf, object);
	}
	elf_end(elf);
}

/* A device can be mapped too, and opening one can have effects. */
static void read_file(struct object *object)
{
	struct stat file;
	int fd;

	if (stat(object->path, &file) || !S_ISREG(file.st_mode))
		return;
	fd = open(object->path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return;
	read_elf(fd, object);
	close(fd);
}

static int compare_paths(const void *left, const void *right)
{
	return strcmp(left, right);
}

/* The tree holds the newest object of each path, by its path. */
static struct object *object_at(void *const *node)
{
	return (struct object *)((char *)*node - offsetof(struct object, path));
}

struct object *objects_meet(struct objects *objects, const struct mapping *mapping)
{
	void **node = tfind(mapping->path, &objects->tree, compare_paths);
	uint64_t bias = mapping->start - mapping->offset;
	size_t size = strlen(mapping->path) + 1;
	struct object *object = node ? object_at(node) : NULL;

	if (object && object->inode == mapping->inode) {
		object->moves |= bias != object->first_bias;
		return object;
	}
	object = calloc(1, sizeof(*object) + size);
	if (!object)
		return NULL;
	object->id.path = memcpy(object->path, mapping->path, size);
	object->inode = mapping->inode;
	object->first_bias = bias;
	object->next = objects->newest;
	objects->newest = object;
	objects->count++;
	read_file(object);
	node = tsearch(object->path, &objects->tree, compare_paths);
	if (node)
		*node = object->path;
	return node ? object : NULL;
}

struct perf_data_build_id *objects_build_ids(const struct objects *objects, size_t *count)
{
	struct perf_data_build_id *ids = calloc(objects->count + 1, sizeof(*ids));

	*count = 0;
	for (const struct object *object = objects->newest; ids && object; object = object->next) {
		void **node = tfind(object->path, &objects->tree, compare_paths);

		if (object->id.size && node && object_at(node) == object)
			ids[(*count)++] = object->id;
	}
	return ids;
}

static void leave_alone(void *path)
{
	(void)path;
}

void objects_free(struct objects *objects)
{
	tdestroy(objects->tree, leave_alone);
	for (struct object *object = objects->newest, *next; object; object = next) {
		next = object->next;
		free(object);
	}
}
