/* SPDX-License-Identifier: MIT */
/* Reads each mapped file's build ID and layout, once. */
#include "symbols/objects.h"

#include "base/minmax.h"
#include "symbols/elf_file.h"
#include "util/memory.h"

#include <elfutils/libdwelf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void read_file(struct object *object, int descriptor)
{
	struct elf_handle file = elf_file_open(descriptor);
	bool has_code = false;
	GElf_Phdr segment;
	const void *id;
	ssize_t size = file.elf ? dwelf_elf_gnu_build_id(file.elf, &id) : 0;

	if (size > 0) {
		object->id.size = (uint8_t)MIN((size_t)size, sizeof(object->id.bytes));
		memcpy(object->id.bytes, id, object->id.size);
	}
	for (int i = 0; elf_file_next_segment(file.elf, &i, &segment);) {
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
	elf_file_close(&file);
}

struct object *objects_add(struct objects *objects, int pid, const struct mapping *mapping)
{
	size_t nr_paths = objects->paths.count;
	uint32_t path = names_add(&objects->paths, mapping->path);
	int descriptor = elf_file_find(pid, mapping);
	struct stat file = { 0 };
	struct object *object;

	if (descriptor >= 0)
		fstat(descriptor, &file);
	if (path > nr_paths)
		objects->by_path =
			memory_extend(objects->by_path, nr_paths, sizeof(struct object *));
	object = objects->by_path[path - 1];
	/* A file may be written over, and a new one often gets the inode of the one that it
	 * follows. */
	if (object && object->inode == mapping->inode &&
	    (descriptor < 0 || !memcmp(&object->changed, &file.st_ctim, sizeof(object->changed)))) {
		if (descriptor >= 0)
			close(descriptor);
		object->moves |= mapping_bias(mapping) != object->first_bias;
		return object;
	}
	if (object)
		object->id.size = 0; /* perf.data has one build ID for a path: the newest */
	object = pool_array(&objects->pool, 1, sizeof(*object));
	object->id.path = names_text(&objects->paths, path);
	object->inode = mapping->inode;
	object->first_bias = mapping_bias(mapping);
	object->older = objects->newest;
	object->changed = file.st_ctim;
	read_file(object, descriptor);
	return objects->newest = objects->by_path[path - 1] = object;
}

struct build_id *objects_build_ids(const struct objects *objects, size_t *count)
{
	struct build_id *ids = memory_zeroed(objects->paths.count, sizeof(*ids));

	*count = 0;
	for (const struct object *object = objects->newest; object; object = object->older)
		if (object->id.size)
			ids[(*count)++] = object->id;
	return ids;
}

void objects_free(struct objects *objects)
{
	pool_free(&objects->pool);
	free(objects->by_path);
	names_free(&objects->paths);
}
