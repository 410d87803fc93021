/* SPDX-License-Identifier: MIT */
/*
 * perf itself needs each mapping once. llvm-profgen follows no fork, and keeps one load address for
 * each file, so the code mappings of files are kept here to be repeated.
 */
#include "record/address_space.h"

#include "base/sys.h"

#include <stdlib.h>
#include <string.h>

/* Under this name, perf looks for the symbols of generated code in /tmp/perf-PID.map. */
#define ANONYMOUS "//anon"

struct file_code {
	struct mapping mapping;
	const struct object *object;
};

struct address_space {
	struct file_code *files;
	size_t count, room;
};

struct address_space *address_space_new(const struct address_space *parent)
{
	struct address_space *space = calloc(1, sizeof(*space));

	if (!space || !parent || !parent->count)
		return space;
	space->files = calloc(parent->count, sizeof(*space->files));
	if (!space->files) {
		free(space);
		return NULL;
	}
	space->count = space->room = parent->count;
	memcpy(space->files, parent->files, parent->count * sizeof(*space->files));
	return space;
}

void address_space_free(struct address_space *space)
{
	if (space)
		free(space->files);
	free(space);
}

static uint64_t bias_of(const struct mapping *mapping)
{
	return mapping->start - mapping->offset;
}

/* As when the program has changed the protection of some of its code, and changed it back. */
static bool is_known(const struct address_space *space, const struct mapping *mapping)
{
	for (size_t i = 0; i < space->count; i++) {
		const struct mapping *old = &space->files[i].mapping;

		if (old->start <= mapping->start && old->end >= mapping->end &&
		    old->inode == mapping->inode && bias_of(old) == bias_of(mapping) &&
		    !strcmp(old->path, mapping->path))
			return true;
	}
	return false;
}

static void forget_overlaps(struct address_space *space, const struct mapping *mapping)
{
	size_t kept = 0;

	for (size_t i = 0; i < space->count; i++)
		if (space->files[i].mapping.end <= mapping->start ||
		    space->files[i].mapping.start >= mapping->end)
			space->files[kept++] = space->files[i];
	space->count = kept;
}

static bool remember(struct address_space *space, struct objects *objects,
		     const struct mapping *mapping)
{
	const struct object *object = objects_meet(objects, mapping);

	if (space->count == space->room) {
		size_t room = 2 * space->room + 8;
		struct file_code *files = reallocarray(space->files, room, sizeof(*files));

		if (!files)
			return false;
		space->files = files;
		space->room = room;
	}
	space->files[space->count] = (struct file_code){ *mapping, object };
	space->files[space->count++].mapping.path = object->id.path;
	return true;
}

/* To the kernel, most of .bss is anonymous. As part of its file, its variables have names. */
static void map_bss_within(const struct address_space *space, struct map_writer *writer,
			   const struct perf_data_origin *origin, const struct mapping *anonymous)
{
	for (const struct file_code *file = space->files; file < space->files + space->count;
	     file++) {
		const struct object *object = file->object;
		uint64_t relocation = bias_of(&file->mapping) - object->code_delta;
		struct mapping bss = file->mapping;

		bss.start = MAX(anonymous->start, relocation + object->bss_start);
		bss.end = MIN(anonymous->end, relocation + object->bss_end);
		bss.offset = bss.start - relocation - object->data_delta;
		bss.protection = anonymous->protection;
		bss.is_code = false;
		if (bss.start < bss.end)
			perf_data_map(writer->data, origin, &bss);
	}
}

bool address_space_map(struct address_space *space, struct map_writer *writer,
		       const struct perf_data_origin *origin, const struct mapping *mapping)
{
	bool is_file = mapping->path[0] == '/';
	const struct mapping record = {
		.start = mapping->start,
		.end = mapping->end,
		.offset = mapping->path[0] ? mapping->offset : mapping->start,
		.inode = mapping->inode,
		.major = mapping->major,
		.minor = mapping->minor,
		.protection = mapping->protection,
		.is_code = mapping->is_code,
		.is_shared = mapping->is_shared,
		.path = mapping->path[0] ? mapping->path : ANONYMOUS,
	};
	/* perf2bolt and llvm-profgen would take a file's data for its code. */
	bool names_data = !writer->for_branches;

	if (is_file && (record.is_code ? is_known(space, &record) : !names_data))
		return true;
	forget_overlaps(space, &record);
	perf_data_map(writer->data, origin, &record);
	if (!is_file && !record.is_code && names_data && space->count)
		map_bss_within(space, writer, origin, &record);
	return !is_file || !record.is_code || remember(space, &writer->objects, &record);
}

void address_space_repeat_all(const struct address_space *space, struct map_writer *writer,
			      const struct perf_data_origin *origin)
{
	for (size_t i = 0; i < space->count; i++)
		perf_data_map(writer->data, origin, &space->files[i].mapping);
}

static bool contains(const struct mapping *mapping, uint64_t address)
{
	return address >= mapping->start && address < mapping->end;
}

static bool touches(const struct perf_data_sample *sample, const struct mapping *mapping)
{
	for (size_t i = 0; i < sample->nr_branches; i++)
		if (contains(mapping, sample->branches[i].from) ||
		    contains(mapping, sample->branches[i].to))
			return true;
	return false;
}

/* Readers sort by time, so there is no telling whose sample will come just before this one. */
void address_space_repeat_moving(const struct address_space *space, struct map_writer *writer,
				 const struct perf_data_origin *origin,
				 const struct perf_data_sample *sample)
{
	for (size_t i = 0; i < space->count; i++)
		if (space->files[i].object->moves && touches(sample, &space->files[i].mapping))
			perf_data_map(writer->data, origin, &space->files[i].mapping);
}
