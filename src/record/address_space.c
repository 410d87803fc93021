/* SPDX-License-Identifier: MIT */
/*
 * The files whose code a process has mapped now. perf itself needs each mapping once. llvm-profgen
 * follows no fork, and keeps one load address for each file, so they are kept here to be repeated.
 */
#include "record/address_space.h"

#include "base/minmax.h"
#include "util/memory.h"

#include <stdlib.h>
#include <string.h>

struct file_code {
	struct mapping mapping;
	const struct object *object;
};

struct address_space {
	struct file_code *files;
	size_t count;
};

struct address_space *address_space_new(const struct address_space *parent)
{
	struct address_space *space = memory_zeroed(1, sizeof(*space));

	for (size_t i = 0; parent && i < parent->count; i++)
		*APPEND(space->files, space->count) = parent->files[i];
	return space;
}

void address_space_free(struct address_space *space)
{
	free(space->files);
	free(space);
}

static void write_mapping(struct map_writer *writer, const struct perf_origin *origin,
			  const struct mapping *mapping)
{
	uint64_t words[PERF_RECORD_MAX_WORDS];

	perf_data_append(writer->data, words, perf_encode_mmap2(words, origin, mapping));
}

/* A mapping comes again when the program has changed the protection of some code. */
static bool is_known(const struct address_space *space, const struct mapping *mapping)
{
	for (size_t i = 0; i < space->count; i++) {
		const struct mapping *old = &space->files[i].mapping;

		if (old->start <= mapping->start && old->end >= mapping->end &&
		    old->inode == mapping->inode && mapping_bias(old) == mapping_bias(mapping) &&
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

/* To the kernel, most of .bss is anonymous. As part of its file, its variables have names. */
static void map_bss_within(const struct address_space *space, struct map_writer *writer,
			   const struct perf_origin *origin, const struct mapping *anonymous)
{
	for (const struct file_code *file = space->files; file < space->files + space->count;
	     file++) {
		const struct object *object = file->object;
		uint64_t relocation = mapping_bias(&file->mapping) - object->code_delta;
		struct mapping bss = file->mapping;

		bss.start = MAX(anonymous->start, relocation + object->bss_start);
		bss.end = MIN(anonymous->end, relocation + object->bss_end);
		bss.offset = bss.start - relocation - object->data_delta;
		bss.protection = anonymous->protection;
		bss.is_code = false;
		if (bss.start < bss.end)
			write_mapping(writer, origin, &bss);
	}
}

void address_space_map(struct address_space *space, struct map_writer *writer,
		       const struct perf_origin *origin, const struct mapping *mapping)
{
	bool is_file = mapping->path[0] == '/';
	/* perf2bolt and llvm-profgen would take a file's data for its code. */
	bool names_data = !writer->for_branches;

	if (is_file && (mapping->is_code ? is_known(space, mapping) : !names_data))
		return;
	forget_overlaps(space, mapping);
	write_mapping(writer, origin, mapping);
	if (is_file && mapping->is_code) {
		struct file_code *file = APPEND(space->files, space->count);

		*file = (struct file_code){ *mapping, objects_add(&writer->objects,
								  (int)origin->pid, mapping) };
		file->mapping.path = file->object->id.path;
	} else if (!mapping->is_code && !is_file && names_data && space->count) {
		map_bss_within(space, writer, origin, mapping);
	}
}

void address_space_repeat_all(const struct address_space *space, struct map_writer *writer,
			      const struct perf_origin *origin)
{
	for (size_t i = 0; i < space->count; i++)
		write_mapping(writer, origin, &space->files[i].mapping);
}

static bool contains(const struct mapping *mapping, uint64_t address)
{
	return address >= mapping->start && address < mapping->end;
}

static bool has_branch_in(const struct pmukit_sample *sample, const struct mapping *mapping)
{
	for (size_t i = 0; i < sample->nr_branches; i++)
		if (contains(mapping, sample->branches[i].from) ||
		    contains(mapping, sample->branches[i].to))
			return true;
	return false;
}

/* Readers sort by time, so there is no telling whose sample will come just before this one. */
void address_space_repeat_moving(const struct address_space *space, struct map_writer *writer,
				 const struct perf_origin *origin,
				 const struct pmukit_sample *sample)
{
	for (size_t i = 0; i < space->count; i++)
		if (space->files[i].object->moves &&
		    has_branch_in(sample, &space->files[i].mapping))
			write_mapping(writer, origin, &space->files[i].mapping);
}
